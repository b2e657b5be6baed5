"""Stop recorders and code searches at random: nothing may be lost, or blamed on a candidate."""

import multiprocessing
import random
import signal
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from threading import Lock
from warnings import catch_warnings

import click
import psutil

import evstore
from tests.benchmarks.figures import Figure
from tests.benchmarks.kill_jobs import AgentSearch, CodeSearch, Recording
from tests.engine.tampering import digest
from tests.engine.test_crashes import gone, wait_until
from tests.store.helpers import seen

SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP)
AT_ONCE = 4
"""A job mostly sleeps or stands suspended, so several are stopped side by side."""

context = multiprocessing.get_context("forkserver")
asking = Lock()
"""Starting a process asks after all the others, and only one thread may read how one ended."""


def start(job, in_place):
    with asking:
        (process := context.Process(target=job.work, args=(in_place,))).start()
    return process


def is_alive(process):
    with asking:
        return process.is_alive()


def stop(process, number, pause_s, dice):
    """Whether it was still there to be stopped."""
    try:
        everyone = [leader := psutil.Process(process.pid), *leader.children(recursive=True)]
    except psutil.NoSuchProcess:
        return False
    if not is_alive(process):
        return False
    # Half of the time SIGKILL hits the job alone, and its children must end by themselves.
    send(everyone[:1] if number == signal.SIGKILL and dice.random() < 0.5 else everyone, number)
    if number == signal.SIGSTOP:
        time.sleep(pause_s)
        send(everyone, signal.SIGCONT)
    else:
        wait_until(lambda: all(map(gone, everyone)))
    return True


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def live_through(job, signals, dice, tally):
    """Start the job until it finishes, and on the way use up as many of `signals` as it lasts for."""
    in_place = dice.random() < 0.5
    while True:
        process, before = start(job, in_place), len(signals)
        while signals:
            wanted = job.progress() + dice.randrange(job.stride)
            while is_alive(process) and job.progress() < wanted:
                time.sleep(0.01)
            time.sleep(dice.uniform(0, 0.1))
            if not stop(process, signals[-1], job.stop_s, dice):
                break
            tally[number := signals.pop()] += 1
            if number != signal.SIGSTOP:
                break
        while is_alive(process):
            time.sleep(0.05)
        assert process.exitcode in (0, -signal.SIGKILL, -signal.SIGTERM, 143), process.exitcode
        tally["lost"] += job.lost(before - len(signals))
        if process.exitcode == 0:
            return


def stop_runs(kind, folder, unbroken, signals, seed):
    """One run after another, until the signals are used up."""
    dice, tally = random.Random(seed), Counter()
    dice.shuffle(signals)
    while signals:
        live_through(job := kind(Path(folder, f"{seed}-{tally['runs']}.duckdb")), signals, dice, tally)
        (replayed,) = evstore.replay(job.db)
        tally["runs"] += 1
        tally["strayed"] += kind.repeats and replayed.digest != digest(unbroken.db)
        for (detail,) in seen(job.db, "select detail from results where outcome = 'crash'"):
            tally["blamed"] += 1
            click.echo(f"Stored as a crash: {detail}", err=True)
    return tally


def stop_jobs(kind, stops):
    with (
        catch_warnings(action="ignore"),
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(AT_ONCE) as pool,
    ):
        unbroken = kind(Path(folder, "unbroken.duckdb"))
        if kind.repeats:
            start(unbroken, False).join()
        signals = [number for number, _ in zip(cycle(SIGNALS), range(stops), strict=False)]
        shares = (
            pool.submit(stop_runs, kind, folder, unbroken, signals[at::AT_ONCE], at) for at in range(AT_ONCE)
        )
        tally = sum((share.result() for share in list(shares)), Counter())
        left = len(list(Path(folder).glob(".*")))
    for number in SIGNALS:
        yield Figure(f"{kind.name}: stops by {number.name}", [tally[number]])
    yield Figure(f"{kind.name}: runs, each of which replays", [tally["runs"]])
    yield Figure(f"{kind.name}: calls or paid answers lost", [tally["lost"]], at_most=0)
    yield Figure(f"{kind.name}: stops stored as a candidate's crash", [tally["blamed"]], at_most=0)
    yield Figure(f"{kind.name}: files left beside the stores", [left], at_most=0)
    if kind.repeats:
        yield Figure(f"{kind.name}: runs off the unbroken run's digest", [tally["strayed"]], at_most=0)


def measure(quick):
    context.set_forkserver_preload(["tests.benchmarks.kill_jobs", *CodeSearch.modules, *Recording.modules])
    for kind, stops in {Recording: 180, CodeSearch: 60, AgentSearch: 60}.items():
        yield from stop_jobs(kind, stops // 10 if quick else stops)
