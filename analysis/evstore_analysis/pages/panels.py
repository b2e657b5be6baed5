"""The parts of a run's page. Each function gathers what the template of its name shows, or nothing."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from markupsafe import Markup

from evstore import Store
from evstore.exporting import Exporter
from evstore_analysis import charts, sql
from evstore_analysis.auditing import Audit, audit
from evstore_analysis.browsing import attempts, diffs, gains, lineage, runs
from evstore_analysis.charts.noise import score_scatter
from evstore_analysis.comparing import Choices, Comparison
from evstore_analysis.grouping import Run, settings_of
from evstore_analysis.pages import pictures
from evstore_analysis.pages.rendering import Links, plot, render

CHART_PARTS = ("curves", "charts")
_PAGE_ROWS, _REPORT_ROWS = 50, 250
_MOST_GROUPS, _MOST_PROBLEMS = 40, 24
_MOST_STEPS, _LEAST_STEPS, _DIFF_BYTES = 30, 4, 60_000
_audits: WeakKeyDictionary[Store, Audit] = WeakKeyDictionary()
_comparisons: WeakKeyDictionary[Store, Comparison] = WeakKeyDictionary()

Shown = dict[str, Any] | None


@dataclass(frozen=True)
class RunView:
    """One run, and how it is looked at. Its pictures and diffs may take `most_bytes`."""

    store: Store
    run: Run
    link: Links
    most_bytes: int = 2_400_000
    wanted: attempts.Filter = field(default_factory=attempts.Filter)
    first: int = 0
    last: int | None = None

    @property
    def name(self) -> str:
        return str(self.run["run"])

    def rows(self, query: str) -> list[sql.Row]:
        return sql.rows(self.store.reader, query, run=self.name)


def audited(store: Store) -> Audit:
    if store not in _audits:
        _audits[store] = audit(store, excluded=True)
    return _audits[store]


def compared(store: Store, choices: Choices) -> Comparison:
    """The live page asks for the tables and then for the charts, so the last comparison is kept."""
    if store not in _comparisons or _comparisons[store].design.choices != choices:
        _comparisons[store] = Comparison(store, choices)
    return _comparisons[store]


def summary(view: RunView) -> Shown:
    crashed = sum(cause["crashes"] for cause in view.rows("crash_causes"))
    return {"gain": gains.gain(view.store.reader, view.run), "crashed": crashed}


def points(view: RunView) -> Shown:
    shown = [plot(charts.attempt_points, view.store, view.name, view.first, view.last)]
    proof = view.run["proof"]
    if view.run["kind"] == "scores" and proof and proof["id"] and proof["exact"] is False:
        shown.append(plot(score_scatter, view.store, view.run, {0: "start", proof["id"]: "result"}, True))
    if runs.has_front(view.run):
        shown.append(plot(charts.attempts.front_points, view.store, view.run))
        shown += [] if view.run["excluded"] else [plot(_hypervolume, view)]
    return (
        {"plots": shown, "is_sampled": view.run["candidates"] > charts.attempts.MOST_POINTS}
        if shown[0]
        else None
    )


def _hypervolume(view: RunView) -> charts.Chart:
    alone = Comparison(view.store, Choices(runs=(view.name,), with_waste=False))
    curve = charts.group_curves(view.store, alone)
    return charts.style.titled(
        curve, "Hypervolume so far", "The region that the front covers. Higher is better"
    )


def result(view: RunView) -> Shown:
    if (best := view.run["best"]) is None:
        return None
    starts = sql.rows(view.store.reader, "run_start", run=view.name, best=best)
    start = starts[0]["id"] if starts else 0
    contents = Exporter(view.store.reader, view.name).values({start, best})
    if best not in contents:
        return None
    edits = view.rows("result_edits") if view.run["kind"] == "scores" else []
    shown = {"start": start, "pictures": None, "edits": edits}
    if not pictures.is_drawing(contents[best]):
        lines = diffs.changes(contents.get(start) if start != best else None, contents[best])
        return shown | {"lines": lines, "is_diff": start != best and start in contents}
    each = view.most_bytes // 12
    target = view.store.inputs(view.name).get("target") if view.run["kind"] == "svg" else None
    drawn = {id: pictures.drawing(svg, each) for id, svg in contents.items() if pictures.is_drawing(svg)}
    return shown | {"pictures": drawn, "target": target and pictures.target(target, each)}


def log(view: RunView) -> Shown:
    most = _PAGE_ROWS if view.link.token else _REPORT_ROWS
    reader, wanted = view.store.reader, replace(view.wanted, last=most + 1)
    with sql.noting() as asked:
        if lists_attempts := wanted.lists_attempts(view.run):
            rows = attempts.attempts(reader, view.run, wanted)[::-1]
        else:
            rows = attempts.milestones(reader, view.run)[::-1]
    shown = {"lists_attempts": lists_attempts, "has_more": len(rows) > most, "page_rows": most}
    return shown | {"rows": rows[:most], "query": asked[-1]} if rows or view.link.token else None


def ideas(view: RunView) -> Shown:
    if view.run["kind"] != "games":
        return None
    return {"ideas": view.rows("ideas"), "query": sql.text("ideas", run=view.name)}


def crashes(view: RunView) -> Shown:
    causes = view.rows("crash_causes")
    return {"causes": causes, "query": sql.text("crash_causes", run=view.name)} if causes else None


def findings(view: RunView) -> Shown:
    found = audited(view.store)
    cases, unexamined = ([each for each in own if each.run == view.name] for own in (found, found.unexamined))
    return {"cases": cases, "unexamined": unexamined}


def descent(view: RunView) -> Shown:
    line = lineage.main_line(view.store.reader, view.run)
    if len(line) < 2 and not runs.is_code(view.run):
        return None
    exporter, room = Exporter(view.store.reader, view.name), view.most_bytes // 2
    last = exporter.values([line[-1]["id"]]).get(line[-1]["id"]) if line else None
    count = room // (len(last) * 3 // 2 + 2000) if last and pictures.is_drawing(last) else room // 4000
    strides = lineage.strides(
        view.run, line, lineage.spread(line, min(max(count, _LEAST_STEPS), _MOST_STEPS))
    )
    contents = exporter.values(stride.id for stride in strides) if last is not None else {}
    steps, previous, each = [], None, room // max(len(strides), 1)
    for stride in strides:
        content = contents.get(stride.id)
        picture = pictures.drawing(content, each) if content and pictures.is_drawing(content) else None
        lines = None if content is None or pictures.is_drawing(content) else diffs.changes(previous, content)
        steps.append({"stride": stride, "picture": picture, "lines": lines, "bytes": min(each, _DIFF_BYTES)})
        previous = previous if content is None else content
    return {
        "tree": plot(charts.lineage_tree, view.store, view.name),
        "steps": steps,
        "has_contents": bool(contents),
        "length": len(line) - 1,
    }


def budget(view: RunView) -> Shown:
    fates = view.rows("fates")
    makers: list[Callable[..., charts.Chart]] = [charts.draw_fates]
    if len({row["operator"] for row in fates}) > 1:
        if any(row["gain"] for row in fates):
            makers.append(charts.operator_gains)
        makers.append(charts.operator_weights)
    if view.run["kind"] == "games":
        makers.append(charts.match_results)
    elif not runs.is_code(view.run) and view.run["best_score"] not in (None, view.run["best_objective"]):
        makers.append(charts.evaluator_curve)
    waste = view.rows("waste") if view.run["kind"] in ("svg", "games", "scores") else []
    shown = {
        "plots": [plot(make, view.store, view.name) for make in makers],
        "fates": sorted({row["fate"] for row in fates}),
        "spending": view.rows("spending"),
        "waste": [row for row in waste if view.run["kind"] == "svg" or "node" not in row["measure"]],
    }
    return shown if fates else None


def settings(view: RunView) -> Shown:
    own = {name: value for name, value in settings_of(view.run).items() if value is not None}
    return {"settings": own, "about": json.loads(view.run["about"] or "{}")}


PANELS: dict[str, Callable[[RunView], Shown]] = {
    gather.__name__: gather
    for gather in (summary, points, log, result, ideas, descent, crashes, findings, budget, settings)
}


def order(run: Run) -> list[str]:
    """The panels of a page. A drawing leads with its result."""
    names = list(PANELS)
    if run["kind"] == "svg":
        names.insert(names.index("points"), names.pop(names.index("result")))
    return names


def panel(name: str, view: RunView) -> Markup:
    shown = PANELS[name](view)
    return (
        Markup() if shown is None else render(f"panels/{name}", view.link, view=view, run=view.run, **shown)
    )


def comparison_panel(store: Store, comparison: Comparison, link: Links) -> Markup:
    """Its charts take longest, so the live page asks for them afterwards, one part at a time."""
    drawn = (
        {} if link.token else {part: comparison_charts(part, store, comparison, link) for part in CHART_PARTS}
    )
    return render("panels/comparison", link, comparison=comparison, chart_parts=CHART_PARTS, drawn=drawn)


def comparison_charts(part: str, store: Store, comparison: Comparison, link: Links) -> Markup:
    """With several problems the curves fill the window, so they are a part of their own."""
    plots, figures = [], sql.text("run_figures")
    if not 0 < len(comparison.groups) <= _MOST_GROUPS or len(comparison.problems) > _MOST_PROBLEMS:
        return Markup()
    if (part == "curves") == comparison.is_across:
        plots.append(plot(charts.group_curves, store, comparison))
    if part == "charts":
        if comparison.repeated:
            plots.append(plot(charts.group_spread, comparison, query=figures))
        if any(problem.fronts for problem in comparison.problems):
            query = sql.text("compare_advances", runs=[run["run"] for run in comparison.runs])
            plots.append(plot(charts.group_fronts, comparison, query=query))
        if comparison.ranking and comparison.ranking.means:
            plots.append(plot(charts.group_ranks, comparison, query=figures))
            plots.append(plot(charts.targets_reached, store, comparison))
    return render("panels/charts", link, plots=plots) if plots else Markup()
