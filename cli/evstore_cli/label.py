"""`evstore label`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show


@click.command()
@options.store
@click.argument("run")
@click.option("--name", metavar="NEW", help="Rename the run.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Add a tag. It may be repeated.")
@click.option("--untag", metavar="TAG", multiple=True, help="Take a tag off. It may be repeated.")
@click.option("--note", metavar="TEXT", help="Set the run's note. An empty one clears it.")
@click.option("--exclude", is_flag=True, help="Leave the run out of compare, audit and report.")
@click.option("--include", is_flag=True, help="Take an excluded run in again.")
def command(
    db: Path,
    run: str,
    name: str | None,
    tags: tuple[str, ...],
    untag: tuple[str, ...],
    note: str | None,
    exclude: bool,
    include: bool,
) -> None:
    """Rename, tag, annotate or exclude a run, and show its labels. Its digest stays the same.

    \b
    Example:
      evstore label run.duckdb logo-2 --name logo-final --tag paper --note "The run in figure 3."
    """
    from evstore.tidying import label

    if exclude and include:
        raise click.UsageError("Give --exclude or --include, not both.")
    excluded = exclude if exclude or include else None
    labels = label(db, run, name=name, tags=tags, untag=untag, note=note, excluded=excluded, warn=say)
    show(f"run       {labels.run}")
    show(f"tags      {', '.join(labels.tags) or '-'}")
    show(f"note      {labels.note or '-'}")
    show(f"excluded  {'yes' if labels.excluded else 'no'}")
