"""Which files of a task an edit may change."""

import re
from collections.abc import Iterable, Sequence

CACHES = frozenset({"__pycache__", "node_modules"})
_UNSTORABLE = re.compile(rf"\\|\.py[co]$|(^|/)(\.|({'|'.join(CACHES)})?(/|$))")
_WILDCARD = re.compile(r"(\*+|\?|\[!?\]?[^\]/]*\])")


def is_storable(path: str) -> bool:
    """No cache or dot-file is stored. So no stored path leaves its folder, or enters `.git`."""
    return path.isprintable() and not _UNSTORABLE.search(path)


class Watch:
    """Says which files count: those of `source` that match `patterns`, but not `protect`.

    A pattern is read from the source folder and from the task folder alike, unless it begins with a slash.
    A file that `source` or a pattern names without a wildcard is never protected.
    """

    def __init__(self, source: str, patterns: Sequence[str], protect: Sequence[str] = ()) -> None:
        self.source, self.patterns = source, [_plain(pattern) for pattern in patterns]
        self._inside = "" if source == "." else f"{source}/"
        self.named = [pattern for pattern in self.patterns if not _WILDCARD.search(pattern)]
        self._exact = {source, *self.named, *(self._inside + name for name in self.named)}
        self._wanted, self._protected = (_compiled(each, self._inside) for each in (patterns, protect))
        self._known: dict[str, bool] = {}
        self._known_protected: dict[str, bool] = {}

    def __call__(self, path: str) -> bool:
        if path not in self._known:
            self._known[path] = self.matches(path) and not self.protects(path)
        return self._known[path]

    def matches(self, path: str) -> bool:
        """Whether it would count if nothing were protected."""
        inside = path.startswith(self._inside) and self._wanted.fullmatch(path) is not None
        return (inside or path == self.source) and is_storable(path)

    def protects(self, path: str) -> bool:
        if path not in self._known_protected:
            self._known_protected[path] = path not in self._exact and bool(self._protected.fullmatch(path))
        return self._known_protected[path]


def _plain(pattern: str) -> str:
    return pattern.removeprefix("./").strip("/")


def _compiled(patterns: Iterable[str], inside: str) -> re.Pattern[str]:
    start = f"(?:{re.escape(inside)})?"
    either = (("" if pattern[:1] == "/" else start) + _expression(_plain(pattern)) for pattern in patterns)
    return re.compile("|".join(either) or "(?!)", re.DOTALL)


def _expression(pattern: str) -> str:
    """`**` crosses folders. A last part without a wildcard may be a folder, and then means all in it."""
    *folders, name = re.sub(r"(\*\*/)+", "**/", pattern).split("/")
    above = "".join("(?:[^/]+/)*" if part == "**" else f"{_part(part)}/" for part in folders)
    return above + (".+" if name == "**" else _part(name) + ("" if _WILDCARD.search(name) else "(?:/.+)?"))


def _part(part: str) -> str:
    pieces = _WILDCARD.split(part)
    return "".join(_wildcard(piece) if place % 2 else re.escape(piece) for place, piece in enumerate(pieces))


def _wildcard(piece: str) -> str:
    if piece[0] != "[":
        return "[^/]" if piece == "?" else "[^/]*"
    members = re.sub(r"(.)-(.)|.", _members, piece[1:-1].removeprefix("!"))
    return f"[^/{members}]" if piece[1] == "!" else f"[{members}]" if members else "(?!)"


def _members(found: re.Match[str]) -> str:
    if found[1] is None:
        return re.escape(found[0])
    return f"{re.escape(found[1])}-{re.escape(found[2])}" if found[1] <= found[2] else ""
