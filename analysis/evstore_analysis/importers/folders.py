"""Reading in a folder that may be a stranger's."""

import re
from collections.abc import Iterable
from pathlib import Path

from evstore.errors import BadInput

MOST_FILE_BYTES = 2**30
_SECRET = re.compile(
    r"""(?:api[_-]?key|secret|password|token|bearer)(?: provided)?["']?\s*[:= ]\s*["']?([\w+/~.-]{7,}\w)""",
    re.I,
)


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


def read_text(path: Path) -> str:
    if path.stat().st_size > MOST_FILE_BYTES:
        raise BadInput(f"{path} is over {MOST_FILE_BYTES >> 30} GB. Move it away to import the rest.")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def secrets_in(texts: Iterable[str]) -> list[str]:
    """The values that a config or a log gives as keys."""
    return sorted({value for text in texts for value in _SECRET.findall(text)})
