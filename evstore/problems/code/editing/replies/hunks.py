"""Reads SEARCH/REPLACE blocks and unified diffs as hunks: lines to find, and lines to put in their place."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evstore.models.replies import lines_of
from evstore.problems.code.editing.replies.texts import BadReply, Texts, is_prose, named, trimmed

MAX_BLOCKS = 500

_SEARCH = re.compile(r"\s*+(?:`{3}\w*+ ?|\*\*)?(?:<{3,9}|-{7}) ?(?i:SEARCH|ORIGINAL)\b.*")
_DIVIDER = re.compile(r"\s*+(?:={5,9}|\*\*={7}\*\*)\s*+")
_REPLACE = re.compile(r"\s*+(?:\*\*)?(?:(?:>{3,9}|\+{7}) ?(?i:REPLACE|UPDATED)\b.*|>{7}\s*+)")
_HUNK = re.compile(r"@@(?: -(\d{1,9})(,\d{1,9})?)?")
_DIFF_START = re.compile(
    r"^(?:@@(?: -\d|\s*$| \.\.\.| @@)|\*\*\* Update File: |--- .*\n\+\+\+ )", re.MULTILINE
)
_DIFF_NOISE = (
    "diff --git ",
    "index ",
    "\\ No newline",
    "*** Begin Patch",
    "*** End ",
    "old mode",
    "new mode",
)
_EXAMPLE = ["the lines to replace"]


class Hunk(NamedTuple):
    paths: list[str]
    """The files that the reply names for it, if any."""
    search: list[str]
    replace: list[str]
    line: int | None = None
    """The index at which a diff says that `search` begins."""
    under: str = ""
    """The line, such as a function's first, that a diff with no numbers says it comes after."""


def search_hunks(lines: list[str], old: Texts) -> list[Hunk]:
    hunks: list[Hunk] = []
    paths: list[str] = []
    stray = False
    rest = iter(lines)
    for line in rest:
        paths = named(old, line) or paths
        if not _SEARCH.fullmatch(line):
            stray = stray or (bool(_REPLACE.fullmatch(line)) and bool(line.strip("> \t")))
            continue
        body = []
        for inner in rest:
            if _REPLACE.fullmatch(inner):
                break
            body.append(inner)
        else:
            raise BadReply("A SEARCH block has no closing >>>>>>> REPLACE line.")
        if len(hunks) == MAX_BLOCKS:
            raise BadReply(f"The reply has more than {MAX_BLOCKS} blocks.")
        hunks.append(Hunk(paths, *_divided(body, old)))
    if stray:
        raise BadReply("A >>>>>>> REPLACE line has no <<<<<<< SEARCH line of its own.")
    return [hunk for hunk in hunks if hunk.search != _EXAMPLE]


def without_hunks(reply: str) -> str:
    """The reply less its SEARCH blocks, and up to a diff that is in no fence."""
    kept, inside = [], False
    for line in lines_of(reply):
        inside = inside or bool(_SEARCH.fullmatch(line))
        kept += [] if inside else [line]
        inside = inside and not _REPLACE.fullmatch(line)
    text = "\n".join(kept)
    start = None if "```" in text else _DIFF_START.search(text)
    return text[: start.start()] if start else text


def _divided(body: list[str], old: Texts) -> tuple[list[str], list[str]]:
    dividers = [index for index, line in enumerate(body) if _DIVIDER.fullmatch(line)]
    if len(dividers) == 2 and dividers[0] + 1 < dividers[1] == len(body) - 1:  # one more before the close
        body, dividers = body[:-1], dividers[:1]
    if len(dividers) > 1 and not any(map(_SEARCH.fullmatch, body)):
        # The file's own rules of equals signs go on with the quotation, and the divider does not.
        texts = {path: "\n".join(lines) for path, lines in old.items()}
        ends = (at for at in dividers[:20] if not any("\n".join(body[: at + 1]) in t for t in texts.values()))
        first = next(ends, None)
        if first is not None and (first != dividers[0] or all(map(is_prose, old))):
            dividers = [first]
    if len(dividers) != 1 or any(map(_SEARCH.fullmatch, body)):
        raise BadReply("Each SEARCH block needs exactly one ======= line, and its own >>>>>>> REPLACE.")
    search, replace = body[: dividers[0]], body[dividers[0] + 1 :]
    if len(search) > 2 and search[0].startswith(":start_line:") and search[1] == "-------":
        search = search[2:]
    if not any(map(is_prose, old)):
        search, replace = _unfenced(search), _unfenced(replace)
    if not trimmed(search):
        raise BadReply("A SEARCH part is empty. Quote the lines to be replaced.")
    return _without_blank_ends(search, replace)


def _unfenced(lines: list[str]) -> list[str]:
    core = trimmed(lines)
    return core[1:-1] if len(core) > 1 and core[0].startswith("```") and core[-1] == "```" else lines


def _without_blank_ends(search: list[str], replace: list[str]) -> tuple[list[str], list[str]]:
    """Blank lines at the ends of `search` find nothing, and as many go from the ends of `replace`."""
    core = trimmed(search)
    if not core:
        return search, replace
    before = search.index(core[0])
    after = len(search) - before - len(core)
    start, end = 0, len(replace)
    while start < min(before, end) and not replace[start].strip():
        start += 1
    while end > max(start, len(replace) - after) and not replace[end - 1].strip():
        end -= 1
    return core, replace[start:end]


def is_diff(text: str, language: str = "") -> bool:
    return language in ("diff", "patch", "udiff") or bool(_DIFF_START.search(text))


def diff_hunks(text: str, heading: str, old: Texts, *, fenced: bool) -> list[Hunk]:
    """The counts in a hunk's header are not trusted, as models seldom get them right."""
    start = _DIFF_START.search(text)
    lines = lines_of(text[start.start() if start and not fenced else 0 :].rstrip("\n"))
    hunks = [
        Hunk(hunk.paths, *_without_blank_ends(hunk.search, hunk.replace), _first_filled(hunk), hunk.under)
        for hunk in _diff_hunks(lines, named(old, heading), old, fenced)
        if hunk.search != hunk.replace
    ]
    if not hunks:
        raise BadReply("The diff has no line that begins with + or -.")
    if len(hunks) > MAX_BLOCKS:
        raise BadReply(f"The reply has more than {MAX_BLOCKS} hunks.")
    return hunks


def _first_filled(hunk: Hunk) -> int | None:
    blank = next((index for index, line in enumerate(hunk.search) if line.strip()), 0)
    return None if hunk.line is None else hunk.line + blank


def _diff_hunks(lines: list[str], paths: list[str], old: Texts, fenced: bool) -> Iterator[Hunk]:
    hunk, header_at, in_prose = Hunk(paths, [], []), -1, False
    for index, line in enumerate(lines):
        if line.startswith(("*** Add File", "*** Delete File", "--- /dev/null", "+++ /dev/null", "rename ")):
            raise BadReply("The diff adds, removes or renames a file. Change only the files that are shown.")
        if line.startswith("--- ") and "".join(lines[index + 1 : index + 2]).startswith("+++ "):
            header_at = index + 1
        elif index == header_at or line.startswith("*** Update File: "):
            yield hunk
            name = line.partition(": " if line[0] == "*" else " ")[2].partition("\t")[0].strip('" ')
            paths = named(old, name) or named(old, name.partition("/")[2])
            if not paths and len(old) > 1:
                raise BadReply(f"The diff changes {name[:200]}, which is not one of the files shown.")
            hunk, in_prose = Hunk(paths, [], []), False
        elif header := _HUNK.match(line):
            yield hunk
            at = None if header[1] is None else max(0, int(header[1]) - (header[2] != ",0"))
            under = line.strip("@ ") if at is None else ""
            hunk, in_prose = Hunk(paths, [], [], at, under), False
        elif not in_prose and not line.startswith(_DIFF_NOISE):
            sign, text = (line[:1], line[1:]) if line[:1] in " +-" else ("?", line)
            in_prose = sign == "?" and not fenced
            if in_prose and "".join(lines[index + 1 : index + 2]).startswith(("+", "-")) and lines[index - 1]:
                raise BadReply("A line of the diff does not begin with a space, + or -.")
            hunk.search.extend([] if in_prose or sign == "+" else [text])
            hunk.replace.extend([] if in_prose or sign == "-" else [text])
    yield hunk
