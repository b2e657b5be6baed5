"""`evstore resume`."""

from pathlib import Path
from typing import Any

import click

from evstore_cli import options
from evstore_cli.searching import SearchCommand, request, search
from evstore_cli.terminal import say, show


@click.command(cls=SearchCommand)
@options.store
@options.task
@options.which_run
@options.searching
def command(
    db: Path, run: str | None, output: Path | None, time_s: float | None, draws: int | None, **asked: Any
) -> None:
    """Go on with a run from its log, or extend a finished one.

    --time is how much longer to search, and --draws how many the run should have in all. With neither,
    the run keeps its own budget. A code run needs its TASK again, as no command is taken from a store.

    \b
    Example:
      evstore resume run.duckdb --time 60
    """
    from evstore import problems
    from evstore.search.launch import recover, resume
    from evstore.search.options import Budget

    wanted, budget = request(asked), Budget(time_s=time_s, draws=draws)
    if not budget and recover(db, run, say):
        show(f"{db} now holds all that was recorded. Only the loop that recorded it can go on.")
    else:
        search(db, wanted.target, output, lambda watch: [resume(problems, db, run, wanted, budget, watch)])
