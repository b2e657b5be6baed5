"""Altair charts of a store. `chart.save("name.png")` or `.svg` writes one, with no browser or network.

Each holds a bounded number of rows for a run of any length. A chart of one run defaults to the newest.
Names from a store enter a chart only as data or titles, never as fields or expressions.
"""

from evstore_analysis.charts.attempts import attempt_points, lineage_tree
from evstore_analysis.charts.comparisons import (
    group_curves,
    group_fronts,
    group_ranks,
    group_spread,
    targets_reached,
)
from evstore_analysis.charts.curves import error_curve, evaluator_curve
from evstore_analysis.charts.operators import draw_fates, match_results, operator_gains, operator_weights
from evstore_analysis.charts.style import Chart

__all__ = [
    "Chart", "attempt_points", "draw_fates", "error_curve", "evaluator_curve", "group_curves", "group_fronts",
    "group_ranks", "group_spread", "lineage_tree", "match_results", "operator_gains", "operator_weights",
    "targets_reached",
]  # fmt: skip
