"""`evstore.trace` beside vtracer 1.0, each with its defaults, judged against the picture they were given.

If EVSTORE_BENCHMARK_TRACE names a folder of PNG files, they are the cases. Photographs are named photo*.
"""

import os
import time
from pathlib import Path

import vtracer
from PIL import Image
from skimage import data

import evstore
from evstore.problems.svg.images import flatten, read_image, to_png
from tests.benchmarks.figures import Figure
from tests.benchmarks.svg_cases import generated, resvg
from tests.benchmarks.svg_trials import chosen, judge, ratio, scratch


def measure(quick):
    with scratch() as folder:
        targets = chosen(tracing_cases(folder))[:: 3 if quick else 1]
        photos = [target for target in targets if target.name.startswith("photo")]
        drawn = [target for target in targets if target not in photos]
        yield from compared("drawn", drawn, folder, {"mae": 0.5, "dssim": 0.5, "bytes": 1})
        yield from compared("photos", photos, folder, {"mae": 1, "dssim": None, "bytes": None})


def tracing_cases(folder):
    if given := os.environ.get("EVSTORE_BENCHMARK_TRACE"):
        return sorted(Path(given).glob("*.png"))
    for shapes, side_px in ((3, 64), (12, 128), (8, 512), (40, 512), (150, 800), (30, 1500)):
        picture = resvg(generated(shapes, side_px).decode(), side_px, side_px)
        Image.fromarray(picture).save(folder / f"{shapes}-shapes-{side_px}-px.png")
    for name in ("astronaut", "camera", "coffee"):
        Image.fromarray(getattr(data, name)()).save(folder / f"photo-{name}.png")
    return sorted(folder.glob("*.png"))


def by_vtracer(target):
    """On white. It gives the same drawing every time."""
    return vtracer.Config().convert_bytes(to_png(flatten(read_image(target))))


def compared(kind, targets, folder, limits):
    if not targets:
        return
    evstore.trace(targets[0])  # compiles
    verdicts, seconds = {"evstore": [], "vtracer": []}, {"evstore": [], "vtracer": []}
    for target in targets:
        for name, tracer in (("evstore", evstore.trace), ("vtracer", by_vtracer)):
            began = time.perf_counter()
            (drawing := folder / f"{name}.svg").write_text(tracer(target))
            seconds[name].append(time.perf_counter() - began)
            verdicts[name].append(judge(target, drawing))
    for name, limit in limits.items():
        ratios = [ratio(getattr(a, name), getattr(b, name)) for a, b in zip(*verdicts.values(), strict=True)]
        yield Figure(f"{kind}: {name} against vtracer", ratios, "x", at_most=limit, geometric=True)
    for name, samples in seconds.items():
        yield Figure(f"{kind}: time of {name}", samples, "s")
