"""The options of a code search."""

import click

from evstore_cli.options import PATH

TITLE = "Code"
STARTING = (
    click.Option(
        ["--minimize"], metavar="NAME", help="The metric that should fall. `seconds` is the command's time."
    ),
    click.Option(["--maximize"], metavar="NAME", help="The metric that should rise."),
    click.Option(
        ["--lockstep"],
        is_flag=True,
        default=None,
        help="Work in whole rounds, which is slower but gives one history on any number of workers.",
    ),
)
SEARCHING = (
    click.Option(["--config"], type=PATH, help="Which config of an OpenEvolve task."),
    click.Option(["--python"], type=PATH, help="The interpreter that has an OpenEvolve task's packages."),
)
