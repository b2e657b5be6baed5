"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)

stores = click.argument(
    "dbs",
    metavar="[DB...]",
    nargs=-1,
    type=PATH,
    callback=lambda _, __, given: given or (Path("run.duckdb"),),
)
store = click.argument("db", type=PATH)
task = click.argument("target", metavar="[TASK]", required=False, type=PATH)
which_run = click.option("--run", metavar="NAME", help="Which run of the store. [default: the newest]")
name = click.option("--name", metavar="NAME", help="The new run's name. [default: after its target]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
set_rules = click.option(
    "--set",
    "changes",
    metavar="RULE=VALUE",
    multiple=True,
    help="Set screen, reward, colour, move, normalize or keep to before or after.",
)

_SEARCHING = (
    click.option("-o", "--output", type=PATH, help="Where the result goes. Without it, no file is replaced."),
    click.option(
        "--time",
        "time_s",
        metavar="SECONDS",
        type=click.FloatRange(min=0, min_open=True),
        help="Start no round, game or model call after searching this long.",
    ),
    click.option(
        "--draws", metavar="N", type=COUNT, help="Stop after the round in which the run reaches N draws."
    ),
    click.option(
        "--workers",
        metavar="N",
        type=click.IntRange(1, 1024),
        help="Processes. [default: all cores, up to the lanes]",
    ),
    click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler."),
    click.option(
        "--evaluator",
        metavar="NAME",
        help="For drawings: loss, ssim, vision or vision:MODEL. For an OpenEvolve task: which file."
        " [default: loss]",
    ),
)


def searching(command: F) -> F:
    """The options of every command that draws."""
    for option in reversed(_SEARCHING):
        command = option(command)
    return command
