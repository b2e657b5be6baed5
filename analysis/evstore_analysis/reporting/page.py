"""Gathers what the page shows, and fills in its template."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from itertools import zip_longest
from typing import cast

import jinja2
import polars as pl
import vl_convert
from altair.utils.schemapi import debug_mode

from evstore import BadInput, Store
from evstore_analysis import charts, sql, wording
from evstore_analysis.auditing import audit
from evstore_analysis.comparing import Comparison, compare
from evstore_analysis.grouping import Run, runs_named
from evstore_analysis.reporting import pictures
from evstore_analysis.reporting.lineage import Lineage, lineage
from evstore_analysis.wording import Table, clipped, figure, number

MOST_IN_FULL = 6
_LINEAGES_BYTES = 2_400_000
"""Charts and tables are bounded too, and take the rest of 5 MB."""
_MOST_ROWS, _MOST_COLUMNS = 100, 12
_MEANINGS = {
    "measured_as_parent": "passed the screen, yet the same as their parent",
    "no_op_draws": "of all draws, the same as their parent",
    "no_op_reward": "of all reward, paid to no-ops",
    "reorder_weight": "mean weight of the reorder operator",
    "stacked_translates": "most added to one element of the result",
    "relative_path_elements": "in the seeds",
    "node_files": "candidates worth a file",
    "node_bytes": "their size",
    "evaluator_score": "of the result",
    "null_diffs": "edits that changed nothing",
    "games_on_null_diffs": "games or evaluations spent on them",
    "null_diffs_passed": "those that passed",
}


@dataclass(frozen=True)
class Picture:
    title: str
    address: str


@dataclass(frozen=True)
class Section:
    run: Run
    lineage: Lineage
    charts: list[Picture]
    ideas: Table | None
    settings: str


@debug_mode(False)  # Altair would check each part of each chart against its schema, which is slow.
def page(store: Store, names: Sequence[str]) -> str:
    comparison = compare(store)
    runs = comparison.runs
    in_full = runs_named(store, names) if names else _representatives(comparison)
    if len(in_full) > MOST_IN_FULL:
        raise BadInput(
            f"A report shows {MOST_IN_FULL} runs in full, not {len(in_full)}. Name fewer, or write two."
        )
    script = _asset("slider.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        name: getattr(wording, name) for name in ("clipped", "counted", "duration", "number")
    }
    return environment.from_string(_asset("page.html")).render(
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        runs=runs,
        runs_table=_cut(_runs_table(runs)),
        before_after=_cut(_before_after(comparison)),
        meanings=_MEANINGS,
        comparison=comparison,
        comparison_tables=[_cut(table) for table in _comparison_tables(comparison)],
        overview=_drawn(_overview(store, comparison, in_full)),
        audit=audit(store),
        sections=[_section(store, run, _LINEAGES_BYTES // len(in_full)) for run in in_full],
    )


def _asset(name: str) -> str:
    return (files("evstore_analysis.reporting") / name).read_text("utf-8")


def _representatives(comparison: Comparison) -> list[Run]:
    """The newest of each group, then the next newest of each, in the order that they started."""
    places = {run["run"]: place for place, run in enumerate(comparison.runs)}
    groups = sorted(
        ([places[run["run"]] for run in group.runs][::-1] for group in comparison.groups), reverse=True
    )
    taken = [place for layer in zip_longest(*groups) for place in layer if place is not None]
    # Of many runs that differ only in their seed, one says enough.
    count = MOST_IN_FULL if len(taken) <= MOST_IN_FULL else min(len(groups), MOST_IN_FULL)
    return [comparison.runs[place] for place in sorted(taken[:count])]


def _runs_table(runs: list[Run]) -> Table:
    rows = [
        [
            clipped(run["run"], 60), clipped(run["kind"], 20), clipped(run["status"] or "-", 20),
            str(run["random_seed"]).replace("None", "-"), number(run["draws"]), figure("seconds", run["seconds"]),
            number(run["best_objective"] if run["best_score"] is None else run["best_score"]),
        ]
        for run in reversed(runs)
    ]  # fmt: skip
    return Table(
        "All runs, newest first", ["run", "kind", "status", "random seed", "draws", "seconds", "result"], rows
    )


def _before_after(comparison: Comparison) -> Table:
    runs = comparison.runs[::-1] if len(comparison.runs) > MOST_IN_FULL else comparison.runs
    rows = [
        [name, *(figure(name, comparison.values[name].get(run["run"])) for run in runs)]
        for name in _MEANINGS
        if name in comparison.values
    ]
    table = Table("Before and after", ["measure", *(clipped(run["run"], 40) for run in runs)], rows)
    return table.turned("run") if len(runs) > MOST_IN_FULL else table


def _comparison_tables(comparison: Comparison) -> list[Table]:
    """Where each group is one run, the before/after table has the figures already."""
    tables = comparison.tables()[:_MOST_COLUMNS]
    return tables if comparison.repeated else tables[: len(comparison.groups) > 1]


def _cut(table: Table) -> Table:
    if len(table.rows) <= _MOST_ROWS and len(table.header) <= _MOST_COLUMNS + 1:
        return table
    header, *rows = (row[: _MOST_COLUMNS + 1] for row in (table.header, *table.rows[:_MOST_ROWS]))
    size = (
        f"{len(rows)} of {len(table.rows):,} rows"
        if len(rows) < len(table.rows)
        else f"{len(header)} of {len(table.header):,} columns"
    )
    return Table(f"{table.title} ({size})", header, rows)


def _overview(store: Store, comparison: Comparison, in_full: list[Run]) -> Iterator[charts.Chart]:
    if comparison.repeated:
        yield charts.group_spread(comparison)
    if (
        len(in_full) > 1
        and len({(run["kind"], run["objective"], run["objective_rises"]) for run in in_full}) == 1
    ):
        yield from _curves(store, in_full)


def _curves(store: Store, runs: list[Run]) -> Iterator[charts.Chart]:
    names = [run["run"] for run in runs]
    yield charts.error_curve(store, names)
    checks = charts.evaluator_curve(store, names)
    if len(_data(checks)) > len(runs):
        yield checks


def _section(store: Store, run: Run, most_bytes: int) -> Section:
    name = run["run"]
    shown = list(_curves(store, [run]))
    if run["kind"] == "games":
        shown.append(charts.match_results(store, name))
    weights, fates = charts.operator_weights(store, name), charts.draw_fates(store, name)
    shown += (
        [weights, fates, charts.operator_gains(store, name)]
        if _data(fates)["operator"].n_unique() > 1
        else [fates]
    )
    settings = json.dumps(json.loads(run["settings"]), ensure_ascii=False, sort_keys=True)
    ideas = _ideas(store, name) if run["kind"] == "games" else None
    return Section(run, lineage(store, run, most_bytes), _drawn(shown), ideas, clipped(settings, 4000))


def _ideas(store: Store, run: str) -> Table:
    rows = [
        [
            clipped(idea, 120),
            clipped(status, 20),
            clipped(", ".join(outcomes or ()), 100),
            number(wins),
            number(losses),
        ]
        for idea, status, outcomes, wins, losses in sql.query(store, "ideas", run=run).rows()
    ]
    return _cut(Table("Ideas", ["idea", "status", "tries", "won", "lost"], rows))


def _data(chart: charts.Chart) -> pl.DataFrame:
    return cast("pl.DataFrame", chart.data)


def _drawn(wanted: Iterable[charts.Chart]) -> list[Picture]:
    """Those that have any data, drawn here so that the page needs no chart library."""
    specs = (chart.to_dict(validate=False) for chart in wanted)
    return [
        Picture(spec["title"]["text"], pictures.address(vl_convert.vegalite_to_svg(spec).encode(), "svg+xml"))
        for spec in specs
        if any(spec["datasets"].values())
    ]
