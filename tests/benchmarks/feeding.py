"""How many workers one log can feed: a round's parallel work against what only one process can do."""

import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import evstore
from evstore.examples import FOLDER
from evstore.search.walks.sources import Live
from tests.benchmarks.figures import Figure
from tests.benchmarks.large import EXAMPLE


def measure(quick):
    spent_s, walks = Counter(), Live.walks

    def timed_walks(*arguments):
        began = time.perf_counter()
        made = walks(*arguments)()
        spent_s["walks"] += time.perf_counter() - began
        return lambda: made

    with tempfile.TemporaryDirectory() as folder, patch.object(Live, "walks", timed_walks):
        db = Path(folder, "run.duckdb")
        for lanes in (8, 32):
            spent_s.clear()
            store = evstore.run(EXAMPLE[0], db, sources=EXAMPLE[2], time_s=10, workers=1, lanes=lanes)
            rounds, seconds = store.runs.select("rounds", "seconds").row(0)
            parallel_s, serial_s = spent_s["walks"], seconds - spent_s["walks"]
            yield Figure(
                f"drawing, {lanes} lanes: W, the lanes of a round", [1000 * parallel_s / rounds], "ms"
            )
            yield Figure(f"drawing, {lanes} lanes: S, the rest of a round", [1000 * serial_s / rounds], "ms")
            yield Figure(f"drawing, {lanes} lanes: W/S", [parallel_s / serial_s], "workers")
        began = time.process_time()
        draws = evstore.run(FOLDER / "score", db, draws=200 if quick else 1000).runs["draws"].item()
        yield Figure(
            "code: the main process's CPU for a draw", [1000 * (time.process_time() - began) / draws], "ms"
        )
