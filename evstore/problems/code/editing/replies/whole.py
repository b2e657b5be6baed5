"""Picks, from the code blocks of a reply, the new text of each file."""

import ast
import re
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from evstore.models.replies import Fenced, lines_of
from evstore.problems.code.editing.blocks import confined, evolve_blocks, markers
from evstore.problems.code.editing.replies import outlines
from evstore.problems.code.editing.replies.texts import (
    BadReply,
    Texts,
    filled,
    is_prose,
    margin,
    named,
    trimmed,
)
from evstore.rules.fingerprints import NOT_PYTHON, parse

MAX_CANDIDATES = 50

_NOTHING = "The reply has no SEARCH/REPLACE block, and no code block under a file's name."
_PLAIN = ("", "text", "txt", "plain", "plaintext", "code")
_KIN = (
    {"c", "cpp", "c++", "h", "cuda", "cu", "metal", "cl"},
    {"js", "jsx", "ts", "tsx", "javascript", "typescript"},
)
_SAYS_FINAL = re.compile(r"\b(final|corrected|fixed)\b", re.IGNORECASE)
_SAYS_NEW = re.compile(
    r"\b(whole|complete|full|new|updated|improved|revised|rewritten|after)\b", re.IGNORECASE
)
_SAYS_ASIDE = re.compile(r"\b(alternative\w*|original|before|example|usage|output)\b", re.IGNORECASE)
_IMPORT = re.compile(r"\s*(import|from|#\s*include|use|using|package)\b")
_INTRODUCES = re.compile(
    r"(sure|certainly|here is|here's|below is)\b.*\b(improved|revised|updated|new|rewritten)\b.*:",
    re.IGNORECASE,
)


class Rewrite(NamedTuple):
    lines: list[str]
    strayed: bool = False
    """Whether the reply also changed code outside the markers, which `lines` leaves as it was."""


def rewritten(old: Texts, blocks: list[Fenced], bare: str) -> dict[str, Rewrite]:
    """`bare` is the reply itself if it has no fence."""
    if len(blocks) > MAX_CANDIDATES + len(old):
        raise BadReply(f"The reply has {len(blocks)} code blocks. Give one for each file that changes.")
    if len(old) == 1:
        (path,) = old
        own = {path: blocks or _unfenced(path, old[path], bare)}
    else:
        own = {}
        for block in blocks:
            comment = block.text.partition("\n")[0] if block.text.startswith(("#", "//")) else ""
            paths = named(old, comment) or named(old, block.heading)
            if len(paths) == 1:
                own.setdefault(paths[0], []).append(block)
            elif paths or re.fullmatch(r"\W*[\w./-]+\.\w+\W*", block.heading[:300]):
                raise BadReply(f"`{block.heading[:200]}` does not name just one of the files that are shown.")
    new = {path: _chosen(path, old[path], found) for path, found in own.items() if found}
    if not new:
        raise BadReply(_NOTHING)
    return new


def _unfenced(path: str, old: list[str], reply: str) -> list[Fenced]:
    """A reply with no fence is a file only if it cannot be chatter."""
    lines = trimmed(lines_of(reply))
    if markers(old) and markers(lines) == markers(old):
        is_file = True
    elif path.endswith(".py"):
        try:
            is_file = any(not isinstance(node, ast.Expr | ast.AnnAssign) for node in parse(reply).body)
        except NOT_PYTHON:
            is_file = False
    elif lines and is_prose(path):
        raise BadReply(f"The reply has no code block. Put the whole new text of {path} between fences.")
    else:
        is_file = len(lines) > 1 and lines[0] in old and lines[-1].rstrip().endswith(("}", ";"))
    return [Fenced("", "\n".join(lines) + "\n", "")] if is_file else []


def _chosen(path: str, old: list[str], blocks: list[Fenced]) -> Rewrite:
    readings: list[tuple[Fenced, list[str]]] = []
    refusals: list[tuple[int, BadReply]] = []
    inside_until = 0
    for block in blocks:
        if block.start >= inside_until and _fit(path, block.language):
            try:
                lines, inside_until = _reading(path, old, block)
                readings.append((block, lines))
            except BadReply as error:
                refusals.append((len(block.text), error))
    # What only quotes the program is no edit, unless the reply has nothing else.
    text = "\n".join(old)
    edits = [(block, lines) for block, lines in readings if lines != old and block.text.strip() not in text]
    longest, refusal = max(refusals, key=lambda pair: pair[0], default=(0, BadReply(_NOTHING)))
    if (not edits and refusals) or not readings:
        raise refusal
    readings = edits or readings
    for test in (
        lambda block: _fit(path, block.language) == 2,
        lambda block: not _SAYS_ASIDE.search(block.heading),
        lambda block: _SAYS_FINAL.search(block.heading),
        lambda block: _SAYS_NEW.search(block.heading) or named([path], block.heading),
    ):
        readings = [pair for pair in readings if test(pair[0])] or readings
    if any(lines != readings[0][1] for _, lines in readings):
        raise BadReply(
            f"The reply has {len(readings)} code blocks that could each be {path}. Give just one, and if it "
            "holds fences of its own, put it between four backticks."
        )
    if longest > 2 * len(readings[0][0].text) and 2 * len(readings[0][0].text) < len(text):
        raise refusal  # the file was the broken block, and this is an aside
    block, lines = readings[0]
    _refuse_an_aside(path, old, block, lines)
    given = lines_of(block.text)
    if not markers(old) or markers(given) != markers(old):
        return Rewrite(lines)
    kept = set(_code(path, lines))
    outside = [line for line in _code(path, given) if line not in kept]
    if not path.endswith(".py") and (needed := next(filter(_IMPORT.match, outside), None)):
        raise BadReply(f"`{needed[:100]}` is outside the EVOLVE-BLOCK markers. Put it between them.")
    return Rewrite(lines, bool(outside))


def _refuse_an_aside(path: str, old: list[str], block: Fenced, lines: list[str]) -> None:
    """The only block of a reply may still be a quotation, an example, or a text with chatter in it."""
    is_short = 2 * len(filled(lines)) <= len(filled(old))
    after = next(filter(str.strip, block.lines[block.end : block.end + 3]), "")
    in_a_sentence = block.heading[-1:].isalpha() and not named([path], block.heading) and after[:1].islower()
    if (is_short and block.text.strip() in "\n".join(old)) or (
        in_a_sentence and (is_short or is_prose(path))
    ):
        raise BadReply(
            f"The code block is only a piece. Give the whole new {path}, or SEARCH/REPLACE blocks."
        )
    if lines[0] not in old and _INTRODUCES.fullmatch(lines[0].strip()[:200]):
        raise BadReply(f"`{lines[0][:200]}` would become a line of {path}. Put remarks outside the fences.")


def _reading(path: str, old: list[str], block: Fenced) -> tuple[list[str], int]:
    """The file that a block makes, and the line of the reply at which it ends."""
    endings = [(block.text, block.end), *block.longer()]
    if is_prose(path):
        text, end = endings[-1] if any(line.startswith("```") for line in old) else endings[0]
    else:
        whole = (ending for ending in endings if not outlines.is_cut(path, ending[0]))
        text, end = next(whole, endings[0])
    given = lines_of(text)
    given = given[1:] if given[0].strip() in (path, PurePosixPath(path).name) else given
    lines = outlines.completed(path, old, _with_markers(path, old, given), given)
    return lines, end


@cache
def _fit(path: str, language: str) -> int:
    """2 if a fence of this language is surely for the file, 1 if it may be, and 0 if it is not."""
    from pygments.lexers import get_all_lexers

    suffix = PurePosixPath(path).suffix.lower()
    if language == suffix[1:] or (suffix, language) == (".py", "python"):
        return 2
    if language in _PLAIN or (is_prose(path) and language in ("markdown", "md", "prompt")):
        return 1
    globs = [globs for _, aliases, globs, _ in get_all_lexers(plugins=False) if language in aliases]
    if any(f"*{suffix}" in patterns for patterns in globs):
        return 2
    is_kin = any(language in kin and suffix[1:] in kin for kin in _KIN)
    return int(is_kin or (not globs and language not in ("yml", "jsonl", "log", "terminal")))


def _with_markers(path: str, old: list[str], new: list[str]) -> list[str]:
    """Models often drop a marker or both, and send either the one block or the whole file."""
    blocks = evolve_blocks(old)
    if not blocks:
        return new
    if markers(new) == markers(old):
        kept = confined(old, new) or new
        if kept == old and set(_code(path, new)) - set(_code(path, old)):
            raise BadReply(f"The edit to {path} is outside the EVOLVE-BLOCK markers. Edit only between them.")
        return kept
    lost = BadReply(f"The EVOLVE-BLOCK markers of {path} were changed or lost. Keep each of them as it is.")
    if len(blocks) > 1 or markers(new) not in ([], ["START"], ["END"]):
        raise lost
    head, inside, tail = old[: blocks[0].start], old[blocks[0].start : blocks[0].stop], old[blocks[0].stop :]
    at = next((index for index, line in enumerate(new) if markers([line])), len(new))
    body = new[at + 1 :] if markers(new) == ["START"] else _without(new[:at], head[:-1], path)
    body = trimmed(body if markers(new) == ["END"] else _without(body[::-1], tail[:0:-1], path)[::-1])
    depth = margin((trimmed(inside) or [""])[0])
    outer = (line for line in _code(path, [*head, *tail]) if len(margin(line)) < max(1, len(depth)))
    fixed = {line for line in outer if len(line.strip()) > 5 and not _IMPORT.match(line)} - set(inside)
    if not body or fixed.intersection(body) or outlines.defined([*head, *tail]) & outlines.defined(body):
        raise lost
    if not margin(body[0]):
        body = [depth + line if line.strip() else line for line in body]
    return [*head, *body, *tail]


def _counts(path: str, line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#" if path.endswith(".py") else "//")


def _code(path: str, lines: list[str]) -> list[str]:
    return [line.rstrip() for line in lines if _counts(path, line)]


def _without(lines: list[str], fixed: list[str], path: str) -> list[str]:
    """The lines after the fixed ones, if they begin with them, give or take blank lines and comments."""
    wanted = _code(path, fixed)
    places = [index for index, line in enumerate(lines) if _counts(path, line)][: len(wanted)]
    return lines[places[-1] + 1 :] if wanted and [lines[at].rstrip() for at in places] == wanted else lines
