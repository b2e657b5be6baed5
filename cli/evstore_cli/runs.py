"""`evstore runs`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show_json, show_table


@click.command()
@options.stores
@options.as_json
def command(dbs: tuple[Path, ...], as_json: bool) -> None:
    """List the runs of stores, oldest first. Without DB, those of run.duckdb.

    \b
    Example:
      evstore runs night/*.duckdb
    """
    from evstore.store.opening import open_reader
    from evstore_analysis.browsing import runs

    with open_reader(dbs, say) as reader:
        found = runs.listed_runs(reader) if reader.runs() else []
    if as_json:
        show_json([runs.glance(run) for run in found])
    else:
        table = runs.runs_table(found)
        show_table(table.header, table.rows)
