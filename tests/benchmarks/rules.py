"""The before/after experiment on 20 emoji, each searched from a copy whose shapes are moved and recoloured.

It prints the table of docs/experiment.md.
"""

import click

import evstore
from evstore.examples import EXPERIMENT_DRAWS
from tests.benchmarks.figures import Figure
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.svg_cases import emoji, make_case
from tests.benchmarks.svg_trials import chosen, scratch

SIDE_PX = 256
ARMS = "before", "after"


def measure(quick):
    rows, ratios = [], []
    with scratch() as folder:
        for path in chosen(emoji(folder, 20))[: 3 if quick else None]:
            target, seed = make_case(folder / path.stem, path.read_bytes(), SIDE_PX)
            db, arms = target.with_name("run.duckdb"), [f"--rules={arm}" for arm in ARMS]
            command("run", target, "--from", seed, *arms, "--draws", EXPERIMENT_DRAWS, "--db", db)
            with evstore.open(db) as store:
                scores = store.before_after.filter(measure="evaluator_score")
            before, after = (scores.filter(run=arm)["value"].item() for arm in ARMS)
            ratios.append(after / before)
            rows.append(f"| {path.stem} | {1000 * before:.4f} | {1000 * after:.4f} | {after / before:.3f} |")
    yield Figure(
        f"of {len(ratios)}, those where after scores better", [sum(r < 1 for r in ratios)], at_least=18
    )
    yield Figure("after's score over before's", ratios, "x", geometric=True)
    click.echo("\n".join(["", "| emoji | before | after | ratio |", "|---|---|---|---|", *rows]))
