"""The small files of a task's folder, in which its commands may find their keys."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evstore.secrets.names import is_secret, is_secret_name

MOST_ENTRIES = 50_000
MOST_FILE_BYTES = 256 * 1024
MOST_FILES, MOST_BYTES = 200, 1024 * 1024
"""Of the files that hold settings, and as many again of the others."""

_SETTINGS = (
    ".env",
    ".envrc",
    ".npmrc",
    ".pypirc",
    ".yaml",
    ".yml",
    ".toml",
    ".ini",
    ".cfg",
    ".conf",
    ".properties",
)
_DATA = re.compile(r"(key|secret|token|pass|credential|auth)[\w-]*(\.txt|\.json|\.key)?$", re.IGNORECASE)
_PASSWORDS = {".netrc": r"\bpassword\s+(\S+)", ".pgpass": r"(?m)^(?:[^:\n]*:){4}(\S+)"}
_SKIPPED = {".git", ".hg", ".tox", ".venv", "venv", "site-packages", "node_modules", "__pycache__"}


def holds_settings(name: str) -> bool:
    """Whether a file of this name gives names and values, and no code."""
    if name.startswith(".env"):
        return not name.endswith((".example", ".sample", ".template"))
    return name.endswith(_SETTINGS) or name in _PASSWORDS or bool(_DATA.search(name) and is_secret_name(name))


def unnamed_secrets(name: str, text: str) -> list[str]:
    """Those that a file gives by their place in it, or by being all that it holds."""
    if name in _PASSWORDS:
        return re.findall(_PASSWORDS[name], text)
    words = text.split(maxsplit=1)
    is_one_value = len(words) == 1 and "=" not in words[0].rstrip("=")
    return words if is_one_value and is_secret(name.removesuffix(".txt"), words[0]) else []


def texts_in(folder: Path) -> Iterator[tuple[str, str]]:
    """Names and texts: of hidden files first, and then from the top down."""
    settings: list[os.DirEntry[str]] = []
    others: list[os.DirEntry[str]] = []
    for entry in _files(folder):
        (settings if holds_settings(entry.name) else others).append(entry)
    for entries in (sorted(settings, key=lambda entry: entry.name[0] != "."), others):
        left = MOST_BYTES
        for entry in entries[:MOST_FILES]:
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
