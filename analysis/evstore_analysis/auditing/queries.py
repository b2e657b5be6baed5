"""A finding's query, and its rows as cases.

A query gives a row for each case, with `run`, `evidence`, `change` and `draws`, and where it knows them
`seconds`, `tokens`, `dollars`, `games` and `ids`. Its other columns are the case's figures.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from evstore import BadInput, Store
from evstore_analysis import sql
from evstore_analysis.auditing.results import Cost, Finding
from evstore_analysis.wording import clipped

FINDINGS = (
    "refused", "within-noise", "paid-no-ops", "plateau", "idle-favourite", "repeats", "proxy-drift",
    "dead-spend", "lucky-pass", "suspect-zero", "crashes", "cycling", "tuning-only",
)  # fmt: skip


@dataclass(frozen=True)
class FindingQuery:
    name: str
    meaning: str
    text: str
    path: Path | None = None
    """That of a user's own."""


class _Row(msgspec.Struct):
    run: str
    evidence: str | None = None
    change: str | None = None
    draws: int | None = None
    seconds: float | None = None
    tokens: int | None = None
    dollars: float | None = None
    games: int | None = None
    ids: list[int] | None = None


def built_in(name: str) -> FindingQuery:
    return FindingQuery(name, *sql.source("findings", name))


def from_file(path: Path, taken: Sequence[str]) -> FindingQuery:
    """It is named after its file, and its first comment says what it means."""
    try:
        text = path.expanduser().read_text(encoding="utf-8-sig").strip()
        kinds = [statement.type for statement in duckdb.extract_statements(text)]
    except (OSError, UnicodeError, duckdb.Error) as error:
        raise BadInput(
            f"Cannot read the finding {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    if kinds != [duckdb.StatementType.SELECT]:
        raise BadInput(f"The finding {path} must be one SELECT, which gives a row for each case.")
    if path.stem in taken:
        raise BadInput(f"There is already a finding called {path.stem}. Give {path} another name.")
    comment = takewhile(lambda line: line.startswith("--"), text.splitlines())
    meaning = (
        " ".join(line.lstrip("- ") for line in comment).strip() or f"The query in {path.name} gave rows."
    )
    return FindingQuery(path.stem, meaning, text, path)


def cases_of(store: Store, query: FindingQuery, runs: dict[str, dict[str, Any]]) -> list[Finding]:
    """The costliest first. `runs` has the figures of each run by its name."""
    try:
        rows = store.sql(query.text)
        if "run" not in rows.columns:
            raise BadInput("It has no column `run`. Select the run of each case.")
        cases = [_case(query, row, runs) for row in rows.iter_rows(named=True)]
    except (BadInput, msgspec.ValidationError) as error:
        raise BadInput(f"The finding {query.path or query.name} failed. {error}") from None
    return sorted(cases, key=lambda case: (-(case.cost.draws or 0), case.run, case.evidence))


def _case(query: FindingQuery, given: dict[str, Any], runs: dict[str, dict[str, Any]]) -> Finding:
    row = msgspec.convert(given, _Row, strict=False)
    if (run := runs.get(row.run)) is None:
        raise BadInput(f"Its column `run` has {row.run!r}, which is no run of the store.")
    figures = {name: value for name, value in given.items() if name not in _Row.__struct_fields__}
    share = min(row.draws / run["draws"], 1.0) if run["draws"] and row.draws is not None else None
    estimated = row.seconds is None and share is not None and run["seconds"] is not None
    seconds = share * run["seconds"] if estimated else row.seconds
    return Finding(
        finding=query.name,
        run=row.run,
        meaning=query.meaning,
        evidence=clipped(row.evidence or ", ".join(f"{k} = {v}" for k, v in figures.items()), 500),
        cost=Cost(row.draws, share, seconds, estimated, row.tokens, row.games, row.dollars),
        change=row.change or "",
        ids=row.ids or [],
        figures=figures,
        query=query.text,
    )
