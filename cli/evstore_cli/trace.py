"""`evstore trace`."""

from pathlib import Path

import click

from evstore_cli.options import PATH
from evstore_cli.search_options.drawings import COLOURING
from evstore_cli.terminal import say, show


@click.command(params=[*COLOURING])
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=PATH)
@click.option(
    "-o",
    "--output",
    metavar="FILE|FOLDER/",
    help="An .svg file, which is replaced, or a folder. [default: beside each image]",
)
@click.option(
    "--time",
    "time_s",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    help="Go on to search this long for a closer drawing of each image.",
)
@click.option("--db", type=PATH, help="Record each image's search as a run in this store.")
def command(
    images: tuple[Path, ...],
    output: str | None,
    colours: str | None,
    background: str | None,
    time_s: float | None,
    db: Path | None,
) -> None:
    """Turn images, or the images in folders, into SVG drawings.

    Each drawing is named after its image. No file is replaced unless -o names it. An image that cannot be
    read is named and skipped, and the command then exits with 2.

    \b
    Example:
      evstore trace icons/*.png -o svg/
      evstore trace signature.jpg --colours 2 --background none
    """
    from evstore.errors import BadInput
    from evstore.tracing import TraceJob, trace_files

    skipped = False
    for traced in trace_files(images, output, TraceJob(colours, background, time_s, db), say):
        count = f"[{traced.place}/{traced.total}]"
        if traced.fault:
            say(f"{count} Skipped: {traced.fault}")
            skipped = True
        else:
            show(f"{count} {traced.image} -> {traced.path}")
    if skipped:
        click.get_current_context().exit(BadInput.exit_status)
