"""What one draw is asked to do and is told of the search so far, and that in words within a budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from typing import NamedTuple

from evstore.problems.code.editing.history import Attempt, clipped
from evstore.problems.code.program import Files

CHARS_PER_TOKEN = 4
ATTEMPTS_TOKENS, RIVALS_TOKENS, METRICS_TOKENS = 2500, 2000, 1000
_HEADING_CHARS, _DETAIL_CHARS = 20, 1200
_MOST_COMPARED_BYTES = 200_000


class Rival(NamedTuple):
    """Another good program."""

    files: Files
    score: float
    measures: Mapping[str, float] = {}


@dataclass(frozen=True, kw_only=True)
class Brief:
    """Scores are the user's own numbers, and never negated."""

    operator: str
    idea: str | None = None
    score: float | None = None
    metric: str = "score"
    higher_is_better: bool = True
    measures: Mapping[str, float] = field(default_factory=dict)
    notes: str = ""
    donor: Files | None = None
    donor_score: float | None = None
    attempts: Sequence[Attempt] = ()
    """The oldest first."""
    others: Sequence[Rival] = ()
    """The best first."""
    stall: int = 0
    """How many times in a row the search has stalled."""
    lockstep: bool = False
    """Other metrics may be timings, which would make the prompts of two like runs differ."""


def metrics(brief: Brief) -> str:
    if brief.score is None:
        return ""
    scores = "It scores" if brief.metric == "score" else f"Its {brief.metric} is"
    first = f"{scores} {brief.score:.10g}, and {'higher' if brief.higher_is_better else 'lower'} is better."
    others = "\n".join(f"- {line}" for line in measure_lines(brief, brief.measures))
    return (
        f"{first} Its other metrics:\n{clipped(others, METRICS_TOKENS * CHARS_PER_TOKEN)}"
        if others
        else first
    )


def measure_lines(brief: Brief, measures: Mapping[str, float]) -> list[str]:
    shown = {} if brief.lockstep else measures
    return [f"{name}: {value:.6g}" for name, value in shown.items() if name != brief.metric]


def recounted(attempts: Sequence[Attempt], *, outputs: bool) -> list[tuple[Attempt, str]]:
    """The attempts that fit the budget, oldest first, each with what was tried.

    Half of it goes to a line each, for kept and recent ones in turn. The rest adds diffs and errors.
    """
    left = ATTEMPTS_TOKENS * CHARS_PER_TOKEN // 2
    latest = list(enumerate(attempts))[::-1]
    groups = ([pair for pair in latest if (pair[1].outcome == "kept") is kept] for kept in (True, False))
    texts: dict[int, str] = {}
    for _, (place, attempt) in sorted((turn for group in groups for turn in enumerate(group)), key=_turn):
        line = attempt.title or _changed_lines(attempt.diff) or "No edit was made."
        line += attempt.in_vain
        if (left := left - len(line) - len(attempt.effect) - _HEADING_CHARS) < 0:
            break
        texts[place] = line
    left += ATTEMPTS_TOKENS * CHARS_PER_TOKEN // 2
    for place in sorted(texts, reverse=True):
        if len(details := "".join(_details(attempts[place], outputs))) <= left:
            left -= len(details)
            texts[place] += details
    return [(attempts[place], texts[place]) for place in sorted(texts)]


def _turn(turn: tuple[int, tuple[int, Attempt]]) -> int:
    return turn[0]


def _details(attempt: Attempt, outputs: bool) -> Iterator[str]:
    if attempt.diff:
        yield "\n" + fenced(clipped(attempt.diff, _DETAIL_CHARS), "diff")
    if attempt.output and (outputs or attempt.outcome == "refused") and attempt.outcome != "kept":
        output = clipped(attempt.output, _DETAIL_CHARS, keep_end=attempt.gain is None)
        yield "\nIts output:\n" + fenced(output, "text")


def _changed_lines(diff: str) -> str:
    lines = [line for line in diff.split("\n") if not line.startswith(("--- ", "+++ "))]
    added, removed = ([line[1:].strip() for line in lines if line.startswith(sign)] for sign in "+-")
    verb, changed = ("Wrote", added) if any(added) else ("Removed", removed)
    return f"{verb}: {'; '.join(filter(None, changed))[:200]}" if any(changed) else ""


def rivals(brief: Brief, files: Files) -> Iterator[tuple[Rival, str]]:
    """The other programs that fit the budget, each as its difference from `files` or whole, as is shorter."""
    left = RIVALS_TOKENS * CHARS_PER_TOKEN
    for rival in brief.others:
        other = {path: data for path, data in rival.files.items() if files.get(path) != data}
        if other and rival.files != brief.donor and sum(map(len, other.values())) < _MOST_COMPARED_BYTES:
            diff = "\n".join(
                line
                for path, data in other.items()
                for line in unified_diff(_lines(files.get(path, b"")), _lines(data), path, path, lineterm="")
            )
            text = min(
                f"It differs from the current program so:\n{fenced(diff, 'diff')}", shown(other), key=len
            )
            if len(text) <= left:
                left -= len(text)
                yield rival, text


def shown(files: Files) -> str:
    return "\n\n".join(f"{path}\n{fenced(text_of(data), language(path))}" for path, data in files.items())


def fenced(text: str, language: str) -> str:
    fence = "```"
    while fence in text and len(fence) < 20:
        fence += "`"
    return f"{fence}{language}\n{text.rstrip(chr(10))}\n{fence}"


def language(path: str) -> str:
    return "python" if path.endswith(".py") else path.rpartition(".")[2]


def text_of(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").rstrip("\n")


def _lines(data: bytes) -> list[str]:
    return text_of(data).split("\n")
