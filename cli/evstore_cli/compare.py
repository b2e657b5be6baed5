"""`evstore compare`."""

import shlex
from pathlib import Path
from typing import Any

import click

from evstore_cli import options
from evstore_cli.terminal import say, show, show_json, show_table


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    for text in given:
        if "=" not in text:
            raise click.BadParameter(f"{text!r} has no value. Write it as {text}=VALUE.")
    return tuple(text.partition("=")[::2] for text in given)


def _point(_: click.Context, __: click.Parameter, given: str | None) -> tuple[float, ...] | None:
    return None if given is None else tuple(click.FLOAT(part) for part in given.split(","))


@click.command()
@options.stores
@click.option("--by", metavar="SETTING", multiple=True, help="Group by this setting alone, such as rules.")
@click.option(
    "--across",
    metavar="SETTING",
    multiple=True,
    help="Each value is a problem of its own. [default: the target, or a setting such as problem]",
)
@click.option(
    "--baseline", metavar="GROUP", help="Set the others against this group: its label or its value."
)
@click.option(
    "--where",
    metavar="SETTING=VALUE",
    multiple=True,
    callback=_pairs,
    help="Take only the runs that have it.",
)
@click.option(
    "--budget",
    metavar="N",
    type=options.COUNT,
    help="Take each result after N candidates. [default: as many as all finished runs have]",
)
@click.option(
    "--reference",
    metavar="X,Y",
    callback=_point,
    help="With several objectives, measure hypervolume from here.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "markdown", "latex", "csv", "json"]),
    help="[default: table]",
)
@options.as_json
def command(dbs: tuple[Path, ...], form: str | None, as_json: bool, **asked: Any) -> None:
    """Say which settings did better, by exact tests over random seeds.

    Runs are grouped by every setting but the random seed, and each group is set against a baseline.
    Runs that crashed or were excluded are left out, and named.

    \b
    Example:
      evstore compare runs/*.duckdb --by algorithm --across problem --format latex
    """
    import pyarrow as pa

    from evstore.frames import Store
    from evstore.store.opening import open_reader
    from evstore_analysis.comparing import Choices, Comparison
    from evstore_cli.rows import as_csv

    if as_json and form not in (None, "json"):
        raise click.UsageError(f"Give either --json or --format {form}.")
    stores = shlex.join(map(str, dbs)) if len(dbs) <= 8 else "DB..."
    with Store(open_reader(dbs, say)) as store:
        comparison = Comparison(store, Choices(stores=stores, **asked))
    if as_json or form == "json":
        show_json(comparison.as_dict())
    elif form == "csv":
        as_csv(pa.table(comparison.flat().to_dict(as_series=False)).to_reader())
        for note in comparison.notes:
            say(note)
    elif form in ("markdown", "latex"):
        show(comparison.markdown() if form == "markdown" else comparison.latex())
    else:
        for table in comparison.tables():
            show(table.title)
            show_table(table.header, table.rows)
            show()
        for note in comparison.notes:
            show(note)
