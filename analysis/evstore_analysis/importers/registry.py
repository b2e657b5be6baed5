"""The table of importers, and the search for what they can read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evstore.errors import BadInput
from evstore.importing import SourceRun
from evstore_analysis.importers import autoresearch, gepa, openevolve, shinka, tables, vectrify
from evstore_analysis.importers.roles import TableOptions

_DEEPEST = 3


@dataclass(frozen=True)
class Importer:
    """How to read one program's runs.

    Args:
        recognises: Whether a file or folder is this program's. It should look at little more than names.
        read: The runs at a path that it recognised.
        options: The fields of `TableOptions` that `read` obeys. Any other is refused.
    """

    recognises: Callable[[Path], bool]
    read: Callable[[Path, TableOptions], Sequence[SourceRun]]
    options: tuple[str, ...] = ()


def _read_project(folder: Path, options: TableOptions) -> list[SourceRun]:
    """The logs that an agent left in a project, under the project's name."""
    sources = []
    for log in autoresearch.logs_in(folder):
        is_session = autoresearch.is_session(log)
        if is_session and options.given() - {"encoding"}:
            raise BadInput(f"{log.name} names its own metric and direction. Leave out the table's options.")
        for source in (autoresearch.read_session if is_session else tables.read)(log, options):
            sources.append(replace(source, name=source.name.replace(log.stem, folder.resolve().name, 1)))
    return sources


IMPORTERS: dict[str, Importer] = {
    "vectrify": Importer(vectrify.recognises, lambda path, _: [vectrify.read(path)]),
    "skydiscover": Importer(openevolve.is_skydiscover, lambda path, _: openevolve.read(path, "skydiscover")),
    "openevolve": Importer(openevolve.is_output, lambda path, _: openevolve.read(path, "openevolve")),
    "shinka": Importer(shinka.recognises, lambda path, _: [shinka.read(path)]),
    "gepa": Importer(gepa.recognises, lambda path, _: [gepa.read(path)]),
    "pi-autoresearch": Importer(autoresearch.is_session, autoresearch.read_session, ("encoding",)),
    "autoresearch": Importer(lambda path: bool(autoresearch.logs_in(path)), _read_project, tables.OPTIONS),
}
"""The first that recognises a path reads it. A file that none recognises is read as a table."""

_TABLE = Importer(Path.is_file, tables.read, tables.OPTIONS)


def readable(path: Path) -> list[tuple[Path, Importer]]:
    """The path with its importer or, for a folder that holds runs, each of those."""
    if not path.exists():
        raise BadInput("There is no such file or folder.")
    if not (path.is_dir() or path.is_file()):
        raise BadInput("It is not a plain file. Save it as one first.")
    if found := list(_within(path, _DEEPEST)):
        return found
    raise BadInput(
        f"Neither it nor the folders {_DEEPEST} levels below it hold a run of {', '.join(IMPORTERS)}."
        " For stores or tables in it, name the files."
    )


def _within(path: Path, levels: int) -> Iterator[tuple[Path, Importer]]:
    if importer := next((one for one in (*IMPORTERS.values(), _TABLE) if one.recognises(path)), None):
        yield path, importer
    elif levels:
        for child in sorted(path.iterdir()):
            if child.is_dir() and not child.is_symlink() and not child.name.startswith("."):
                yield from _within(child, levels - 1)
