"""`evstore import` on large tables and stores, through the command, start-up included."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.figures import Figure, evstore, timed


def candidates(count):
    dice, ids = np.random.default_rng(1), np.arange(count)
    return pl.DataFrame(
        {
            "id": ids,
            "parent": np.maximum(0, ids - dice.integers(1, 50, count)),
            "operator": pl.Series(["flip", "swap", "shift"]).gather(dice.integers(0, 3, count)),
            "admitted": dice.random(count) < 0.2,
            **{name: dice.random(count) for name in ("loss", "edge", "shape", "detail")},
        }
    )


def measure(quick):
    count, repeats = (100_000, 1) if quick else (1_000_000, 3)
    table = candidates(count)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table.write_csv(folder / "rows.csv")
        table.write_ndjson(folder / "rows.jsonl")
        table.write_parquet(folder / "rows.parquet")

        def importing(name, db):
            return timed(evstore, "import", name, "--db", f"{db}.duckdb", cwd=folder)

        for kind in ("csv", "jsonl", "parquet"):
            samples = [importing(f"rows.{kind}", f"{kind}-{n}") for n in range(repeats)]
            yield Figure(f"import {count:,} rows of {kind}", samples, "s")
        again = [importing("rows.parquet", "csv-0") for _ in range(repeats)]
        yield Figure("import them again, which adds nothing", again, "s")
        copies = [importing("csv-0.duckdb", f"copy-{n}") for n in range(repeats)]
        yield Figure("verify that store and copy it", copies, "s")
        yield Figure("bytes a row in the store", [(folder / "csv-0.duckdb").stat().st_size / count], "B")
