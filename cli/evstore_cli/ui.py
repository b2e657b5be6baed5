"""`evstore ui`."""

from contextlib import suppress
from pathlib import Path
from threading import Thread

import click

from evstore_cli import options
from evstore_cli.terminal import say, show


@click.command()
@options.stores
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), help="The port. [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(dbs: tuple[Path, ...], port: int | None, no_browser: bool) -> None:
    """Open a local page that shows the runs of stores, and follows them as they go.

    It only reads, and answers only this machine. Without DB, it shows run.duckdb.

    \b
    Example:
      evstore ui night/*.duckdb
    """
    import webbrowser

    from evstore_analysis.pages.live.server import PageServer

    site = PageServer(dbs, port, say)
    show(site.address)
    say("Ctrl-C stops it.")
    if not no_browser:
        Thread(target=webbrowser.open, args=[site.address], daemon=True).start()
    with suppress(KeyboardInterrupt):
        site.serve()
