"""`evstore replay`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from evstore.errors import Damaged
from evstore_cli import options
from evstore_cli.terminal import say, show


@click.command()
@options.stores
@click.option("--execute", is_flag=True, help="Also make every edit and measure of a drawing again.")
@options.as_json
def command(dbs: tuple[Path, ...], execute: bool, as_json: bool) -> None:
    """Verify stores, and print their before/after table.

    It checks every seal and derives every decision again, from the file alone. It exits 1 on a
    difference or damage.

    \b
    Example:
      evstore replay run.duckdb
    """
    from evstore.replay.difference import Difference
    from evstore.replay.stores import verify_stores
    from evstore.store.opening import open_reader
    from evstore_cli.summary import figures, show_figures

    try:
        verified = list(verify_stores(dbs, execute, say))
        with open_reader(dbs, lambda _: None) as reader:
            by_run = figures(reader)
    except (Damaged, Difference) as error:
        error.exit_status = 1
        if as_json:
            found = {"ok": False, "error": str(error), "difference": getattr(error, "details", None)}
            show(json.dumps(found, default=str))
        raise
    if as_json:
        show(
            json.dumps({"ok": True, "runs": [asdict(run) | {"figures": by_run[run.run]} for run in verified]})
        )
        return
    show_figures(by_run)
    show()
    for run in verified:
        show(f"Verified {run.run}: {run.events:,} events, digest {run.digest}")
    for derived, taken in dict.fromkeys((", ".join(run.derived), ", ".join(run.taken)) for run in verified):
        show(f"Derived again: {derived or 'nothing'}.\nNot derived, only sealed: {taken}.")
