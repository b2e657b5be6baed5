"""How the runs of each group ended."""

import altair as alt
import polars as pl

from evstore_analysis.charts import style
from evstore_analysis.charts.style import Chart
from evstore_analysis.comparing import Comparison


def group_spread(comparison: Comparison, figure: str | None = None) -> Chart:
    """One figure of `compare`, by default its headline: each run, and each group's median and interval."""
    name = comparison.figure_named(figure)
    groups = [group for group in comparison.groups if (group.label, name) in comparison.estimates][:40]
    samples = [
        (group.label, value)
        for group in groups
        for every in [comparison.samples(group, name)]
        for _, value in every[:: len(every) * len(groups) // style.MOST_ROWS + 1]
    ]
    y = alt.Y("group:N", sort=None, title=None, axis=alt.Axis(labelLimit=170))
    runs = alt.Chart(pl.DataFrame(samples, ["group", "value"], orient="row"))
    estimates = comparison.frame.filter(pl.col("figure") == name).head(len(groups))
    x = alt.X("value:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4))
    layers = alt.LayerChart(
        layer=[
            alt.Chart(estimates).mark_rule(color="#cfdef8", size=14).encode(y=y, x="low:Q", x2="high:Q"),
            runs.mark_circle(color=style.BLUE, opacity=0.6, size=36).encode(y=y, x=x),
            alt.Chart(estimates).mark_tick(color=style.INK, thickness=2, size=18).encode(y=y, x="median:Q"),
        ]
    )
    return style.styled(layers, name, "Each run, the median and its 95% interval", 90 + 30 * len(groups))
