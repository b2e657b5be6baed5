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
_DOTS = re.compile(r"\s*(?:#|//|/\*|--|<!--)?\s*[(\[]?(?:\.\.\.|…)[)\]]?\s*(?:\*/|-->)?\s*")
_SAYS_UNCHANGED = re.compile(
    r"\s*(?:#|//|/\*|--|<!--)\W*(?:\w+ ){0,3}(?:unchanged|as before|as above|no changes?)\W*", re.IGNORECASE
)
_CONFLICT_MARK = re.compile(r"(?:<{7}|>{7})(?: |$)")


class BadReply(Exception):
    """The reply makes no program. The message tells the model why."""


def named(paths: Iterable[str], heading: str) -> list[str]:
    """The files that a line of prose names, by their whole paths or else by their last parts."""
    words = {word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./+-]+", heading[:1000])}
    paths = list(paths)
    whole = [path for path in paths if path in words or (" " in path and path in heading)]
    return whole or [path for path in paths if any(f"/{path}".endswith(f"/{word}") for word in words)]


def trimmed(lines: list[str]) -> list[str]:
    places = [index for index, line in enumerate(lines) if line.strip()]
    return lines[places[0] : places[-1] + 1] if places else []


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def is_prose(path: str) -> bool:
    return path.endswith((".txt", ".md", ".rst", ".prompt", ".jinja", ".j2"))


def quoted(lines: list[str]) -> str:
    return "\n".join(lines[:20])[:2000]


def filled(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip()]


def refuse_stand_ins(path: str, old: list[str], new: list[str]) -> None:
    """Refuse lines that stand for code which was left out, and the marks of an edit that was not applied."""
    known, lines = set(old), filled(new)
    is_shorter = len(lines) <= len(filled(old))
    for line, after in zip(lines, [*lines[1:], ""], strict=False):
        if line in known or is_prose(path):
            continue
        line = line[:300]
        if _CONFLICT_MARK.match(line):
            raise BadReply(
                f"The new {path} has the line `{line[:100]}`. Give code, or SEARCH/REPLACE blocks."
            )
        ends_a_body = after.strip() in ("", "pass", "...") or len(margin(after)) < len(margin(line))
        if (
            _ELISION.match(line)
            or (_DOTS.fullmatch(" ".join(line.split())) and (is_shorter or line.strip() != "..."))
            or (ends_a_body and _SAYS_UNCHANGED.fullmatch(line))
        ):
            raise BadReply(f"The new {path} leaves code out, at `{line.strip()[:100]}`. Write every line.")
