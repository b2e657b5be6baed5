"""A run's log: each attempt of a code search, or the milestones of any other."""

from collections.abc import Sequence
from dataclasses import dataclass

from evstore import BadInput
from evstore.errors import did_you_mean
from evstore.figures import number
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.browsing.glossary import OUTCOMES
from evstore_analysis.browsing.runs import has_front, is_code, objective_name
from evstore_analysis.grouping import Run
from evstore_analysis.sql import Row
from evstore_analysis.wording import (
    Table,
    clipped,
    dollars,
    duration,
    shortened,
    signed,
    within,
)

MILESTONES, _MOST_OF_OTHERS, _MOST_LOOKED_AT, _ALL = 25, 200, 20_000, 10**9
_MERGES = {"stack": "add the edit of", "prune": "take out the edit of"}
_NO_CAUSE, _LINE_CHARS = "no cause recorded", 80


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
                near = did_you_mean(word, known)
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
    """Each new best with its `gain` over the one before or, with several objectives, the front."""
    most = _ALL if last else MILESTONES
    if has_front(run):
        return sql.rows(reader, "front_points", run=run["run"], most=most)[-(last or 0) :]
    stride = 1 if last else run["candidates"] // _MOST_LOOKED_AT + 1
    rows = sql.rows(reader, "milestones", run=run["run"], most=most, stride=stride)
    for earlier, row in zip([None, *rows], rows, strict=False):
        rises = run["higher_is_better" if row["scored"] else "objective_rises"]
        row["measure"] = "score" if row.pop("scored") and run["rules"] else run["objective"]
        row["gain"] = earlier and (row["value"] - earlier["value"]) * (1 if rises else -1)
    return rows[-(last or 0) :]


def outcomes_of(run: Run) -> list[str]:
    """The words that a run of its kind can have."""
    unjudged = ["no-op", "no-reply", "refused", "crash"]
    if run["kind"] == "games":
        by_games = [word for word in OUTCOMES if word.startswith(("fitness", "regression"))]
        return [*by_games, "stack-conflict", *unjudged]
    compared = (
        ["front", "dominated"] if has_front(run) else ["better", "same", "worse", "measured", "unmeasured"]
    )
    if run["kind"] == "scores" and run["evaluations"]:
        return ["keep", "discard", "repeat", "stack-conflict", *unjudged]
    if is_code(run):
        return ["keep", "discard", *compared, *unjudged]
    return [*compared, *(["infeasible"] if run["constrained"] else []), "no-op", "invalid", "crash", "seed"]


def outcome_text(attempt: Row) -> str:
    words = [*(word for word in attempt["earlier_outcomes"] or () if word != "scored"), attempt["outcome"]]
    return ", ".join(words) + (" (no-op)" if attempt["no_op"] and "no-op" not in words else "")


def gain_text(attempt: Row) -> str:
    if attempt.get("games"):
        return f"won {attempt['wins']} of {attempt['games']}"
    if attempt["gain"] is None or attempt["low"] is None or attempt["low"] == attempt["high"]:
        return signed(attempt["gain"])
    margin = (attempt["high"] - attempt["low"]) / 2
    return f"{'+' if attempt['gain'] > 0 else ''}{within(attempt['gain'], margin)} ±{within(margin, margin)}"


def cost_text(attempt: Row) -> str:
    if attempt["cost"] is not None:
        return dollars(attempt["cost"])
    if attempt["tokens"]:
        return f"{attempt['tokens']:,} tokens"
    seconds = attempt["seconds"]
    return "" if seconds is None else f"{seconds:.2f} s" if seconds < 10 else duration(seconds)


def idea_text(attempt: Row) -> str:
    """Failing an idea, what made it and what that changed."""
    maker, edit = attempt["operator"] or "", attempt["edit"] or ""
    if attempt.get("origin") == "merge" and attempt["donor"] is not None and maker in _MERGES:
        maker = f"{_MERGES[maker]} {attempt['donor']}"
        if attempt["joint"]:
            return f"{maker}, and others"
    # An edit of several lines is a diff, which `show` prints.
    return str(attempt["idea"] or ": ".join(filter(None, [maker, "" if "\n" in edit else edit])))


def cause_text(attempt: Row) -> str:
    return "" if attempt["cause"] in (None, _NO_CAUSE) else str(attempt["cause"])


def _told(attempt: Row) -> str:
    """Its idea and any cause of a crash, in one line."""
    if not (cause := cause_text(attempt)):
        return shortened(idea_text(attempt), _LINE_CHARS)
    idea = shortened(attempt["idea"] or attempt["operator"] or "", max(_LINE_CHARS - len(cause), 40) - 3)
    return f"{idea} [{shortened(cause, _LINE_CHARS - len(idea) - 3)}]".lstrip()


def attempts_table(run: Run, rows: Sequence[Row]) -> Table:
    """Games and fronts have no single value."""
    has_value = run["kind"] != "games" and not has_front(run)
    lines = [
        [
            str(row["id"]),
            outcome_text(row),
            gain_text(row),
            *(["" if row["value"] is None else number(row["value"])] if has_value else []),
            cost_text(row),
            _told(row),
        ]
        for row in rows
    ]
    return Table(
        "Attempts",
        ["id", "outcome", "gain", *([objective_name(run)] if has_value else []), "cost", "idea"],
        lines,
    )


def milestones_table(run: Run, rows: Sequence[Row]) -> Table:
    """Its first column is the id, its last the operator, and all between are numbers."""
    if has_front(run):
        title, names = "The front", [clipped(name, 40) for name in run["objectives"]]
        figures = [list(map(number, row["objectives"])) for row in rows]
    else:
        title, names = "Milestones", [clipped(rows[0]["measure"] if rows else run["objective"], 40), "gain"]
        figures = [[number(row["value"]), signed(row["gain"])] for row in rows]
    lines = [
        [str(row["id"]), str(row["round"]), *own, clipped(row["operator"] or "", 40)]
        for row, own in zip(rows, figures, strict=True)
    ]
    return Table(title, ["id", "round", *names, "operator"], lines)
