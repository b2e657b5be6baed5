"""`evstore audit`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show


@click.command()
@options.stores
@click.option("--run", metavar="NAME", help="Audit this run alone. [default: all]")
@click.option("--queries", is_flag=True, help="Print the SQL behind each finding.")
@options.as_json
def command(dbs: tuple[Path, ...], run: str | None, queries: bool, as_json: bool) -> None:
    """Find where a search wasted its budget or fooled itself.

    Each finding comes with its evidence, its cost, its query and what to change. The exit status is 0
    whatever is found.

    \b
    Example:
      evstore audit run.duckdb
    """
    from evstore.frames import Store
    from evstore.store.opening import open_reader
    from evstore_analysis.auditing import audit

    with Store(open_reader(dbs, say, run)) as store:
        found = audit(store)
    show(json.dumps([asdict(finding) for finding in found]) if as_json else found.text(queries))
