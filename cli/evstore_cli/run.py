"""`evstore run`."""

from pathlib import Path
from typing import Any

import click

from evstore_cli import options
from evstore_cli.options import COUNT, PATH
from evstore_cli.searching import SearchCommand, request, search
from evstore_cli.terminal import show


@click.command(cls=SearchCommand, starts=True)
@click.argument("target", required=False, type=PATH)
@click.option(
    "--from",
    "sources",
    multiple=True,
    type=PATH,
    help="Seed drawings (files or folders), or a first program.",
)
@click.option(
    "--db", type=PATH, default="run.duckdb", show_default=True, help="The store. An existing one gains runs."
)
@options.name
@options.searching
@click.option("--random-seed", metavar="N", type=int, default=0, show_default=True, help="Seeds the dice.")
@click.option("--lanes", metavar="N", type=click.IntRange(1, 1024), help="Lanes in a round. [default: 8]")
@click.option(
    "--rules",
    "arms",
    multiple=True,
    type=click.Choice(["before", "after"]),
    help="One run for each: before has the flaws of a careless search, and after does not. [default: after]",
)
@options.set_rules
@click.option("--pool-size", metavar="N", type=COUNT, help="The most candidates that can be parents.")
@click.option(
    "--epoch-eval-patience",
    "patience",
    metavar="N",
    type=COUNT,
    help="Evaluator checks without a gain that end an epoch. [default: 5]",
)
@click.option(
    "--screen-null-diff/--no-screen-null-diff",
    "screen",
    default=None,
    help="The same as --set screen=after or before.",
)
@click.option("--check", is_flag=True, help="Try a code task once, and start no run.")
def command(
    db: Path,
    name: str | None,
    output: Path | None,
    time_s: float | None,
    draws: int | None,
    arms: tuple[str, ...],
    changes: tuple[str, ...],
    screen: bool | None,
    check: bool,
    **asked: Any,
) -> None:
    """Search for a drawing of an image, or evolve the code in a task folder.

    Without TARGET it runs the bundled experiment, under the rules before and after. Without a budget,
    a run stops when it no longer gains.

    \b
    Example:
      evstore run logo.png --from sketch.svg --time 10 -o logo.svg
    """
    from evstore import problems
    from evstore.examples import EXPERIMENT_DRAWS, as_experiment
    from evstore.problems import check_task
    from evstore.search.launch import start
    from evstore.search.options import Budget

    wanted, budget = request(asked), Budget(time_s=time_s, draws=draws)
    if check:
        for line in check_task(wanted):
            show(line)
        return
    if screen is not None:
        changes += (f"screen={'on' if screen else 'off'}",)
    if wanted.target is None:
        wanted, budget = as_experiment(wanted), budget or Budget(draws=EXPERIMENT_DRAWS)
        arms = arms or (("after",) if changes else ("before", "after"))
    search(
        db,
        wanted.target,
        output,
        lambda watch: start(problems, db, wanted, arms, changes, budget, name, watch),
    )
