"""`evstore import`: other stores, OpenEvolve and vectrify folders, and tables of candidates."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from evstore import BadInput, Difference
from evstore.importing import Imported, Source, importing, is_store
from evstore.store.opening import Where, expand_paths
from evstore_analysis.importers import openevolve, tables, vectrify
from evstore_analysis.importers.roles import TableOptions
from evstore_analysis.wording import counted

__all__ = ["Imported", "TableOptions", "describe", "import_runs"]


def import_runs(
    paths: Where | Iterable[Where],
    db: Where = "run.duckdb",
    *,
    name: str | None = None,
    options: TableOptions | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Imported]:
    """Add every run at these paths to a store, or if one cannot be read, none."""
    given = expand_paths(paths)
    options, done = options or TableOptions(), []
    with importing(db, warn) as store:
        for path in given:
            with _blaming(path):
                if is_store(path) or path.suffix.lower() == ".duckdb":
                    done += store.copy(path)
                else:
                    done += map(store.add, _sources(path, options, name))
        formats = {imported.format for imported in done}
        if options != TableOptions() and not formats & {"table", "optuna"}:
            raise BadInput("The options for columns, direction and encoding are for tables. Leave them out.")
        if name is not None and formats <= {"evstore"}:
            raise BadInput("The runs of a store keep their names. Leave out --name.")
    return done


def describe(done: Sequence[Imported]) -> Iterator[str]:
    """The lines that the command prints."""
    for imported in done:
        amount = counted(imported.new, imported.unit)
        said = {
            "added": f"added {amount}",
            "extended": f"extended by {amount}",
            "unchanged": "already in the store, so nothing was added",
        }
        yield f"{imported.run} ({imported.format}): {said[imported.outcome]}"
        yield from (f"  {note}" for note in imported.notes)
    if missing := sum((imported.missing for imported in done), Counter[str]()):
        yield "Missing from what was imported:"
        yield from (f"  {what}: {count:,}" for what, count in missing.items())


def _sources(path: Path, options: TableOptions, name: str | None) -> Iterator[Source]:
    if not path.exists():
        raise BadInput("There is no such file or folder.")
    if not (path.is_dir() or path.is_file()):
        raise BadInput("It is not a plain file. Save it as one first.")
    if folders := vectrify.run_folders(path):
        sources = [vectrify.read(folder) for folder in folders]
    elif not path.is_dir():
        sources = tables.read(path, options)
    elif folder := openevolve.output_folder(path):
        sources = openevolve.read(folder)
    else:
        raise BadInput(
            "It is neither an OpenEvolve output folder (with checkpoints/ or logs/) nor a vectrify run folder"
            " (with lineage.csv). For stores or tables in it, name the files."
        )
    for source in sources:
        if name is None:
            yield source
        else:
            yield replace(source, name=name if len(sources) == 1 else f"{name}-{source.name}")


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadInput, Difference) as error:
        error.args = (f"Cannot import {path}. {error} Nothing was imported.",)
        raise
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename or path}: {error.strerror or error}.") from None
