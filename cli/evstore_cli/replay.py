"""`evstore replay`."""

import json
from collections import defaultdict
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

    From the file alone it checks every seal, derives every rule's decision again, and plays again each
    run that this version's search made. It exits 1 only on a difference or damage.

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
        show(
            json.dumps({"ok": True, "runs": [asdict(run) | {"figures": by_run[run.run]} for run in verified]})
        )
        return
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
        show(f"  Derived again: {', '.join(runs[0].derived)}.")
        show(f"  Not derived, only sealed: {', '.join(runs[0].taken)}.")
