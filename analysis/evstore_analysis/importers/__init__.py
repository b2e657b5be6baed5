"""`evstore import`: other stores, other programs' runs, and tables of candidates."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from evstore import BadInput, Difference
from evstore.importing import Imported, SourceRun, importing, is_store
from evstore.store.opening import Where, expand_paths
from evstore_analysis.importers.attempts import SourceAttempt, run_of
from evstore_analysis.importers.folders import NothingYet
from evstore_analysis.importers.registry import IMPORTERS, Importer, readable
from evstore_analysis.importers.roles import TableOptions
from evstore_analysis.wording import counted

__all__ = [
    "IMPORTERS",
    "Imported",
    "Importer",
    "SourceAttempt",
    "TableOptions",
    "describe",
    "import_runs",
    "run_of",
]


def import_runs(
    paths: Where | Iterable[Where],
    db: Where = "run.duckdb",
    *,
    name: str | None = None,
    options: TableOptions | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Imported]:
    """Add every run at these paths to a store, or if one cannot be read, none.

    Args:
        paths: Files, folders or globs.
        db: The store, which is made if need be.
        name: A name for the run. With several runs at one path, it goes before the name of each.
        options: How to read tables, where their columns' names do not say.
        warn: Takes each warning.

    Example:
        (done,) = import_runs("results.tsv", "run.duckdb")
    """
    given = expand_paths(paths)
    options, done = options or TableOptions(), []
    unused = options.given()
    with importing(db, warn) as store:
        for path in given:
            with _blaming(path):
                if is_store(path) or path.suffix.lower() == ".duckdb":
                    done += store.copy(path)
                else:
                    found = readable(path)
                    unused -= {option for _, importer in found for option in importer.options}
                    done += map(store.add, _named(_sources(path, found, options, warn), name))
        if unused:
            flags = " and ".join(f"--{option.removesuffix('s')}" for option in sorted(unused))
            raise BadInput(
                f"Only a table is read with {flags}, and these sources say it all. Leave that out."
            )
        if name is not None and {imported.format for imported in done} <= {"evstore"}:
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


def _sources(
    top: Path, found: list[tuple[Path, Importer]], options: TableOptions, warn: Callable[[str], None]
) -> list[SourceRun]:
    """Runs in folders of one name, such as `a/out` and `b/out`, are told apart by their paths."""
    names, sources = Counter(path.name for path, _ in found), []
    for path, importer in found:
        above = path.relative_to(top).parts[:-1] if names[path.name] > 1 else ()
        try:
            read = importer.read(path, options)
        except BadInput as error:
            if path == top:
                raise
            if not isinstance(error, NothingYet):
                raise BadInput(f"In {path.relative_to(top)}: {error}") from None
            warn(f"Passed over {path}. {error}")
            continue
        sources += [replace(run, name="-".join(dict.fromkeys([*above, run.name]))) for run in read]
    if not sources:
        raise BadInput("None of its runs holds a candidate yet.")
    return sources


def _named(sources: list[SourceRun], name: str | None) -> list[SourceRun]:
    if name is None:
        return sources
    return [
        replace(source, name=name if len(sources) == 1 else f"{name}-{source.name}") for source in sources
    ]


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadInput, Difference) as error:
        error.args = (f"Cannot import {path}. {error} Nothing was imported.",)
        raise
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename or path}: {error.strerror or error}.") from None
