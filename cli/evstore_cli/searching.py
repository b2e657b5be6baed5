"""What `run`, `resume` and `fork` do around a search."""

from collections.abc import Callable
from pathlib import Path

from evstore.driving import Outcome
from evstore.exporting import check_destination
from evstore.search.options import Options
from evstore.search.runner import Watch
from evstore_cli.progress import watching
from evstore_cli.summary import finish


def search(db: Path, wanted: Options, output: Path | None, drive: Callable[[Watch], list[Outcome]]) -> None:
    if output is not None:
        inputs = [db, *filter(None, [wanted.target])]
        check_destination(output, wanted.target is not None and wanted.target.is_dir(), inputs)
    with watching() as watch:
        outcomes = drive(watch)
    if outcomes:
        finish(db, outcomes, output)
