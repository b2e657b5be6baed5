"""Joins edits of one parent, line by line, as a three-way merge does."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from evstore.problems.code.program import Changes, Program, Source, hunks


class Conflict(Exception):
    """Two edits change the same lines of this file."""


def stack(source: Source, parent: Program, below: Program, above: Program) -> Program:
    """`below` with the edit that led from `parent` to `above`."""
    return together(source, parent, [below, above])


def together(source: Source, parent: Program, children: Sequence[Program]) -> Program:
    """`parent` with the edit that led to each of its children."""
    versions: defaultdict[tuple[str, bytes | None], dict[bytes | None, None]] = defaultdict(dict)
    originals = parent.originals
    for child in children:
        originals = child.originals | originals
        for path, (old, new) in source.between(parent, child).items():
            versions[path, old][new] = None
    changes: Changes = {}
    for (path, old), news in versions.items():
        texts = [new for new in news if new is not None]
        joined = merge(old, *texts) if old is not None and len(texts) == len(news) > 1 else None
        if joined is None and len(news) > 1 and source.watch(path):  # two agents' notes may clash unharmed
            raise Conflict(path)
        changes[path] = next(iter(news)) if joined is None else joined
    return source.edited(parent, changes, originals)


def merge(old: bytes, *versions: bytes) -> bytes | None:
    """None if two edits overlap, or if one inserts where another begins, so that no order is right."""
    if b"\0" in old:
        return None
    lines = old.splitlines(keepends=True)
    edits = sorted({edit for new in versions for edit in _edits(old, new)})
    if any(later[0] < earlier[1] or later[0] == earlier[0] for earlier, later in pairwise(edits)):
        return None
    for start, end, put in reversed(edits):
        if put and not put.endswith((b"\n", b"\r")) and end < len(lines):
            return None
        lines[start:end] = [put]
    return b"".join(lines)


@lru_cache(maxsize=256)
def _edits(old: bytes, new: bytes) -> list[tuple[int, int, bytes]]:
    found = hunks(old.splitlines(keepends=True), new.splitlines(keepends=True))
    return [(start, end, b"".join(put)) for start, end, put in found]
