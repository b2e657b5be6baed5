"""The options of a drawing search."""

import click

from evstore_cli.options import COUNT

TITLE = "Drawings"
COLOURING = (
    click.Option(
        ["--colours", "--colors", "colours"],
        metavar="N|LIST",
        help="At most N colours, or only these, such as navy,#ffcc00.",
    ),
    click.Option(
        ["--background"],
        type=click.Choice(["none"], case_sensitive=False),
        help="Leave out the colour that lies round the image's border.",
    ),
)
STARTING = (
    *COLOURING,
    click.Option(
        ["--seeds"],
        metavar="N",
        type=click.IntRange(1, 1024),
        help="Drawings that open an epoch. [default: 5]",
    ),
    click.Option(["--epochs"], metavar="N", type=COUNT, help="Stop after this many epochs."),
)
SEARCHING: tuple[click.Option, ...] = ()
