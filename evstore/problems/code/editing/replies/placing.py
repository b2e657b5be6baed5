"""Finds the one place that a hunk means, allowing for the slips that models make when they quote."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache, partial
from pathlib import PurePosixPath
from typing import NamedTuple

from evstore.problems.code.editing.blocks import evolve_blocks
from evstore.problems.code.editing.replies.hunks import Hunk
from evstore.problems.code.editing.replies.texts import BadReply, Texts, is_prose, margin, quoted
from evstore.problems.code.editing.screen import LANGUAGES

_WORD = re.compile(r"""\w+|"[^"\n]{0,500}+"|'[^'\n]{0,500}+'|//|/\*.{0,500}?\*/|\S""")
_HASH_COMMENTS = (".py", ".pyx", ".sh", ".r", ".R", ".jl", ".rb", ".yaml", ".yml", ".toml")
_FEWEST_FOR_A_SLIP, _MOST_FOR_A_SLIP, _LIKENESS = 3, 200, 0.8
_MOST_PLACES = 1000


class _Place(NamedTuple):
    path: str
    lines: dict[int, int]
    """For each quoted line that counts, its index in the file."""

    @property
    def start(self) -> int:
        return min(self.lines.values())


def patched(old: Texts, hunks: list[Hunk]) -> Texts:
    """The files that the hunks change, one after another. A hunk that is given twice counts once."""
    new: Texts = {}
    for number, hunk in enumerate(hunks):
        if hunk not in hunks[:number]:
            path, lines = _applied(old, old | new, hunk)
            new[path] = lines
    return new


def _applied(old: Texts, texts: Texts, hunk: Hunk) -> tuple[str, list[str]]:
    paths = hunk.paths or list(texts)

    def is_at_its_line(path: str, start: int) -> bool:
        return hunk.line is not None and start == hunk.line + len(texts[path]) - len(old[path])

    if not any(map(str.strip, hunk.search)):
        if hunk.line is None or len(paths) > 1 or hunk.line >= len(old[paths[0]]):
            raise BadReply("A hunk of the diff has no lines around it to show where it goes.")
        lines, at = texts[paths[0]], max(0, hunk.line + len(texts[paths[0]]) - len(old[paths[0]]))
        if any(map(str.strip, lines[at : at + len(hunk.search)])):
            raise BadReply("A hunk of the diff has no lines around it to show where it goes.")
        return paths[0], [*lines[:at], *hunk.replace, *lines[at + len(hunk.search) :]]
    for places in _searches(texts, paths, hunk.search):
        blocks = {path: evolve_blocks(texts[path]) for path in {place.path for place in places}}
        places = [place for place in places if is_at_its_line(place.path, place.start)] or places
        places = _first_under(texts, hunk.under, places) or places
        places = [place for place in places if any(place.start in b for b in blocks[place.path])] or places
        if len(places) > 1:
            raise BadReply(
                f"These lines are in {len(places)} places. Quote more of the lines around the one that you "
                f"mean{', and name its file' if len(blocks) > 1 else ''}:\n{quoted(hunk.search)}"
            )
        if places:
            return places[0].path, _replaced(texts[places[0].path], places[0], hunk)
    return _within_a_line(texts, paths, hunk)


def _first_under(texts: Texts, under: str, places: list[_Place]) -> list[_Place]:
    """The first place after each line that reads `under`."""
    firsts = {}
    for path in dict.fromkeys(place.path for place in places) if under else ():
        own = {place.start: place for place in places if place.path == path}
        starts = sorted(own)
        for index, line in enumerate(texts[path]):
            if line.strip() == under and (at := bisect_left(starts, index)) < len(starts):
                firsts[path, at] = own[starts[at]]
    return list(firsts.values())


def _searches(texts: Texts, paths: list[str], search: list[str]) -> Iterator[list[_Place]]:
    """The places that fit, by ever looser tests. Prose may name the wrong file, so the others come last."""
    for group in (paths, [path for path in texts if path not in paths]):
        for plain in (_as_it_is, _unindented, _bare):
            yield [place for path in group for place in _places(path, texts[path], search, plain)]
    yield [place for path in paths for place in _places_with_a_slip(path, texts[path], search)]


def _as_it_is(path: str, line: str) -> str | None:
    return line.rstrip()


def _unindented(path: str, line: str) -> str | None:
    return line.strip() or None


@lru_cache(maxsize=50_000)
def _bare(path: str, line: str) -> str | None:
    """Without spaces, comments or the choice of quotes."""
    if "EVOLVE-BLOCK" in line or is_prose(path):
        return " ".join(line.split()) or None
    words = _WORD.findall(line)
    slashes = PurePosixPath(path).suffix in LANGUAGES
    comment = "#" if path.endswith(_HASH_COMMENTS) else "//" if slashes else None
    words = words[: words.index(comment)] if comment in words else words
    words = [word for word in words if not (slashes and word.startswith("/*"))]
    return " ".join(word if slashes else word.replace("'", '"') for word in words) or None


def _counted(lines: list[str], plain: Callable[[str], str | None]) -> tuple[list[int], list[str]]:
    pairs = [(index, text) for index, line in enumerate(lines) if (text := plain(line)) is not None]
    return [index for index, _ in pairs], [text for _, text in pairs]


def _places(
    path: str, lines: list[str], search: list[str], plain: Callable[[str, str], str | None]
) -> Iterator[_Place]:
    (ours, wanted), (theirs, had) = (_counted(part, partial(plain, path)) for part in (search, lines))
    needle, text = ("\n" + "\n".join(part) + "\n" for part in (wanted, had))
    at, first, seen = -1, 0, 0
    for _ in range(_MOST_PLACES // len(wanted) + 2 if wanted else 0):
        if (at := text.find(needle, at + 1)) < 0:
            return
        first, seen = first + text.count("\n", seen, at), at
        yield _Place(path, dict(zip(ours, theirs[first : first + len(ours)], strict=True)))


def _places_with_a_slip(path: str, lines: list[str], search: list[str]) -> Iterator[_Place]:
    """Where one of several lines is misquoted a little, and all the others stand as quoted."""
    (ours, wanted), (theirs, had) = (_counted(part, partial(_bare, path)) for part in (search, lines))
    if not _FEWEST_FOR_A_SLIP <= len(wanted) <= _MOST_FOR_A_SLIP:
        return
    for first in range(len(had) - len(wanted) + 1):
        if had[first] == wanted[0] or had[first + 1] == wanted[1]:
            slips = [(a, b) for a, b in zip(wanted, had[first : first + len(wanted)], strict=True) if a != b]
            if len(slips) == 1 and _alike(*slips[0]):
                yield _Place(path, dict(zip(ours, theirs[first : first + len(ours)], strict=True)))


def _alike(one: str, other: str) -> bool:
    return max(len(one), len(other)) < 500 and SequenceMatcher(None, one, other).ratio() >= _LIKENESS


def _replaced(lines: list[str], place: _Place, hunk: Hunk) -> list[str]:
    """A line that the hunk only repeats stays as the file has it."""
    start, end = place.start, max(place.lines.values()) + 1
    if lines[start:end] == hunk.search:
        return [*lines[:start], *hunk.replace, *lines[end:]]
    margins = {margin(hunk.search[a]): margin(lines[b]) for a, b in place.lines.items() if lines[b].strip()}
    new = [[_moved(line, margins)] for line in hunk.replace]
    matches = SequenceMatcher(None, hunk.search, hunk.replace).get_matching_blocks()
    repeats = {a + n: b + n for a, b, size in matches for n in range(size) if a + n in place.lines}
    for line, at in repeats.items():
        new[at] = [lines[place.lines[line]]]
    for line, index in place.lines.items():
        skipped = lines[index + 1 : place.lines.get(line + 1, 0)]  # comments and blanks that were not quoted
        if line in repeats:
            new[repeats[line]] += skipped
        elif line + 1 in repeats:
            new[repeats[line + 1]][:0] = skipped
    return [*lines[:start], *(line for part in new for line in part), *lines[end:]]


def _moved(line: str, margins: dict[str, str]) -> str:
    """A line that was written at the quotation's indentation, at the file's."""
    if not line.strip() or not margins:
        return line
    was = max((known for known in margins if line.startswith(known)), key=len, default=None)
    if was is None:
        was = min(margins, key=len)
        return margins[was].removesuffix(was) + line if margins[was].endswith(was) else line
    deeper = margin(line)[len(was) :]
    in_tabs = any("\t" in now and "\t" not in then for then, now in margins.items())
    return margins[was] + (deeper.replace("    ", "\t") if in_tabs else deeper) + line.lstrip()


def _within_a_line(texts: Texts, paths: list[str], hunk: Hunk) -> tuple[str, list[str]]:
    part = hunk.search[0].strip()
    if len(hunk.search) == 1 == len(hunk.replace) and 3 < len(part) < 2000:
        whole_words = re.compile(rf"(?<![\w.]){re.escape(part)}(?!\w|\.\w)")
        found = [
            (path, index, match)
            for path in paths
            for index, line in enumerate(texts[path])
            if part in line and _bare(path, line) != _bare(path, line.replace(part, ""))
            for match in whole_words.finditer(line)
        ]
        if len(found) == 1:
            path, index, match = found[0]
            line = match.string[: match.start()] + hunk.replace[0].strip() + match.string[match.end() :]
            return path, [*texts[path][:index], line, *texts[path][index + 1 :]]
    known = {line.strip(): line for path in paths for line in texts[path] if len(line) < 500}
    lost = next((line.strip() for line in hunk.search if line.strip() not in known), "")[:500]
    near = [known[line] for line in get_close_matches(lost, list(known)[:5000], 1) if lost]
    raise BadReply(
        f"These SEARCH lines are not in the program. Copy them exactly:\n{quoted(hunk.search)}"
        + "".join(f"\nThe program's nearest line is:\n{line}" for line in near)
    )
