"""How runs improved."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.charts import style
from evstore_analysis.charts.style import Chart
from evstore_analysis.grouping import Run, runs_named
from evstore_analysis.wording import clipped

Runs = str | Sequence[str] | None


def error_curve(store: Store, runs: Runs = None) -> Chart:
    """The best loss so far, or a recorded run's objective.

    Args:
        store: An open store.
        runs: The runs' names. By default, all.
    """
    shown = runs_named(store, runs)
    points, title, direction = _errors(store, shown)
    line = _lines(points, shown).mark_line(interpolate="step-after", point=points.height <= len(shown))
    return style.styled(line, title, direction)


def evaluator_curve(store: Store, runs: Runs = None) -> Chart:
    """The best score of each evaluator check.

    Args:
        store: An open store.
        runs: The runs' names. By default, all.
    """
    shown = runs_named(store, runs)
    points = _curve(store, "evaluator_curve", shown).rename({"score": "value"})
    line = _lines(points, shown).mark_line(point=points.height <= 80).encode(order="stretch:Q")
    ways = {run["higher_is_better"] for run in shown}
    return style.styled(
        line, "Evaluator's score at each check", style.direction(*ways) if len(ways) == 1 else ""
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
    names = alt.Scale(domain=list(dict.fromkeys(clipped(run["run"], 40) for run in runs)))
    colour = alt.Color(
        "run:N", scale=names, legend=None if len(runs) > len(style.COLOURS) else style.legend(rows["run"])
    )
    lines: alt.Chart = alt.Chart(rows).encode(
        x=style.along("candidate"),
        y=style.upward("value", rows["value"]),
        color=alt.value(style.INK) if len(runs) == 1 else colour,
        detail="line:N",
        tooltip=["run:N", "candidate:Q", "value:Q"],
    )
    return lines
