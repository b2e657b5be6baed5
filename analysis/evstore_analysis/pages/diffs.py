"""What changed between two contents: files, a text, or any value that was recorded."""

import html
import pprint
from collections.abc import Iterator
from difflib import unified_diff
from typing import Any

from evstore_analysis.wording import clipped

Line = tuple[str, str]
"""Its kind (`file`, `hunk`, `add`, `cut` or `same`) and its text."""

_KINDS = {"@": "hunk", "+": "add", "-": "cut"}
_LINE_CHARS = 240
_MARKUP_BYTES = 32
_MOST_COMPARED_LINES = 2000
"""difflib takes quadratic time, or worse."""


def changes(old: Any, new: Any, most_bytes: int) -> list[Line]:
    """With no `old`, all of `new`."""
    shown: list[Line] = []
    for kind, text in _lines(None if old is None else _files(old), _files(new)):
        shown.append((kind, clipped(text.expandtabs(4), _LINE_CHARS)))
        most_bytes -= len(html.escape(shown[-1][1]).encode()) + _MARKUP_BYTES
        if most_bytes < 0:
            return [*shown[:-1], ("hunk", "… and more. `evstore export --id` writes the whole candidate.")]
    return shown or [("hunk", "Its content is the same.")]


def _files(content: Any) -> dict[str, str]:
    if isinstance(content, dict) and content and all(isinstance(text, str) for text in content.values()):
        return content
    value = content.tolist() if hasattr(content, "tolist") else content
    return {"": value if isinstance(value, str) else pprint.pformat(value, width=64, compact=True)}


def _lines(old: dict[str, str] | None, new: dict[str, str]) -> Iterator[Line]:
    for name in sorted({*(old or ()), *new}):
        before, after = ((files or {}).get(name, "").splitlines() for files in (old, new))
        if name and (old is None or old.get(name) != new.get(name)):
            yield "file", name
        if old is None:
            yield from (("same", line) for line in after)
        elif before != after:
            yield from _compared(before, after)


def _compared(before: list[str], after: list[str]) -> Iterator[Line]:
    if max(len(before), len(after)) > _MOST_COMPARED_LINES:
        first = next((n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
        start = max((min(len(before), len(after)) if first is None else first) - 3, 0)
        yield "hunk", f"Only {_MOST_COMPARED_LINES:,} lines are compared, counted from line {start + 1:,}."
        before, after = (lines[start : start + _MOST_COMPARED_LINES] for lines in (before, after))
    for line in list(unified_diff(before, after, lineterm=""))[2:]:
        yield _KINDS.get(line[:1], "same"), line
