"""Altair charts of a store. `chart.save("name.png")` or `.svg` writes one, with no browser or network.

Each holds a bounded number of rows for a run of any length. A chart of one run defaults to the newest.
Names from a store enter a chart only as data or titles, never as fields or expressions.
"""

from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.comparing import Comparison
from evstore_analysis.grouping import Run, runs_named
from evstore_analysis.wording import clipped

Chart = alt.Chart | alt.LayerChart
Runs = str | Sequence[str] | None

_WIDTH, _HEIGHT = 380, 270
_MOST_OPERATORS = 20
_MOST_ROWS = 4000
_INK, _MUTED, _LINE = "#1c2430", "#5b6675", "#e3e7ec"
_BLUE, _GREEN, _RED = "#2f6fde", "#23966b", "#d1453b"
_COLOURS = (
    _BLUE, "#f08c2e", _GREEN, _RED, "#8d63c9", "#8a5a44", "#e377c2", "#6b7684", "#b5b52a", "#1fb3c7",
    "#a9c5f2", "#fcc790", "#93d8b6", "#f4a6a0", "#cdb8ea", "#c9a794",
    "#f6c4e3", "#c3c9d1", "#e0e08c", "#a1e0e8",
)  # fmt: skip
_FATES = {
    "better": _GREEN, "admitted, no better": "#93d8b6", "same score": "#a9c5f2", "worse": "#c3c9d1",
    "not admitted": "#9aa4b1", "invalid": "#4a5462", "no-op": "#f5b75f", "no-op, admitted": _RED,
}  # fmt: skip
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_CONFIG: dict[str, Any] = {
    "font": _FONT,
    "view": {"stroke": None},
    "title": {"anchor": "start", "color": _INK, "fontSize": 14, "subtitleColor": _MUTED, "offset": 10},
    "axis": {
        "labelColor": _MUTED, "titleColor": _MUTED, "titleFontWeight": "normal", "gridColor": _LINE,
        "domainColor": _LINE, "tickColor": _LINE, "labelFontSize": 11, "labelLimit": 150,
    },
    "legend": {"orient": "bottom", "labelColor": _INK, "labelFontSize": 11, "title": None, "offset": 8},
    "range": {"category": list(_COLOURS)},
}  # fmt: skip


def error_curve(store: Store, runs: Runs = None) -> Chart:
    """The best loss so far, or a recorded run's objective, in these runs or all."""
    shown = runs_named(store, runs)
    objectives = {(run["objective"], run["objective_rises"]) for run in shown}
    name, rises = objectives.pop() if len(objectives) == 1 else ("loss", False)
    lowest = pl.col("lowest")
    points = _curve(store, "error_curve", shown).with_columns(value=0 - lowest if rises else lowest)
    line = _lines(points, shown).mark_line(interpolate="step-after", point=points.height <= len(shown))
    return _styled(line, f"Best {clipped(name, 40)} so far", _direction(rises))


def evaluator_curve(store: Store, runs: Runs = None) -> Chart:
    """The best score of each evaluator check, in these runs or all."""
    shown = runs_named(store, runs)
    points = _curve(store, "evaluator_curve", shown).rename({"score": "value"})
    line = _lines(points, shown).mark_line(point=points.height <= 80).encode(order="stretch:Q")
    ways = {run["higher_is_better"] for run in shown}
    return _styled(line, "Evaluator's score at each check", _direction(*ways) if len(ways) == 1 else "")


def operator_weights(store: Store, run: str | None = None) -> Chart:
    """The policy over time. For a loop that evstore did not drive, the shares that were really drawn."""
    one = _one(store, run)
    driven = one["rules"] is not None
    x = "round" if driven else "candidate"
    rows = _by_operator(
        sql.query(store, "operator_weights" if driven else "operator_shares", run=one["run"]), "amount"
    )
    rows = rows.group_by(x, "operator").agg(pl.col("amount").sum()).sort(x, "operator")
    # A stretch is drawn from its start, so the last one needs an end.
    starts = rows[x].unique().sort()
    last = rows.filter(pl.col(x) == pl.col(x).max())
    rows = pl.concat(
        [rows, last.with_columns(pl.col(x) + (starts[-1] - starts[-2] if len(starts) > 1 else 1))]
    )
    area = (
        alt.Chart(rows)
        .mark_area(interpolate="step-after")
        .encode(
            x=_along(x),
            y=alt.Y("amount:Q", stack="normalize", title=None, axis=alt.Axis(format="%", tickCount=4)),
            color=alt.Color("operator:N", legend=_legend(rows["operator"])),
            tooltip="operator:N",
        )
    )
    title = "Operator weights" if driven else "Operators' shares of the draws"
    return _styled(area, title, "Over time", _HEIGHT + _legend_height(rows["operator"]))


def draw_fates(store: Store, run: str | None = None) -> Chart:
    """What became of each operator's draws."""
    rows = _fates(store, run).group_by("operator", "fate").agg(pl.col("draws").sum())
    fates = {fate: colour for fate, colour in _FATES.items() if fate in rows["fate"]}
    bars = _stacked_bars(rows.sort("operator", "fate"), "operator", "fate", "draws", fates)
    return _styled(bars, "What became of the draws", "By operator", _rows_height(rows["operator"]) + 30)


def operator_gains(store: Store, run: str | None = None) -> Chart:
    """Each operator's share of the draws beside its share of the gain."""
    amounts = pl.col("draws", "gain")
    totals = _fates(store, run).group_by("operator").agg(amounts.sum())
    totals = totals.sort("draws", "operator", descending=[True, False])
    rows = totals.with_columns((amounts / amounts.sum()).fill_nan(None)).unpivot(index="operator")
    bars = (
        alt.Chart(rows)
        .mark_bar()
        .encode(
            y=alt.Y("operator:N", sort=None, title=None),
            yOffset="variable:N",
            x=alt.X("value:Q", title=None, axis=alt.Axis(format="%", tickCount=4)),
            color=alt.Color("variable:N", scale=alt.Scale(range=["#9aa4b1", _GREEN])),
            tooltip=["operator:N", "variable:N", alt.Tooltip("value:Q", format=".1%")],
        )
    )
    return _styled(
        bars,
        "Where the budget went",
        "Share of the draws and of the gain",
        _rows_height(rows["operator"]) + 30,
    )


def match_results(store: Store, run: str | None = None) -> Chart:
    """For a search by games, how each idea played."""
    rows = sql.query(store, "matches", run=_one(store, run)["run"])
    rows = _labelled(rows, "idea").unpivot(index="idea", variable_name="result", value_name="games")
    bars = _stacked_bars(rows, "idea", "result", "games", {"won": _GREEN, "drawn": "#c3c9d1", "lost": _RED})
    return _styled(bars, "Games against the parent", "By idea", _rows_height(rows["idea"]))


def group_spread(comparison: Comparison, figure: str | None = None) -> Chart:
    """One figure of `compare`, by default its headline: each run, and each group's median and interval."""
    name = comparison.figure_named(figure)
    groups = [group for group in comparison.groups if (group.label, name) in comparison.estimates][:40]
    samples = [
        (group.label, value)
        for group in groups
        for every in [comparison.samples(group, name)]
        for _, value in every[:: len(every) * len(groups) // _MOST_ROWS + 1]
    ]
    y = alt.Y("group:N", sort=None, title=None, axis=alt.Axis(labelLimit=170))
    runs = alt.Chart(pl.DataFrame(samples, ["group", "value"], orient="row"))
    estimates = comparison.frame.filter(pl.col("figure") == name).head(len(groups))
    x = alt.X("value:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4))
    layers = alt.LayerChart(
        layer=[
            alt.Chart(estimates).mark_rule(color="#cfdef8", size=14).encode(y=y, x="low:Q", x2="high:Q"),
            runs.mark_circle(color=_BLUE, opacity=0.6, size=36).encode(y=y, x=x),
            alt.Chart(estimates).mark_tick(color=_INK, thickness=2, size=18).encode(y=y, x="median:Q"),
        ]
    )
    return _styled(layers, name, "Each run, the median and its 95% interval", 90 + 30 * len(groups))


def _one(store: Store, run: str | None) -> Run:
    return runs_named(store, run)[-1]


def _curve(store: Store, name: str, runs: list[Run]) -> pl.DataFrame:
    points = min(200, max(_MOST_ROWS // len(runs), 2))
    return sql.query(store, name, runs=[run["run"] for run in runs], points=points)


def _lines(points: pl.DataFrame, runs: list[Run]) -> alt.Chart:
    rows = _labelled(points.with_columns(line=pl.col("run").rank("dense")), "run")
    low, high = rows.select(low=pl.col("value").min(), high=pl.col("value").max()).row(0)
    is_steep = low is not None and 0 < 30 * low < high
    is_crowded = len(runs) > len(_COLOURS) or len(runs) == 1
    lines: alt.Chart = alt.Chart(rows).encode(
        x=_along("candidate"),
        y=alt.Y(
            "value:Q",
            title=None,
            scale=alt.Scale(type="log" if is_steep else "linear", zero=False, nice=not is_steep),
            axis=alt.Axis(tickCount=4, format="~s" if (low or 0) >= 1e4 else "~g"),
        ),
        color=alt.Color("run:N", legend=None if is_crowded else _legend(rows["run"])),
        detail="line:N",
        tooltip=["run:N", "candidate:Q", "value:Q"],
    )
    return lines


def _along(field: str) -> alt.X:
    axis = alt.Axis(format=",d", tickCount=4, tickMinStep=1, grid=False, labelOverlap=True)
    return alt.X(f"{field}:Q", title=field, axis=axis, scale=alt.Scale(nice=False))


def _stacked_bars(rows: pl.DataFrame, bar: str, part: str, amount: str, colours: dict[str, str]) -> alt.Chart:
    place = pl.col(part).replace_strict(list(colours), range(len(colours)), return_dtype=pl.Int64)
    bars: alt.Chart = (
        alt.Chart(rows.with_columns(place=place if colours else pl.lit(0)))
        .mark_bar()
        .encode(
            y=alt.Y(f"{bar}:N", sort="-x", title=None),
            x=alt.X(f"sum({amount}):Q", title=amount, axis=alt.Axis(format=",d", tickCount=4, tickMinStep=1)),
            color=alt.Color(
                f"{part}:N",
                scale=alt.Scale(domain=list(colours), range=list(colours.values())),
                legend=alt.Legend(columns=3 if len(colours) <= 3 else 2),
            ),
            order="place:Q",
            tooltip=[f"{bar}:N", f"{part}:N", f"sum({amount}):Q"],
        )
    )
    return bars


def _fates(store: Store, run: str | None) -> pl.DataFrame:
    return _by_operator(sql.query(store, "fates", run=_one(store, run)["run"]), "draws")


def _by_operator(rows: pl.DataFrame, amount: str) -> pl.DataFrame:
    """The rarest of very many operators become one."""
    totals = rows.group_by("operator").agg(pl.col(amount).sum()).sort(amount, "operator", descending=True)
    if totals.height > _MOST_OPERATORS:
        named = pl.col("operator").is_in(totals["operator"].head(_MOST_OPERATORS - 1).to_list())
        rows = rows.with_columns(operator=pl.when(named).then("operator").otherwise(pl.lit("(others)")))
    return _labelled(rows, "operator")


def _labelled(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    return rows.with_columns(pl.Series(column, [clipped(name, 40) for name in rows[column]], pl.String))


def _legend_columns(names: pl.Series) -> int:
    return max(1, min(4, 300 // (24 + 6 * max(map(len, names), default=0))))


def _legend(names: pl.Series) -> alt.Legend:
    return alt.Legend(columns=_legend_columns(names), labelLimit=280)


def _legend_height(names: pl.Series) -> int:
    return 14 * (names.n_unique() // _legend_columns(names))


def _rows_height(names: pl.Series) -> int:
    return 125 + 16 * max(names.n_unique(), 3)


def _direction(rises: bool) -> str:
    return f"{'Higher' if rises else 'Lower'} is better"


def _styled(chart: Chart, title: str, subtitle: str, height: int = _HEIGHT) -> Chart:
    styled: Chart = chart.properties(
        title=alt.Title(title, subtitle=subtitle, frame="bounds"),
        width=_WIDTH,
        height=height,
        autosize=alt.AutoSizeParams(type="fit", contains="padding"),
    ).configure(**_CONFIG)
    return styled
