"""Each command and the Python API, from outside, on a small and a large input."""

import subprocess
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import evstore
from evstore.examples import FOLDER
from tests.benchmarks.figures import Figure, timed
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.importing import candidates
from tests.benchmarks.large import large_store
from tests.benchmarks.svg_cases import generated, make_case
from tests.toys import Bits

QUERY = "select operator, count(*), avg(admitted::int) from candidates group by 1"


def measure(quick):
    def times(job, repeats=3):
        return [timed(job) for _ in range(1 if quick else repeats)]

    yield Figure("--help", times(partial(command, "--help"), 9), "s", at_most=0.15)
    importing = partial(subprocess.run, [sys.executable, "-c", "import evstore"], check=True)
    yield Figure("import evstore", times(importing, 9), "s", at_most=0.3)
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(Path(folder))
        yield Figure("the bare experiment", times(jobs.into_new_store("run"), 1), "s", at_most=60)
        for name, job in (*jobs.searching(), *jobs.reading(20_000), *jobs.reading(1_000_000)):
            yield Figure(name, times(job), "s")


class Jobs:
    def __init__(self, folder):
        self.folder, self.here = folder, partial(command, cwd=folder)
        self.new = (folder / f"{number}.duckdb" for number in count())

    def into_new_store(self, *words):
        return lambda: self.here(*words, "--db", next(self.new))

    def searching(self):
        for side_px, shapes in ((64, 3), (2000, 2000)):
            target, seed = make_case(self.folder / str(shapes), generated(shapes, side_px), side_px)
            size = f"{shapes:,} shapes at {side_px:,} px"
            yield (
                f"run, 50,000 draws of {size}",
                self.into_new_store("run", target, "--from", seed, "--draws", 50_000),
            )
            yield f"normalize, {size}", partial(self.here, "normalize", seed, "-o", "normal.svg")
        yield "run, the bundled bot", self.into_new_store("run", FOLDER / "bot")
        for draws in (40, 1000):
            job = self.into_new_store("run", FOLDER / "score", "--draws", draws)
            yield f"run, {draws:,} draws of the bundled score task", job
        for draws in (1000, 50_000):
            yield f"evstore.run, {draws:,} draws of a user's problem", partial(self.own_problem, draws)
        for rows in (1000, 1_000_000):
            candidates(rows).write_csv(table := self.folder / f"{rows}.csv")
            yield f"import, {rows:,} rows of CSV", self.into_new_store("import", table)

    def own_problem(self, draws):
        evstore.run(Bits(), next(self.new), draws=draws).close()

    def reading(self, events):
        db = large_store(events)
        commands = {
            "replay": ("replay", db),
            "sql": ("sql", QUERY, db),
            "sql, every candidate as CSV": ("sql", "from candidates", db, "--format", "csv"),
            "export of the keepers": ("export", db, "-o", f"keepers-{events}"),
            "export --parquet": ("export", db, "--parquet", f"views-{events}"),
            "report": ("report", db, "-o", "report.html"),
        }
        for name, words in commands.items():
            yield f"{name}, {events:,} events", partial(self.here, *words)
        yield f"evstore.open(...).candidates, {events:,} events", lambda: evstore.open(db).candidates
        yield f"evstore.replay, {events:,} events", partial(evstore.replay, db)
