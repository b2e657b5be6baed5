"""The gate beside keep-if-better, on simulated tasks whose true gains are known. No clock is involved.

The tasks are those of `tests.loops.world`: 100 ideas, two evaluations at once, and the real loop and proof.
The gate was not tuned on these seeds.
"""

import random
from dataclasses import astuple, dataclass
from functools import partial
from statistics import mean

from loky import get_reusable_executor

from tests.benchmarks.figures import Figure
from tests.loops.world import World, effects_of, search

_FIRST_SEED = 12000
_PLAIN_RUNS = 20
"""Keep-if-better is cheap, so each task gets this many runs of it."""


@dataclass(frozen=True)
class Outcome:
    gain: float
    false_keeps: float
    plain_gain: float
    plain_false_keeps: float
    evaluations: float
    covered: float


def tangled(seed):
    """Ten pairs of edits that clash, and five that only help together."""
    dice, effects = random.Random(seed), effects_of(seed)
    good = [k for k, effect in enumerate(effects) if effect > 0]
    idle = [k for k, effect in enumerate(effects) if effect == 0]
    clashes = {tuple(dice.sample(good, 2)): -4.0 for _ in range(10)}
    return clashes | {tuple(dice.sample(idle, 2)): 3.0 for _ in range(5)}


def outcome(loop, seed, effect=1, repeats=None, pairs=None, **keys):
    """With `repeats`, keep-if-better gets further ideas until it has had as many evaluations."""
    keys |= {"pairs": pairs(seed)} if pairs else {}
    run, plain = loop(World(effects_of(seed, effect), seed=seed, **keys), repeats=repeats), []
    for name in (f"{seed} {number}" for number in range(_PLAIN_RUNS)):
        further = effects_of(name, effect, run.evaluations - 101) if repeats else []
        world = World(effects_of(seed, effect) + further, seed=name, **keys)
        kept = world.keep_if_better()
        plain.append((world.truth(kept), world.false_keeps(kept)))
    covered = run.proved.low - 1e-9 <= run.gain <= run.proved.high + 1e-9
    return Outcome(run.gain, run.false_keeps, *map(mean, zip(*plain, strict=True)), run.evaluations, covered)


def missed_without_noise(seed):
    effects = effects_of(seed)
    kept = search(World(effects, noise=0, seed=seed)).on
    return sum(effect > 0 and k not in kept for k, effect in enumerate(effects))


CASES = {
    "defaults": ({}, 20, 1.5, 1 / 3),
    "drift 0.05": ({"drift": 0.05}, 20, 1.5, 1 / 3),
    "repeats = 3, equal evaluations": ({"repeats": 3}, 110, 0.9, 0.5),
    "effects a fifth of the noise": ({"effect": 0.2}, 10, None, 1 / 3),
    "effects five times the noise": ({"effect": 5}, 10, None, 1 / 3),
    "5% outliers": ({"outliers": 0.05}, 10, None, 1 / 3),
    "a machine that jumps": ({"jumps": 0.02}, 10, None, 1 / 3),
    "edits that clash or only help together": ({"pairs": tangled}, 10, None, 1 / 3),
}
"""The task, its number of seeds, and the least and the most for the ratios of gains and of false keeps."""


def _workers():
    return get_reusable_executor(env={"OPENBLAS_NUM_THREADS": "1"})


def compared(loop, cases, quick):
    """`loop` is `search`, or another that is called as it is."""
    covered = []
    for name, (keys, count, least_gain, most_false) in cases.items():
        seeds = range(_FIRST_SEED, _FIRST_SEED + (count // 5 if quick else count))
        runs = list(_workers().map(partial(outcome, loop, **keys), seeds))
        usual = Outcome(*map(mean, zip(*map(astuple, runs), strict=True)))
        yield Figure(f"{name}: true gain", [usual.gain])
        yield Figure(f"{name}: keep-if-better's", [usual.plain_gain])
        if least_gain:
            yield Figure(f"{name}: ratio of gains", [usual.gain / usual.plain_gain], "x", at_least=least_gain)
        false_share = usual.false_keeps / usual.plain_false_keeps
        yield Figure(f"{name}: ratio of false keeps", [false_share], "x", at_most=most_false)
        yield Figure(f"{name}: evaluations an idea", [run.evaluations / 100 for run in runs], at_most=5)
        covered += [run.covered for run in runs]
    yield Figure(
        f"intervals that cover the truth, of {len(covered)}", [100 * mean(covered)], "%", at_least=90
    )


def measure(quick):
    yield from compared(search, CASES, quick)
    missed = _workers().map(missed_without_noise, range(_FIRST_SEED, _FIRST_SEED + (4 if quick else 20)))
    yield Figure("no noise: good edits missing from the result", [sum(missed)], at_most=0)
