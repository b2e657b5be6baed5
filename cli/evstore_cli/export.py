"""`evstore export`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.options import PATH
from evstore_cli.terminal import say, show


@click.command()
@options.store
@click.option("--id", "id", metavar="N", type=int, help="Any candidate ever drawn. [default: the best]")
@click.option("--at", metavar="ROUND", type=int, help="Take the run as it stood before this round.")
@click.option(
    "-o", "--output", type=PATH, help="A file, .patch, .duckdb or folder. Without it, no file is replaced."
)
@click.option(
    "--keepers", is_flag=True, help="Write every keeper into the folder. For drawings a folder implies it."
)
@click.option("--parquet", metavar="DIR", type=PATH, help="Write every view here, for other engines.")
@click.option("--branch", metavar="NAME", help="Make a git branch with a commit for each kept edit.")
@click.option("--task", metavar="DIR", type=PATH, help="For --branch: the task's folder, if it has moved.")
@options.which_run
def command(
    db: Path,
    id: int | None,
    at: int | None,
    output: Path | None,
    keepers: bool,
    parquet: Path | None,
    branch: str | None,
    task: Path | None,
    run: str | None,
) -> None:
    """Write a run's result, its keepers, any candidate, the views, or the whole run.

    \b
    Example:
      evstore export run.duckdb -o best.svg
      evstore export run.duckdb -o keepers/
      evstore export run.duckdb --branch faster
      evstore export run.duckdb --run logo -o one.duckdb
    """
    from evstore.exporting import Exporter, write_parquet
    from evstore.store.opening import open_reader
    from evstore_analysis.wording import counted

    if keepers and (output is None or id is not None):
        raise click.UsageError("--keepers takes a folder as -o, and no --id.")
    if (task and branch is None) or (branch is not None and (output or parquet or id is not None)):
        raise click.UsageError("--branch takes no -o, --id or --parquet, and --task is for --branch alone.")
    if output is not None and output.suffix == ".duckdb":
        from evstore.tidying import extract

        if keepers or parquet or id is not None or at is not None:
            raise click.UsageError("A .duckdb gets the whole run. Give --run alone with it.")
        show(f"Wrote run {extract(db, output, run=run, warn=say)} to {output}")
        return
    with open_reader([db], say, run, at) as reader:
        if branch is not None:
            repository, edits = Exporter(reader, run).write_branch(branch, task)
            show(f"Made the branch {branch} in {repository}, with {counted(edits, 'edit')}.")
            return
        if parquet is not None:
            show(f"Wrote {len(write_parquet(reader, parquet))} views to {parquet}")
            if output is None and id is None:
                return
        exporter = Exporter(reader, run)
        if output is not None and id is None and (keepers or exporter.takes_as_folder(output)):
            show(f"Wrote {exporter.write_keepers(output):,} keepers to {output}")
        else:
            id = exporter.best() if id is None else id
            path = output or exporter.free_path(Path(), f"{db.stem}-{exporter.run}-{id}")
            show(str(exporter.write(id, path)))
