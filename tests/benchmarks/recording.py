"""`evstore.record` beside ioh's `Analyzer`, a C++ logger, with opening and closing included.

A row has four random measures, a parent and an operator. ioh logs it as a function's value and five watched
attributes, with the trigger `ALWAYS`. After each recording, plain DuckDB must count every row.
"""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import duckdb
import ioh
import numpy as np

import evstore
from tests.benchmarks.figures import Figure, timed

NAMES = ("loss", "edge", "shape", "detail")
OPERATORS = ("flip", "swap", "shift")
POPULATION = 1000


def trials(count):
    """Parents, operators and measures as arrays."""
    random = np.random.default_rng(1)
    parents = np.maximum(np.arange(count) - random.integers(0, 50, count), 0)
    return parents, random.integers(0, 3, count), random.random((count, len(NAMES)))


def as_rows(parents, operators, measures):
    named = (dict(zip(NAMES, row, strict=True)) for row in measures.tolist())
    return list(zip(parents.tolist(), operators.tolist(), named, strict=True))


def log_with_ioh(folder, rows):
    watched = SimpleNamespace(parent=0, operator=0, edge=0, shape=0, detail=0, loss=0)
    problem = ioh.wrap_problem(lambda _: watched.loss, "rows", ioh.ProblemClass.REAL, dimension=1)
    logger = ioh.logger.Analyzer(triggers=[ioh.logger.trigger.ALWAYS], root=folder)
    logger.watch(watched, ["parent", "operator", "edge", "shape", "detail"])
    problem.attach_logger(logger)
    point = [0.0]
    for watched.parent, watched.operator, measures in rows:
        watched.loss, watched.edge, watched.shape, watched.detail = measures.values()
        problem(point)
    problem.reset()
    logger.close()


def one_call_a_row(path, rows):
    with evstore.record(path) as run:
        run.draw(measures=rows[0][2])
        for parent, operator, measures in rows:
            run.draw(parent, OPERATORS[operator], measures)


def by_populations(path, parents, operators, measures):
    with evstore.record(path) as run:
        run.draw(measures=dict(zip(NAMES, measures[0], strict=True)))
        for start in range(0, len(parents), POPULATION):
            rows = slice(start, start + POPULATION)
            columns = dict(zip(NAMES, measures[rows].T, strict=True))
            run.draw_many(parents[rows], OPERATORS[operators[start]], columns)


def race(count):
    """Each way's rate as a multiple of ioh's, and the store's bytes a row."""
    arrays = trials(count)
    rows, ratios = as_rows(*arrays), []
    with tempfile.TemporaryDirectory() as folder:
        theirs = timed(log_with_ioh, folder, rows)
        for way, given in ((one_call_a_row, [rows]), (by_populations, arrays)):
            ratios.append(theirs / timed(way, path := Path(folder, f"{way.__name__}.duckdb"), *given))
            with duckdb.connect(path, read_only=True) as connection:
                assert connection.sql("select count(*) from candidates").fetchall() == [(count + 1,)]
        return *ratios, path.stat().st_size / count


def measure(quick):
    race(100)
    for count in (10_000, 500_000):
        single, many, size = map(list, zip(*(race(count) for _ in range(3 if quick else 7)), strict=True))
        yield Figure(f"{count:,} rows, one call each", single, "x ioh's rate", at_least=2)
        yield Figure(f"{count:,} rows, draw_many of {POPULATION:,}", many, "x ioh's rate", at_least=5)
        yield Figure(f"{count:,} rows: size", size, "bytes a row")
