"""The before/after experiment on each case, and an ablation that turns off one rule at a time."""

import tempfile
from pathlib import Path

import click

import evstore
from evstore.examples import EXPERIMENT_DRAWS
from evstore.problems.svg.options import DrawingRules
from tests.benchmarks.figures import SHARED, Figure
from tests.benchmarks.figures import evstore as command

ABLATION_DRAWS = 80_000


def experiments():
    yield "bundled", ()
    for target in sorted(SHARED.glob("data/refine/*/target.png")):
        arms = ("--rules", "before", "--rules", "after", "--draws", EXPERIMENT_DRAWS)
        yield target.parent.name, (target, "--from", target.with_name("seeds"), *arms)


def measure(quick):
    with tempfile.TemporaryDirectory() as folder:
        for name, words in experiments():
            command("run", *words, "--db", db := Path(folder, f"{name}.duckdb"))
            with evstore.open(db) as store:
                for run, figure, value in store.before_after.drop_nulls().sort("measure", "run").rows():
                    yield Figure(f"{name}: {figure}, {run}", [value])
        db = Path(folder, "ablation.duckdb")
        for seed in range(1, 3 if quick else 6):
            common = ("--random-seed", seed, "--draws", ABLATION_DRAWS, "--db", db)
            command("run", "--rules", "after", "--rules", "before", *common)
            for rule in DrawingRules.__struct_fields__:
                command("run", "--set", f"{rule}=before", *common)
        click.echo("\n" + command("compare", db))
