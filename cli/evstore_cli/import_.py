"""`evstore import`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option("--db", type=options.PATH, default="run.duckdb", show_default=True, help="The store to add to.")
@options.name
@click.option(
    "--minimize", metavar="COLUMN", multiple=True, help="An objective of a table, where lower is better."
)
@click.option(
    "--maximize", metavar="COLUMN", multiple=True, help="An objective of a table, where higher is better."
)
@click.option(
    "--constraint",
    "constraints",
    metavar="RULE",
    multiple=True,
    help="What a table's feasible rows meet, such as 'mass <= 10'.",
)
@click.option(
    "--column",
    "columns",
    metavar="ROLE=COLUMN",
    multiple=True,
    help="What a table's column is: id, parent, donor, operator, round, admitted, content, element, edit,"
    " idea, outcome, detail, origin, run, random_seed, evaluator, measure, setting or ignore.",
)
@click.option(
    "--encoding", metavar="NAME", default="utf-8", show_default=True, help="A text table's encoding."
)
def command(
    paths: tuple[Path, ...],
    db: Path,
    name: str | None,
    minimize: tuple[str, ...],
    maximize: tuple[str, ...],
    constraints: tuple[str, ...],
    columns: tuple[str, ...],
    encoding: str,
) -> None:
    """Add other programs' runs, tables of candidates and other stores to a store.

    It knows the logs of autoresearch and pi-autoresearch, and the folders of OpenEvolve, ShinkaEvolve,
    SkyDiscover, GEPA and vectrify. A table is CSV, JSONL or Parquet, such as Optuna's trials_dataframe().
    Importing twice adds nothing, and after an error the store is as it was.

    \b
    Example:
      evstore import results.tsv
      evstore import openevolve_output
      evstore import trials.csv --maximize value
      evstore import results/*.duckdb --db all.duckdb
    """
    from evstore_analysis.importers import TableOptions, describe, import_runs

    table = TableOptions(
        columns=columns, minimize=minimize, maximize=maximize, constraints=constraints, encoding=encoding
    )
    for line in describe(import_runs(paths, db, name=name, options=table, warn=say)):
        show(line)
