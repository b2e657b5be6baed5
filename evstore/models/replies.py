"""Takes the wrapping off a model's reply. Everything here is linear in the reply's length."""

import re
from typing import NamedTuple

_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*+)")
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)])\s+")


class Fenced(NamedTuple):
    language: str
    text: str
    heading: str
    """The last line of prose before the block, and the rest of the fence's own line: often a file's name."""


def without_thinking(reply: str) -> str:
    """Some servers leave a reasoning model's thoughts, drafts and all, before its answer."""
    if reply.lstrip().startswith("<think>"):
        return reply.partition("</think>")[2]
    before, found, after = reply.partition("\n</think>\n")  # the chat template opened the tag
    return after if found and "<think>" not in before else reply


def lines_of(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and U+2028 in string literals alone."""
    return text.replace("\r\n", "\n").split("\n")


def fenced_blocks(reply: str) -> list[Fenced]:
    """The Markdown code blocks of a reply. One that is never closed runs to the end."""
    blocks: list[Fenced] = []
    heading = ""
    lines = iter(lines_of(reply))
    for line in lines:
        opening = _FENCE.fullmatch(line)
        if not opening:
            heading = line.strip() or heading
            continue
        indent, fence, info = opening.groups()
        body = []
        for inner in lines:
            mark = inner.strip()
            # A fence set further in belongs to the code: a docstring's example, say.
            if mark.startswith(fence) and not mark.strip(fence[0]) and inner.index(fence) < len(indent) + 4:
                break
            body.append(inner.removeprefix(indent))
        language, _, rest = info.strip().replace(":", " ", 1).partition(" ")
        text = "\n".join(body).rstrip("\n") + "\n"
        blocks.append(Fenced(language.lower(), text, f"{heading} {rest}".strip()))
        heading = ""
    return blocks


def listed(reply: str) -> list[str]:
    """The items of a list, without bullets or numbers, and without the prose around a marked list."""
    lines = [line for line in lines_of(without_thinking(reply)) if line.strip() and not _FENCE.match(line)]
    marked = [line[bullet.end() :] for line in lines if (bullet := _BULLET.match(line))]
    return [item.strip() for item in marked or lines if item.strip()]
