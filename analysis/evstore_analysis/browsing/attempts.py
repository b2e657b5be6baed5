"""A run's log: each attempt of a code search, or the milestones of any other."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from evstore import BadInput
from evstore.figures import number
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.browsing.glossary import OUTCOMES
from evstore_analysis.browsing.runs import has_front, is_code
from evstore_analysis.grouping import Run
from evstore_analysis.sql import Row
from evstore_analysis.wording import Table, clipped, dollars, signed

MILESTONES, _MOST_OF_OTHERS, _MOST_LOOKED_AT, _ALL = 25, 200, 20_000, 10**9


@dataclass(frozen=True)
class Filter:
    """Which attempts are wanted. `last` and `skipped` count from the newest."""

    outcomes: Sequence[str] = ()
    operator: str | None = None
    words: str | None = None
    last: int | None = None
    skipped: int = 0

    def __post_init__(self) -> None:
        known = [word for word in OUTCOMES if "," not in word]
        for word in self.outcomes:
            if word not in known:
                near = "".join(f" Did you mean {match}?" for match in get_close_matches(word, known, 1))
                raise BadInput(f"There is no outcome {word!r}.{near} They are: {', '.join(known)}.")

    def lists_attempts(self, run: Run) -> bool:
        return is_code(run) or bool(self.outcomes or self.operator or self.words)

    def most(self, run: Run) -> int:
        return self.last or (_ALL if is_code(run) else _MOST_OF_OTHERS)


def attempts(reader: Reader, run: Run, wanted: Filter) -> list[Row]:
    """Oldest first."""
    return sql.rows(
        reader,
        "attempts_listed",
        run=run["run"],
        outcomes=list(wanted.outcomes) or None,
        operator=wanted.operator,
        words=wanted.words,
        most=wanted.most(run),
        skipped=wanted.skipped,
    )


def milestones(reader: Reader, run: Run, last: int | None = None) -> list[Row]:
    """Each has its `gain` over the one before. A point of a front has none, as it is a trade-off."""
    stride = 1 if last or has_front(run) else run["candidates"] // _MOST_LOOKED_AT + 1
    rows = sql.rows(reader, "milestones", run=run["run"], most=_ALL if last else MILESTONES, stride=stride)
    for earlier, row in zip([None, *rows], rows, strict=False):
        rises = run["higher_is_better" if row["scored"] else "objective_rises"]
        row["measure"] = "score" if row.pop("scored") and run["rules"] else run["objective"]
        is_known = earlier is not None and not has_front(run)
        row["gain"] = (
            (row["value"] - earlier["value"]) * (1 if rises else -1) if earlier and is_known else None
        )
    return rows[-last:] if last else rows


def outcomes_of(run: Run) -> list[str]:
    """The words that a run of its kind can have."""
    by_games = [word for word in OUTCOMES if word.startswith(("fitness", "regression"))]
    judged = {"games": by_games, "scores": ["keep", "discard", "repeat"]}.get(run["kind"])
    if judged is None or (run["kind"] == "scores" and not run["evaluations"]):
        return ["better", "same", "worse", "measured", "infeasible", "no-op", "invalid", "crash", "seed"]
    return [*judged, "stack-conflict", "no-op", "no-reply", "refused", "crash"]


def outcome_text(attempt: Row) -> str:
    words = [*(word for word in attempt["earlier_outcomes"] or () if word != "scored"), attempt["outcome"]]
    return ", ".join(words) + " (no-op)" * (attempt["no_op"] and "no-op" not in words)


def gain_text(attempt: Row) -> str:
    if attempt.get("games"):
        return f"won {attempt['wins']} of {attempt['games']}"
    is_noisy = attempt["low"] is not None and attempt["low"] != attempt["high"]
    return signed(attempt["gain"]) + (f" ±{(attempt['high'] - attempt['low']) / 2:.2g}" if is_noisy else "")


def cost_text(attempt: Row) -> str:
    if attempt["cost"] is not None:
        return dollars(attempt["cost"])
    if attempt["tokens"]:
        return f"{attempt['tokens']:,} tokens"
    return "" if attempt["seconds"] is None else f"{attempt['seconds']:.2f} s"


def idea_text(attempt: Row) -> str:
    return str(attempt["idea"] or attempt["operator"] or "")


def attempts_table(rows: Sequence[Row]) -> Table:
    lines = [
        [
            str(row["id"]),
            outcome_text(row),
            "" if row["value"] is None or row["games"] else number(row["value"]),
            gain_text(row),
            cost_text(row),
            clipped(idea_text(row), 100) + (f" [{clipped(row['cause'], 50)}]" if row["cause"] else ""),
        ]
        for row in rows
    ]
    return Table("Attempts", ["id", "outcome", "value", "gain", "cost", "idea"], lines)


def milestones_table(rows: Sequence[Row]) -> Table:
    lines = [
        [
            str(row["id"]),
            str(row["round"]),
            number(row["value"]),
            signed(row["gain"]),
            clipped(row["operator"] or "", 40),
        ]
        for row in rows
    ]
    measure = clipped(rows[0]["measure"], 40) if rows else "value"
    return Table("Milestones", ["id", "round", measure, "gain", "operator"], lines)
