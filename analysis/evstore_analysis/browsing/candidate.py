"""One candidate, whole."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from evstore import BadInput
from evstore.exporting import Exporter
from evstore.figures import number
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.browsing import attempts, diffs, glossary, runs
from evstore_analysis.grouping import Run
from evstore_analysis.sql import Row
from evstore_analysis.wording import counted, dollars, duration, signed

_MOST_SCORES = 6


@dataclass(frozen=True)
class Dossier:
    """`diff` starts from the candidate `against`, by default the parent, whose content is `other`."""

    run: Run
    attempt: Row
    parents: list[int]
    children: list[int]
    neighbours: dict[str, int | None]
    measures: list[Row]
    scores: list[Row]
    calls: list[Row]
    details: list[str]
    against: int | None
    content: Any
    other: Any
    diff: list[diffs.Line]

    @property
    def diff_title(self) -> str:
        if self.other is None:
            return "Content"
        return f"Diff from {'its parent, ' if self.against == self.attempt['parent'] else ''}{self.against}"

    @property
    def details_title(self) -> str:
        return "Stderr" if self.attempt["cause"] and self.attempt["outcome"] != "refused" else "Remarks"

    @property
    def edit(self) -> str:
        """What the log says that it changed. An edit of several lines is a diff, which is shown by itself."""
        element, edit = self.attempt["element"], self.attempt["edit"] or ""
        return ": ".join(filter(None, [element, "" if "\n" in edit and self.diff else edit]))

    def as_dict(self) -> dict[str, Any]:
        return (
            {"run": self.run["run"]}
            | self.attempt
            | {"parents": self.parents, "children": self.children, "against": self.against}
            | {"measures": {row["name"]: row["value"] for row in self.measures}, "scores": self.scores}
            | {
                "diff": "\n".join(self._diff_lines()),
                "calls": self.calls,
                "detail": "\n\n".join(self.details),
            }
        )

    @property
    def rank(self) -> str:
        if self.attempt["id"] != self.run["best"]:
            return ""
        return "the front's most balanced point" if runs.has_front(self.run) else "the run's best"

    @property
    def second_score(self) -> float | None:
        """What a second judge gave it. For code there is none."""
        score: float | None = self.attempt["front_score"]
        return None if runs.is_code(self.run) or score == self.attempt["value"] else score

    def text(self, most_lines: int | None) -> Iterator[str]:
        attempt = self.attempt
        yield ", ".join(filter(None, [f"Candidate {attempt['id']} of run {self.run['run']}", self.rank]))
        facts = {
            "idea": attempt["idea"],
            "outcome": f"{attempts.outcome_text(attempt)}. {glossary.outcome(attempt['outcome']).meaning}",
            "cause": attempts.cause_text(attempt),
            "gain": attempts.gain_text(attempt),
            "score": None if self.second_score is None else f"{number(self.second_score)}, by the evaluator",
            "made by": f"{attempt['operator'] or attempt['origin']} in round {attempt['round']}",
            "parent" + ("s" if len(self.parents) > 1 else ""): ", ".join(map(str, self.parents)),
            "edit": "" if self.diff else self.edit,
        }
        for name, value in facts.items():
            if value:
                yield f"  {name:<9}{textwrap.indent(value, ' ' * 11).lstrip()}"
        if any(row["score"] is not None for row in self.scores):
            yield f"\nEvaluations of {runs.score_name(self.run)}"
            for phase in dict.fromkeys(row["phase"] for row in self.scores):
                own = [row["score"] for row in self.scores if row["phase"] == phase]
                yield f"  {phase:<9}{_scores_text(own)}"
        if self.measures:
            yield "\nMeasures"
            yield from (
                f"  {row['name']}: {number(row['value'])}{self._change(row)}" for row in self.measures
            )
        sections: list[tuple[str, str | None]] = [
            (
                self.diff_title,
                "\n".join(self._diff_lines()) or ("Nothing differs." if self.other is not None else ""),
            )
        ]
        sections += [(self.details_title, detail) for detail in self.details]
        for place, call in enumerate(self.calls, 1):
            which = f" {place} of {len(self.calls)}" if len(self.calls) > 1 else ""
            sections.append((f"Prompt{which} ({call_summary(call)})", call["prompt"]))
            sections += [
                (f"{part.capitalize()}{which}", call.get(part)) for part in ("reply", "stderr", "error")
            ]
        for title, body in sections:
            if body:
                yield f"\n{title}\n{'-' * len(title)}"
                yield from _shortened(body.rstrip().splitlines(), most_lines)

    def _change(self, measure: Row) -> str:
        other = measure["other"]
        return "" if other is None else f" ({signed(measure['value'] - other)} from {self.against})"

    def _diff_lines(self) -> Iterator[str]:
        return (f"=== {text}" if kind == "file" else text for kind, text in self.diff)


def dossier(reader: Reader, run: Run, id: int | None, against: int | None = None) -> Dossier:
    """Without `id`, of the run's best."""
    exporter = Exporter(reader, run["run"])
    asked = {"run": run["run"], "id": exporter.best() if id is None else id}
    attempt = _attempt(reader, **asked)
    against = attempt["parent"] if against is None else _attempt(reader, run["run"], against)["id"]
    contents = exporter.values({attempt["id"], against} - {None})
    content, other = contents.get(attempt["id"]), None if against is None else contents.get(against)
    kin = sql.rows(reader, "attempt_kin", **asked)
    details = sql.rows(reader, "attempt_details", **asked)
    return Dossier(
        run,
        attempt,
        [row["id"] for row in kin if row["kin"] == "parent"],
        sorted(row["id"] for row in kin if row["kin"] == "child"),
        {row["kin"]: row["id"] for row in kin if row["kin"] in ("previous", "next")},
        _named(run, sql.rows(reader, "attempt_measures", other=against, **asked)),
        sql.rows(reader, "evaluations_of", run=run["run"], ids=[attempt["id"]], fresh=False),
        sql.rows(reader, "attempt_calls", **asked),
        [row["detail"] for row in details if row["detail"] != attempt["idea"]],
        against,
        content,
        None if content is None else other,
        [] if content is None else list(diffs.changes(other, content)),
    )


def call_summary(call: Row) -> str:
    parts = [call["model"], call["tokens"] and counted(call["tokens"], "token")]
    parts += [
        call["cost"] is not None and dollars(call["cost"]),
        call["seconds"] and duration(call["seconds"]),
    ]
    return ", ".join(filter(None, parts))


def _named(run: Run, measures: list[Row]) -> list[Row]:
    """A code search logs its metric twice: as `score`, the gate's estimate, and as first measured."""
    if run["kind"] != "scores" or run["objective"] == "score":
        return measures
    own = [row for row in measures if row["name"] != run["objective"]]
    return [row | {"name": run["objective"]} if row["name"] == "score" else row for row in own]


def _scores_text(scores: list[float | None]) -> str:
    shown = ", ".join("failed" if score is None else number(score) for score in scores[:_MOST_SCORES])
    known = [score for score in scores if score is not None]
    mean = f" (the mean of {len(known):,} is {number(fmean(known))})" if len(set(known)) > 1 else ""
    return shown + (", …" if len(scores) > _MOST_SCORES else "") + mean


def _attempt(reader: Reader, run: str, id: int) -> Row:
    for attempt in sql.rows(reader, "attempt", run=run, id=id) if abs(id) < 2**63 else ():
        return attempt
    raise BadInput(
        f"Run {run!r} has no candidate {id}. `evstore log` lists them, and --run names another run."
    )


def _shortened(lines: list[str], most: int | None) -> list[str]:
    if most is None:
        return lines
    if len(lines) > most:
        lines = [
            *lines[: most // 2],
            f"[{len(lines) - most:,} lines more, which --full shows]",
            *lines[-most // 2 :],
        ]
    return [
        line if len(line) <= 500 else f"{line[:500]} [{len(line) - 500:,} more, which --full shows]"
        for line in lines
    ]
