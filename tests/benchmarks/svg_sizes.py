"""Generated drawings from 64 to 4,000 px and from 3 to 5,000 shapes, from a disturbed seed and from none."""

from pathlib import Path

from tests.benchmarks.figures import Figure
from tests.benchmarks.svg_cases import generated, make_case
from tests.benchmarks.svg_trials import chosen, judge, ratio, run_evstore, scratch, warm

SIZES = ((64, 3), (64, 30), (512, 3), (512, 300), (1500, 50), (1500, 5000), (4000, 3), (4000, 5000))
"""Pixels a side, and shapes."""


def measure(quick):
    seconds = 2 if quick else 4
    with scratch() as folder:
        sizes = {Path(folder, f"{side}px-{shapes}"): (shapes, side) for side, shapes in SIZES}
        for number, case in enumerate(chosen(sizes)[:: 3 if quick else 1]):
            shapes, side_px = sizes[case]
            target, seed = make_case(case, generated(shapes, side_px), side_px)
            if not number:
                warm(folder, target)
            name = f"{side_px:,} px, {shapes:,} shapes"
            seeded = run_evstore(folder, target, "--from", seed, "--time", seconds)
            gain = ratio(seeded.result.mae, judge(target, seed).mae)
            yield Figure(f"{name}: mae against its seed", [gain], "x", at_most=1)
            yield Figure(f"{name}: draws", [seeded.draws / seeded.search_s], "a second")
            yield Figure(f"{name}: first round done after", [seeded.first_round_s], "s")
            traced = run_evstore(folder, target, "--time", seconds)
            yield Figure(f"{name}, no seed: mae", [traced.result.mae])
            yield Figure(f"{name}, no seed: first round done after", [traced.first_round_s], "s")
            peak_mb = max(seeded.peak_bytes, traced.peak_bytes) / 1e6
            yield Figure(f"{name}: most memory, with workers", [peak_mb], "MB", at_most=1000)
