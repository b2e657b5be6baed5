"""How the scores of one program scatter."""

from collections.abc import Mapping

import altair as alt
import polars as pl

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.browsing.runs import score_name
from evstore_analysis.charts import style
from evstore_analysis.charts.style import Chart
from evstore_analysis.grouping import Run

_MOST_DOTS = 1000


def score_scatter(store: Store, run: Run, names: Mapping[int, str], fresh: bool = False) -> Chart:
    """Each evaluation of a few programs, which `names` names by id. With `fresh`, only the proof's."""
    rows = sql.query(store, "evaluations_of", run=run["run"], ids=list(names), fresh=fresh)
    program = pl.col("id").replace_strict(names, return_dtype=pl.String)
    on_holdout = pl.when(pl.col("phase") == "holdout").then(pl.lit(", holdout")).otherwise(pl.lit(""))
    rows = (
        rows.filter(pl.col("score").is_finite())
        .tail(_MOST_DOTS)
        .select("phase", "score", program=program + on_holdout)
    )
    order = [name + suffix for suffix in ("", ", holdout") for name in names.values()]
    base = alt.Chart().encode(y=alt.Y("program:N", title=None, sort=order))
    scale, axis = alt.Scale(zero=False, padding=12), alt.Axis(tickCount=4, format=style.PLAIN)
    dots = base.mark_circle(size=50, opacity=0.55, color=style.BLUE, aria=False).encode(
        x=alt.X("score:Q", title=None, scale=scale, axis=axis), tooltip=["phase:N", "score:Q"]
    )
    means = base.mark_tick(color=style.INK, thickness=2, size=22).encode(x="mean(score):Q")
    return style.styled(
        alt.LayerChart(data=rows, layer=[dots, means]),
        "The proof" if fresh else "Evaluations",
        [
            f"{score_name(run)}: {style.direction(run['higher_is_better']).lower()}",
            f"Each {'fresh ' if fresh else ''}evaluation, and their mean",
        ],
        110 + 36 * rows["program"].n_unique(),
    )
