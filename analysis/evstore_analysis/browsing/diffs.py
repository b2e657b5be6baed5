"""What changed between two contents: files, a text, a drawing, or any value that was recorded."""

import pprint
import re
from collections.abc import Iterator
from difflib import unified_diff
from typing import Any

from evstore.problems.plain import is_svg

Line = tuple[str, str]
"""Its kind (`file`, `hunk`, `add`, `cut` or `same`) and its text."""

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
            yield from _compared(before.get(name, "").splitlines(), after.get(name, "").splitlines())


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


def _compared(before: list[str], after: list[str]) -> Iterator[Line]:
    start = 0
    if max(len(before), len(after)) > _MOST_COMPARED_LINES:
        start, end = (max(_shared(before[::way], after[::way]) - 3, 0) for way in (1, -1))
        end = max(min(end, min(len(before), len(after)) - start - 6), 0)
        before, after = (lines[start : len(lines) - end] for lines in (before, after))
    if max(len(before), len(after)) > _MOST_COMPARED_LINES:
        yield "hunk", f"Only {_MOST_COMPARED_LINES:,} lines are compared, counted from line {start + 1:,}."
    for line in list(unified_diff(before[:_MOST_COMPARED_LINES], after[:_MOST_COMPARED_LINES], lineterm=""))[
        2:
    ]:
        kind = _KINDS.get(line[:1], "same")
        yield (
            kind,
            re.sub(r"(?<=[-+])\d+", lambda at: str(int(at[0]) + start), line) if kind == "hunk" else line,
        )


def _shared(before: list[str], after: list[str]) -> int:
    """How many lines they begin with alike."""
    differing = (n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b)
    return next(differing, min(len(before), len(after)))
