"""What the store costs a drawing's run: the same draws on two workers, recorded and not, in turns."""

import time

from tests.benchmarks.figures import Figure, evstore
from tests.benchmarks.large import EXAMPLE
from tests.benchmarks.svg_trials import scratch, warm

DRAWS = 300_000


def cost(db, patch):
    """The whole command's time over its workers' CPU time. Their work is the same, so drift cancels."""
    began = time.perf_counter()
    printed = evstore("run", *EXAMPLE, "--draws", DRAWS, "--workers", 2, "--db", db, patch=patch)
    return (time.perf_counter() - began) / float(printed.split()[-1])


def measure(quick):
    shares = []
    with scratch() as folder:
        warm(folder, *EXAMPLE)
        for turn in range(1 if quick else 5):
            costs = {
                patch: cost(folder / f"{patch}-{turn}.duckdb", patch) for patch in ("nothing", "unrecorded")
            }
            shares.append(100 * (1 - costs["unrecorded"] / costs["nothing"]))
    yield Figure(f"the store's share of a run of {DRAWS:,} draws", shares, "%", at_most=10)
