"""Generated drawings from 64 to 4,000 px and from 3 to 5,000 shapes, from a disturbed seed and from none."""

from pathlib import Path

from tests.benchmarks.figures import SHARED, Figure
from tests.benchmarks.svg_cases import generated, make_case
from tests.benchmarks.svg_trials import chosen, judge, ratio, run_evstore, run_vtracer, scratch, warm

SIZES = ((64, 3), (64, 30), (512, 3), (512, 300), (1500, 50), (1500, 5000), (4000, 3), (4000, 5000))
"""Pixels a side, and shapes."""


def measure(quick):
    if not SHARED.is_dir():
        return
    seconds, peak = 4 if quick else 20, 0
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
            traced, peer = run_evstore(folder, target, "--time", seconds), run_vtracer(folder, target)
            yield Figure(
                f"{name}, no seed: mae against vtracer",
                [ratio(traced.result.mae, peer.mae)],
                "x",
                at_most=0.5,
            )
            yield Figure(
                f"{name}, no seed: bytes against vtracer", [traced.result.bytes / peer.bytes], "x", at_most=1
            )
            yield Figure(f"{name}, no seed: first round done after", [traced.first_round_s], "s")
            peak = max(peak, seeded.peak_bytes, traced.peak_bytes)
    yield Figure("most memory, with workers", [peak / 1e6], "MB", at_most=1000)
