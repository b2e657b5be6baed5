"""The attempts of a search so far, as plain data, and as the files that an agent can search."""

from collections.abc import Sequence

import msgspec

from evstore.problems.code.contents import patch
from evstore.problems.code.program import Files, Program, Source

FOLDER = ".evstore/history"
DIFF_CHARS = 20_000


class Attempt(msgspec.Struct, frozen=True, omit_defaults=True):
    """One edit and what became of it. A gain is in the score's units, and above 0 is better."""

    id: int
    outcome: str
    """Such as `kept`, `discarded`, `no-op`, `repeat`, `crash` or `refused`."""
    parent: int | None = None
    idea: str | None = None
    summary: str | None = None
    diff: str = ""
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    within_noise: bool = False
    output: str = ""
    left_out: str = ""
    """What it changed in vain."""
    measures: dict[str, float] = {}
    printed: str = ""
    """What its evaluation printed. It may hold timings, so it goes into no prompt."""

    @property
    def title(self) -> str:
        """What was tried, on one line."""
        return " ".join((self.summary or self.idea or "").split())[:400]

    @property
    def in_vain(self) -> str:
        """A remark to follow the title, if some of its changes did not count."""
        return f" (Its changes to {self.left_out[:300]} were left out.)" if self.left_out else ""

    @property
    def effect(self) -> str:
        """The outcome in words. Noise is never given as a figure."""
        if self.outcome == "crash" and not self.diff:
            return "not tried, as it gave no edit that could be applied"
        if self.gain is None:
            return self.outcome
        if self.within_noise:
            return f"{self.outcome}, no effect that can be told from noise"
        if self.gain == 0:
            return f"{self.outcome}, the same score"
        words = f"{self.outcome}, {'better' if self.gain > 0 else 'worse'} by {abs(self.gain):.4g}"
        if self.low is None or self.high is None or self.low == self.high:
            return words
        low, high = (self.low, self.high) if self.gain > 0 else (-self.high, -self.low)
        return f"{words} (between {low:.3g} and {high:.3g})"


def diff(source: Source, parent: Program, program: Program) -> str:
    """The edit as a unified diff, cut after whole lines if it is long."""
    lines = patch(source, parent, program).decode(errors="replace").replace("\0", "").splitlines(True)
    return clipped("".join(line for line in lines if not line.startswith("diff --git ")), DIFF_CHARS)


def clipped(text: str, most: int, *, keep_end: bool = False) -> str:
    """About `most` characters of a text, in whole lines where it has any, with a mark at the cut."""
    if len(text) <= most:
        return text
    if keep_end:
        return "[...]\n" + (text[-most:].partition("\n")[2].rstrip() or text[-most:])
    return (text[:most].rpartition("\n")[0] or text[:most]) + "\n[...]"


def as_files(attempts: Sequence[Attempt]) -> Files:
    """An index with a line for each attempt, and a file for each, by their paths in an agent's copy."""
    rows = (f"{a.id}\t{'' if a.parent is None else a.parent}\t{a.effect}\t{a.title}\n" for a in attempts)
    texts = {"index.tsv": "id\tparent\toutcome\twhat was tried\n" + "".join(rows)}
    texts[".ignore"] = "!*\n"  # agents search with ripgrep, which would skip files that git ignores
    texts |= {f"{attempt.id:05}.md": _page(attempt) for attempt in attempts}
    return {f"{FOLDER}/{name}": text.encode(errors="replace") for name, text in texts.items()}


def _page(attempt: Attempt) -> str:
    sections = {
        "Outcome": attempt.effect,
        "Idea": attempt.idea,
        "Summary": attempt.summary,
        "Left out": attempt.left_out,
        "Diff": attempt.diff,
        "Metrics": "\n".join(f"{name}: {value:.10g}" for name, value in attempt.measures.items()),
        "Output": "\n".join(filter(None, (attempt.output, attempt.printed))),
    }
    parent = "" if attempt.parent is None else f", an edit of {attempt.parent}"
    body = "".join(f"\n## {name}\n\n{text.rstrip()}\n" for name, text in sections.items() if text)
    return f"# Attempt {attempt.id}{parent}\n{body}"
