"""Joins two edits of one parent, line by line, as a three-way merge does."""

from itertools import pairwise

from evstore.problems.code.program import Changes, Program, Source, hunks


class Conflict(Exception):
    """Both edits change the same lines of this file."""


def stack(source: Source, parent: Program, below: Program, above: Program) -> Program:
    """`below` with the edit that led from `parent` to `above`."""
    taken = source.between(parent, below)
    changes: Changes = {}
    for path, (old, theirs) in source.between(parent, above).items():
        ours = taken[path][1] if path in taken else theirs
        if ours == theirs:
            changes[path] = theirs
        elif (
            old is not None and ours is not None and theirs is not None and (both := merge(old, ours, theirs))
        ):
            changes[path] = both
        elif source.watch(path):  # two agents' notes may clash without harm
            raise Conflict(path)
    return source.edited(below, changes, above.originals)


def merge(old: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if the edits overlap, or if one inserts where the other begins, so that no order is right."""
    if b"\0" in old:
        return None
    lines = old.splitlines(keepends=True)
    edits = sorted(
        {
            (start, end, b"".join(put))
            for new in (ours, theirs)
            for start, end, put in hunks(lines, new.splitlines(keepends=True))
        }
    )
    if any(later[0] < earlier[1] or later[0] == earlier[0] for earlier, later in pairwise(edits)):
        return None
    for start, end, put in reversed(edits):
        if put and not put.endswith((b"\n", b"\r")) and end < len(lines):
            return None
        lines[start:end] = [put]
    return b"".join(lines)
