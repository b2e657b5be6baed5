"""A candidate's files, held as what differs from the run's source."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from functools import lru_cache
from hashlib import blake2b

import msgspec

from evstore.problems.code.editing.screen import examine, verbatim

Files = dict[str, bytes]
"""By path from the root of a copy, with forward slashes."""

Changes = dict[str, bytes | None]
"""None is a file that was removed."""

CACHES = frozenset({"__pycache__", "node_modules"})
_EDIT_CHARS = 2000
_MOST_COMPARED_LINES = 20_000
"""difflib can be quadratic. A longer stretch between a file's first and last change is one hunk."""


class Program(msgspec.Struct, frozen=True, omit_defaults=True):
    changes: Changes = {}
    originals: Files = {}
    """The source's own text of each unwatched file in `changes`, which a patch needs."""


def is_storable(path: str) -> bool:
    """No cache or dot-file is stored. So no stored path leaves its folder, or enters `.git`."""
    return (
        path.isprintable()
        and "\\" not in path
        and not path.endswith((".pyc", ".pyo"))
        and all(part and part[0] != "." and part not in CACHES for part in path.split("/"))
    )


class Watch:
    """Says which files count. A pattern is read from the source folder and from the task folder alike."""

    def __init__(self, source: str, patterns: Sequence[str], protect: Sequence[str] = ()) -> None:
        self._source = source
        self._protect = protect
        self._patterns = [pattern.removeprefix("./").split("/") for pattern in patterns]
        self._known: dict[str, bool] = {}

    def __call__(self, path: str) -> bool:
        if path not in self._known:
            forms = {path, path.removeprefix(f"{self._source}/")}
            self._known[path] = is_storable(path) and (
                path == self._source
                or any(_matches(form.split("/"), pattern) for form in forms for pattern in self._patterns)
            )
        return self._known[path]


def _matches(parts: list[str], pattern: list[str]) -> bool:
    if not parts or not pattern:
        return not parts and not pattern
    if pattern[0] == "**":
        return len(pattern) == 1 or any(_matches(parts[skip:], pattern[1:]) for skip in range(len(parts)))
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


class Source:
    """The stored files as the run found them. Every `Program` is read against these."""

    def __init__(self, files: Files, watch: Watch) -> None:
        self.first = files
        self.watch = watch
        self._identity = identity(files)

    def files(self, program: Program) -> Files:
        everything = self.first | program.changes
        return {path: data for path, data in sorted(everything.items()) if data is not None}

    def watched(self, program: Program) -> Files:
        return {path: data for path, data in self.files(program).items() if self.watch(path)}

    def size(self, program: Program) -> int:
        return sum(map(len, self.files(program).values()))

    def edited(self, program: Program, changes: Changes, originals: Files | None = None) -> Program:
        known = (originals or {}) | program.originals
        differing = {
            path: data
            for path, data in sorted((program.changes | changes).items())
            if data != self.first.get(path, known.get(path))
        }
        return Program(differing, {path: known[path] for path in differing if path in known})

    def between(self, old: Program, new: Program) -> dict[str, tuple[bytes | None, bytes | None]]:
        """Each file that differs, before and after."""
        first = old.originals | new.originals | self.first
        versions = {
            path: (old.changes.get(path, first.get(path)), new.changes.get(path, first.get(path)))
            for path in sorted(old.changes.keys() | new.changes.keys())
        }
        return {path: pair for path, pair in versions.items() if pair[0] != pair[1]}

    def fingerprint(self, program: Program) -> int:
        """Equal for two programs of this source just when the diff between them is null."""
        hasher = blake2b(self._identity.encode(), digest_size=8)
        for path, data in sorted(program.changes.items()):
            if self.watch(path) and (meaning := _meaning(path, data)) != _meaning(path, self.first.get(path)):
                hasher.update(f"{path}\0{meaning}\0".encode())
        return int.from_bytes(hasher.digest(), signed=True)

    def describe(self, old: Program, new: Program) -> tuple[str | None, str | None]:
        """A candidate's `element` and `edit`: the files that changed, and each change as `old -> new`."""
        differing = self.between(old, new)
        paths = [path for path in differing if self.watch(path)] or list(differing)
        lines = []
        for path in paths:
            prefix = f"{path}: " if len(paths) > 1 else ""
            lines += [prefix + line for line in _changed_lines(*differing[path])]
        edit = "\n".join(lines)
        return ", ".join(paths) or None, (edit[:_EDIT_CHARS] + "..." * (len(edit) > _EDIT_CHARS)) or None


def dump(value: Program | Files) -> bytes:
    return msgspec.msgpack.encode(value, order="deterministic")


def identity(program: Program | Files) -> str:
    """Names a program's exact bytes, in a request for a paid answer."""
    return verbatim(dump(program))


def hunks(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int, Sequence[bytes]]]:
    """The runs of old lines that differ, as (start, end, the lines that replace them)."""
    head = _shared(old, new)
    tail = _shared(reversed(old[head:]), reversed(new[head:]))
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(before), len(after)) <= 1 or min(len(before), len(after)) > _MOST_COMPARED_LINES:
        return [(head, head + len(before), after)] if before or after else []
    steps = SequenceMatcher(None, before, after).get_opcodes()
    return [(head + a, head + b, after[c:d]) for step, a, b, c, d in steps if step != "equal"]


def _shared(old: Iterable[bytes], new: Iterable[bytes]) -> int:
    count = 0
    for one, other in zip(old, new, strict=False):
        if one != other:
            break
        count += 1
    return count


def _changed_lines(old: bytes | None, new: bytes | None) -> list[str]:
    if old is None or new is None:
        return ["added" if old is None else "removed"]
    if b"\0" in old or b"\0" in new:
        return [f"{len(old)} bytes -> {len(new)} bytes"]
    lines = old.splitlines()
    found = hunks(lines, new.splitlines())
    return [f"{_brief(lines[start:end])} -> {_brief(put)}" for start, end, put in found] or ["line ends"]


def _brief(lines: Sequence[bytes]) -> str:
    return "; ".join(filter(None, (line.decode(errors="replace").strip() for line in lines))) or "nothing"


def syntax_error(path: str, data: bytes) -> str | None:
    return _examined(path, data)[1]


def _meaning(path: str, data: bytes | None) -> str | None:
    return None if data is None else _examined(path, data)[0]


@lru_cache(maxsize=128)
def _examined(path: str, data: bytes) -> tuple[str, str | None]:
    return examine(data) if path.endswith(".py") else (verbatim(data), None)
