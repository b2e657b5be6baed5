"""How often `compare` is wrong, and how often it finds a real difference, in simulation.

A measured rate wavers, so the limit on a worst case is the true one and three standard errors.
"""

from itertools import product

import numpy as np

from evstore_analysis.comparing.inference import estimate, rank_test
from evstore_analysis.comparing.verdicts import Question, answered
from tests.benchmarks.figures import Figure

NOISES = {
    "normal": lambda dice, size: dice.standard_normal(size),
    "heavy-tailed": lambda dice, size: dice.standard_t(3, size) / 3**0.5,
}


def trial(dice, noise, seeds, paired, shift, groups=1):
    """Each group against a baseline, whose true median is 0. Paired runs share half of their variance."""
    shared = noise(dice, seeds) * 0.5**0.5 if paired else 0
    base, *others = (shared + noise(dice, seeds) * (0.5**0.5 if paired else 1) for _ in range(groups + 1))
    baseline = list(enumerate(base, 0 if paired else seeds))
    tests = {
        n: Question(rank_test(list(enumerate(own + shift)), baseline), True) for n, own in enumerate(others)
    }
    return estimate(base.tolist()), list(answered(tests, {}).values())


def coverage(intervals):
    """The percentage that holds the true 0, in a list that is empty if no interval was given."""
    held = [interval.low <= 0 <= interval.high for interval in intervals if interval.low is not None]
    return [100 * np.mean(held)] if held else []


def measure(quick):
    sizes, trials = ((3, 7, 10, 30), 200) if quick else (range(3, 31), 400)
    slack = 300 * (0.05 * 0.95 / trials) ** 0.5
    dice = np.random.default_rng(0)
    for (name, noise), paired in product(NOISES.items(), (True, False)):
        case = f"{name}, {'paired' if paired else 'unpaired'}"
        wrong, medians, differences = [], [], []
        for seeds in sizes:
            found = [trial(dice, noise, seeds, paired, 0) for _ in range(trials)]
            wrong.append(100 * np.mean([own.verdict in ("better", "worse") for _, (own,) in found]))
            medians += coverage([median for median, _ in found])
            differences += coverage([own.difference for _, (own,) in found])
        yield Figure(f"false verdicts, mean over seed counts, {case}", [np.mean(wrong)], "%", at_most=5)
        yield Figure(f"false verdicts, worst seed count, {case}", [max(wrong)], "%", at_most=5 + slack)
        yield Figure(f"medians covered, mean, {case}", [np.mean(medians)], "%", at_least=95)
        yield Figure(f"differences covered, mean, {case}", [np.mean(differences)], "%", at_least=95)
        yield Figure(f"medians covered, worst seed count, {case}", [min(medians)], "%", at_least=95 - slack)
        yield Figure(
            f"differences covered, worst seed count, {case}", [min(differences)], "%", at_least=95 - slack
        )
        many = (trial(dice, noise, 12, paired, 0, groups=5)[1] for _ in range(trials))
        any_wrong = 100 * np.mean([any(own.verdict in ("better", "worse") for own in each) for each in many])
        yield Figure(f"any false verdict of five, {case}", [any_wrong], "%", at_most=5 + slack)
        power = np.mean([trial(dice, noise, 10, paired, 2)[1][0].verdict == "better" for _ in range(trials)])
        yield Figure(f"two standard deviations found on ten seeds, {case}", [100 * power], "%", at_least=90)
