"""How runs improved."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.charts import style
from evstore_analysis.charts.style import Chart
from evstore_analysis.comparing import Comparison
from evstore_analysis.grouping import Run, runs_named
from evstore_analysis.wording import clipped

Runs = str | Sequence[str] | None
_MOST_GROUPS = 10


def error_curve(store: Store, runs: Runs = None) -> Chart:
    """The best loss so far, or a recorded run's objective, in these runs or all."""
    shown = runs_named(store, runs)
    points, title, direction = _errors(store, shown)
    line = _lines(points, shown).mark_line(interpolate="step-after", point=points.height <= len(shown))
    return style.styled(line, title, direction)


def evaluator_curve(store: Store, runs: Runs = None) -> Chart:
    """The best score of each evaluator check, in these runs or all."""
    shown = runs_named(store, runs)
    points = _curve(store, "evaluator_curve", shown).rename({"score": "value"})
    line = _lines(points, shown).mark_line(point=points.height <= 80).encode(order="stretch:Q")
    ways = {run["higher_is_better"] for run in shown}
    return style.styled(
        line, "Evaluator's score at each check", style.direction(*ways) if len(ways) == 1 else ""
    )


def group_curves(store: Store, comparison: Comparison) -> Chart:
    """The median error curve of each group, and its middle half. A run that has ended keeps its best."""
    members = [(run, group.label) for group in comparison.groups[:_MOST_GROUPS] for run in group.runs]
    points, title, direction = _errors(store, [run for run, _ in members])
    last = points.select(pl.col("candidate").max().fill_null(0)).item()
    places = pl.DataFrame({"candidate": sorted({round(last * (n / 60) ** 2) for n in range(61)})})
    groups = pl.DataFrame([(run["run"], label) for run, label in members], ["run", "group"], orient="row")
    value = pl.col("value")
    rows = (
        groups.join(places, how="cross")
        .sort("candidate")
        .join_asof(points, on="candidate", by="run", check_sortedness=False)
        .drop_nulls()
        .group_by("group", "candidate", maintain_order=True)
        .agg(value.median(), low=value.quantile(0.25, "linear"), high=value.quantile(0.75, "linear"))
    )
    colour = alt.Color("group:N", legend=style.legend(rows["group"]))
    base = alt.Chart().encode(x=style.along("candidate"), color=colour)
    band = base.mark_area(opacity=0.15).encode(y=_height(rows, "low"), y2="high:Q")
    layers = alt.LayerChart(data=rows, layer=[band, base.mark_line().encode(y=_height(rows, "value"))])
    return style.styled(
        layers, title, f"Median of each group. {direction}", style.HEIGHT + style.legend_height(rows["group"])
    )


def _errors(store: Store, runs: list[Run]) -> tuple[pl.DataFrame, str, str]:
    """The points, a title, and which way is better. Runs with different objectives share only a loss."""
    objectives = {(run["objective"], run["objective_rises"]) for run in runs}
    name, rises = objectives.pop() if len(objectives) == 1 else ("loss", False)
    lowest = pl.col("lowest")
    points = _curve(store, "error_curve", runs).with_columns(value=0 - lowest if rises else lowest)
    return points, f"Best {clipped(name, 40)} so far", style.direction(rises)


def _curve(store: Store, name: str, runs: list[Run]) -> pl.DataFrame:
    points = min(200, max(style.MOST_ROWS // len(runs), 10))
    return sql.query(store, name, runs=[run["run"] for run in runs], points=points)


def _lines(points: pl.DataFrame, runs: list[Run]) -> alt.Chart:
    rows = style.labelled(points.with_columns(line=pl.col("run").rank("dense")), "run")
    is_crowded = len(runs) > len(style.COLOURS) or len(runs) == 1
    lines: alt.Chart = alt.Chart(rows).encode(
        x=style.along("candidate"),
        y=_height(rows, "value"),
        color=alt.Color("run:N", legend=None if is_crowded else style.legend(rows["run"])),
        detail="line:N",
        tooltip=["run:N", "candidate:Q", "value:Q"],
    )
    return lines


def _height(rows: pl.DataFrame, field: str) -> alt.Y:
    low, high = rows.select(low=pl.col("value").min(), high=pl.col("value").max()).row(0)
    is_steep = low is not None and 0 < 10 * low < high
    return alt.Y(
        f"{field}:Q",
        title=None,
        scale=alt.Scale(type="log" if is_steep else "linear", zero=False, nice=not is_steep),
        axis=alt.Axis(tickCount=4, format="~s" if (low or 0) >= 1e4 else "~g"),
    )
