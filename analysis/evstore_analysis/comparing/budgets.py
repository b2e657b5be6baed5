"""The budget at which one problem's runs are compared, and the runs that are left out."""

from collections.abc import Sequence
from dataclasses import dataclass

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.grouping import Run, seed_of, split, varying


@dataclass(frozen=True)
class LeftOut:
    run: str
    reason: str


@dataclass(frozen=True)
class Entrants:
    """`budget` is in candidates. It is None where each run is taken at the end of a budget of its own."""

    runs: list[Run]
    budget: int | None
    left_out: list[LeftOut]
    copies: int

    def spent(self, run: Run) -> int:
        return int(min(run["candidates"], self.budget or run["candidates"]))


def entrants(store: Store, runs: Sequence[Run], asked: int | None) -> Entrants:
    """A run that was cut short never sets the budget, and counts only if it reached it."""
    distinct = list({run["run"] if seed_of(run) is None else _mark(run): run for run in runs}.values())
    reasons = {run["run"]: "has no candidate" for run in distinct if not run["candidates"]}
    reasons |= _run_again(store, [run for run in distinct if run["run"] not in reasons])
    left = [run for run in distinct if run["run"] not in reasons]
    budget = asked or _common(left)
    for run in left:
        if run["status"] != "finished" and (budget is None or run["candidates"] < budget):
            reasons[run["run"]] = f"{run['status']} at {run['candidates']:,}"
    counted = [run for run in left if run["run"] not in reasons]
    return Entrants(counted, budget, [LeftOut(*item) for item in reasons.items()], len(runs) - len(distinct))


def lowest_losses(store: Store, limits: Sequence[tuple[str, int]]) -> dict[tuple[str, int], float]:
    """For each run and count, the lowest loss among its first so many candidates, if any has one."""
    if not limits:
        return {}
    runs, counts = map(list, zip(*limits, strict=True))
    rows = sql.query(store, "compare_lowest", runs=runs, counts=counts).rows()
    return {(run, count): loss for run, count, loss in rows if loss is not None}


def _mark(run: Run) -> tuple[object, ...]:
    """A copy of a run is no new evidence."""
    return seed_of(run), run["settings"], run["digest"] or run["run"]


def _common(runs: Sequence[Run]) -> int | None:
    finished = [run for run in runs if run["status"] == "finished"]
    if finished and all(run["rules"] is not None for run in finished):
        return None
    longest = max((run["candidates"] for run in runs), default=0)
    # An undriven loop with no value for its objective has nothing to be compared on, so it sets no budget.
    able = [run for run in finished if run["best"] is not None or run["constrained"]] or finished
    lengths = [run["candidates"] for run in able or runs if able or 2 * run["candidates"] >= longest]
    return min(lengths, default=None)


def _run_again(store: Store, runs: Sequence[Run]) -> dict[str, str]:
    """The runs that a longer one repeats. A log does not always show that a run crashed, but this does."""
    pairs = []
    for alike in split(runs, varying(runs)).values():
        longest = {seed_of(run): run for run in sorted(alike, key=lambda run: run["candidates"])}
        pairs += [
            (run, whole)
            for run in alike
            if seed_of(run) is not None and (whole := longest[seed_of(run)])["candidates"] > run["candidates"]
        ]
    losses = lowest_losses(store, [(whole["run"], run["candidates"]) for run, whole in pairs])
    return {
        run["run"]: f"stopped at {run['candidates']:,}, and was run again as {whole['run']}"
        for run, whole in pairs
        if losses.get((whole["run"], run["candidates"])) == run["lowest_loss"]
    }
