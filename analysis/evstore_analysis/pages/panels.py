"""The parts of a run's page. Each function gathers what the template of its name shows, or nothing."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from markupsafe import Markup

from evstore import Store
from evstore.exporting import Exporter
from evstore_analysis import charts, sql
from evstore_analysis.auditing import Audit, audit
from evstore_analysis.browsing import attempts, diffs, gains, lineage, runs
from evstore_analysis.comparing import Choices, Comparison
from evstore_analysis.grouping import Run, settings_of
from evstore_analysis.pages import pictures
from evstore_analysis.pages.rendering import Links, plot, render

_PAGE_ROWS, _REPORT_ROWS = 50, 250
_MOST_GROUPS, _MOST_PROBLEMS = 40, 24
_MOST_STEPS, _LEAST_STEPS, _DIFF_BYTES = 30, 4, 60_000
_audits: WeakKeyDictionary[Store, Audit] = WeakKeyDictionary()

Shown = dict[str, Any] | None


@dataclass(frozen=True)
class Scene:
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
        _audits[store] = audit(store)
    return _audits[store]


def summary(scene: Scene) -> Shown:
    crashed = sum(cause["crashes"] for cause in scene.rows("crash_causes"))
    return {"gain": gains.gain(scene.store.reader, scene.run), "crashed": crashed}


def points(scene: Scene) -> Shown:
    shown = [plot(charts.attempt_points, scene.store, scene.name, scene.first, scene.last)]
    if runs.has_front(scene.run) and not scene.run["excluded"]:
        alone = Comparison(scene.store, Choices(runs=(scene.name,), with_waste=False))
        query = sql.text("compare_advances", runs=[scene.name])
        shown += [
            plot(charts.group_fronts, alone, query=query),
            plot(charts.group_curves, scene.store, alone, query=query),
        ]
    return (
        {"plots": shown, "is_sampled": scene.run["candidates"] > charts.attempts.MOST_POINTS}
        if shown[0]
        else None
    )


def result(scene: Scene) -> Shown:
    if (best := scene.run["best"]) is None:
        return None
    starts = sql.rows(scene.store.reader, "run_start", run=scene.name, best=best)
    start = starts[0]["id"] if starts else 0
    contents = Exporter(scene.store.reader, scene.name).values({start, best})
    if best not in contents:
        return None
    edits = scene.rows("result_edits") if scene.run["kind"] == "scores" else []
    shown = {"start": start, "pictures": None, "edits": edits}
    if not pictures.is_drawing(contents[best]):
        lines = diffs.changes(contents.get(start) if start != best else None, contents[best])
        return shown | {"lines": lines, "is_diff": start != best and start in contents}
    each = scene.most_bytes // 12
    target = scene.store.inputs(scene.name).get("target") if scene.run["kind"] == "svg" else None
    drawn = {id: pictures.drawing(svg, each) for id, svg in contents.items() if pictures.is_drawing(svg)}
    return shown | {"pictures": drawn, "target": target and pictures.target(target, each)}


def log(scene: Scene) -> Shown:
    most = _PAGE_ROWS if scene.link.token else _REPORT_ROWS
    reader, wanted = scene.store.reader, replace(scene.wanted, last=most + 1)
    with sql.noting() as asked:
        if lists_attempts := wanted.lists_attempts(scene.run):
            rows = attempts.attempts(reader, scene.run, wanted)[::-1]
        else:
            rows = attempts.milestones(reader, scene.run)[::-1]
    shown = {"lists_attempts": lists_attempts, "has_more": len(rows) > most, "page_rows": most}
    return shown | {"rows": rows[:most], "query": asked[-1]} if rows or scene.link.token else None


def ideas(scene: Scene) -> Shown:
    if scene.run["kind"] != "games":
        return None
    return {"ideas": scene.rows("ideas"), "query": sql.text("ideas", run=scene.name)}


def crashes(scene: Scene) -> Shown:
    causes = scene.rows("crash_causes")
    return {"causes": causes, "query": sql.text("crash_causes", run=scene.name)} if causes else None


def findings(scene: Scene) -> Shown:
    found = audited(scene.store)
    cases, unexamined = (
        [each for each in own if each.run == scene.name] for own in (found, found.unexamined)
    )
    return {"cases": cases, "unexamined": unexamined}


def descent(scene: Scene) -> Shown:
    line = lineage.main_line(scene.store.reader, scene.run)
    if len(line) < 2 and not runs.is_code(scene.run):
        return None
    exporter, room = Exporter(scene.store.reader, scene.name), scene.most_bytes // 2
    last = exporter.values([line[-1]["id"]]).get(line[-1]["id"]) if line else None
    count = room // (len(last) * 3 // 2 + 2000) if last and pictures.is_drawing(last) else room // 4000
    strides = lineage.strides(
        scene.run, line, lineage.spread(line, min(max(count, _LEAST_STEPS), _MOST_STEPS))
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
        "tree": plot(charts.lineage_tree, scene.store, scene.name),
        "steps": steps,
        "length": len(line) - 1,
    }


def budget(scene: Scene) -> Shown:
    fates = scene.rows("fates")
    makers: list[Callable[..., charts.Chart]] = [charts.draw_fates]
    if len({row["operator"] for row in fates}) > 1:
        makers += [charts.operator_gains] * any(row["gain"] for row in fates) + [charts.operator_weights]
    if scene.run["kind"] == "games":
        makers.append(charts.match_results)
    elif not runs.is_code(scene.run) and scene.run["best_score"] not in (None, scene.run["best_objective"]):
        makers.append(charts.evaluator_curve)
    waste = scene.rows("waste") if scene.run["kind"] in ("svg", "games", "scores") else []
    shown = {
        "plots": [plot(make, scene.store, scene.name) for make in makers],
        "fates": sorted({row["fate"] for row in fates}),
        "spending": scene.rows("spending"),
        "waste": [row for row in waste if scene.run["kind"] == "svg" or "node" not in row["measure"]],
    }
    return shown if fates else None


def settings(scene: Scene) -> Shown:
    own = {name: value for name, value in settings_of(scene.run).items() if value is not None}
    return {"settings": own, "about": json.loads(scene.run["about"] or "{}")}


PANELS: dict[str, Callable[[Scene], Shown]] = {
    gather.__name__: gather
    for gather in (summary, points, log, result, ideas, descent, crashes, findings, budget, settings)
}
"""In the order of the page."""


def panel(name: str, scene: Scene) -> Markup:
    shown = PANELS[name](scene)
    return (
        Markup()
        if shown is None
        else render(f"panels/{name}", scene.link, scene=scene, run=scene.run, **shown)
    )


def comparison_panel(store: Store, comparison: Comparison, link: Links) -> Markup:
    plots: Sequence[Any] = ()
    groups, problems = comparison.groups, comparison.problems[:_MOST_PROBLEMS]
    if 0 < len(groups) <= _MOST_GROUPS and len(problems) == len(comparison.problems):
        figures = sql.text("run_figures")
        plots = [plot(charts.group_curves, store, comparison)]
        plots += [plot(charts.group_spread, comparison, query=figures)] if comparison.repeated else []
        if any(problem.fronts for problem in problems):
            query = sql.text("compare_advances", runs=[run["run"] for run in comparison.runs])
            plots.append(plot(charts.group_fronts, comparison, query=query))
        if comparison.ranking and comparison.ranking.means:
            plots += [
                plot(charts.group_ranks, comparison, query=figures),
                plot(charts.targets_reached, store, comparison),
            ]
    return render("panels/comparison", link, comparison=comparison, plots=plots)
