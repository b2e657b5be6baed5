"""The events of every kind of run. Rounds and candidate ids count from 0. Times are UTC."""

from datetime import datetime
from typing import Annotated

from evstore.events.base import PACKED, UNDIGESTED, Event, Small


class Started(Event, frozen=True, kw_only=True):
    """A run began, with every constant that decides its history."""

    label = "run-started"
    kind: str
    random_seed: int | None
    settings: str
    operators: list[str]
    higher_is_better: bool
    deciding_measures: Small | None
    policy_window: Small
    policy_floor: float
    engine: Annotated[Small, UNDIGESTED]
    """The version of its loop."""
    about: Annotated[str, UNDIGESTED]
    at: Annotated[datetime | None, UNDIGESTED]
    problem_version: Annotated[Small | None, UNDIGESTED] = None
    """The version of its operators and measures. NULL where `engine` stands for both."""


class Given(Event, frozen=True, kw_only=True):
    """An input of the run (its target, a seed, its source), so that the store stands alone."""

    label = "input"
    name: str
    identity: str
    data: Annotated[bytes, UNDIGESTED, PACKED]


class Named(Event, frozen=True, kw_only=True):
    """A measure got its position (from 1) in the `measures` list of a draw."""

    label = "measure-named"
    position: Annotated[Small, UNDIGESTED]
    name: Annotated[str, UNDIGESTED]


class Launched(Event, frozen=True, kw_only=True):
    """A process started or resumed the search, with a budget."""

    label = "launched"
    workers: Small | None
    budget: str
    at: datetime


class Forked(Event, frozen=True, kw_only=True):
    """The events before this one were copied from another run."""

    label = "forked"
    round: Small
    origin: str
    at: datetime


class Retuned(Event, frozen=True, kw_only=True):
    """The settings changed, from this round on."""

    label = "settings-changed"
    round: Small
    settings: str


class Upgraded(Event, frozen=True, kw_only=True):
    """Another version of evstore took the run over, and goes on from its logged pool with these operators."""

    label = "upgraded"
    round: Small
    strategy: Annotated[Small, UNDIGESTED]
    problem: Annotated[Small, UNDIGESTED]
    operators: list[str]


class Drawn(Event, frozen=True, kw_only=True):
    """A candidate was made. For a draw the row also holds the screen's verdict, which is the next `seq`."""

    label = "draw"
    round: Small
    id: int
    lane: Small | None = None
    origin: str
    """`seed`, `draw`, `merge`, or `copy` (an imported migrant). Only draws are screened and charged."""
    parent: int | None = None
    donor: int | None = None
    operator: str | None
    element: str | None = None
    edit: str | None = None
    measures: list[float | None] | None = None
    """The digest covers the first `Started.deciding_measures` of them, or all when that is NULL."""
    loss: float | None = None
    """Lower is better in every run: a score is stored negated."""
    fingerprint: int | None = None
    """A signed 64-bit hash of what the content means (its AST), where there is one."""
    size: int | None = None
    """The bytes that `export` writes for it. Known at least for every candidate that may be a keeper."""
    same_bytes: bool | None = None
    same_as_parent: bool | None = None
    verdict: str | None = None
    charged: bool = False
    gain: float | None = None
    """The parent's loss less its own. A merge leaves out what its donor's lane had already gained."""
    source_id: Annotated[str | None, UNDIGESTED] = None


class Described(Event, frozen=True, kw_only=True):
    """A fact about a candidate that is no measure, such as its stacked translates."""

    label = "trait"
    id: int
    name: str
    value: float


class Kept(Event, frozen=True, kw_only=True):
    """A candidate's whole content. Any other is rebuilt from its parent and its edit."""

    label = "content"
    id: int
    data: Annotated[bytes, PACKED]


class Admitted(Event, frozen=True, kw_only=True):
    """A candidate lives on, and its operator earned the reward."""

    label = "admission"
    round: Small
    id: int
    reward: int = 0


class Evicted(Event, frozen=True, kw_only=True):
    """A candidate left the pool."""

    label = "eviction"
    round: Small
    id: int
    reason: str | None = None


class Scored(Event, frozen=True, kw_only=True):
    """An evaluator check gave a candidate a score, in the direction of `Started.higher_is_better`."""

    label = "evaluator-check"
    round: Small
    epoch: Small
    check_number: Small
    id: int
    score: float | None


class Chosen(Event, frozen=True, kw_only=True):
    """A candidate became the run's result, or the result's score changed."""

    label = "best-chosen"
    round: Small
    id: int
    score: float | None
    root: int | None = None
    """The seed that it descends from through parents: the nearest from a model, or else the first."""


class Answered(Event, frozen=True, kw_only=True):
    """A paid answer came back. It is pending until its round is folded.

    The views read two kinds. `model`: `model` and `prompt` in the request, `reply`, `tokens` and `error`
    in the answer (agents too). `game`: `seed` in the request, `winner` in the answer.
    """

    label = "answer"
    round: Small
    lane: Small
    step: Small
    kind: str
    key: str
    request: Annotated[str, PACKED]
    answer: Annotated[str, PACKED]
    seconds: float | None


class Called(Event, frozen=True, kw_only=True):
    """The model or agent call with this key was spent on a candidate, or on none."""

    label = "model-call"
    round: Small
    epoch: Small
    id: int | None
    key: Annotated[str, UNDIGESTED]


class Folded(Event, frozen=True, kw_only=True):
    """A round is whole."""

    label = "round-ended"
    round: Small
    epoch: Small
    elapsed_s: Annotated[float | None, UNDIGESTED] = None
    weights: Annotated[list[float | None] | None, UNDIGESTED] = None
    """What the round's operators were drawn by, in the order of the run's operators."""


class Checkpointed(Event, frozen=True, kw_only=True):
    """The fold's state before this round, so that a resume need not start from the first."""

    label = "checkpoint"
    round: Small
    state: Annotated[str, PACKED]


class Ended(Event, frozen=True, kw_only=True):
    """The search stopped: `finished`, `interrupted` or `halted`. A resume may follow."""

    label = "run-ended"
    status: str
    reason: str | None
    elapsed_s: float | None
    at: datetime | None
