"""Generated drawings from 64 to 4,000 px and from 3 to 5,000 shapes, from a disturbed seed and from none."""

from pathlib import Path

from tests.benchmarks.figures import SHARED, Figure
from tests.benchmarks.svg_cases import generated, make_case
from tests.benchmarks.svg_trials import chosen, judge, ratio, run_evstore, run_vtracer, scratch, warm

SIZES = ((64, 3), (64, 30), (512, 3), (512, 300), (1500, 50), (1500, 5000), (4000, 3), (4000, 5000))
"""Pixels a side, and shapes."""
PEER_SIDE_PX = 1500
"""On a larger picture vtracer takes minutes."""


def measure(quick):
    if not SHARED.is_dir():
        return
    seconds = 4 if quick else 10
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
            if side_px <= PEER_SIDE_PX:
                ours, peer, against = traced.result, run_vtracer(folder, target), f"{name}, against vtracer"
                yield Figure(f"{against}: mae", [ratio(ours.mae, peer.mae)], "x", at_most=0.5)
                yield Figure(f"{against}: bytes", [ours.bytes / peer.bytes], "x", at_most=1)
            yield Figure(f"{name}, no seed: first round done after", [traced.first_round_s], "s")
            peak_mb = max(seeded.peak_bytes, traced.peak_bytes) / 1e6
            yield Figure(f"{name}: most memory, with workers", [peak_mb], "MB", at_most=1000)
