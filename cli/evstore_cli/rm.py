"""`evstore rm`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show


@click.command()
@options.store
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def command(db: Path, runs: tuple[str, ...], yes: bool) -> None:
    """Remove runs from a store for good. Their forks and your own tables stay.

    To keep a run but leave it out of comparisons, use `evstore label --exclude`.

    \b
    Example:
      evstore rm run.duckdb trial-1 trial-2
    """
    from evstore.tidying import describe, remove

    if not yes:
        for run, status, draws in describe(db, runs):
            say(f"{run}: {status}, {draws:,} draws")
        try:
            click.confirm("Remove for good?", abort=True, err=True)
        except click.Abort:
            say("Nothing was removed. --yes removes without asking.")
            raise SystemExit(1) from None
    remove(db, *runs, warn=say)
    show(f"Removed {', '.join(dict.fromkeys(runs))} from {db}.")
