"""How much of a drawing's run goes to the store: hashing, appending, publishing and the policy's query."""

import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import evstore
from evstore.search import policy
from evstore.store.journal import Journal
from evstore.store.writer import Writer
from tests.benchmarks.figures import Figure
from tests.benchmarks.large import EXAMPLE


def measure(quick):
    spent_s = []

    def counted(function):
        def call(*arguments, **keywords):
            began = time.perf_counter()
            try:
                return function(*arguments, **keywords)
            finally:
                spent_s.append(time.perf_counter() - began)

        return call

    for time_s in (10,) if quick else (10, 60):
        spent_s.clear()
        with (
            tempfile.TemporaryDirectory() as folder,
            patch.object(Journal, "append", counted(Journal.append)),
            patch.object(Writer, "tick", counted(Writer.tick)),
            patch.object(Writer, "__exit__", counted(Writer.__exit__)),
            patch.object(policy, "weights", counted(policy.weights)),
        ):
            evstore.run(
                EXAMPLE[0], Path(folder, "run.duckdb"), sources=EXAMPLE[2], time_s=time_s, workers=2
            ).close()
        # Publishing overlaps the workers' drawing, so this overstates what the search loses.
        yield Figure(f"the store's share of a {time_s} s run", [100 * sum(spent_s) / time_s], "%", at_most=10)
