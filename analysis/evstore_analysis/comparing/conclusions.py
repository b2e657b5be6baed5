"""A comparison in a few sentences."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from evstore.figures import number
from evstore_analysis.comparing.overall import badness
from evstore_analysis.comparing.standings import SCORE, Standings
from evstore_analysis.comparing.verdicts import BETTER, TOO_FEW, UNCLEAR, WORSE, Contrast

if TYPE_CHECKING:
    from evstore_analysis.comparing.comparison import Comparison

_MOST = 4


def conclusions(comparison: "Comparison") -> Iterator[str]:
    """Of many groups, only the leading ones."""
    baseline = comparison.baseline
    if comparison.is_across:
        ranked = comparison.ranks.sort("mean_rank", nulls_last=True).rows()
        for label in [row[0] for row in ranked if row[0] in comparison.overall][:_MOST]:
            met = [problem for problem in comparison.problems if label in problem.contrasts]
            leads = {
                (first, second): sum(badness(problem, first) < badness(problem, second) for problem in met)
                for first, second in ((label, baseline), (baseline, label))
            }
            leader, other = max(leads, key=lambda pair: leads[pair])
            yield (
                f"{leader} is ahead of {other} on {leads[leader, other]} of {len(met)} problems."
                f" {_judged(comparison.overall[label], label)}"
            )
        return
    (problem,) = comparison.problems
    sign = -1 if problem.higher_is_better else 1
    for label in sorted(problem.contrasts, key=lambda label: sign * _median(problem, label))[:_MOST]:
        leader, other = sorted((baseline, label), key=lambda label: sign * _median(problem, label))
        first, second = _median(problem, leader), _median(problem, other)
        name = "score" if problem.headline == SCORE else problem.headline
        name = f"median {name}" if comparison.repeated else name
        if first == second:
            yield f"{label} and {baseline} are level: the {name} of both is {number(first)}."
            continue
        way = "higher" if problem.higher_is_better else "lower"
        yield (
            f"{leader} is ahead of {other}: its {name} is {number(first)} against {number(second)},"
            f" which is {_margin(first, second)} {way}. {_judged(problem.contrasts[label], label)}"
        )


def _median(problem: Standings, label: str) -> float:
    return problem.estimates[label, problem.headline].median


def _margin(first: float, second: float) -> str:
    low, high = sorted((first, second))
    if low <= 0 or math.isinf(high):
        return number(high - low)
    return (
        f"{number(float(f'{high / low:.3g}'))} times"
        if high >= 2 * low
        else f"{100 * (high - low) / second:.2g}%"
    )


def _judged(contrast: Contrast, label: str) -> str:
    if contrast.verdict in (BETTER, WORSE):
        return f"By the test, {label} is {contrast.verdict} (p = {contrast.p_adjusted:.2g})."
    if contrast.verdict == UNCLEAR:
        return f"That may be luck (p = {contrast.p_adjusted:.2g})."
    if contrast.verdict == TOO_FEW:
        return f"That is no verdict, which needs {contrast.seeds_needed} seeds of each."
    return f"There is {contrast.verdict.replace(': ', ', as the comparison is ')}."
