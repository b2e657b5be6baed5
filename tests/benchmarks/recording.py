"""`evstore.record` beside ioh's `Analyzer`, a C++ logger, with opening and closing included.

A row has four random measures, a parent and an operator. ioh logs it as a function's value and five watched
attributes, with the trigger `ALWAYS`. After each recording, plain DuckDB must count every row.

For scale, DuckDB alone writes ioh's six columns, from ready arrays, into a new file with one table. No
recorder that has DuckDB write a new file can do much better. Imports are done before any clock starts.
"""

import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import duckdb
import ioh
import numpy as np
import pyarrow as pa

import evstore
from tests.benchmarks.figures import Figure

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


def duckdb_alone(path, parents, operators, measures):
    columns = {"parent": parents, "operator": operators} | dict(zip(NAMES, measures.T, strict=True))
    with duckdb.connect(path) as connection:
        connection.register("arriving", pa.table(columns))
        connection.execute("create table candidates as from arriving")


def clocked(job, *arguments):
    """Its seconds by the clock, and those of the processor on all threads."""
    began = np.array([time.perf_counter(), time.process_time()])
    job(*arguments)
    return np.array([time.perf_counter(), time.process_time()]) - began


def race(arrays, rows):
    """Each way's rate as a multiple of ioh's, by both clocks, and the store's bytes a row."""
    ways, ratios = {duckdb_alone: arrays, by_populations: arrays, one_call_a_row: [rows]}, {}
    with tempfile.TemporaryDirectory() as folder:
        theirs = clocked(log_with_ioh, folder, rows)
        for way, given in ways.items():
            ratios[way] = theirs / clocked(way, path := Path(folder, f"{way.__name__}.duckdb"), *given)
            with duckdb.connect(path, read_only=True) as connection:
                ((count,),) = connection.sql("select count(*) from candidates").fetchall()
            assert count == len(rows) + (way is not duckdb_alone)
        return ratios, path.stat().st_size / len(rows)


def measure(quick):
    race(arrays := trials(100), as_rows(*arrays))
    for count, repeats in ((10_000, 5), (500_000, 1)) if quick else ((10_000, 15), (500_000, 5)):
        rows = as_rows(*(arrays := trials(count)))
        ratios, sizes = zip(*(race(arrays, rows) for _ in range(repeats)), strict=True)
        for way, name, target in (
            (one_call_a_row, "one call each", 2),
            (by_populations, f"draw_many of {POPULATION:,}", 5),
            (duckdb_alone, "DuckDB alone", None),
        ):
            by_clock, by_cpu = np.array([own[way] for own in ratios]).T.tolist()
            yield Figure(f"{count:,} rows, {name}", by_clock, "x ioh's rate", at_least=target)
            yield Figure(f"{count:,} rows, {name}, by CPU time", by_cpu, "x ioh's rate")
        yield Figure(f"{count:,} rows: size", list(sizes), "bytes a row")
