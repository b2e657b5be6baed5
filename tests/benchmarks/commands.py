"""Each command and the Python API, from outside, on a small and a large input."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import evstore
from evstore.examples import FOLDER
from tests.benchmarks.figures import Figure, timed
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.large import large_store
from tests.toys import Bits

QUERY = "select operator, count(*), avg(admitted::int) from candidates group by 1"


def measure(quick):
    def times(job, repeats=3):
        return [timed(job) for _ in range(1 if quick else repeats)]

    yield Figure("--help", times(partial(command, "--help"), 9), "s", at_most=0.15)
    importing = partial(subprocess.run, [sys.executable, "-c", "import evstore"], check=True)
    yield Figure("import evstore", times(importing, 9), "s", at_most=0.3)
    with tempfile.TemporaryDirectory() as folder:
        here = partial(command, cwd=folder)
        yield Figure("the bare experiment", times(partial(here, "run"), 1), "s", at_most=60)
        yield Figure("run, the bundled bot", times(partial(here, "run", FOLDER / "bot"), 1), "s")
        for draws in (40, 1000):
            job = partial(here, "run", FOLDER / "score", "--draws", draws)
            yield Figure(f"run, {draws} draws of the bundled score task", times(job, 1), "s")
        for draws in (1000, 50_000):
            job = partial(evstore.run, Bits(), Path(folder, "own.duckdb"), draws=draws)
            yield Figure(f"evstore.run, {draws:,} draws of a user's problem", times(job, 1), "s")
        for events in (20_000, 1_000_000):
            db = large_store(folder, events)
            jobs = {
                "replay": partial(here, "replay", db),
                "sql": partial(here, "sql", QUERY, db),
                "sql, every candidate as CSV": partial(here, "sql", "from candidates", db, "--format", "csv"),
                "export of the keepers": partial(here, "export", db, "-o", "keepers"),
                "export --parquet": partial(here, "export", db, "--parquet", "views"),
                "evstore.open(...).candidates": lambda db=db: evstore.open(db).candidates,
            }
            for name, job in jobs.items():
                yield Figure(f"{name}, {events:,} events", times(job), "s")
