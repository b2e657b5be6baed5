"""`evstore replay`."""

import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import click

from evstore.errors import Damaged
from evstore_cli import options
from evstore_cli.terminal import say, show, show_json


@click.command()
@options.stores
@click.option("--execute", is_flag=True, help="Also make every edit and measure of a drawing again.")
@options.as_json
def command(dbs: tuple[Path, ...], execute: bool, as_json: bool) -> None:
    """Check that stores are whole and that their decisions follow from their logs.

    It needs the file alone, and runs none of your code. It first prints a table of each run's wasted work
    and its score. It exits with 1 only if it finds damage, or a decision that differs.

    \b
    Example:
      evstore replay run.duckdb
    """
    from evstore import problems
    from evstore.replay.difference import Difference
    from evstore.replay.stores import verify_stores
    from evstore.store.opening import open_reader
    from evstore_cli.summary import figures, show_figures

    try:
        verified = verify_stores(problems, dbs, execute, say)
        with open_reader(dbs, lambda _: None) as reader:
            by_run = figures(reader)
    except (Damaged, Difference) as error:
        error.exit_status = 1
        if as_json:
            found = {"ok": False, "error": str(error), "difference": getattr(error, "details", None)}
            show(json.dumps(found, default=str))
        raise
    if as_json:
        show_json({"ok": True, "runs": [asdict(run) | {"figures": by_run[run.run]} for run in verified]})
        return
    if any(value is not None for own in by_run.values() for value in own.values()):
        show_figures(by_run)
        show()
    alike = defaultdict(list)
    for run in verified:
        alike[(*run.levels.values(), *run.derived)].append(run)
    for runs in alike.values():
        for run in runs:
            show(f"Verified {run.run}: {run.events:,} events, digest {run.digest}")
        for level, extent in runs[0].levels.items():
            show(f"  {level.capitalize()}: {extent}.")
        show(f"  Worked out again: {', '.join(runs[0].derived)}.")
        show(f"  Read from the log, and checked only for damage: {', '.join(runs[0].taken)}.")
