"""The gate beside keep-if-better, on simulated tasks whose true gains are known. No clock is involved.

The tasks are those of `tests.loops.world`: 100 ideas, two evaluations at once, and the real loop and proof.
"""

import random
import statistics

from tests.benchmarks.figures import Figure
from tests.loops.world import World, effects_of, search

_PLAIN_RUNS = 20
"""Keep-if-better is cheap, so each task gets this many runs of it."""


def tangled(seed):
    """Ten pairs of edits that clash, and five that only help together."""
    dice, effects = random.Random(seed), effects_of(seed)
    good, idle = (
        [k for k, effect in enumerate(effects) if test(effect)]
        for test in (lambda e: e > 0, lambda e: e == 0)
    )
    clashes = {tuple(dice.sample(good, 2)): -4.0 for _ in range(10)}
    return {"pairs": clashes | {tuple(dice.sample(idle, 2)): 3.0 for _ in range(5)}}


CASES = {
    "defaults": (1, lambda seed: {}),
    "drift 0.05": (1, lambda seed: {"drift": 0.05}),
    "effects a fifth of the noise": (0.2, lambda seed: {}),
    "effects five times the noise": (5, lambda seed: {}),
    "5% outliers": (1, lambda seed: {"outliers": 0.05}),
    "a machine that jumps": (1, lambda seed: {"jumps": 0.02}),
    "edits that clash or only help together": (1, tangled),
}


def plain(seed, effect, keys, ideas=100):
    """The mean true gain and false keeps of keep-if-better. Ideas past the task's own are drawn anew."""
    worlds = [
        World(
            effects_of(seed, effect) + effects_of(f"{seed} {n}", effect, ideas - 100),
            seed=f"{seed} {n}",
            **keys,
        )
        for n in range(_PLAIN_RUNS)
    ]
    kept = [(world, world.keep_if_better()) for world in worlds]
    return [
        statistics.mean(count(world, on) for world, on in kept) for count in (World.truth, World.false_keeps)
    ]


def compared(name, runs, plains, gain=None, false=None, evaluations=None):
    their_gain, their_false = map(statistics.mean, zip(*plains, strict=True))
    our_gain, our_false, spent = (
        statistics.mean(getattr(run, figure) for run in runs)
        for figure in ("gain", "false_keeps", "evaluations")
    )
    yield Figure(f"{name}: true gain", [our_gain])
    yield Figure(f"{name}: keep-if-better's", [their_gain])
    if gain:
        yield Figure(f"{name}: ratio of true gains", [our_gain / their_gain], "x", at_least=gain)
    yield Figure(f"{name}: ratio of false keeps", [our_false / their_false], "x", at_most=false)
    yield Figure(f"{name}: evaluations an idea", [spent / 100], at_most=evaluations)


def measure(quick):
    seeds, covered = range(4 if quick else 20), []
    for name, (effect, keys) in CASES.items():
        runs = [search(World(effects_of(seed, effect), seed=seed, **keys(seed))) for seed in seeds]
        targets = (1.5, 1 / 3) if name in ("defaults", "drift 0.05") and not quick else ()
        yield from compared(
            name, runs, [plain(seed, effect, keys(seed)) for seed in seeds], *targets, evaluations=5
        )
        covered += runs
    seeds = range(20 if quick else 100)
    runs = [search(World(effects_of(seed), seed=seed), repeats=3) for seed in seeds]
    plains = [plain(seed, 1, {}, run.evaluations - 1) for seed, run in zip(seeds, runs, strict=True)]
    yield from compared("repeats = 3, equal evaluations", runs, plains, *(() if quick else (0.9, 0.5)))
    hits = [run.proved.low - 1e-9 <= run.gain <= run.proved.high + 1e-9 for run in covered + runs]
    yield Figure(
        f"the interval covers the truth, of {len(hits)} runs", [100 * statistics.mean(hits)], "%", at_least=90
    )
    exact = [
        (effects, search(World(effects, noise=0))) for effects in map(effects_of, range(len(seeds) // 5))
    ]
    missed = [
        sum(effect > 0 and k not in run.on for k, effect in enumerate(effects)) for effects, run in exact
    ]
    yield Figure("no noise: good edits missing from the result", [sum(missed)], at_most=0)
