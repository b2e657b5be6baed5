"""Where a search wasted its budget or fooled itself. Each finding is one file in `findings/`.

A query gives a row for each case, with `run`, `evidence`, `change` and `draws`, and where it knows them
`seconds`, `tokens`, `games` and `ids`. Its other columns are the case's figures.
"""

import html
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.grouping import Group, grouped
from evstore_analysis.wording import clipped, counted, duration

FINDINGS = (
    "paid-no-ops", "plateau", "idle-favourite", "repeats", "proxy-drift", "dead-spend", "lucky-pass",
    "suspect-zero",
)  # fmt: skip
_CASES_SHOWN, _GROUPS_SHOWN = 4, 8
_WIDTH = 100


@dataclass(frozen=True)
class Cost:
    draws: int
    share: float | None
    """Of the run's draws."""
    seconds: float | None
    estimated: bool
    """The seconds were not measured: they are that share of the run's wall time."""
    tokens: int | None
    games: int | None

    def __str__(self) -> str:
        parts = [counted(self.draws, "draw")]
        if (self.share or 0) >= 0.01:
            parts[0] += f" ({self.share:.0%} of the run)"
        parts += [counted(n, noun) for n, noun in ((self.games, "game"), (self.tokens, "token")) if n]
        if self.seconds:
            parts.append(
                ("about " if self.estimated and self.seconds >= 0.01 else "") + duration(self.seconds)
            )
        return ", ".join(parts)


@dataclass(frozen=True)
class Finding:
    finding: str
    run: str
    meaning: str
    evidence: str
    cost: Cost
    change: str
    ids: list[int]
    """A few of the candidates, to look at."""
    figures: dict[str, Any]
    query: str


@dataclass(frozen=True)
class Cases:
    """The costliest cases of one finding."""

    shown: list[Finding]
    where: str
    left_out: int

    @property
    def changes(self) -> list[str]:
        return list(dict.fromkeys(case.change for case in self.shown))


class Audit(list[Finding]):
    """The findings that fired. Those of one name are together, the costliest first."""

    def __init__(self, findings: Iterable[Finding], groups: Sequence[Group]) -> None:
        super().__init__(findings)
        self._groups = {group.label: [run["run"] for run in group.runs] for group in groups}
        self.runs = [run for runs in self._groups.values() for run in runs]
        self._unscreened = sum(bool(r["draws"]) and not r["screened"] for group in groups for r in group.runs)

    def by_name(self) -> dict[str, Cases]:
        named = ((name, list(cases)) for name, cases in groupby(self, lambda case: case.finding))
        return {
            name: Cases(
                cases[:_CASES_SHOWN], self._where({case.run for case in cases}), len(cases[_CASES_SHOWN:])
            )
            for name, cases in named
        }

    def summary(self) -> str:
        fired, faulty = self.by_name(), {case.run for case in self}
        runs = counted(len(self.runs), "run")
        unscreened = counted(self._unscreened, "run")
        blind = (
            f" No-ops cannot be seen in {unscreened}, for lack of parents or content."
            if self._unscreened
            else ""
        )
        if not fired:
            return f"No findings in {runs}.{blind} Looked for: {', '.join(FINDINGS)}."
        clean = [clipped(run, 60) for run in self.runs if run not in faulty]
        named = ", ".join(clean) if len(clean) <= _CASES_SHOWN else counted(len(clean), "run")
        spared = f" None in {named}." if clean else ""
        return f"{len(fired)} of {len(FINDINGS)} findings fired in {runs}.{spared}{blind}"

    def text(self, queries: bool = False) -> str:
        lines = []
        for name, cases in self.by_name().items():
            lines.append(f"{name}: {cases.shown[0].meaning}")
            for case in cases.shown:
                lines += [_field("Run", clipped(case.run, 200)), _field("Evidence", case.evidence, 4)]
                lines.append(_field("Cost", str(case.cost), 4))
                if case.ids:
                    lines.append(_field("Look at", f"candidate {', '.join(map(str, case.ids))}", 4))
            if cases.left_out:
                lines.append(_field("And", f"{cases.left_out:,} more, which --json lists. {cases.where}"))
            lines += [_field("Change", change) for change in cases.changes]
            query = "\n" + textwrap.indent(cases.shown[0].query, "    ")
            lines += [
                "  Query:" + (query if queries else f"    findings/{name}.sql, which --queries prints"),
                "",
            ]
        return "\n".join([*lines, textwrap.fill(self.summary(), _WIDTH, break_on_hyphens=False)])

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


def audit(store: Store) -> Audit:
    """Run every finding's query over the store's runs."""
    runs = {run["run"]: run for run in sql.query(store, "run_figures").to_dicts()}
    found: list[Finding] = []
    for name in FINDINGS:
        meaning, query = sql.source("findings", name)
        rows = store.sql(query).sort(["draws", "run", "evidence"], descending=[True, False, False])
        found += [_finding(name, meaning, query, row, runs[row["run"]]) for row in rows.to_dicts()]
    return Audit(found, grouped(list(runs.values())))


def _finding(name: str, meaning: str, query: str, row: dict[str, Any], run: dict[str, Any]) -> Finding:
    draws, seconds = row.pop("draws"), row.pop("seconds", None)
    share = min(draws / run["draws"], 1.0) if run["draws"] else None
    estimated = seconds is None and share is not None and run["seconds"] is not None
    if estimated:
        seconds = share * run["seconds"]
    return Finding(
        finding=name,
        run=row.pop("run"),
        meaning=meaning,
        evidence=clipped(row.pop("evidence"), 500),
        cost=Cost(draws, share, seconds, estimated, row.pop("tokens", None), row.pop("games", None)),
        change=row.pop("change"),
        ids=row.pop("ids", None) or [],
        figures=row,
        query=query,
    )


def _field(label: str, text: str, indent: int = 2) -> str:
    opening = f"{' ' * indent}{label + ':':<10}"
    return textwrap.fill(
        text, _WIDTH, initial_indent=opening, subsequent_indent=" " * len(opening), break_on_hyphens=False
    )
