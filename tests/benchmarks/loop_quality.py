"""Whether speed costs quality: the true score that a scripted model reaches with each tool.

The model switches on a line that is off in the program that it is shown, picked blindly. Its calls and the
evaluations are lognormal, at a fiftieth of the lengths in `loop_pace`, and four evaluations run at once.
"""

import random
import re
import statistics
import tempfile
from pathlib import Path

from tests.benchmarks.figures import Figure
from tests.benchmarks.loop_pace import running
from tests.loops.scripted import switching
from tests.loops.world import effects_of
from tests.models.server import ModelServer

_CALLS = 96


def true_gain(seed, calls, *, peer=False, lockstep=False):
    effects = effects_of(seed)

    def choose(request, off):
        order = random.Random(f"{seed} {request.number}").sample(range(len(effects)), len(effects))
        return next(k for k in order if k in off)

    flags = ["--max-model-calls", calls, "--random-seed", seed, "-o", "../best", *["--lockstep"] * lockstep]
    keys = {"peer": peer, "slots": 4, "iterations": calls, "seed": seed, "flags": flags, "median_s": 0.02}
    with tempfile.TemporaryDirectory() as scratch, ModelServer(switching(choose, 0.04)) as server:
        with running(Path(scratch), server, effects, **keys) as process:
            assert process.wait() == 0
        assert len(server.requests) <= calls
        best = "task/openevolve_output/best/best_program.py" if peer else "best/initial_program.py"
        return sum(
            effects[int(k)] for k in re.findall(r"^k(\d+) = 'on'", Path(scratch, best).read_text(), re.M)
        )


def measure(quick):
    seeds = range(2 if quick else 20)
    ours, in_step = (
        statistics.mean(true_gain(seed, _CALLS // 2, lockstep=lockstep) for seed in seeds)
        for lockstep in (False, True)
    )
    yield Figure(f"true gain in {_CALLS // 2} calls", [ours])
    yield Figure("the same with --lockstep", [in_step])
    yield Figure("ratio to --lockstep", [ours / in_step], "x", at_least=None if quick else 1)
    theirs = statistics.mean(true_gain(seed, _CALLS, peer=True) for seed in seeds)
    yield Figure(f"OpenEvolve's true gain in {_CALLS} calls", [theirs])
    yield Figure(
        "ratio to OpenEvolve, in half its calls", [ours / theirs], "x", at_least=None if quick else 1
    )
