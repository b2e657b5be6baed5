"""The events of a code search."""

from typing import Annotated

from evstore.events.base import PACKED, UNDIGESTED, Event, Small


class Played(Event, frozen=True, kw_only=True):
    """A candidate finished a game against its parent."""

    label = "game"
    round: Small
    id: int
    phase: str
    seed: int
    winner: str
    replayed: Annotated[bool, UNDIGESTED]
    seconds: Annotated[float, UNDIGESTED]


class Judged(Event, frozen=True, kw_only=True):
    """Trying an idea, a stack of ideas or a program came to an outcome."""

    label = "result"
    round: Small
    id: int
    improvement: str | None
    phase: str
    outcome: str
    games: Small = 0
    wins: Small = 0
    losses: Small = 0
    detail: Annotated[str | None, UNDIGESTED] = None
    summary: Annotated[str | None, UNDIGESTED] = None
    """What the proposer said that it did."""
    diff: Annotated[str | None, UNDIGESTED, PACKED] = None
    """The edit as later prompts show it."""


class Reviewed(Event, frozen=True, kw_only=True):
    """An idea entered the pool, or got a new standing after the candidate `id`."""

    label = "idea"
    round: Small
    number: Small
    improvement: str
    id: int | None = None
    status: str = "active"
    retry_count: Small = 0
    consecutive_null_diffs: Small = 0


class Assigned(Event, frozen=True, kw_only=True):
    """Work on a candidate began. Its `draw` event comes when it is decided, perhaps in a later round."""

    label = "assignment"
    round: Small
    id: int
    lane: Small | None = None
    """For a draw, the lane of the dice that chose its operator in this round."""
    parent: int
    donor: int | None = None
    operator: str
    idea: Small | None = None
    """The number of the idea that it carries out."""
    attempts: Small = 0
    """The most proposals that it may ask for."""
    told: int = 0
    """How many attempts a draw's proposer may hear of; how many measurements or offers came before others."""
    stall: Small = 0
    others: list[int] | None = None
    """For a draw, the other programs that its proposer is shown. For a stack, the edits to merge."""


class Measured(Event, frozen=True, kw_only=True):
    """A program was evaluated once."""

    label = "measurement"
    round: Small
    id: int
    phase: str
    """The gate learns from `baseline`, `gate`, `check`, `mix` and `prune`, not `proof` or `holdout`."""
    seed: int
    loss: float | None
    """Lower is better. NULL if the evaluation failed."""
    judge: str | None = None
    """The mark of a changed evaluator."""
    seconds: Annotated[float | None, UNDIGESTED] = None
    metrics: Annotated[str | None, UNDIGESTED, PACKED] = None
    """The evaluation's other numbers, as JSON."""
    detail: Annotated[str | None, UNDIGESTED, PACKED] = None
    refused: bool = False
    printed: Annotated[str | None, UNDIGESTED, PACKED] = None
    """The end of its output, which is kept for an agent's history."""


class Gated(Event, frozen=True, kw_only=True):
    """The gate compared a candidate with its parent. Gains are positive when the candidate is better."""

    label = "gate"
    round: Small
    id: int
    parent: int
    phase: str
    earlier: float | None = None
    """What the same edit was measured to gain elsewhere, if it was."""
    earlier_error: float | None = None
    bar: float | None = None
    """With an exact score, a candidate that is discarded still joins the pool if its loss is below this."""
    after: int = 0
    """How many measurements the gate had seen."""
    evaluations: Small = 0
    parent_evaluations: Small = 0
    verdict: str = ""
    """`keep`, `discard` or `crash`; or which of the two to measure next, `candidate` or `parent`."""
    loss: float | None = None
    """The candidate's, from all its measurements."""
    measured: float | None = None
    """The gain as it was measured, before what is known of other edits tempers it."""
    error: float | None = None
    """The standard error of `measured`. It is 0 for an exact score."""
    gain: float | None = None
    low: float | None = None
    high: float | None = None


class Reweighed(Event, frozen=True, kw_only=True):
    """A proof measured a doubtful edit again, in mixes with others. The figures rest on all that is known."""

    label = "reweighing"
    round: Small
    id: int
    """The draw that made the edit."""
    wanted: bool
    """Whether it is worth having. The gate has the last word, on the result with all such changes."""
    gain: float
    low: float
    high: float


class Proved(Event, frozen=True, kw_only=True):
    """The result and the source were measured afresh. Scores are in their own direction."""

    label = "proof"
    round: Small
    id: int
    source_score: float | None
    score: float | None
    gain: float | None
    low: float | None
    high: float | None
    evaluations: Small
    pruned: Small = 0
    holdout_source_score: float | None = None
    holdout_score: float | None = None
    holdout_gain: float | None = None
    holdout_low: float | None = None
    holdout_high: float | None = None
    confirmed: bool | None = None
    rejected: int | None = None
    """The search's own best, if fresh scores or the holdout refuted it."""


EVENTS: tuple[type[Event], ...] = (Played, Judged, Reviewed, Assigned, Measured, Gated, Reweighed, Proved)
