"""Stop recorders, code searches and drawing runs at random, and compare each with the unbroken run."""

import multiprocessing
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import duckdb
import psutil

import evstore
from tests.benchmarks.figures import EVSTORE, Figure
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.kill_jobs import CodeSearch, Recording
from tests.benchmarks.large import EXAMPLE
from tests.engine.tampering import digest
from tests.engine.test_crashes import gone, wait_until

DRAWS = 150_000
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP)


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def live_through(job, context, dice, stops):
    """Start the job until it finishes, and stop it on the way. It returns how much the stops lost."""
    lost, in_place = 0, dice.random() < 0.5
    while True:
        (process := context.Process(target=job.work, args=(in_place,))).start()
        earlier = stops.total()
        while True:
            wanted = job.progress() + dice.randrange(job.stride)
            while process.is_alive() and job.progress() < wanted:
                time.sleep(0.002)
            time.sleep(dice.uniform(0, 0.1))
            try:
                everyone = [leader := psutil.Process(process.pid), *leader.children(recursive=True)]
            except psutil.NoSuchProcess:
                break
            if not process.is_alive():
                break
            number = min(SIGNALS, key=lambda number: (stops[number], dice.random()))
            stops[number] += 1
            # After SIGKILL the workers and their children must end by themselves.
            send(everyone[:1] if number == signal.SIGKILL else everyone, number)
            if number != signal.SIGSTOP:
                wait_until(lambda everyone=everyone: all(map(gone, everyone)))
                break
            time.sleep(job.stop_s)
            send(everyone, signal.SIGCONT)
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL, -signal.SIGTERM, 143), process.exitcode
        lost += job.lost(stops.total() - earlier)
        if process.exitcode == 0:
            return lost


def stop_jobs(kind, count):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["tests.benchmarks.kill_jobs", "evstore.api", "evstore.recording.starting"]
    )
    dice, stops, same, lost = random.Random(6), Counter(), [], 0
    with tempfile.TemporaryDirectory() as folder:
        unbroken = kind(Path(folder, "unbroken.duckdb"))
        (process := context.Process(target=unbroken.work, args=(False,))).start()
        process.join()
        while stops.total() < count:
            job = kind(Path(folder, f"{len(same)}.duckdb"))
            lost += live_through(job, context, dice, stops)
            same.append([run.digest for run in evstore.replay(job.db)] == [digest(unbroken.db)])
        left = len(list(Path(folder).glob(".*")))
    for number in SIGNALS:
        yield Figure(f"{kind.name}: stops by {number.name}", [stops[number]])
    yield Figure(f"{kind.name}: calls or paid answers lost", [lost], at_most=0)
    yield Figure(f"{kind.name}: files left beside the stores", [left], at_most=0)
    yield Figure(
        f"{kind.name}: share of {len(same)} runs on the unbroken digest", [sum(same) / len(same)], at_least=1
    )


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


def kill_drawings(count):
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


def measure(quick):
    yield from stop_jobs(Recording, 9 if quick else 180)
    yield from stop_jobs(CodeSearch, 3 if quick else 120)
    if not quick:
        yield from kill_drawings(100)
