"""`evstore show`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show, show_json

_MOST_LINES = 150


@click.command()
@click.argument("id")
@click.argument("db", type=options.PATH, default="run.duckdb")
@options.which_run
@click.option(
    "--against", metavar="ID", type=int, help="Show the diff from this candidate. [default: its parent]"
)
@click.option(
    "--full", is_flag=True, help=f"Cut nothing. Otherwise each part has {_MOST_LINES} lines at most."
)
@options.as_json
def command(id: str, db: Path, run: str | None, against: int | None, full: bool, as_json: bool) -> None:
    """Show one candidate whole: its outcome, measures, diff, prompt, reply and stderr.

    ID is a number from `evstore log`, or `best`. Without DB, it reads run.duckdb.

    \b
    Example:
      evstore show 17
    """
    from evstore.store.opening import open_reader
    from evstore_analysis.browsing.candidate import dossier
    from evstore_analysis.browsing.runs import listed_runs

    if id != "best" and not id.isdecimal():
        raise click.UsageError(f"{id!r} is no candidate. Give a number from `evstore log`, or best.")
    with open_reader(db, say) as reader:
        (found,) = listed_runs(reader, reader.run_named(run))
        whole = dossier(reader, found, None if id == "best" else int(id), against)
    if as_json:
        show_json(whole.as_dict())
    else:
        show("\n".join(whole.text(None if full else _MOST_LINES)))
