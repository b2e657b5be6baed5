"""What a proposer is told of the search. It follows from logged events, so a resumed draw asks as before."""

from collections.abc import Sequence
from itertools import islice

from evstore.events import Drawn
from evstore.events.code import Gated, Judged, Measured
from evstore.problems.code.editing.history import Attempt, clipped
from evstore.problems.code.editing.prompts import Brief
from evstore.problems.code.loops.asking import Search
from evstore.problems.code.loops.drafting import LEFT_OUT, NULL
from evstore.problems.code.loops.trials import metrics_of
from evstore.rules.gate import DISCARD, KEEP

_OUTCOMES = {KEEP: "kept", DISCARD: "discarded", NULL: "no-op"}
_OUTPUT_CHARS, _MEASURES = 4000, 20


def attempt_of(
    drawn: Drawn,
    judged: Judged,
    trial: Gated | None = None,
    measured: Measured | None = None,
    *,
    outcome: str | None = None,
) -> Attempt:
    """A decided candidate as later proposers hear of it."""
    gain, low, high = (trial.gain, trial.low, trial.high) if trial else (None, None, None)
    detail, _, last = (judged.detail or "").rpartition("\n")
    detail, left_out = (
        (detail, last[len(LEFT_OUT) :]) if last.startswith(LEFT_OUT) else (judged.detail or "", "")
    )
    return Attempt(
        id=drawn.id,
        outcome=_OUTCOMES.get(outcome or judged.outcome, outcome or judged.outcome),
        parent=drawn.parent,
        idea=judged.improvement,
        summary=judged.summary,
        diff=judged.diff or drawn.edit or "",
        gain=gain,
        low=low,
        high=high,
        within_noise=low is not None and high is not None and low < high and low <= 0 <= high,
        output=clipped(detail, _OUTPUT_CHARS, keep_end=gain is None),
        left_out=left_out,
        measures=dict(islice(metrics_of(measured).items(), _MEASURES)),
        printed=(measured and measured.printed) or "",
    )


def plain_brief(search: Search, operator: str, idea: str | None, attempts: Sequence[Attempt]) -> Brief:
    """A brief with what every kind of code search tells."""
    settings = search.settings
    return Brief(
        operator=operator,
        idea=idea,
        metric=settings.metric or "score",
        higher_is_better=not settings.minimizes,
        attempts=attempts,
        lockstep=search.own.lockstep,
    )
