"""`evstore fork`."""

from pathlib import Path
from typing import Any

import click

from evstore_cli import options
from evstore_cli.searching import SearchCommand, request, search


@click.command(cls=SearchCommand)
@options.store
@options.task
@click.option(
    "--at", metavar="ROUND", type=int, help="Keep the rounds before this. [default: 0, or all with a budget]"
)
@options.set_rules
@options.which_run
@options.name
@options.searching
def command(
    db: Path,
    at: int | None,
    changes: tuple[str, ...],
    run: str | None,
    name: str | None,
    output: Path | None,
    time_s: float | None,
    draws: int | None,
    **asked: Any,
) -> None:
    """Start a new run from a moment of another, perhaps under other rules.

    It runs to its origin's last round unless it is given a budget, and pays for no answer that its
    origin already has.

    \b
    Example:
      evstore fork run.duckdb --run before --at 10 --set screen=after
    """
    from evstore import problems
    from evstore.search.launch import fork
    from evstore.search.options import Budget

    wanted, budget = request(asked), Budget(time_s=time_s, draws=draws)
    search(
        db,
        wanted.target,
        output,
        lambda watch: [fork(problems, db, run, at, changes, wanted, budget, name, watch)],
    )
