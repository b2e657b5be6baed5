"""What the walking loop needs from a problem. Every method is a pure function of its arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from evstore.search.outside import Outside

G = TypeVar("G")


@dataclass(frozen=True, kw_only=True)
class Seeding(Generic[G]):
    epoch: int
    count: int
    random_seed: int
    front: Sequence[tuple[int, G]]
    """Ids and contents, the run's best first. Empty in the first epoch."""
    best_root: int | None
    """The seed that the run's best descends from."""
    called_ids: Sequence[Sequence[int]]
    """For each earlier epoch, the ids of the seeds that took a model call each."""
    carries_over: bool = False
    """`front` is a pool that an earlier release left, and the loop takes it as the seeds."""


@dataclass(frozen=True, kw_only=True)
class Seed(Generic[G]):
    content: G | None
    """None when a model's reply held nothing usable."""
    edit: str | None = None
    """Says how it was made, with no path in it: `file 2`, `trace 0`."""
    parent: int | None = None
    call: str | None = None
    """The key of the model's answer."""


@dataclass(frozen=True, kw_only=True)
class Measurement:
    measures: Sequence[float]
    size: int
    fingerprint: int | None = None
    traits: Mapping[str, float] = field(default_factory=dict)
    """Such as `relative_path_elements`."""


@dataclass(frozen=True, kw_only=True)
class Appraisal:
    score: float
    traits: Mapping[str, float] = field(default_factory=dict)
    """Such as `stacked_translates`."""


@dataclass(frozen=True, kw_only=True)
class Lane(Generic[G]):
    round: int
    lane: int
    parent: G
    measures: Sequence[float]
    donor: G | None
    operators: NDArray[np.int64]
    """One index into `Spec.operators` for each draw."""
    random_seed: int
    share: int
    shares: int
    """This is lane `share` of `shares` on this parent. They should change different parts of it."""
    pace: float = 0.0
    """The share of its loss that the parent's line won in its last round. A seed's is 1."""


@dataclass(frozen=True, kw_only=True)
class Walk(Generic[G]):
    """A row for each step. A step starts from the last one that `rules.survives`, or from the parent."""

    element: Any
    edit: Any
    """Each an Arrow string array or a list, with nulls where there is nothing to say."""
    measures: NDArray[Any]
    """Steps by measures. Rows that are not valid are ignored."""
    valid: NDArray[np.bool_]
    """False where the operator found nothing to do or made something that cannot be measured."""
    same_bytes: NDArray[np.bool_]
    used_donor: NDArray[np.bool_]
    size: NDArray[np.int64]
    """Exported bytes. It may be -1, except for the head and, under `keep=before`, any step that survives."""
    head: G | None
    head_step: int
    """The last step that survived, or -1. The loop derives it too, and stops if they differ."""
    fingerprint: NDArray[np.int64] | None = None
    """If given, it decides `same_as_parent` in place of the measures."""
    contents: Sequence[bytes | None] | None = None
    """Each step's dump, from a problem whose edits cannot be applied from the log."""


class Walker(Protocol[G]):
    """`seeds` runs in the main process, the rest on workers."""

    def seeds(self, seeding: Seeding[G], outside: Outside) -> Sequence[Seed[G]]: ...

    def dump(self, content: G) -> bytes: ...

    def load(self, data: bytes) -> G: ...

    def measure(self, content: G) -> Measurement: ...

    def walk(self, lane: Lane[G]) -> Walk[G]: ...

    def merge(self, parent: G, heads: Sequence[G]) -> Walk[G]:
        """Walk from `heads[0]`: step i takes what `heads[i + 1]`, its donor, changed in `parent`."""

    def evaluate(self, content: G) -> Appraisal: ...
