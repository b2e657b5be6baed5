"""An agent's loop beside keep-if-better: 100 tries and the proof, on simulated tasks with known gains."""

import statistics

from tests.benchmarks.figures import Figure
from tests.benchmarks.loop_noise import compared, plain
from tests.code.agent import simulate
from tests.loops.world import World, effects_of


def measure(quick):
    seeds, loops = range(4 if quick else 20), []
    for name, keys in {"defaults": {}, "drift 0.05": {"drift": 0.05}}.items():
        runs = [simulate(World(effects_of(seed), seed=seed, **keys)) for seed in seeds]
        plains = [plain(seed, 1, keys) for seed in seeds]
        yield from compared(name, runs, plains, *(() if quick else (1.5, 1 / 3)), evaluations=5)
        loops += runs
    seeds = range(8 if quick else 160)
    runs = [simulate(World(effects_of(seed), seed=seed), repeats=3) for seed in seeds]
    plains = [plain(seed, 1, {}, run.evaluations - 1) for seed, run in zip(seeds, runs, strict=True)]
    yield from compared("repeats = 3, equal evaluations", runs, plains, *(() if quick else (0.9, 0.5)))
    hits = [run.proved.low - 1e-9 <= run.gain <= run.proved.high + 1e-9 for run in loops + runs]
    name = f"the interval covers the truth, of {len(hits)} loops"
    yield Figure(name, [100 * statistics.mean(hits)], "%", at_least=90)
