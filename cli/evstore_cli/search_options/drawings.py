"""The options of a drawing search."""

import click

from evstore_cli.options import COUNT

TITLE = "Drawings"
STARTING = (
    click.Option(
        ["--seeds"],
        metavar="N",
        type=click.IntRange(1, 1024),
        help="Drawings that open an epoch. [default: 5]",
    ),
    click.Option(["--epochs"], metavar="N", type=COUNT, help="Stop after this many epochs."),
)
SEARCHING: tuple[click.Option, ...] = ()
