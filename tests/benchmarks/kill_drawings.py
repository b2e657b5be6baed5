"""Kill drawing runs at random, with readers attached, and compare each with the unbroken run."""

import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import duckdb
import psutil

import evstore
from tests.benchmarks.figures import EVSTORE, Figure
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.large import EXAMPLE
from tests.engine.tampering import digest
from tests.engine.test_crashes import gone, wait_until

DRAWS = 150_000


def words(db):
    budget = ("--draws", DRAWS, "-o", db.with_suffix(".svg"))
    return ("resume", db, *budget) if db.exists() else ("run", *EXAMPLE, "--db", db, *budget)


def kill_drawing(db, dice):
    """The moment that it hit, or None if the run had finished."""
    moment = dice.choice(["start-up", "search", "search", "publication"])
    deadline = time.monotonic() + dice.uniform(0, 1.5)
    deadline += {"start-up": 0, "search": dice.uniform(1.5, 5), "publication": dice.choice([0, 2.5])}[moment]
    for copy in db.parent.glob(copies := f".{db.name}.evstore-*/working"):
        copy.unlink()
    with subprocess.Popen(
        [EVSTORE, *map(str, words(db))], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        while run.poll() is None and (
            time.monotonic() < deadline or (moment == "publication" and not any(db.parent.glob(copies)))
        ):
            time.sleep(0.002)
        if run.poll() is not None:
            assert run.returncode == 0
            return None
        workers = psutil.Process(run.pid).children()
        run.kill()
    wait_until(lambda: all(map(gone, workers)))
    return moment


def measure(quick):
    count = 3 if quick else 30
    dice, moments, same = random.Random(6), Counter(), []
    with tempfile.TemporaryDirectory() as folder:
        command(*words(unbroken := Path(folder, "unbroken.duckdb")))
        while moments.total() < count:
            db, readers = Path(folder, f"{len(same)}.duckdb"), []
            while moment := kill_drawing(db, dice):
                moments[moment] += 1
                if db.exists():
                    readers += [evstore.open(db), duckdb.connect().execute(f"attach '{db}' as s (read_only)")]
                    assert len(readers[-1].execute("from s.runs").fetchall()) == readers[-2].runs.height == 1
            same.append(digest(db) == digest(unbroken) == evstore.replay(db)[0].digest)
    for moment, hits in sorted(moments.items()):
        yield Figure(f"drawing: kills during {moment}", [hits])
    yield Figure(
        f"drawing: share of {len(same)} runs on the unbroken digest", [sum(same) / len(same)], at_least=1
    )
