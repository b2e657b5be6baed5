"""Which settings did better, and whether that is more than the luck of the seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

from evstore import BadInput, Store
from evstore_analysis.comparing.comparison import Comparison
from evstore_analysis.comparing.design import Choices

__all__ = ["Choices", "Comparison", "compare"]


def compare(
    store: Store,
    by: str | Sequence[str] = (),
    *,
    across: str | Sequence[str] = (),
    baseline: str | None = None,
    where: Mapping[str, Any] | None = None,
    budget: int | None = None,
    reference: Sequence[float] | None = None,
) -> Comparison:
    """Compare groups of runs with a baseline group, by exact rank tests over their random seeds.

    Args:
        store: The runs, from `evstore.open`. Excluded ones are left out.
        by: The settings that make a group. By default, all but the random seed.
        across: The settings that name a problem. Each problem is compared by itself, and then by ranks.
        baseline: The group that the others are set against, by its label or its value.
        where: For each setting, the value that a run must have, or a list of such values.
        budget: How many candidates of each run count. By default, as many as all finished runs have.
        reference: With several objectives, the point from which hypervolume is measured.

    Example:
        comparison = compare(evstore.open("run.duckdb"), "algorithm", across="problem", baseline="DE")
        print(comparison.latex())
    """
    if budget is not None and budget < 1:
        raise BadInput(f"The budget is a count of candidates, so it cannot be {budget}.")
    pairs = tuple(
        (name, value)
        for name, values in (where or {}).items()
        for value in (values if isinstance(values, list | tuple | set) else [values])
    )
    point = None if reference is None else tuple(map(float, reference))
    label = None if baseline is None else str(baseline)
    return Comparison(store, Choices(_names(by), _names(across), label, pairs, budget, point))


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
