"""`evstore init`."""

from pathlib import Path

import click

from evstore_cli.options import PATH
from evstore_cli.terminal import say, show


@click.command()
@click.option("--fitness", metavar="CMD", help="The command that measures the program.")
@click.option(
    "--minimize", metavar="NAME", help="The metric that should fall. `seconds` is the command's time."
)
@click.option("--maximize", metavar="NAME", help="The metric that should rise.")
@click.option("--watch", metavar="GLOB", multiple=True, help="The files that an edit may change.")
@click.option("--validate", metavar="CMD", help="A command that each edit must pass, such as the tests.")
@click.option(
    "--link", metavar="PATH", multiple=True, help="Data that commands only read, and so need no copy."
)
@click.option(
    "--name", metavar="NAME", help="Of the run, and of the branch evstore/NAME. [default: the folder's]"
)
@click.option("--db", type=PATH, help="The store. [default: run.duckdb, shared with the main worktree]")
def command(
    fitness: str | None,
    minimize: str | None,
    maximize: str | None,
    watch: tuple[str, ...],
    validate: str | None,
    link: tuple[str, ...],
    name: str | None,
    db: Path | None,
) -> None:
    """Make this git repository ready for an agent's loop of `evstore try`.

    It writes evstore.toml, tries the task, measures its noise, and checks out a new branch. Given --fitness
    alone it proposes the rest. With an evstore.toml in place it needs no option.

    \b
    Example:
      evstore init --fitness "python train.py" --minimize val_loss --watch model.py
    """
    from evstore.problems.code.tries.starting import start_loop
    from evstore.problems.code.tries.suggesting import TaskText

    given = TaskText(
        fitness=fitness,
        minimize=minimize,
        maximize=maximize,
        watch=watch or None,
        validate=validate,
        link=link or None,
    )
    start_loop(Path.cwd(), given, db, name, show, say)
