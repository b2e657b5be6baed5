"""`evstore compare`."""

import json
from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show, show_table


@click.command()
@options.stores
@click.option("--by", metavar="SETTING", multiple=True, help="Group by this setting alone, such as rules.")
@options.as_json
def command(dbs: tuple[Path, ...], by: tuple[str, ...], as_json: bool) -> None:
    """Show runs side by side, with medians and bootstrap intervals over random seeds.

    Runs are grouped by every setting but the random seed. Each setting that differs is listed, so a
    confounded comparison is visible.

    \b
    Example:
      evstore compare runs/*.duckdb --by screen
    """
    from evstore.frames import Store
    from evstore.store.opening import open_reader
    from evstore_analysis.comparing import compare

    with Store(open_reader(dbs, say)) as store:
        comparison = compare(store, by)
    if as_json:
        show(json.dumps(comparison.as_dict()))
        return
    for table in comparison.tables():
        show(table.title)
        show_table(table.header, table.rows)
        show()
    for note in comparison.notes:
        show(note)
