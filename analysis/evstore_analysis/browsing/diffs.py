"""What changed between two contents: files, a text, a drawing, or any value that was recorded."""

import pprint
import re
from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import groupby, islice
from typing import Any

from evstore.problems.plain import is_svg

Line = tuple[str, str]
"""Its kind (`file`, `hunk`, `add`, `cut` or `same`) and its text."""
Parts = tuple[str, str, str]
"""A line's text before, in and after what changed."""

_KINDS = {"@": "hunk", "+": "add", "-": "cut"}
_MOST_COMPARED_LINES = 2000
"""difflib takes quadratic time, or worse."""


def changes(old: Any, new: Any) -> Iterator[Line]:
    """With no `old`, all of `new`."""
    before, after = None if old is None else _files(old), _files(new)
    for name in sorted({*(before or ()), *after}):
        if before is not None and before.get(name) == after.get(name):
            continue
        if name:
            yield "file", name
        if before is None:
            yield from (("same", line) for line in after[name].splitlines())
        else:
            # A drawing's lines are long, and each stands alone.
            context = 0 if isinstance(new, str) and is_svg(new) else 3
            yield from _compared(before.get(name, "").splitlines(), after.get(name, "").splitlines(), context)


def marked(lines: Iterable[Line]) -> Iterator[tuple[str, Parts]]:
    """Where some lines replace as many others, each is split around what differs from its counterpart."""
    for is_edit, group in groupby(lines, lambda line: line[0] in ("add", "cut")):
        stretch = list(group)
        cut, added = ([text for kind, text in stretch if kind == own] for own in ("cut", "add"))
        if not is_edit or len(cut) != len(added):
            yield from ((kind, (text, "", "")) for kind, text in stretch)
        else:
            yield from (("cut", _around(*pair)) for pair in zip(cut, added, strict=True))
            yield from (("add", _around(*pair)) for pair in zip(added, cut, strict=True))


def _around(line: str, other: str) -> Parts:
    ours, theirs = (re.findall(r"[\w.]+|.", text[1:]) for text in (line, other))
    start = _shared(ours, theirs)
    end = len(ours) - _shared(ours[start:][::-1], theirs[start:][::-1])
    return line[0] + "".join(ours[:start]), "".join(ours[start:end]), "".join(ours[end:])


def _files(content: Any) -> dict[str, str]:
    if isinstance(content, dict) and content and all(isinstance(text, str) for text in content.values()):
        return content
    if isinstance(content, str):
        return {"": re.sub(r">[ \t]*<", ">\n<", content) if is_svg(content) else content}
    return {
        "": pprint.pformat(
            content.tolist() if hasattr(content, "tolist") else content, width=64, compact=True
        )
    }


def _compared(before: list[str], after: list[str], context: int) -> Iterator[Line]:
    start = 0
    if max(len(before), len(after)) > _MOST_COMPARED_LINES:
        start, end = (max(_shared(before[::way], after[::way]) - 3, 0) for way in (1, -1))
        end = max(min(end, min(len(before), len(after)) - start - 6), 0)
        before, after = (lines[start : len(lines) - end] for lines in (before, after))
    if max(len(before), len(after)) > _MOST_COMPARED_LINES:
        yield "hunk", f"Only {_MOST_COMPARED_LINES:,} lines are compared, counted from line {start + 1:,}."
    diff = unified_diff(before[:_MOST_COMPARED_LINES], after[:_MOST_COMPARED_LINES], n=context, lineterm="")
    for line in islice(diff, 2, None):
        kind = _KINDS.get(line[:1], "same")
        yield (
            kind,
            re.sub(r"(?<=[-+])\d+", lambda at: str(int(at[0]) + start), line) if kind == "hunk" else line,
        )


def _shared(before: list[str], after: list[str]) -> int:
    """How many items they begin with alike."""
    differing = (n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b)
    return next(differing, min(len(before), len(after)))
