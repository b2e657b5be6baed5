"""What the store costs a drawing's run: the same draws on two workers, recorded and not, in turns."""

from tests.benchmarks.figures import Figure, evstore, timed
from tests.benchmarks.large import EXAMPLE
from tests.benchmarks.svg_trials import scratch, warm

DRAWS = 300_000


def measure(quick):
    shares = []
    with scratch() as folder:
        warm(folder, *EXAMPLE)
        for turn in range(1 if quick else 5):
            words, seconds = ("run", *EXAMPLE, "--draws", DRAWS, "--workers", 2), {}
            for patch in ("nothing", "unrecorded")[:: (-1) ** turn]:
                seconds[patch] = timed(
                    evstore, *words, "--db", folder / f"{patch}-{turn}.duckdb", patch=patch
                )
            shares.append(100 * (1 - seconds["unrecorded"] / seconds["nothing"]))
    yield Figure(f"the store's share of a run of {DRAWS:,} draws", shares, "%", at_most=10)
