"""The bundled experiment with one rule at a time set to `before`. It prints what `evstore compare` says."""

import click

import evstore
from evstore.problems.svg.options import DrawingRules
from tests.benchmarks.figures import Figure
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.svg_trials import scratch

DRAWS = 80_000


def measure(quick):
    settings = {"nothing": ("--rules", "after"), "everything": ("--rules", "before")}
    settings |= {rule: ("--set", f"{rule}=before") for rule in DrawingRules.__struct_fields__}
    with scratch() as folder:
        db = folder / "ablation.duckdb"
        for name, words in settings.items():
            runs = {f"{name}-{seed}": seed for seed in range(1, 3 if quick else 6)}
            for run, seed in runs.items():
                command("run", *words, "--name", run, "--random-seed", seed, "--draws", DRAWS, "--db", db)
            with evstore.open(db) as store:
                scores = dict(
                    store.before_after.filter(measure="evaluator_score").select("run", "value").rows()
                )
            yield Figure(f"evaluator's score, with {name} set to before", [scores[run] for run in runs])
        click.echo("\n" + command("compare", db))
