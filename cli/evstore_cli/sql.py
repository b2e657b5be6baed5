"""`evstore sql`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say


@click.command()
@click.argument("query")
@options.stores
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="json is one array of objects.",
)
def command(query: str, dbs: tuple[Path, ...], form: str) -> None:
    """Query the views of one or many stores, even while a run goes on.

    \b
    Example:
      evstore sql "select operator, avg(admitted::int) from candidates group by 1" run.duckdb
    """
    from evstore.store.opening import open_reader
    from evstore_cli.rows import FORMATS

    with open_reader(dbs, say) as reader, reader.stream(query) as rows:
        FORMATS[form](rows)
