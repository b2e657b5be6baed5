"""One run of evstore on a picture, timed from outside and judged by another renderer."""

import contextlib
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from skimage.metrics import structural_similarity

import evstore
from evstore.problems.svg.images import flatten, read_image
from tests.benchmarks.figures import EVSTORE
from tests.benchmarks.svg_cases import resvg

# A draw that only drops a hidden node changes `detail` and no pixel, so it is not counted.
CHANGED = """
    select count(*) from candidates as c join candidates as p on p.id = c.parent
    where c.origin = 'draw' and c.colour is not null
        and (c.colour, c.edge, c.shape) <> (p.colour, p.edge, p.shape)
"""
FIRST_ROUND_ENDED = """
    select epoch(max("at")) - max(elapsed_s) + (select min(elapsed_s) from stats) from log_ended
"""


@dataclass(frozen=True)
class Verdict:
    drawing: Path
    mae: float
    dssim: float
    bytes: int


@dataclass(frozen=True)
class Trial:
    db: Path
    result: Verdict
    wall_s: float
    """Of the whole command, with its start-up and its last writes."""
    search_s: float
    first_round_s: float
    """From the command's start until its first round of draws was done."""
    draws: int
    changed: int
    peak_bytes: int


def judge(target, drawing):
    """Under resvg and on white: the mean absolute error of 255, 1 - SSIM, and the file's size."""
    wanted = flatten(read_image(target))
    got = flatten(resvg(drawing.read_text(), *wanted.shape[1::-1]))
    mae = float(np.abs(got.astype(int) - wanted).mean())
    dssim = 1 - float(structural_similarity(got, wanted, channel_axis=2))
    return Verdict(drawing, mae, dssim, drawing.stat().st_size)


def ratio(ours, theirs):
    """An error of zero, which a simple drawing can reach, still has a place in a geometric mean."""
    return max(ours, 1e-5) / max(theirs, 1e-5)


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def run_evstore(folder, target, *options, workers=2, weigh=True):
    """Weighing its memory takes a little of a core."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    db, out, log = folder / "run.duckdb", folder / "result.svg", folder / "log"
    words = [EVSTORE, "run", target, "--db", db, "-o", out, "--workers", workers, *options]
    began, peak = time.time(), 0
    with log.open("w") as file, subprocess.Popen(list(map(str, words)), stdout=file, stderr=file) as process:
        root = psutil.Process(process.pid)
        while weigh and process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(p.memory_full_info().pss for p in (root, *root.children(True))))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
    wall_s = time.time() - began
    if process.returncode:
        raise RuntimeError(f"{words} exited {process.returncode}: {log.read_text()[-2000:]}")
    with evstore.open(db) as store:
        draws, search_s = store.sql("select draws, seconds from runs").row(0)
        changed, first_round_s = store.sql(CHANGED).item(), store.sql(FIRST_ROUND_ENDED).item() - began
    return Trial(db, judge(target, out), wall_s, search_s, first_round_s, draws, changed, peak)


def warm(folder, target, *options):
    """Compile whatever this kind of run needs, so that no figure includes it."""
    run_evstore(folder, target, *options, "--draws", 1, workers=1)


def chosen(cases):
    """Those whose name holds a word of EVSTORE_BENCHMARK_CASES, if it is set."""
    words = os.environ.get("EVSTORE_BENCHMARK_CASES", "").split() or [""]
    return [case for case in cases if any(word in case.name for word in words)]
