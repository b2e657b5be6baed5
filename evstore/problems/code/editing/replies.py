"""Turns a model's reply, as SEARCH/REPLACE blocks or whole files, into changed files."""

import ast
import re
from collections.abc import Callable, Iterator
from textwrap import indent
from typing import NamedTuple

from evstore.models.replies import Fenced, fenced_blocks, lines_of, without_thinking
from evstore.problems.code.editing.blocks import confined, evolve_blocks
from evstore.problems.code.program import Files
from evstore.rules.fingerprints import NOT_PYTHON, parse

MAX_BLOCKS = 500

_SEARCH = re.compile(r"\s*<{5,9} ?SEARCH\b.*")
_DIVIDER = re.compile(r"\s*={7}\s*")
_REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\b.*")
_NOT_CODE = {"bash", "sh", "shell", "console", "text", "txt", "output", "json", "diff"}

Texts = dict[str, list[str]]


class BadReply(Exception):
    """The reply makes no program. The message tells the model why."""


class _Block(NamedTuple):
    heading: str
    search: list[str]
    replace: list[str]


def apply_reply(files: Files, reply: str) -> Files:
    """The files that the reply rewrites, in their own line ends, changed only inside any EVOLVE-BLOCKs."""
    old = {path: lines_of(data.decode("utf-8-sig", "surrogateescape")) for path, data in files.items()}
    reply = without_thinking(reply)
    blocks = list(_blocks(lines_of(reply)))
    new = _patched(old, blocks) if blocks else _rewritten(old, reply)
    changed = {}
    for path, lines in new.items():
        kept = confined(old[path], lines)
        if kept is None:
            raise BadReply(f"The EVOLVE-BLOCK markers of {path} were changed. Keep each of them as it is.")
        if kept == old[path] != lines and blocks:
            raise BadReply(f"The edit to {path} is outside the EVOLVE-BLOCK markers. Edit only between them.")
        text = ("\r\n" if b"\r\n" in files[path] else "\n").join(kept)
        try:
            changed[path] = files[path] if kept == old[path] else text.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            raise BadReply("The reply is not valid Unicode.") from None
    return changed


def _blocks(lines: list[str]) -> Iterator[_Block]:
    heading = ""
    rest = iter(lines)
    for line in rest:
        if not _SEARCH.fullmatch(line):
            heading = line if line.strip() and not line.lstrip().startswith("```") else heading
            continue
        body = []
        for inner in rest:
            if _REPLACE.fullmatch(inner):
                break
            body.append(inner)
        else:
            raise BadReply("A SEARCH block has no closing >>>>>>> REPLACE line.")
        dividers = [index for index, inner in enumerate(body) if _DIVIDER.fullmatch(inner)]
        if len(dividers) != 1 or any(map(_SEARCH.fullmatch, body)):
            raise BadReply("Each SEARCH block needs exactly one ======= line, and its own >>>>>>> REPLACE.")
        yield _Block(f"{heading} {line}", body[: dividers[0]], body[dividers[0] + 1 :])


def _patched(old: Texts, blocks: list[_Block]) -> Texts:
    if len(blocks) > MAX_BLOCKS:
        raise BadReply(f"The reply has more than {MAX_BLOCKS} blocks.")
    new: Texts = {}
    for block in blocks:
        search = _trimmed(block.search)
        if not search:
            raise BadReply("A SEARCH part is empty. Quote the lines to be replaced.")
        replace = block.replace if search == block.search else _trimmed(block.replace)
        paths = [named] if (named := _named(old, block.heading)) else []
        found = next(_places(old | new, [*paths, *old], search), None)
        if found is None:
            quoted = "\n".join(search[:20])[:2000]
            raise BadReply(f"These SEARCH lines are not in the program. Copy them exactly:\n{quoted}")
        path, place = found
        lines = new.setdefault(path, list(old[path]))
        lines[place : place + len(search)] = _shifted(replace, search[0], lines[place])
    return new


def _places(texts: Texts, paths: list[str], search: list[str]) -> Iterator[tuple[str, int]]:
    """Where the lines stand: as they are, then at any indentation; inside a block before outside."""
    plains: tuple[Callable[[str], str], ...] = (str.rstrip, str.strip)
    for plain in plains:
        needle = "\n" + "\n".join(map(plain, search)) + "\n"
        for path in paths:
            lines = texts[path]
            for part in (*evolve_blocks(lines), range(len(lines))):
                text = "\n" + "\n".join(map(plain, lines[part.start : part.stop])) + "\n"
                if (at := text.find(needle)) >= 0:
                    yield path, part.start + text.count("\n", 0, at)


def _shifted(lines: list[str], quoted: str, found: str) -> list[str]:
    """Lines that were written at the quoted line's indentation, moved to that of the line found."""
    was, now = (line[: len(line) - len(line.lstrip())] for line in (quoted, found))
    if was == now:
        return lines
    if now.endswith(was):
        return [indent(line, now.removesuffix(was)) for line in lines]
    return [now + line[len(was) :] if line.startswith(was) else line for line in lines]


def _trimmed(lines: list[str]) -> list[str]:
    filled = [index for index, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _named(old: Texts, heading: str) -> str | None:
    words = {word.rstrip(".") for word in re.findall(r"[\w./-]+", heading[:1000])}
    return next((path for path in old if path in words or (" " in path and path in heading)), None) or next(
        (path for path in old if path.rpartition("/")[2] in words), None
    )


def _rewritten(old: Texts, reply: str) -> Texts:
    fenced = [block for block in fenced_blocks(reply) if block.text.strip()]
    if len(old) > 1:
        headed = ((_named(old, f"{block.heading} {_first_comment(block)}"), block) for block in fenced)
        whole = {path: block.text for path, block in headed if path}
    else:
        (path,) = old
        code = [block.text for block in fenced if block.language not in _NOT_CODE]
        if texts := code or [block.text for block in fenced]:
            whole = {path: max(reversed(texts), key=len)}
        else:
            whole = {path: reply.strip("\n") + "\n"} if _is_bare_program(path, reply) else {}
    if not whole:
        raise BadReply("The reply has no SEARCH/REPLACE block, and no code block under a file's name.")
    return {path: _with_markers(path, old[path], lines_of(text)) for path, text in whole.items()}


def _first_comment(block: Fenced) -> str:
    return block.text.partition("\n")[0] if block.text.startswith(("#", "//")) else ""


def _is_bare_program(path: str, reply: str) -> bool:
    if not path.endswith(".py"):
        return bool(reply.strip()) and (path.endswith((".txt", ".md")) or "EVOLVE-BLOCK-START" in reply)
    try:
        return any(not isinstance(statement, ast.Expr) for statement in parse(reply).body)
    except NOT_PYTHON:
        return False


def _with_markers(path: str, old: list[str], new: list[str]) -> list[str]:
    """Models often drop the markers, and send either the one block or the whole file."""
    blocks = evolve_blocks(old)
    if len(blocks) != 1 or evolve_blocks(new):
        return new
    head, tail = old[: blocks[0].start], old[blocks[0].stop :]
    body = _without(_without(new, head[:-1], path)[::-1], tail[:0:-1], path)[::-1]
    return [*head, *_trimmed(body), *tail]


def _without(lines: list[str], fixed: list[str], path: str) -> list[str]:
    """The lines after the fixed ones, if they begin with them, give or take blank lines and comments."""

    def counts(line: str) -> bool:
        return bool(line.strip()) and not (path.endswith(".py") and line.lstrip().startswith("#"))

    wanted = [line.rstrip() for line in fixed if counts(line)]
    places = [index for index, line in enumerate(lines) if counts(line)][: len(wanted)]
    return lines[places[-1] + 1 :] if wanted and [lines[at].rstrip() for at in places] == wanted else lines


def summary_of(reply: str) -> str:
    """What the model says of its edit."""
    return re.split(r"```|<{5}", without_thinking(reply), maxsplit=1)[0]
