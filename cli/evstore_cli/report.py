"""`evstore report`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show


@click.command()
@options.stores
@click.option(
    "-o", "--output", type=options.PATH, help="The page. [default: report.html, or a free name like it]"
)
@click.option(
    "--run",
    "runs",
    metavar="NAME",
    multiple=True,
    help="Show this run in full. [default: those with findings, then the newest]",
)
def command(dbs: tuple[Path, ...], output: Path | None, runs: tuple[str, ...]) -> None:
    """Write one HTML page about the runs, which needs no network.

    \b
    Example:
      evstore report run.duckdb -o report.html
    """
    from evstore.frames import Store
    from evstore.store.opening import open_reader
    from evstore_analysis import report

    with Store(open_reader(dbs, say)) as store:
        show(f"Report: {report(store, output, runs)}")
