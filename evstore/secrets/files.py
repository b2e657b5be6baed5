"""The small files of a task's folder, in which its commands may find their keys."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evstore.secrets.names import is_secret, is_secret_name

MOST_ENTRIES = 50_000
MOST_FILE_BYTES = 256 * 1024
MOST_BYTES = 4 * 1024 * 1024
MOST_FILES = 500

_SETTINGS = re.compile(r"(^|\.)env(rc|\..*)?$|^\.(npm|pypi)rc$|\.(ya?ml|toml|ini|cfg|conf|properties)$", re.I)
_PASSWORDS = {".netrc": r"\bpassword\s+(\S+)", ".pgpass": r"(?m)^(?:[^:\n]*:){4}(\S+)"}
_SKIPPED = {".git", ".hg", ".tox", ".venv", "venv", "site-packages", "node_modules", "__pycache__"}


def holds_settings(name: str) -> bool:
    """Whether a file of this name gives names and values, and no code."""
    if name.endswith((".py", ".example", ".sample", ".template")):
        return False
    return name in _PASSWORDS or bool(_SETTINGS.search(name)) or is_secret_name(name)


def unnamed_secrets(name: str, text: str) -> list[str]:
    """Those that a file gives by their place in it, or by being all that it holds."""
    if name in _PASSWORDS:
        return re.findall(_PASSWORDS[name], text)
    words = text.split(maxsplit=1)
    is_one_value = len(words) == 1 and "=" not in words[0].rstrip("=")
    return words if is_one_value and is_secret(name.removesuffix(".txt"), words[0]) else []


def texts_in(folder: Path) -> Iterator[tuple[str, str]]:
    """Names and texts: first of the files that hold settings, then of the others from the top down."""
    left = MOST_BYTES
    for entry in sorted(_files(folder), key=lambda entry: not holds_settings(entry.name))[:MOST_FILES]:
        with suppress(OSError):
            if entry.stat().st_size <= min(left, MOST_FILE_BYTES):
                data = Path(entry).read_bytes()
                left -= len(data)
                yield entry.name, data.decode("utf-8-sig", "replace")


def _files(folder: Path) -> Iterator[os.DirEntry[str]]:
    folders, seen = [str(folder)], 0
    for path in folders:
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if (seen := seen + 1) > MOST_ENTRIES:
                    return
                if entry.is_dir(follow_symlinks=False):
                    folders += [] if entry.name in _SKIPPED else [entry.path]
                elif entry.is_file():
                    yield entry
