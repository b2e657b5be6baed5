"""`evstore audit`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show


@click.command()
@options.stores
@click.option("--run", metavar="NAME", help="Audit this run alone. [default: all but the excluded]")
@click.option(
    "--finding",
    "findings",
    metavar="FILE.sql",
    multiple=True,
    type=options.PATH,
    help="Also run a finding of your own: a query with a row for each case.",
)
@click.option("--queries", is_flag=True, help="Print the SQL behind each finding.")
@options.as_json
def command(
    dbs: tuple[Path, ...], run: str | None, findings: tuple[Path, ...], queries: bool, as_json: bool
) -> None:
    """Find where a search wasted its budget or fooled itself.

    Each finding comes with its evidence, its cost, its query and what to change. What could not be
    examined is listed. The exit status is 0 whatever is found.

    \b
    Example:
      evstore audit run.duckdb
    """
    from evstore.frames import Store
    from evstore.store.opening import open_reader
    from evstore_analysis.auditing import audit

    with Store(open_reader(dbs, say, run)) as store:
        found = audit(store, findings, excluded=run is not None)
    show(found.json() if as_json else found.text(queries))
    for gap in found.gaps() if as_json else ():
        say(f"Not examined: {gap}")
