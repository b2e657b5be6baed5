"""What both kinds of log share. An attempt is kept or undone, so the parent of each is the last keep."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from evstore.figures import number
from evstore.importing import SourceRun
from evstore_analysis.importers.attempts import SourceAttempt, numeric, run_of
from evstore_analysis.importers.autoresearch.repository import add_code
from evstore_analysis.importers.folders import Folder
from evstore_analysis.importers.statuses import CRASH, KEEP, OUTCOMES
from evstore_analysis.wording import listed

_BASELINE = re.compile(r"\W*(initial |the )?baseline\b", re.I)
_LOG_NAMES = (".auto/log.jsonl", "autoresearch.jsonl", "results.tsv")


def logs_in(folder: Path) -> list[Path]:
    """The logs that a project has under their usual names."""
    return [log for name in _LOG_NAMES for log in Folder(folder).files(name)]


def free_id(wanted: str, row: int, taken: set[str]) -> str:
    """Logs name several attempts alike, and leave some unnamed."""
    id = wanted if wanted and wanted not in taken else f"{wanted}#{row}"
    taken.add(id)
    return id


def loop_run(
    attempts: Sequence[SourceAttempt],
    commits: Sequence[str | None],
    log: Path,
    objective: str | None,
    higher_is_better: bool,
    notes: Sequence[str],
    **about: Any,
) -> SourceRun:
    """`commits` holds, for each attempt, the commit that has its code, if the log names one."""
    last_keep = None
    unmeasured = _zeros_for_nothing(attempts, objective, higher_is_better)
    for place, attempt in enumerate(attempts):
        attempt.parent, attempt.round = last_keep, place
        attempt.failed = attempt.outcome == CRASH or attempt.source_id in unmeasured
        # A baseline has no edit to keep, so some agents mark it as a discard.
        is_baseline = last_keep is None and not attempt.failed and _BASELINE.match(attempt.idea or "")
        attempt.admitted = attempt.outcome == KEEP or bool(is_baseline)
        attempt.origin = "seed" if attempt.admitted and last_keep is None else "draw"
        attempt.operator = "agent" if attempt.origin == "draw" else None
        last_keep = attempt.source_id if attempt.admitted else last_keep
    counts = Counter(attempt.outcome or "no status" for attempt in attempts)
    said = [f"Outcomes: {listed([f'{count:,} {word}' for word, count in counts.items()], most=12)}."]
    if others := [word for word in counts if word not in OUTCOMES]:
        said.append(f"Taken as not kept: {listed(others)}.")
    if unmeasured:
        said.append(f"Attempts that were not kept and whose 0 is taken for no score: {len(unmeasured):,}.")
    return run_of(
        attempts,
        objective=objective,
        higher_is_better=higher_is_better,
        # A score that repeats does not show that the code does.
        no_op="content",
        best_is_admitted=True,
        suffix=".json",
        notes=[
            *said,
            *notes,
            *_ended_worse(attempts, objective, higher_is_better),
            add_code(attempts, commits, log),
        ],
        **about,
    )


def _ended_worse(attempts: Sequence[SourceAttempt], objective: str | None, rises: bool) -> Iterator[str]:
    """A run's result is its best keep, but the agent's code is left at the last one."""
    kept = [numeric(attempt.metrics) for attempt in attempts if attempt.admitted]
    scores = [values[objective] for values in kept if objective in values]
    if scores and scores[-1] != (best := max(scores) if rises else min(scores)):
        yield f"Its last keep scores {number(scores[-1])}, which is worse than its best, {number(best)}."


def _zeros_for_nothing(attempts: Sequence[SourceAttempt], objective: str | None, rises: bool) -> set[str]:
    """Agents also write 0 for a run that they gave up. It shows by its other measures, which are 0 too, or
    by being far better than every keep and yet undone."""
    scores = [(attempt, numeric(attempt.metrics)) for attempt in attempts]
    kept = [values[objective] for a, values in scores if a.outcome == KEEP and objective in values]
    losses = [-value if rises else value for value in kept]
    is_too_good = bool(losses) and min(losses) > (max(losses) - min(losses)) / 100
    return {
        attempt.source_id
        for attempt, values in scores
        if attempt.outcome not in (KEEP, CRASH) and objective is not None and values.get(objective) == 0
        if is_too_good or (0 not in kept and len(values) > 1 and not any(values.values()))
    }
