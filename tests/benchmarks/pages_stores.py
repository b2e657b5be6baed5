"""The stores that the pages are timed on."""

import numpy as np
import polars as pl

import evstore
from evstore_analysis.importers import TableOptions, import_runs

POPULATION = 10_000


def long_run(db, candidates):
    """Each generation is drawn from the last one's best. A draw is two events."""
    dice = np.random.default_rng(1)
    with evstore.record(db, "long", 1) as run:
        parent, best = run.draw(measures={"loss": 1e3, "size": 1}).id, 1e3
        for generation in range(candidates // POPULATION):
            losses = best * dice.uniform(0.98, 1.5, POPULATION)
            measures = {"loss": losses, "size": dice.integers(9, size=POPULATION)}
            drawn = run.draw_many(
                parents=np.full(POPULATION, parent), operator="wxyz"[generation % 4], measures=measures
            )
            parent, best = int(drawn.ids[losses.argmin()]), losses.min()
            run.admit(parent)
    return db


def many_runs(db, runs):
    """Five algorithms on five problems, with 200 candidates a run."""
    dice, numbers = np.random.default_rng(1), np.arange(runs).repeat(200)
    losses = dice.lognormal(numbers % 5 / 5 - np.tile(np.linspace(0, 5, 200), runs))
    columns = {"run": numbers, "alg": numbers % 5, "problem": numbers // 5 % 5, "random_seed": numbers // 25}
    pl.DataFrame(columns | {"loss": losses}).write_csv(table := db.with_suffix(".csv"))
    import_runs(table, db, options=TableOptions(columns=["setting=alg", "setting=problem"], minimize="loss"))
    return db
