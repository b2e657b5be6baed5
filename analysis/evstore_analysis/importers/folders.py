"""Reading in a folder that may be a stranger's."""

import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from evstore.errors import BadInput

T = TypeVar("T")
MOST_FILE_BYTES = 2**30
UNREADABLE = (ValueError, RecursionError, msgspec.ValidationError)
"""What `decoded` raises."""

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31 - 1)]
Timestamp = Annotated[float, msgspec.Meta(ge=0, lt=1e11)]


class NothingYet(BadInput):
    """A run that was stopped before it wrote any candidate. Among other runs it is passed over."""


class Folder:
    """Only plain files that really lie inside are read, so no link can bring another file into a store."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    def files(self, pattern: str) -> list[Path]:
        return sorted(path for path in self.path.glob(pattern) if path.is_file() and self._is_inside(path))

    def _is_inside(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.path)

    def texts(self, pattern: str) -> list[str]:
        return [read_text(path) for path in self.files(pattern)]

    def text(self, pattern: str) -> str | None:
        return next(map(read_text, self.files(pattern)), None)

    def document(self, pattern: str, kind: type[T]) -> T | None:
        """The first of these JSON files, if there is one."""
        for path in self.files(pattern):
            try:
                return decoded(read_text(path), kind)
            except UNREADABLE as error:
                raise BadInput(f"{path} is damaged: {error}. Mend it, or move it away.") from None
        return None


def read_text(path: Path) -> str:
    if path.stat().st_size > MOST_FILE_BYTES:
        raise BadInput(f"{path} is over {MOST_FILE_BYTES >> 30} GB. Move it away to import the rest.")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def decoded(text: str, kind: type[T]) -> T:
    """By the standard library's reader, as Python writes NaN. Half a surrogate pair cannot be stored."""
    value: Any = json.loads(text)
    if "\\ud" in text:
        value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return msgspec.convert(value, kind, strict=False)
