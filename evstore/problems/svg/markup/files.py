"""Drawings in files and folders."""

import gzip
from collections.abc import Callable, Iterable
from pathlib import Path

from evstore.errors import BadInput
from evstore.problems.svg.markup.limits import MAX_BYTES
from evstore.problems.svg.markup.read import read_svg, to_bytes
from evstore.problems.svg.markup.tree import Element


def read_file(path: Path, comments: bool = False) -> Element:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return read_svg(data, str(path), comments)


def write_file(root: Element, path: Path) -> None:
    data = to_bytes(root)
    try:
        path.write_bytes(gzip.compress(data, mtime=0) if path.suffix.lower() == ".svgz" else data)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def read_seeds(paths: Iterable[str | Path], warn: Callable[[str], None]) -> list[tuple[str, Element]]:
    """The file name and root of each drawing: paths in the order given, a folder's files by name.

    A bad file among good ones goes to `warn`. A missing path, or no good file, raises BadInput.
    """
    files = [file for path in paths for file in _listed(Path(path))]
    seeds, faults = [], []
    for file in files:
        try:
            seeds.append((file.name, read_file(file, comments=True)))
        except BadInput as error:
            faults.append(str(error))
    if faults and not seeds:
        raise BadInput("\n".join(["No seed can be used.", *faults]) if faults[1:] else faults[0])
    for fault in faults:
        warn(f"Skipped a seed: {fault}")
    return seeds


def _listed(path: Path) -> list[Path]:
    try:
        if not path.is_dir():
            path.stat()
            return [path]
        # Dot-files include the `._name.svg` that macOS leaves beside each file in an archive.
        files = [
            file
            for file in path.iterdir()
            if file.suffix.lower() in (".svg", ".svgz")
            and not file.name.startswith(".")
            and not file.is_dir()
        ]
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Give an SVG file or a folder.") from error
    if not files:
        raise BadInput(f"{path} holds no .svg or .svgz file. Give a folder that does, or the files.")
    return sorted(files, key=lambda file: (file.name.casefold(), file.name))
