"""What an audit found and could not examine, and how that reads."""

import html
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

import msgspec

from evstore_analysis.grouping import Group
from evstore_analysis.wording import clipped, counted, dollars, duration, listed

_CASES_SHOWN, _GROUPS_SHOWN = 4, 8
_WIDTH = 100


@dataclass(frozen=True)
class Cost:
    """What a case wasted. What is not known is None."""

    draws: int | None
    share: float | None
    """Of the run's draws."""
    seconds: float | None
    estimated: bool
    """The seconds were not measured: they are that share of the run's wall time."""
    tokens: int | None
    games: int | None
    dollars: float | None

    def __str__(self) -> str:
        parts = [] if self.draws is None else [counted(self.draws, "draw")]
        if (self.share or 0) >= 0.01:
            parts[0] += f" ({self.share:.0%} of the run)"
        parts += [counted(n, noun) for n, noun in ((self.games, "game"), (self.tokens, "token")) if n]
        if self.dollars:
            parts.append(dollars(self.dollars))
        if self.seconds:
            parts.append(
                ("about " if self.estimated and self.seconds >= 0.01 else "") + duration(self.seconds)
            )
        return ", ".join(parts)


@dataclass(frozen=True)
class Finding:
    """One case of a finding in one run, with the SQL that found it."""

    finding: str
    run: str
    meaning: str
    evidence: str
    cost: Cost
    change: str
    ids: list[int]
    """A few of the candidates, to look at."""
    figures: dict[str, Any]
    query: str = field(repr=False)


@dataclass(frozen=True)
class Unexamined:
    """A finding that could not be looked for in a run, and what the run lacks for it."""

    finding: str
    run: str
    missing: str


@dataclass(frozen=True)
class Cases:
    """The costliest cases of one finding."""

    shown: list[Finding]
    where: str
    left_out: int

    @property
    def changes(self) -> list[str]:
        return list(dict.fromkeys(case.change for case in self.shown if case.change))


class Audit(list[Finding]):
    """The cases that were found. Those of one finding are together, the costliest first.

    `runs` names the runs that were audited, and `excluded` those that were left out. `looked_for` names the
    findings, and `unexamined` lists each that could not be looked for in a run.
    """

    def __init__(
        self,
        cases: Iterable[Finding],
        groups: Sequence[Group],
        looked_for: Sequence[str],
        unexamined: Sequence[Unexamined],
        excluded: Sequence[str],
    ) -> None:
        super().__init__(cases)
        self._groups = {group.label: [run["run"] for run in group.runs] for group in groups}
        self.runs = [run for runs in self._groups.values() for run in runs]
        self.looked_for, self.excluded = list(looked_for), list(excluded)
        self.unexamined = sorted(unexamined, key=lambda gap: (self.looked_for.index(gap.finding), gap.run))

    def by_name(self) -> dict[str, Cases]:
        """The first few cases of each finding that fired."""
        named = ((name, list(cases)) for name, cases in groupby(self, lambda case: case.finding))
        return {
            name: Cases(
                cases[:_CASES_SHOWN], self._where({case.run for case in cases}), len(cases[_CASES_SHOWN:])
            )
            for name, cases in named
        }

    def summary(self) -> str:
        """What fired, or else what was looked for in vain."""
        fired, faulty = self.by_name(), {case.run for case in self}
        runs = counted(len(self.runs), "run")
        left_out = f" Excluded: {listed(self.excluded)}." if self.excluded else ""
        gaps = Counter(gap.finding for gap in self.unexamined)
        examined = [name for name in self.looked_for if gaps[name] < len(self.runs)]
        if not examined:
            return f"Nothing could be examined in {runs}.{left_out}"
        if not fired:
            partly = ", in what could be examined" if gaps else ""
            return f"No findings in {runs}{partly}.{left_out} Looked for: {', '.join(examined)}."
        clean = [clipped(run, 60) for run in self.runs if run not in faulty]
        named = ", ".join(clean) if len(clean) <= _CASES_SHOWN else counted(len(clean), "run")
        spared = f" None in {named}." if clean else ""
        share = f"{len(fired)} of the {len(examined)} kinds of fault that could be looked for"
        return f"Found {share}, in {runs}.{spared}{left_out}"

    def gaps(self) -> list[str]:
        """`unexamined` in a few lines, one for each thing that is missing."""
        runs: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for gap in self.unexamined:
            runs[gap.finding, gap.missing].append(gap.run)
        names: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for (finding, missing), own in runs.items():
            where = listed(own) if len(own) <= 2 else f"{len(own):,} of {len(self.runs):,} runs"
            names[missing, "" if len(own) == len(self.runs) else f", in {where}"].append(finding)
        return [f"{', '.join(own)}: for lack of {missing}{where}." for (missing, where), own in names.items()]

    def text(self, queries: bool = False) -> str:
        """All of it, as the command prints it. `queries` adds the SQL of each finding that fired."""
        lines = []
        for name, cases in self.by_name().items():
            lines.append(f"{name}: {cases.shown[0].meaning}")
            for case in cases.shown:
                lines += [_labelled("Run", clipped(case.run, 200)), _labelled("Evidence", case.evidence, 4)]
                lines += [_labelled("Cost", cost, 4)] if (cost := str(case.cost)) else []
                if case.ids:
                    lines.append(_labelled("Look at", f"candidate {', '.join(map(str, case.ids))}", 4))
            if cases.left_out:
                lines.append(_labelled("And", f"{cases.left_out:,} more, which --json lists. {cases.where}"))
            lines += [_labelled("Change", change) for change in cases.changes]
            query = "\n" + textwrap.indent(cases.shown[0].query, "    ")
            lines += ["  Query:" + (query if queries else f"    {name}.sql, which --queries prints"), ""]
        if gaps := self.gaps():
            lines += ["Not examined:", *(_filled(gap, "  ", "    ") for gap in gaps), ""]
        return "\n".join([*lines, _filled(self.summary())])

    def json(self) -> str:
        """The cases as an array of objects."""
        return msgspec.json.encode([asdict(case) for case in self]).decode()

    def _where(self, runs: set[str]) -> str:
        """In a sweep, the settings under which it fired say more than the runs' names."""
        if not 1 < len(self._groups) <= _GROUPS_SHOWN or len(self._groups) == len(self.runs):
            return f"It fired in {len(runs):,} of {counted(len(self.runs), 'run')}."
        counts = (
            f"{len(runs.intersection(own)):,} of {len(own):,} with {label}"
            for label, own in self._groups.items()
        )
        return f"The runs in which it fired: {'; '.join(counts)}."

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.text())}</pre>"


def _labelled(label: str, text: str, indent: int = 2) -> str:
    opening = f"{' ' * indent}{label + ':':<10}"
    return _filled(text, opening, " " * len(opening))


def _filled(text: str, first: str = "", others: str = "") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=others, break_on_hyphens=False)
