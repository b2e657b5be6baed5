"""The before/after experiment on 20 emoji, each searched from two disturbed copies of itself.

It prints the table of docs/experiment.md.
"""

from collections import defaultdict

import click

import evstore
from evstore.examples import EXPERIMENT_DRAWS
from tests.benchmarks.figures import Figure
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.svg_cases import emoji, make_case
from tests.benchmarks.svg_trials import chosen, scratch

SIDE_PX = 256
ARMS = "before", "after"


def scores(target, seed):
    db, arms = target.with_name("run.duckdb"), [f"--rules={arm}" for arm in ARMS]
    command("run", target, "--from", seed, *arms, "--draws", EXPERIMENT_DRAWS, "--db", db)
    with evstore.open(db) as store:
        found = store.before_after.filter(measure="evaluator_score")
    return [found.filter(run=arm)["value"].item() for arm in ARMS]


def measure(quick):
    rows = defaultdict(list)
    with scratch() as folder:
        paths = chosen(emoji(folder, 20))[: 2 if quick else None]
        for kind, resized in (("moved", False), ("moved and resized", True)):
            ratios = []
            for path in paths:
                case = make_case(folder / f"{path.stem} {kind}", path.read_bytes(), SIDE_PX, resized=resized)
                before, after = scores(*case)
                ratios.append(after / before)
                rows[path.stem] += [f"{1000 * before:.3f}", f"{1000 * after:.3f}"]
            wins = sum(ratio < 1 for ratio in ratios)
            yield Figure(f"{kind}: of {len(paths)}, those where after is better", [wins], at_least=18)
            yield Figure(f"{kind}: after's score over before's", ratios, "x", geometric=True)
    click.echo("\n| emoji | moved: before | after | resized too: before | after |\n|---|---|---|---|---|")
    for name, cells in rows.items():
        click.echo(f"| {' | '.join([name, *cells])} |")
