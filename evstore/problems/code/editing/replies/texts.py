"""What every form of reply needs: files as lines, their names in prose, and the way to refuse."""

import re
from collections.abc import Iterable

Texts = dict[str, list[str]]

_ELISION = re.compile(
    r"\s*(?:#|//|/\*|--|<!--)\s*(?:"
    r"(?=.*(?:\.\.\.|…))\W*(?:the |keep )?(?:rest|remain|existing|previous|other|same|unchanged|original)"
    r"|\W*(?:the )?(?:rest of|remaining|other|existing) .{0,40}"
    r"(?:unchanged|the same|as before|omitted|goes here))",
    re.IGNORECASE,
)


class BadReply(Exception):
    """The reply makes no program. The message tells the model why."""


def named(paths: Iterable[str], heading: str) -> list[str]:
    """The files that a line of prose names, by their whole paths or else by their last parts."""
    words = {word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./+-]+", heading[:1000])}
    paths = list(paths)
    whole = [path for path in paths if path in words or (" " in path and path in heading)]
    return whole or [path for path in paths if any(f"/{path}".endswith(f"/{word}") for word in words)]


def trimmed(lines: list[str]) -> list[str]:
    filled = [index for index, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def is_prose(path: str) -> bool:
    return path.endswith((".txt", ".md", ".rst", ".prompt", ".jinja", ".j2"))


def quoted(lines: list[str]) -> str:
    return "\n".join(lines[:20])[:2000]


def refuse_elisions(path: str, old: list[str], new: list[str]) -> None:
    known = set(old)
    for line in new:
        if line not in known and not is_prose(path) and _ELISION.match(line[:300]):
            raise BadReply(f"The new {path} leaves code out, at `{line.strip()[:100]}`. Write every line.")
