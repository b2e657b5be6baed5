"""Compare, audit and report, on a small run and on ten million events of a drawing and of a recorded loop."""

import tempfile
from pathlib import Path
from random import Random

import evstore
from tests.benchmarks.figures import Figure, timed
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.large import EVENTS, large_store


def recorded_store(folder, events):
    """Four measures, and a lineage that grows all the way. A draw is two events."""
    db, dice = Path(folder, f"recorded-{events}.duckdb"), Random(1)
    with evstore.record(db, "long", 1) as run:
        parent, best = run.draw(measures={"loss": 1e3, "a": 1, "b": 1, "c": 1}), 1e3
        for number in range(events // 2):
            loss = best * (1 + (dice.random() - 0.001) * 0.5)
            child = run.draw(parent, "wxyz"[number % 4], {"loss": loss, "a": loss, "b": number % 7, "c": 1})
            if loss < best:
                run.admit(child)
                parent, best = child, loss
    return db


def figures(name, db, repeats):
    page = db.with_suffix(".html")
    for words in (("compare", db), ("audit", db), ("report", db, "-o", page)):
        seconds = [timed(command, *words) for _ in range(repeats)]
        yield Figure(f"{words[0]}, {name}", seconds, "s", at_most=10)
    yield Figure(f"report's size, {name}", [page.stat().st_size / 1e6], "MB", at_most=5)


def measure(quick):
    events, repeats = (EVENTS // 10, 1) if quick else (EVENTS, 3)
    with tempfile.TemporaryDirectory() as folder:
        yield from figures("100,000 events of a drawing", large_store(100_000), repeats)
        yield from figures(f"{events:,} events of a drawing", large_store(events), repeats)
        yield from figures(f"{events:,} recorded events", recorded_store(folder, events), repeats)
