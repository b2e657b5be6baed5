"""Icons are traced from 128 px, and judged against the artist's file at 1,024 px.

The error is the mean CIEDE2000 difference on white. If EVSTORE_BENCHMARK_ICONS names a folder of SVG files,
they are the icons, and otherwise some are generated. An inkvec.tsv there, with the columns `icon` and `de00`,
gives the errors that Inkvec publishes. An icon's family is its name up to the first hyphen.
"""

import csv
import os
import re
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from lxml import etree
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

import evstore
from evstore.problems.svg.images import flatten
from tests.benchmarks.figures import EVSTORE, Figure
from tests.benchmarks.svg_cases import generated, resvg
from tests.benchmarks.svg_trace import by_vtracer
from tests.benchmarks.svg_trials import ratio, scratch

GEOMETRY = {"d", "points", "x", "y", "x1", "y1", "x2", "y2", "cx", "cy", "r", "rx", "ry", "width", "height"}


def measure(quick):
    icons, published = icons_and_errors()
    names = sorted(icons)[:: 4 if quick else 1]
    with scratch() as folder:
        inputs = {name: inputs_of(folder, name, icons[name]) for name in names}
        yield Figure("first trace after an install", [_cold_s(inputs[names[0]]["clean"])], "s", at_most=15)
        evstore.trace(inputs[names[0]]["clean"])
        families, seconds, beside = defaultdict(list), [], defaultdict(list)
        for place, name in enumerate(names):
            began = time.perf_counter()
            drawing = evstore.trace(inputs[name]["clean"])
            seconds.append(time.perf_counter() - began)
            row = (
                error_of(icons[name], drawing),
                published.get(name, 0),
                _numbers(drawing) / _numbers(icons[name]),
            )
            families[name.split("-")[0]].append(row)
            for kind, image in inputs[name].items() if place % 4 == 0 else ():
                errors = (error_of(icons[name], tracer(image)) for tracer in (evstore.trace, by_vtracer))
                beside[kind].append(ratio(*errors))
    means = {
        family: [fmean(column) for column in zip(*rows, strict=True)] for family, rows in families.items()
    }
    means["all"] = [fmean(column) for column in zip(*means.values(), strict=True)]
    for family, (error, theirs, _) in means.items():
        yield Figure(f"{family}: error", [error])
        if theirs:
            yield Figure(
                f"{family}: against Inkvec", [error / theirs], "x", at_most=0.5 if family == "all" else 1
            )
    yield Figure("numbers against the artist's", [means["all"][2]], "x", at_most=1.2 if published else None)
    yield Figure("time an icon", seconds, "s", at_most=2)
    for kind, ratios in beside.items():
        yield Figure(f"{kind}: error against vtracer", ratios, "x", at_most=1, geometric=True)


def icons_and_errors():
    if not (given := os.environ.get("EVSTORE_BENCHMARK_ICONS")):
        return {f"generated-{shapes}": generated(shapes, 128, shapes).decode() for shapes in range(3, 15)}, {}
    table = Path(given, "inkvec.tsv")
    rows = csv.DictReader(table.read_text().splitlines() if table.exists() else [], delimiter="\t")
    icons = {path.stem: path.read_text(encoding="utf-8") for path in Path(given).glob("*.svg")}
    return icons, {row["icon"]: float(row["de00"]) for row in rows}


def inputs_of(folder, name, icon):
    """Clean, at JPEG quality 75, and enlarged three times."""
    paths = {
        "clean": folder / f"{name}.png",
        "JPEG": folder / f"{name}.jpg",
        "enlarged": folder / f"{name}.bmp",
    }
    large = resvg(icon, 1024, 1024)
    Image.fromarray(large).reduce(8).save(paths["clean"])
    white = Image.fromarray(flatten(large)).reduce(8)
    white.save(paths["JPEG"], quality=75)
    white.resize((384, 384), Image.Resampling.BICUBIC).save(paths["enlarged"])
    return paths


def _cold_s(image):
    with scratch() as folder:
        began, env = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(folder)}
        subprocess.run([EVSTORE, "trace", image, "-o", folder], env=env, check=True, capture_output=True)
        return time.perf_counter() - began


def error_of(icon, drawing):
    wanted, got = (flatten(resvg(svg, 1024, 1024)) for svg in (icon, drawing))
    differ = (wanted != got).any(axis=2)
    return float(deltaE_ciede2000(rgb2lab(wanted[differ]), rgb2lab(got[differ])).sum() / differ.size)


def _numbers(svg):
    shapes = etree.fromstring(svg.encode()).iterdescendants(etree.Element)
    geometry = " ".join(text for shape in shapes for name, text in shape.items() if name in GEOMETRY)
    return len(re.findall(r"\d*\.\d+|\d+", geometry))
