"""`evstore.record` beside Optuna's journal storage: one call a trial, closing included.

A trial has four random measures, a parent and an operator. Both survive `kill -9` once the call has
returned. Optuna's journal also syncs each trial to the disk, so it survives a power cut too.
"""

import random
import tempfile
import time
from pathlib import Path

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

import evstore
from tests.benchmarks.figures import Figure, timed

NAMES = ("loss", "edge", "shape", "detail")
OPERATORS = ("flip", "swap", "shift")


def trials(count):
    dice = random.Random(1)
    return [
        (
            dice.randrange(max(0, n - 50), n + 1),
            dice.choice(OPERATORS),
            {name: dice.random() for name in NAMES},
        )
        for n in range(count)
    ]


def record(path, rows):
    with evstore.record(path) as run:
        run.draw(measures=rows[0][2])
        for parent, operator, measures in rows:
            run.draw(parent=parent, operator=operator, measures=measures)


def journal(path, rows):
    study = optuna.create_study(
        storage=JournalStorage(JournalFileBackend(str(path))), study_name="s", directions=["minimize"] * 4
    )
    for parent, operator, measures in rows:
        attributes = {"parent": parent, "operator": operator}
        study.add_trial(optuna.trial.create_trial(values=list(measures.values()), user_attrs=attributes))


def read_journal(path):
    return optuna.load_study(
        storage=JournalStorage(JournalFileBackend(str(path))), study_name="s"
    ).trials_dataframe()


def read_store(path):
    with evstore.open(path) as store:
        return store.sql("select id, parent, operator, loss, edge, shape, detail from candidates")


def costs(write, read, path, rows):
    """Seconds to write, bytes and seconds to read back, each a trial."""
    writing_s = timed(write, path, rows)
    began = time.perf_counter()
    assert len(read(path)) >= len(rows)
    return [cost / len(rows) for cost in (writing_s, path.stat().st_size, time.perf_counter() - began)]


def measure(quick):
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        costs(record, read_store, Path(folder, "imports.duckdb"), trials(10))
        theirs = [costs(journal, read_journal, Path(folder, f"{n}.log"), trials(10_000)) for n in range(3)]
        yield Figure("Optuna's journal", [1 / cost[0] for cost in theirs], "trials/s")
        for count in (10_000, 200_000) if quick else (10_000, 200_000, 1_000_000):
            rows = trials(count)
            ours = [costs(record, read_store, Path(folder, f"{count}-{n}.duckdb"), rows) for n in range(3)]
            rate, size, reading = ([t[i] / o[i] for t, o in zip(theirs, ours, strict=True)] for i in range(3))
            yield Figure(f"{count:,} trials: rate", rate, "x Optuna's", at_least=50)
            yield Figure(
                f"{count:,} trials: bytes", [1 / ratio for ratio in size], "of Optuna's", at_most=0.2
            )
            yield Figure(f"{count:,} trials: reading back", reading, "x as fast", at_least=20)
