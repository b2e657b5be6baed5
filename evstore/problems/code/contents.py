"""Reads programs from a store, and writes them as a folder or a patch. No stored path is trusted."""

import os
from collections.abc import Iterable, Iterator
from difflib import diff_bytes, unified_diff
from io import BytesIO
from pathlib import Path
from typing import TypeVar

import msgspec

from evstore.errors import BadInput, Damaged
from evstore.problems.code.program import Files, Program, Source, dump
from evstore.problems.code.watching import is_storable

T = TypeVar("T")


def load_files(data: bytes) -> Files:
    files = _decode(data, Files)
    _check(files)
    return files


class ProgramContents:
    suffix = ""

    def __init__(self, source: Source) -> None:
        self._source = source

    def dump(self, content: Program) -> bytes:
        return dump(content)

    def load(self, data: bytes) -> Program:
        program = _decode(data, Program)
        _check([*program.changes, *program.originals])
        return program

    def apply(self, parent: Program, element: str | None, edit: str | None, donor: Program | None) -> Program:
        """A draw with no content of its own changed no file."""
        return parent

    def value(self, content: Program) -> dict[str, str]:
        return {
            path: data.decode(errors="surrogateescape") for path, data in self._source.files(content).items()
        }

    def write(self, content: Program, path: Path) -> None:
        if path.suffix.lower() in (".patch", ".diff"):
            path.write_bytes(patch(self._source, Program(), content))
            return
        files = self._source.files(content)
        root = path.resolve()
        for name in files:
            if (root / name).resolve() != root / name:
                raise BadInput(f"{path / name} leads through a link. Export to a new folder.")
        for name, data in files.items():
            write_file(root / name, data)


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = 0o777 if data.startswith(b"#!") else 0o666
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        file.write(data)


def patch(source: Source, old: Program, new: Program) -> bytes:
    """For `patch -p1` in the task folder."""
    return b"".join(
        line for path, versions in source.between(old, new).items() for line in _file_patch(path, *versions)
    )


def _file_patch(path: str, old: bytes | None, new: bytes | None) -> Iterator[bytes]:
    before, after = (_quoted(f"{side}/{path}") for side in "ab")
    yield b"diff --git %s %s\n" % (before, after)
    if old is None:
        before = b"/dev/null"
        yield b"new file mode 100755\n" if (new or b"").startswith(b"#!") else b"new file mode 100644\n"
    if new is None:
        after = b"/dev/null"
        yield b"deleted file mode 100644\n"
    old_lines, new_lines = (BytesIO(data or b"").readlines() for data in (old, new))
    for line in diff_bytes(unified_diff, old_lines, new_lines, before, after):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(path: str) -> bytes:
    return ('"' + path.replace('"', '\\"') + '"' if " " in path or '"' in path else path).encode()


def _decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Damaged(f"The store holds a program that cannot be read: {error}.") from None


def _check(paths: Iterable[str]) -> None:
    for path in paths:
        if not is_storable(path):
            raise Damaged(
                f"The store names a file {path!r}, which evstore never stores. Nothing was written."
            )
