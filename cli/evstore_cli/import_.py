"""`evstore import`."""

from pathlib import Path

import click

from evstore_cli import options


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
def command(paths: tuple[Path, ...]) -> None:
    """Add other stores, OpenEvolve and vectrify folders, and tables of candidates to a store."""
    raise click.ClickException("The importers are not in this build.")
