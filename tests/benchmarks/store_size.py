"""Memory, disk and delay on a store of 1 GB, and on 500 stores."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import evstore
from evstore.store.writer import Writer
from tests.benchmarks.figures import EVSTORE, Figure
from tests.benchmarks.figures import evstore as command
from tests.store.helpers import begin, note, record, seen

RECORD = """
import evstore, os, sys
with evstore.record(sys.argv[1], name="large") as run:
    for number in range(int(sys.argv[2])):
        run.draw(measures={"loss": number}, content=os.urandom(int(sys.argv[3])))
"""


def peaks(folder, *words):
    """A process's peak of memory, and that of the disk under `folder`, in MB."""
    environment = os.environ | {"TMPDIR": str(folder)}
    process, disk = subprocess.Popen(list(map(str, words)), env=environment, stdout=subprocess.DEVNULL), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(FileNotFoundError):
            disk = max(disk, sum(path.stat().st_blocks * 512 for path in folder.rglob("*")))
        time.sleep(0.05)
    process.returncode = ended[1]
    assert process.returncode == 0
    return ended[2].ru_maxrss / 1e3, disk / 1e6


def written_mb():
    """Through `write` and its like, or through memory maps, whichever is more."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["wchar"]) / 1e6, int(counts["write_bytes"]) / 1e6


def since(before):
    return max(now - then for now, then in zip(written_mb(), before, strict=True))


def slowly(name, db, seconds, add, table):
    """An event a second. Some of them are looked for at once with `evstore sql`."""
    before, began, delays = written_mb(), time.monotonic(), []
    for second in range(1, seconds + 1):
        add(second)
        if second % 10 == 0:
            asked = time.monotonic()
            query = f"select count(*) from {table} where run = '{name}'"
            assert command("sql", query, db, "--format", "csv").split()[-1] == str(second)
            delays.append(time.monotonic() - asked)
        time.sleep(max(0, began + second - time.monotonic()))
    yield Figure(f"slow {name}: written in a minute", [since(before) * 60 / seconds], "MB", at_most=20)
    yield Figure(f"slow {name}: until `evstore sql` has shown an event", delays, "s", at_most=2)
    before = written_mb()
    seen(db)
    yield Figure(f"slow {name}: written by a query", [since(before)], "MB", at_most=0.01)


def slow_recorder(db, seconds):
    with evstore.record(db, name="recorder") as run:
        return list(slowly("recorder", db, seconds, lambda n: run.draw(measures={"loss": n}), "candidates"))


def slow_search(db, seconds):
    with Writer(db) as writer:
        search = begin(writer, "search")
        return list(slowly("search", db, seconds, lambda _: (note(search), writer.tick()), "log_described"))


def measure(quick):
    # A slow run on a large store is first published after 84 s.
    size, seconds = (10**8 * 2, 10) if quick else (10**9, 100)
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(2, get_context("spawn")) as pool:
        dbs = {each: Path(name, str(each), "run.duckdb") for each in (4_000_000, 100_000)}
        for each, db in dbs.items():
            db.parent.mkdir()
            memory, disk = peaks(db.parent, sys.executable, "-c", RECORD, db, size // each, each)
            what = f"recording {size / 1e9:g} GB in contents of {each:,} bytes"
            yield Figure(f"{what}: memory", [memory], "MB", at_most=1000)
            yield Figure(f"{what}: disk over the store", [disk * 1e6 / db.stat().st_size], "times", at_most=3)
        slow = [pool.submit(slow_recorder, dbs[4_000_000], seconds), pool.submit(slow_search, db, seconds)]
        for job in slow:
            yield from job.result()
        before, began = written_mb(), time.monotonic()
        record(db, "short")
        yield Figure("a short run, opened and closed: written", [since(before)], "MB")
        yield Figure("a short run, opened and closed", [time.monotonic() - began], "s")
        memory, disk = peaks(db.parent, EVSTORE, "rm", db, "short", "--yes")
        yield Figure("rm of one run: memory", [memory], "MB", at_most=1000)
        yield Figure("rm of one run: disk over the store", [disk * 1e6 / db.stat().st_size], "times")
        db.unlink()
        record(db, draws=100, content="text")
        for number in range(1, count := 100 if quick else 500):
            shutil.copy(db, db.with_stem(str(number)))
        began = time.monotonic()
        memory, _ = peaks(db.parent, EVSTORE, "sql", "select sum(draws) from runs", db.with_stem("*"))
        yield Figure(f"a query over {count} stores: memory", [memory], "MB")
        yield Figure(f"a query over {count} stores", [time.monotonic() - began], "s")
