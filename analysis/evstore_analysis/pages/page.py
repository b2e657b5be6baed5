"""Gathers what the page shows, and fills in its template."""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from itertools import zip_longest
from typing import cast

import jinja2
import polars as pl
from altair.utils.schemapi import debug_mode

from evstore import BadInput, Store
from evstore.figures import number
from evstore_analysis import charts
from evstore_analysis.auditing import Audit
from evstore_analysis.comparing import Comparison
from evstore_analysis.grouping import Run, runs_named
from evstore_analysis.pages import tables
from evstore_analysis.pages.lineage import Lineage, lineage
from evstore_analysis.pages.pictures import Easel, Picture
from evstore_analysis.wording import Table, clipped, counted, duration

MOST_IN_FULL = 6
_LINEAGES_BYTES = 2_400_000
"""Charts and tables are bounded too, and take the rest of 5 MB."""


@dataclass(frozen=True)
class Section:
    run: Run
    group: str
    lineage: Lineage
    charts: list[Picture]
    ideas: Table | None
    settings: str


@debug_mode(False)  # Altair would check each part of each chart against its schema, which is slow.
def page(store: Store, comparison: Comparison, audit: Audit, names: Sequence[str], easel: Easel) -> str:
    runs = comparison.runs
    in_full = runs_named(store, names) if names else _representatives(comparison)
    if len(in_full) > MOST_IN_FULL:
        raise BadInput(
            f"A report shows {MOST_IN_FULL} runs in full, not {len(in_full)}. Name fewer, or write two."
        )
    labels = {run["run"]: group.label for group in comparison.groups if group.settings for run in group.runs}
    script = _asset("slider.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {word.__name__: word for word in (clipped, counted, duration, number)}
    return environment.from_string(_asset("page.html")).render(
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        runs=runs,
        runs_table=tables.all_runs(runs),
        before_after=tables.before_after(comparison),
        meanings=tables.MEANINGS,
        side_by_side=len(runs) <= tables.MOST_SIDE_BY_SIDE,
        comparison=comparison,
        comparison_tables=tables.groups(comparison),
        overview=easel.draw(_overview(store, comparison, in_full)),
        audit=audit,
        sections=[
            _section(store, run, labels.get(run["run"], ""), _LINEAGES_BYTES // len(in_full), easel)
            for run in in_full
        ],
    )


def _asset(name: str) -> str:
    return (files("evstore_analysis.pages") / name).read_text("utf-8")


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


def _overview(store: Store, comparison: Comparison, in_full: list[Run]) -> Iterator[charts.Chart]:
    shown = comparison.runs if comparison.repeated else in_full
    on_one_scale = len({(run["kind"], run["objective"], run["objective_rises"]) for run in shown}) == 1
    if comparison.repeated:
        yield charts.group_spread(comparison)
        if on_one_scale:
            yield charts.group_curves(store, comparison)
    elif len(in_full) > 1 and on_one_scale:
        yield from _curves(store, in_full)


def _curves(store: Store, runs: list[Run]) -> Iterator[charts.Chart]:
    names = [run["run"] for run in runs]
    yield charts.error_curve(store, names)
    checks = charts.evaluator_curve(store, names)
    if len(_data(checks)) > len(runs):
        yield checks


def _section(store: Store, run: Run, group: str, most_bytes: int, easel: Easel) -> Section:
    name = run["run"]
    shown = list(_curves(store, [run]))
    if run["kind"] == "games":
        shown.append(charts.match_results(store, name))
    fates = charts.draw_fates(store, name)
    if _data(fates)["operator"].n_unique() > 1:
        shown += [charts.operator_weights(store, name), fates, charts.operator_gains(store, name)]
    elif set(_data(fates)["fate"]) != {"not known"}:
        shown.append(fates)
    settings = json.dumps(json.loads(run["settings"]), ensure_ascii=False, sort_keys=True)
    ideas = tables.ideas(store, name) if run["kind"] == "games" else None
    drawn = easel.draw(shown)
    return Section(run, group, lineage(store, run, most_bytes), drawn, ideas, clipped(settings, 4000))


def _data(chart: charts.Chart) -> pl.DataFrame:
    return cast("pl.DataFrame", chart.data)
