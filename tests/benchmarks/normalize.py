"""Reading SVG: how the cost grows with the file, and how fast a file past a limit is refused."""

import resource
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from evstore.problems.svg.markup.fit import fit
from evstore.problems.svg.markup.normalize import normalize
from evstore.problems.svg.markup.read import read_svg, to_bytes
from evstore.problems.svg.markup.render import render
from tests.benchmarks.figures import EVSTORE, Figure
from tests.svg.markup.oversized import OVERSIZED
from tests.svg.markup.pictures import drawing

GRADIENT = '<linearGradient id="g{0}" gradientUnits="userSpaceOnUse" x2="{0}"><stop/></linearGradient>'


def repeated(template, count):
    return "".join(template.format(index) for index in range(count))


GROWING = {
    "shapes": lambda n: repeated(
        '<path d="m{0} 1c1 2 3 4 5 6z" style="fill:red" transform="rotate({0})"/>', n
    ),
    "path length": lambda n: f'<path d="m0 0{repeated("l1.{0} 1-1-1", 5 * n)}"/>',
    "classes": lambda n: (
        f"<style>{repeated('.c{0}{{fill:red}}', n)}</style>" + repeated('<circle class="c{0}" r="2"/>', n)
    ),
    "uses": lambda n: '<circle id="c" r="2"/>' + repeated('<use href="#c" x="{0}"/>', n),
    "gradients": lambda n: repeated(GRADIENT + '<circle r="2" fill="url(#g{0})"/>', n),
}


def prepare(data):
    """All that a seed goes through before the search."""
    render(to_bytes(normalize(fit(read_svg(data, "seed"), 256, 256))), 256, 256)


def cpu_s(data):
    began = time.process_time()
    prepare(data)
    return time.process_time() - began


def peak_bytes(data):
    tracemalloc.start()
    prepare(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def refusal_s(path, message):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    began = time.perf_counter()
    done = subprocess.run([EVSTORE, "normalize", path], capture_output=True, text=True, preexec_fn=cap)
    if done.returncode != 2 or message not in " ".join(done.stderr.split()):
        raise RuntimeError(f"{path.name} was not refused: {done.stderr}")
    return time.perf_counter() - began


def measure(quick: bool) -> Iterator[Figure]:
    usual, repeats = (200, 1) if quick else (500, 3)
    prepare(drawing(""))
    for name, body in GROWING.items():
        small, large = (drawing(f"<g>{body(count)}</g>") for count in (usual, 10 * usual))
        ratios = [cpu_s(large) / cpu_s(small) for _ in range(repeats)]
        yield Figure(f"SVG of ten times the {name}: time", ratios, "x", at_most=13)
    small, large = (drawing(GROWING["shapes"](count)) for count in (200, 2000))
    yield Figure(
        "SVG of ten times the shapes: Python heap", [peak_bytes(large) / peak_bytes(small)], "x", at_most=13
    )

    with tempfile.TemporaryDirectory() as folder:
        times = []
        for name, (build, message) in OVERSIZED.items():
            path = Path(folder, f"{name}.svg")
            path.write_bytes(build())
            times.append(refusal_s(path, message))
    yield Figure("slowest refusal of an SVG past a limit, under 1 GB", [max(times)], "s", at_most=2)
