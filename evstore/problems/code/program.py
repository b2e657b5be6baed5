"""A candidate's files, held as what differs from the run's source."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from hashlib import blake2b

import msgspec

from evstore.problems.code.editing.screen import examine_file
from evstore.problems.code.watching import Watch
from evstore.rules.fingerprints import verbatim

Files = dict[str, bytes]
"""By path from the root of a copy, with forward slashes."""

Changes = dict[str, bytes | None]
"""None is a file that was removed."""

_EDIT_CHARS = 2000
_MOST_COMPARED_LINES = 20_000
"""difflib can be quadratic. A longer stretch between a file's first and last change is one hunk."""


class Program(msgspec.Struct, frozen=True, omit_defaults=True):
    changes: Changes = {}
    originals: Files = {}
    """In a store of 0.2.0, the source's own text of each unwatched file in `changes`, for a patch."""


class Source:
    """The stored files as the run found them. Every `Program` is read against these."""

    def __init__(self, files: Files, watch: Watch, languages: bool = False) -> None:
        self.first = files
        self.watch = watch
        self._languages = languages
        self._identity = identity(files)

    def files(self, program: Program) -> Files:
        everything = self.first | program.changes
        return {path: data for path in sorted(everything) if (data := everything[path]) is not None}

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
            meaning, first = (_meaning(path, each, self._languages) for each in (data, self.first.get(path)))
            if self.watch(path) and meaning != first:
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
    return _examined(path, data, False)[1]


def _meaning(path: str, data: bytes | None, languages: bool) -> str | None:
    return None if data is None else _examined(path, data, languages)[0]


_examined = lru_cache(maxsize=128)(examine_file)
