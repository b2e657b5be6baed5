"""What the tables do not say: what was left out, where runs were cut, and why a verdict is missing."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from evstore.figures import number
from evstore_analysis.browsing.glossary import figure_title
from evstore_analysis.comparing.design import Obstacle
from evstore_analysis.comparing.inference import LEAST_FOR_INTERVAL
from evstore_analysis.comparing.standings import Standings
from evstore_analysis.grouping import Group, seed_of, value_of
from evstore_analysis.wording import counted, listed

if TYPE_CHECKING:
    from evstore_analysis.comparing.comparison import Comparison


def notes(comparison: "Comparison") -> Iterator[str]:
    if assumed := comparison.design.assumed:
        yield f"Each value of {listed(assumed)} is taken as a problem of its own. --by makes groups of them."
    if serials := comparison.design.serials:
        yield f"Taken as names of the runs, as only their digits change from seed to seed: {listed(serials)}."
    if len(comparison.design.groups) == 1:
        advice = (
            " `--by run` sets them side by side." if len(comparison.runs) > len(comparison.problems) else ""
        )
        yield f"No setting tells the runs of a problem apart, so there is no verdict.{advice}"
    yield from _obstacles(comparison)
    yield from _left_out(comparison)
    yield from _budgets(comparison.problems)
    for problem in comparison.problems:
        yield from (note + (f" ({problem.label})" if problem.label else "") for note in _of_problem(problem))
    if pooled := next(
        (names for g in comparison.groups if len(names := _namesakes(g, comparison)) > 1), None
    ):
        yield (
            f"Pooled: {listed(pooled)} are in one group, as names do not count. To set them apart,"
            " give them different settings, or use --by name."
        )
    if (ranking := comparison.ranking) and len(ranking.problems) < len(comparison.problems):
        lacking = [problem.label for problem in comparison.problems if problem not in ranking.problems]
        yield f"Not in the ranks, as some group has no result there: {listed(lacking, '; ')}."
    yield from _seeds(comparison)


def _obstacles(comparison: "Comparison") -> Iterator[str]:
    blocked: dict[Obstacle, dict[str, None]] = {}
    for problem in comparison.problems:
        for label, obstacle in problem.obstacles.items():
            blocked.setdefault(obstacle, {})[label] = None
    for obstacle, labels in list(blocked.items())[:5]:
        names, groups = listed(obstacle.settings), listed(list(labels), "; ")
        why = {
            "confounded": f"Confounded: more than one setting ({names}) separates {comparison.baseline} from"
            f" {groups}. To compare them as wholes",
            "mixed": f"Mixed: a group's runs differ in {names}, not only in their seeds. For a verdict",
            "crossed": f"Crossed: {names} both vary, and either may name the problem. Give both to --by if"
            " neither does. Otherwise, for example",
        }
        yield f"{why[obstacle.kind]}: {obstacle.command}"
    if not blocked:
        every_group = [group for problem in comparison.problems for group in problem.groups]
        if mixed := sorted(
            {name for g in every_group for name, values in g.settings.items() if len(values) > 1}
        ):
            yield f"Mixed: a group's runs differ in {listed(mixed)}, not only in their seeds."


def _left_out(comparison: "Comparison") -> Iterator[str]:
    if left_out := comparison.left_out:
        names = [f"{each.run} ({each.reason})" for each in left_out]
        more = f" and {len(names) - 10:,} more, which --json lists" if len(names) > 10 else ""
        yield f"Left out: {', '.join(names[:10])}{more}."
    if copies := sum(problem.entrants.copies for problem in comparison.problems):
        yield f"Counted once: {counted(copies, 'run')} with the random seed and digest of another."
    if unfinished := [run["run"] for run in comparison.runs if run["status"] != "finished"]:
        yield f"Not finished, but counted, as they reached the budget: {listed(unfinished)}."


def _budgets(problems: Sequence[Standings]) -> Iterator[str]:
    cut = [p for p in problems if any(p.entrants.spent(run) < run["candidates"] for run in p.runs)]
    if cut:
        problem = min(cut, key=lambda problem: problem.entrants.budget or 0)
        shortest = min(problem.runs, key=lambda run: run["candidates"])
        most = max(run["candidates"] for problem in cut for run in problem.runs)
        yield (
            f"Results are taken at a common budget. The shortest run, {shortest['run']}, has"
            f" {counted(shortest['candidates'], 'candidate')}, and the longest {most:,}. With"
            f" --budget {most}, a run that finished sooner keeps its last best."
            " Other figures are of whole runs."
        )


def _of_problem(problem: Standings) -> Iterator[str]:
    values = problem.values.get(problem.headline, {})
    if lacking := [run["run"] for run in problem.runs if run["run"] not in values]:
        yield f"No {figure_title(problem.headline)}, so left out of it: {listed(lacking)}."
    if failed := [run for run, value in values.items() if math.isinf(value)]:
        yield f"No feasible result within the budget, so counted as the worst: {listed(failed)}."
    if problem.higher_is_better is None and problem.headline != "draws":
        yield "Higher is better in some runs and lower in others, so there is no verdict."
    if problem.runs and problem.baseline is None:
        yield "The baseline has no run that counts, so there is no verdict. --baseline names another."
    if problem.fronts:
        point = zip(problem.fronts.names, problem.fronts.reference, strict=True)
        yield f"Hypervolume is measured from {', '.join(f'{name} = {number(at)}' for name, at in point)}."


def _seeds(comparison: "Comparison") -> Iterator[str]:
    contrasts = [
        *comparison.overall.values(),
        *(c for p in comparison.problems for c in p.contrasts.values()),
    ]
    sizes = [len(group.runs) for problem in comparison.problems for group in problem.groups]
    if needed := max((contrast.seeds_needed or 0 for contrast in contrasts), default=0):
        yield f"Too few seeds for a verdict: {needed} in each group would do. Add runs with other seeds."
    groups = [group for problem in comparison.problems for group in problem.groups if len(group.runs) > 1]
    if any(len(seeds := {seed_of(run) for run in group.runs}) == 1 and None not in seeds for group in groups):
        yield "A group's runs share one random seed, so their spread is that of repeats, and not of seeds."
    if groups and min(sizes) < LEAST_FOR_INTERVAL:
        yield f"A median has no interval until its group has {LEAST_FOR_INTERVAL} runs."
    if tests := [contrast.test for contrast in contrasts if contrast.test]:
        corrected = f", with Holm's correction for {len(tests)} comparisons" if len(tests) > 1 else ""
        yield f"Verdicts are at the 5% level, by the {' or '.join(dict.fromkeys(tests))} test{corrected}."


def _namesakes(group: Group, comparison: "Comparison") -> list[str]:
    """One run for each name that a group's recorded or imported runs have on one problem, numbers apart."""
    own = next(g for problem in comparison.problems for g in problem.groups if g.label == group.label)
    return sorted({value_of(r, "name"): r["run"] for r in reversed(own.runs) if r["rules"] is None}.values())
