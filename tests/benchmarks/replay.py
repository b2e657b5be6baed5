"""Does replay scale with bytes and with runs?"""

import os
import tempfile
from pathlib import Path

import numpy as np

import evstore
from evstore.store.appender import placed
from evstore.store.opening import open_reader
from evstore.store.publishing.copying import rows_of
from evstore.store.writer import Writer
from tests.benchmarks.figures import Figure, timed
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.large import peak_bytes
from tests.toys import Bits


def recorded(db):
    with evstore.record(db, name="run") as run:
        parent = run.draw(measures={"loss": 1.0})
        for loss in np.random.default_rng(0).random(500):
            run.draw(parent, "step", {"loss": loss})


def driven(db):
    evstore.run(Bits(), db, name="run", draws=500, workers=1).close()


def many_runs(folder, make, count):
    """Copies of one run. Replay carries nothing over from a run to the next."""
    make(one := folder / f"{make.__name__}-1.duckdb")
    with open_reader([one], print) as source, Writer(db := folder / f"{make.__name__}.duckdb") as writer:
        (rows,) = rows_of(source, {"run": "run"})
        for number in range(count):
            renamed = [(kind, table.drop_columns(["run", "seq"]), table["seq"]) for kind, table in rows]
            writer.pending.put([(k, placed(t, f"run-{number}", seqs.to_numpy())) for k, t, seqs in renamed])
            writer.bound_memory()
    return db


def large_contents(folder, total_bytes, each_bytes):
    with evstore.record(db := folder / f"{each_bytes}.duckdb") as run:
        for number in range(total_bytes // each_bytes):
            run.draw(measures={"loss": number}, content=os.urandom(each_bytes))
    return db


def measure(quick):
    count, total_bytes = (100, 10**8) if quick else (1000, 10**9)
    with tempfile.TemporaryDirectory() as folder:
        for make, repeats in ((recorded, 3), (driven, 1)):
            db = many_runs(Path(folder), make, count)
            seconds = [timed(command, "replay", db) for _ in range(1 if quick else repeats)]
            yield Figure(f"replay of {count:,} {make.__name__} runs of 500 draws", seconds, "s", at_most=10)
        for each_bytes in (100_000, 4_000_000):
            db = large_contents(Path(folder), total_bytes, each_bytes)
            name = f"memory of replay on {total_bytes / 1e9:g} GB of contents of {each_bytes / 1e6:g} MB"
            yield Figure(name, [peak_bytes("replay", db) / 1e6], "MB", at_most=1000)
            db.unlink()
