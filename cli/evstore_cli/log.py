"""`evstore log`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from evstore_cli import options
from evstore_cli.terminal import say, show_json, show_table


@click.command()
@click.argument("db", type=options.PATH, default="run.duckdb")
@options.which_run
@click.option(
    "--outcome", "outcomes", metavar="WORD", multiple=True, help="Only these, such as keep or crash."
)
@click.option("--operator", metavar="NAME", help="Only what this operator made.")
@click.option(
    "--grep", "words", metavar="TEXT", help="Only those with this in their idea, operator, edit or cause."
)
@click.option("-n", "--last", metavar="N", type=options.COUNT, help="Only the newest N.")
@click.option(
    "-f", "--follow", is_flag=True, help="Print new lines until the run ends. JSON is then an object a line."
)
@options.as_json
def command(db: Path, run: str | None, follow: bool, as_json: bool, **wanted: Any) -> None:
    """Show what a run tried: each attempt of a code search, or the milestones of any other.

    A filter lists the single candidates of any run. Without DB, it reads run.duckdb.

    \b
    Example:
      evstore log --outcome crash
    """
    from evstore_analysis.browsing.attempts import Filter
    from evstore_analysis.browsing.following import log_pages

    with suppress(KeyboardInterrupt):
        for number, page in enumerate(log_pages(db, run, Filter(**wanted), follow, say)):
            if not as_json:
                show_table(page.table.header, page.table.rows, skipped=page.known + 2 * bool(number))
            for value in (page.rows if follow else [page.rows]) if as_json else ():
                show_json(value)
