"""From tests to verdicts. All those of one comparison share one 5% chance of a false one."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from evstore_analysis.comparing.inference import ALPHA, Estimate, RankTest, holm

BETTER, WORSE, UNCLEAR, TOO_FEW = "better", "worse", "no clear difference", "too few seeds to tell"

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Contrast:
    """A group against the baseline.

    `difference` is the group's figure less the baseline's, and `p_adjusted` is `p` corrected for the number
    of comparisons. Where there is no verdict, there is no p-value and no interval either.
    """

    difference: Estimate
    paired: bool
    verdict: str
    test: str | None = None
    p: float | None = None
    p_adjusted: float | None = None
    seeds_needed: int | None = None


@dataclass(frozen=True)
class Question:
    """Is this group better than the baseline? `obstacle` is why that cannot be said, such as `confounded`."""

    test: RankTest
    higher_is_better: bool
    obstacle: str | None = None

    def can_pass(self, tests: int) -> bool:
        return self.obstacle is None and self.test.least_p * tests <= ALPHA

    def unanswered(self, tests: int) -> Contrast:
        difference = Estimate(self.test.size, self.test.difference().median)
        if self.obstacle:
            return Contrast(difference, self.test.paired, f"no verdict: {self.obstacle}")
        return Contrast(difference, self.test.paired, TOO_FEW, seeds_needed=self.test.size_for(ALPHA / tests))


def answered(
    questions: Mapping[Key, Question], summaries: Mapping[Key, tuple[Question, ...]]
) -> dict[Key, Contrast]:
    """Each summary is asked in the first of its forms that has runs enough.

    A question with too few runs can never get a verdict, so the others are not corrected for it.
    """
    firsts = {**questions, **{key: forms[0] for key, forms in summaries.items()}}
    asked = sum(question.obstacle is None for question in firsts.values())
    family = {key: question for key, question in questions.items() if question.can_pass(asked)}
    left = len(family) + sum(firsts[key].obstacle is None for key in summaries)
    for key, forms in summaries.items():
        if form := next((form for form in forms if form.can_pass(left)), None):
            family[key] = form
    results = [question.test.result() for question in family.values()]
    contrasts = {}
    for key, (p, is_higher), adjusted in zip(family, results, holm([p for p, _ in results]), strict=True):
        test, is_better = family[key].test, is_higher == family[key].higher_is_better
        verdict = UNCLEAR if adjusted > ALPHA else BETTER if is_better else WORSE
        contrasts[key] = Contrast(test.difference(), test.paired, verdict, test.name, p, adjusted)
    return {key: contrasts.get(key) or question.unanswered(asked) for key, question in firsts.items()}
