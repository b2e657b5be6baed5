"""A drawing's run of ten million events: does anything crawl once a store is large?"""

import atexit
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import psutil

import evstore
from evstore.examples import FOLDER
from evstore.store import views
from tests.benchmarks.figures import EVSTORE, Figure, timed
from tests.benchmarks.figures import evstore as command

EXAMPLE = (FOLDER / "drawing" / "target.png", "--from", FOLDER / "drawing" / "seeds")
EVENTS = 10_000_000


@cache
def large_store(events):
    """Made once for all benchmarks. A draw is two events, and its admission a third."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    db = Path(folder, "run.duckdb")
    command("run", *EXAMPLE, "--db", db, "--draws", events // 2)
    return db


def peak_bytes(*words):
    """Of the command and all its workers together."""
    with subprocess.Popen(
        [EVSTORE, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        root, peak = psutil.Process(run.pid), 0
        while run.poll() is None:
            try:
                peak = max(peak, sum(p.memory_full_info().pss for p in (root, *root.children(True))))
            except psutil.Error:
                continue
            time.sleep(0.25)
    assert run.returncode == 0
    return peak


def rate(db, scratch):
    """The same run, and so the same work, appended to a copy of this store."""
    copy = shutil.copy(db, scratch / "copy.duckdb")
    command("run", *EXAMPLE, "--db", copy, "--name", "probe", "--draws", 400_000, "-o", scratch / "probe.svg")
    with evstore.open(copy, run="probe") as store:
        return store.sql("select draws / seconds from runs").item()


def resume_delay_s(db, scratch):
    """From the command's start to the end of its first round, less that round's own time."""
    copy = shutil.copy(db, scratch / "copy.duckdb")
    with evstore.open(copy) as store:
        draws = store.runs["draws"].item()
    began = time.time()
    command("resume", copy, "--draws", draws + 1, "-o", scratch / "probe.svg")
    with evstore.open(copy) as store:
        ended, searched_s = store.sql(
            """select epoch(arg_max("at", seq)), max(elapsed_s) - min(elapsed_s) from log_ended"""
        ).row(0)
    return ended - searched_s - began


def measure(quick):
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        large, small = large_store(EVENTS // 10 if quick else EVENTS), large_store(100_000)
        yield from figures(large, small, scratch, 1 if quick else 3)


def figures(large, small, scratch, repeats):
    store = evstore.open(large)
    events, draws = store.sql("select (select count(*) from events), draws from runs").row(0)
    yield Figure("events", [events])
    yield Figure("bytes a draw", [large.stat().st_size / draws], at_most=60)
    ratios = [rate(large, scratch) / rate(small, scratch) for _ in range(repeats)]
    yield Figure(
        "draws a second, against the same run in a store of 100,000 events", ratios, "x", at_least=0.9
    )
    copy = shutil.copy(large, scratch / "copy.duckdb")
    peak = peak_bytes("resume", copy, "--time", 30, "-o", scratch / "probe.svg")
    yield Figure("memory of a resumed run with its workers", [peak / 1e6], "MB", at_most=1000)
    yield Figure(
        "resume starts drawing", [resume_delay_s(large, scratch) for _ in range(repeats)], "s", at_most=5
    )
    yield Figure(
        "replay",
        [events / timed(command, "replay", large) for _ in range(repeats)],
        "events/s",
        at_least=200_000,
    )
    for name in views.NAMES:
        # Hashing each row makes DuckDB work out every column, without timing a transfer to Python.
        seconds = [timed(store.sql, f"select max(hash(v)) from {name} as v") for _ in range(repeats)]
        yield Figure(f"view {name}", seconds, "s", at_most=2)
    ids = store.sql("select id from (from candidates where loss is not null) using sample 9 (reservoir, 1)")[
        "id"
    ]
    yield Figure("export of any candidate, Python", [timed(store.content, id) for id in ids], "s", at_most=1)
    seconds = [timed(command, "export", large, "--id", id, "-o", scratch / "one.svg") for id in ids]
    yield Figure("export of any candidate, command", seconds, "s", at_most=1)
