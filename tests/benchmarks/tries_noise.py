"""An agent's loop beside keep-if-better: 100 tries and the proof, on the simulated tasks of `loop_noise`."""

from tests.benchmarks.loop_noise import CASES, compared
from tests.code.agent import simulate


def measure(quick):
    yield from compared(simulate, {name: case for name, case in CASES.items() if case[2]}, quick)
