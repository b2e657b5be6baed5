"""autoresearch's `results.tsv`: a row for each attempt, with its commit, measures, status and description.

People rename and add columns freely. The file does not say which measure decides, or which way is better,
but what the agent kept and undid does.
"""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import polars as pl

from evstore.errors import BadInput
from evstore.importing import SourceRun
from evstore_analysis.importers import cells
from evstore_analysis.importers.attempts import SourceAttempt
from evstore_analysis.importers.autoresearch.loop import free_id, loop_run
from evstore_analysis.importers.goals import ADVICE, objective_note
from evstore_analysis.importers.roles import (
    Roles,
    TableOptions,
    is_position,
    plain,
    usual_objective,
)
from evstore_analysis.importers.statuses import CRASH, DISCARD, KEEP, OUTCOMES, outcome_of, tells_of_failure
from evstore_analysis.wording import listed

_STATUS = ("status", "decision", "outcome", "result", "verdict", "keep")
_COMMIT = ("commit", "commit_hash", "commit_sha", "git_commit", "sha", "hash", "git_hash", "git_sha")
_IDEA = ("description", "idea", "change", "changes", "summary", "hypothesis", "notes", "note")
_FLAGS = ("keep", "kept", "accepted")
"""These say yes or no. The last two also mark survivors in a population's table, which has no ideas."""
_COUNTERS = ("exp", "experiment", "iter", "run", "n", "no", "num", "cycle", "attempt", "")
_CLEAR_VOTES = 2


def is_results(frame: pl.DataFrame, options: TableOptions) -> bool:
    """Whether a table is the log of one loop, which says what was kept and names no parents."""
    names_roles = any(role not in ("ignore", "idea", "outcome") for role, _ in options.named())
    names_roles |= bool(options.constraints) or len(options.objectives()) > 1
    has_parents = "parent" in Roles(frame.columns, TableOptions()).one
    return not names_roles and not has_parents and _status_column(frame, options) is not None


def as_loop(frame: pl.DataFrame, log: Path, options: TableOptions, **about: Any) -> SourceRun:
    roles, status = Roles(frame.columns, options), str(_status_column(frame, options))
    # An agent that starts again writes the header again.
    frame = frame.filter(cells.words(frame[status]).ne_missing(status)).drop(roles.many["ignore"])
    commit = _first(frame, _COMMIT)
    idea = roles.one["idea"] if "idea" in dict(options.named()) else _idea_column(frame)
    # A row of units has no digit, and nothing that an attempt has.
    said = [cells.words(frame[column]).is_not_null() for column in (status, commit, idea) if column]
    digits = [cells.text(column).str.contains(r"\d").fill_null(False) for column in frame]
    frame = frame.filter(pl.any_horizontal(map(pl.lit, [*said, *digits])))
    outcomes = _outcomes(frame[status])
    rest = [column for column in frame.columns if column not in (status, commit, idea)]
    measures = _measures(frame.select(rest), outcomes, next(iter(roles.objectives), None))
    objective, rises, note = _objective(measures, outcomes, roles.objectives)
    texts = {column.name: cells.words(column).to_list() for column in frame}
    commits = texts[commit] if commit else [None] * len(frame)
    ideas = cells.text(frame[idea]).str.strip_chars().to_list() if idea else [None] * len(frame)
    remarks, taken = [column for column in rest if column not in measures], set[str]()
    scores = texts[objective or next(filter(_may_decide, measures), next(iter(measures)))]
    attempts = []
    for row, outcome in enumerate(outcomes):
        remarked = {column: texts[column][row] for column in remarks}
        # The status is repeated only where it says more than our word for it.
        if outcome == outcome_of(texts[status][row]) != plain(texts[status][row] or ""):
            remarked["status"] = texts[status][row]
        if outcome != KEEP and tells_of_failure(scores[row]):
            outcome, remarked["reason"] = CRASH, scores[row]
        attempts.append(
            SourceAttempt(
                free_id((commits[row] or "") if commit else str(row + 1), row + 1, taken),
                idea=ideas[row],
                outcome=outcome,
                detail="\n".join(f"{name}: {text}" for name, text in remarked.items() if text) or None,
                metrics={column.lower(): values[row] for column, values in measures.items()},
            )
        )
    notes = [note] + ([f"Kept as text, in results.detail: {listed(remarks, most=12)}."] if remarks else [])
    objective = objective and objective.lower()
    return loop_run(attempts, commits, log, objective, rises, notes, format="autoresearch", **about)


def _first(frame: pl.DataFrame, usual: Sequence[str]) -> str | None:
    return next((column for name in usual for column in frame.columns if plain(column) == name), None)


def _idea_column(frame: pl.DataFrame) -> str | None:
    """By its usual name, or else by a heading in words, such as `What I changed`."""
    worded = (c for c in frame.columns if {"changed", "tried", "description"} & {*plain(c).split("_")})
    return _first(frame, _IDEA) or next((c for c in worded if not cells.is_numeric(frame[c])), None)


def _status_column(frame: pl.DataFrame, options: TableOptions) -> str | None:
    has_ideas = "idea" in dict(options.named()) or _idea_column(frame) is not None
    usual = (*_STATUS, *(_FLAGS if has_ideas else ()))
    names = [plain(column) for role, column in options.named() if role == "outcome"] or usual
    for column in (c for name in names for c in frame.columns if plain(c) == name):
        outcomes = [outcome for outcome in _outcomes(frame[column].head(1000)) if outcome]
        if KEEP in outcomes and 2 * sum(outcome in OUTCOMES for outcome in outcomes) >= len(outcomes):
            return column
    return None


def _outcomes(statuses: pl.Series) -> list[str | None]:
    flags = {"true": KEEP, "yes": KEEP, "1": KEEP, "false": DISCARD, "no": DISCARD, "0": DISCARD}
    said = [outcome_of(status) for status in cells.words(statuses)]
    return [flags.get(word or "", word) for word in said] if plain(statuses.name) in _FLAGS else said


def _measures(
    frame: pl.DataFrame, outcomes: Sequence[str | None], named: str | None
) -> dict[str, list[float | None]]:
    """An attempt that was not kept may have a word, such as FAIL, where its number would be."""
    unkept = pl.Series([outcome != KEEP for outcome in outcomes])
    columns = [_bare(column, unkept) for column in frame]
    columns = [column for column in columns if column.name == named or cells.is_numeric(column)]
    # A fault in the objective must be mended. Any other column that is not all numbers is kept as text.
    needed = named or next((column.name for column in columns if _may_decide(column.name)), None)
    columns = [column for column in columns if column.name == needed or cells.are_numbers(column)]
    if not columns:
        raise BadInput(f"No column holds numbers. Its other columns are: {listed(frame.columns, most=20)}.")
    decimal_commas = any(map(cells.has_decimal_commas, columns))
    return {column.name: cells.numbers(column, decimal_commas).fill_nan(None).to_list() for column in columns}


def _bare(column: pl.Series, unkept: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    bare = column.str.strip_chars()
    is_word = ~bare.str.contains(r"\d").fill_null(False) | pl.Series(map(tells_of_failure, bare))
    bare = bare.set(unkept & is_word, None)
    # The sign of a percentage goes only where all have it, and so are on one scale.
    if bare.filter(bare.str.contains("[1-9]")).str.ends_with("%").all():
        bare = bare.str.strip_suffix("%")
    return bare


def _may_decide(column: str) -> bool:
    return not (is_position(column) or plain(column) in _COUNTERS)


def _objective(
    measures: dict[str, list[float | None]], outcomes: Sequence[str | None], named: dict[str, bool]
) -> tuple[str | None, bool, str]:
    """The column, whether higher is better, and a note on how that is known."""
    for column, rises in named.items():
        return column, rises, objective_note(column, rises)
    hopefuls = [column for column in measures if _may_decide(column)]
    votes = {column: _votes(measures[column], outcomes) for column in hopefuls}
    # Keeps and discards weigh alike, or a measure that merely drifts would win on the many discards.
    leanings = {column: sum(mean(cast) for cast in both if cast) for column, both in votes.items()}
    strongest = max(map(abs, leanings.values()), default=0)
    # By custom the objective comes first, and measures that follow it closely must not displace it.
    for column in [column for column in hopefuls if abs(leanings[column]) >= 0.6 * strongest > 0][:1]:
        rises, cast = leanings[column] > 0, [*votes[column][0], *votes[column][1]]
        agree, disagree = cast.count(1 if rises else -1), cast.count(-1 if rises else 1)
        # Among many columns, one will fit a few choices by chance.
        place = hopefuls.index(column)
        is_clear = agree - disagree >= _CLEAR_VOTES + place.bit_length()
        if is_clear or not (place or disagree or usual_objective([column])):
            why = f", as {agree:,} of {len(cast):,} keeps and discards show. If not, {ADVICE}"
            return column, rises, objective_note(column, rises, why)
    if usual := usual_objective(hopefuls):
        return *usual, objective_note(*usual, ", going by its name")
    lacking = "Its keeps and discards do not show what is better, so it has no loss, gain or best."
    return None, False, f"{lacking} For those, {ADVICE}."


def _votes(values: Sequence[float | None], outcomes: Sequence[str | None]) -> tuple[list[int], list[int]]:
    """For each keep and each discard: 1 if it suggests that higher is better, -1 if lower, 0 for a tie."""
    keeps: list[int] = []
    discards: list[int] = []
    kept = None
    for value, outcome in zip(values, outcomes, strict=True):
        if value is None:
            continue
        if kept is not None and outcome == KEEP:
            keeps.append((value > kept) - (value < kept))
        elif kept is not None and outcome == DISCARD and value != 0:
            discards.append((value < kept) - (value > kept))
        kept = value if outcome == KEEP else kept
    return keeps, discards
