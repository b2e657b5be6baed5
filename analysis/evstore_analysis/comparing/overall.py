"""How the groups stand over all problems. Their results share no scale, so only ranks are joined."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evstore_analysis.comparing.inference import Numbers, Sample, Signs, permuted, rank_test
from evstore_analysis.comparing.standings import Standings
from evstore_analysis.comparing.verdicts import BETTER, WORSE, Question


@dataclass(frozen=True)
class Friedman:
    """Whether the groups' order holds from one problem to the next. `p` comes from permutations."""

    problems: int
    statistic: float
    p: float


@dataclass(frozen=True)
class Scoreline:
    """The problems where a group's verdict is better, worse or neither, and where its median is ahead."""

    wins: int
    losses: int
    undecided: int
    ahead: int


class Ranking:
    """Each group's rank by its median, from 1 for the best, on the problems that every group has."""

    def __init__(self, problems: Sequence[Standings], labels: Sequence[str]) -> None:
        from scipy import stats

        self.problems = [
            problem
            for problem in problems
            if problem.higher_is_better is not None
            and all((label, problem.headline) in problem.estimates for label in labels)
        ]
        rows = [stats.rankdata([badness(problem, label) for label in labels]) for problem in self.problems]
        self.ranks = np.array(rows).reshape(-1, len(labels))
        self.means = dict(zip(labels, self.ranks.mean(axis=0).tolist(), strict=True)) if rows else {}

    def friedman(self) -> Friedman | None:
        problems, groups = self.ranks.shape
        centred = self.ranks - (groups + 1) / 2
        if problems < 2 or not centred.any() or any(problem.obstacles for problem in self.problems):
            return None
        statistic = (groups - 1) * _spread(*centred.T, axis=0) / np.sum(centred**2)
        return Friedman(problems, float(statistic), permuted(list(centred.T), _spread, "samples", "greater"))


def scoreline(problems: Sequence[Standings], label: str) -> Scoreline:
    met = [problem for problem in problems if label in problem.contrasts]
    verdicts = Counter(problem.contrasts[label].verdict for problem in met)
    ahead = sum(badness(problem, label) < badness(problem, problem.groups[0].label) for problem in met)
    return Scoreline(verdicts[BETTER], verdicts[WORSE], len(met) - verdicts[BETTER] - verdicts[WORSE], ahead)


def summary_forms(problems: Sequence[Standings], label: str) -> tuple[Question, ...]:
    """Is the group better over all? Asked of the seeds or, should they be too few, of the problems.

    A seed may be lucky on every problem, so it counts once: by its mean place among the two groups' runs.
    """
    met = [problem for problem in problems if label in problem.questions]
    if not met:
        return ()
    obstacle = next((problem.obstacles[label].kind for problem in met if label in problem.obstacles), None)
    ours, theirs = zip(*(_places(problem, label) for problem in met), strict=True)
    sides = np.array([[badness(p, name) for p in met] for name in (label, met[0].groups[0].label)])
    signs = (sides[0] > sides[1]).astype(float) - (sides[0] < sides[1])
    tests = rank_test(_mean_places(ours), _mean_places(theirs)), Signs(signs)
    return tuple(Question(test, False, obstacle) for test in tests)


def badness(problem: Standings, label: str) -> float:
    """The group's median, turned so that lower is better."""
    median = problem.estimates[label, problem.headline].median
    return -median if problem.higher_is_better else median


def _places(problem: Standings, label: str) -> tuple[Sample, Sample]:
    """For the group and the baseline, each run's place among both: near 0 for the best, 1 for the worst."""
    from scipy import stats

    ours, theirs = (
        problem.samples(g)
        for name in (label, problem.groups[0].label)
        for g in problem.groups
        if g.label == name
    )
    both = [*ours, *theirs]
    ranks = stats.rankdata([-value if problem.higher_is_better else value for _, value in both])
    placed = [(seed, rank / (len(both) + 1)) for (seed, _), rank in zip(both, ranks.tolist(), strict=True)]
    return placed[: len(ours)], placed[len(ours) :]


def _mean_places(samples: Sequence[Sample]) -> Sample:
    """Over problems. Runs that share no seed from one problem to the next are joined in their order."""
    by_seed = [dict(sample) for sample in samples]
    seeds = [seed for seed in by_seed[0] if seed is not None and all(seed in own for own in by_seed)]
    are_distinct = all(len(own) == len(sample) for own, sample in zip(by_seed, samples, strict=True))
    rows: list[tuple[int | None, list[float]]]
    if are_distinct and 2 * len(seeds) >= min(map(len, samples)):
        rows = [(seed, [own[seed] for own in by_seed]) for seed in seeds]
    else:
        rows = [(None, [place for _, place in runs]) for runs in zip(*samples, strict=False)]
    return [(seed, round(float(np.mean(places)), 12)) for seed, places in rows]


def _spread(*ranks: Numbers, axis: int) -> Any:
    return sum(own.sum(axis) ** 2 for own in ranks)
