"""`evstore normalize`."""

from pathlib import Path

import click

from evstore_cli import options


@click.command()
@click.argument("source", metavar="IN.svg", type=options.PATH)
@click.option(
    "-o",
    "--output",
    metavar="OUT.svg",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it. [default: stdout]",
)
def command(source: Path, output: Path | None) -> None:
    """Rewrite an SVG file in the plain form that the search edits.

    Paths become absolute, styles become attributes, colours become hex and transforms go into the numbers.
    The picture stays the same.

    \b
    Example:
      evstore normalize logo.svg -o plain.svg
    """
    from evstore.problems.svg.markup.files import read_file, write_file
    from evstore.problems.svg.markup.normalize import normalize
    from evstore.problems.svg.markup.read import to_bytes
    from evstore.store.header import check_not_store

    root = normalize(read_file(source))
    if output:
        check_not_store(output)
        write_file(root, output)
    else:
        click.echo(to_bytes(root), nl=False)
