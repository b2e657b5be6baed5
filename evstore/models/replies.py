"""Takes the wrapping off a model's reply. Everything here is linear in the reply's length."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*+)")
_FENCE_AFTER_PROSE = re.compile(r"[:.!] ?()(```)([\w+#]+)\s*$")
_THINKING = re.compile(r"\s*+(?:<(think|thinking|thought|reasoning|seed:think)>|\[THINK\])")
_THOUGHTS_END = re.compile(r"</think>$", re.MULTILINE)
_FINAL = "<|channel|>final<|message|>"
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)])\s+")


class Fenced(NamedTuple):
    language: str
    text: str
    heading: str
    """The last line of prose before the block, and the rest of the fence's own line: often a file's name."""
    start: int = 0
    end: int = 0
    """The indices, among the reply's `lines`, of its opening fence and of the line after its closing one."""
    lines: Sequence[str] = ()

    def longer(self) -> list[tuple[str, int]]:
        """Its text and end if it runs on to each of the next few fences, which may be its own."""
        later = (at for at in range(self.end, len(self.lines)) if self.lines[at].rstrip() == "```")
        return [("\n".join(self.lines[self.start + 1 : at]) + "\n", at + 1) for at in islice(later, 20)]


def without_thinking(reply: str) -> str:
    """Some servers leave a reasoning model's thoughts, drafts and all, before its answer."""
    if tag := _THINKING.match(reply):
        return reply.partition(f"</{tag[1]}>" if tag[1] else "[/THINK]")[2]
    if _FINAL in reply:
        return reply.rpartition(_FINAL)[2].removesuffix("<|return|>")
    closing = _THOUGHTS_END.search(reply)  # the chat template opened the tag
    return reply[closing.end() :] if closing and "<think>" not in reply[: closing.start()] else reply


def lines_of(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and U+2028 in string literals alone."""
    return text.replace("\r\n", "\n").split("\n")


def fenced_blocks(reply: str) -> list[Fenced]:
    """The Markdown code blocks of a reply, read as models write them.

    Unlike in CommonMark, a fence that names a language opens a block within the block. One that is never
    closed runs to the end.
    """
    blocks: list[Fenced] = []
    heading, lines, at = "", lines_of(reply), 0
    while at < len(lines):
        opening = _FENCE.fullmatch(lines[at]) or _FENCE_AFTER_PROSE.search(lines[at][-40:])
        if not opening:
            heading, at = lines[at].strip() or heading, at + 1
            continue
        indent, fence, info = opening.groups()
        heading = heading if opening.re is _FENCE else lines[at].rpartition(fence)[0]
        end = _closing(lines, at + 1, fence, len(indent))
        text = "\n".join(line.removeprefix(indent) for line in lines[at + 1 : end])
        text = text.rstrip().removesuffix(fence) if end == len(lines) else text
        language, _, rest = info.strip().replace(":", " ", 1).partition(" ")
        if "." in language.strip("."):  # a file's name in the language's place
            language, rest = language.rpartition(".")[2], f"{language} {rest}"
        heading = f"{heading} {rest}".strip()
        blocks.append(Fenced(language.lower(), text.rstrip("\n") + "\n", heading, at, end + 1, lines))
        heading, at = "", end + 1
    return blocks


def _closing(lines: list[str], start: int, fence: str, indent: int) -> int:
    """A fence set further in belongs to the code, as a docstring's example does, unless it is only askew."""
    depth, askew = 1, None
    for at in range(start, len(lines)):
        inner = _FENCE.fullmatch(lines[at])
        if not inner or not inner[2].startswith(fence):
            continue
        further, opens = len(inner[1].expandtabs(4)) - indent, bool(inner[3].strip())
        if 0 < further < 4:
            askew = None if askew is not None else at  # those of the code come in pairs
        elif further <= 0:
            if askew is not None:
                break
            depth += 1 if opens else -1
            if not depth:
                return at
    return len(lines) if askew is None else askew


def prose(reply: str) -> list[str]:
    """The lines of a reply that are in no code block."""
    inside = {at for block in fenced_blocks(reply) for at in range(block.start, block.end)}
    return [line for at, line in enumerate(lines_of(reply)) if at not in inside]


def listed(reply: str) -> list[str]:
    """The items of a list, without bullets or numbers, and without the prose around a marked list."""
    lines = [line for line in lines_of(without_thinking(reply)) if line.strip() and not _FENCE.match(line)]
    marked = [line[bullet.end() :] for line in lines if (bullet := _BULLET.match(line))]
    return [item.strip() for item in marked or lines if item.strip()]
