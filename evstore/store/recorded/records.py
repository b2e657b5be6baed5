"""What a recorder's calls are saved as, and the events that they become."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evstore import events
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.rules.rewards import reward
from evstore.rules.screen import NO_OP
from evstore.rules.switches import Rules


class Record(msgspec.Struct, array_like=True, gc=False):
    pass


class Opening(Record, tag=0):
    """The first record of every segment of a spool."""

    name: str
    random_seed: int | None
    settings: dict[str, Any]
    operators: tuple[str, ...]
    higher_is_better: bool
    about: dict[str, Any]
    at: datetime

    def spec(self) -> Spec:
        return Spec(
            kind="recorded",
            random_seed=self.random_seed,
            settings=self.settings,
            operators=self.operators,
            measures=None,
            higher_is_better=self.higher_is_better,
            about=self.about,
        )


class Name(Record, tag=1):
    position: int
    name: str


class Details(Record):
    donor: int | None
    element: str | None
    edit: str | None
    fingerprint: int | None
    data: bytes | None


class Draw(Record, tag=2):
    id: int
    round: int
    parent: int | None
    operator: str | None
    packed: bytes
    verdict: str | None
    parent_loss: float
    details: Details | None


class Admission(Record, tag=3):
    id: int
    round: int
    loss: float
    parent_loss: float


class Eviction(Record, tag=4):
    id: int
    round: int


class Score(Record, tag=5):
    id: int
    round: int
    check_number: int
    score: float | None


class End(Record, tag=6):
    status: str
    elapsed_s: float
    at: datetime


AnyRecord = Opening | Name | Draw | Admission | Eviction | Score | End


def as_batch(records: Sequence[AnyRecord], higher_is_better: bool) -> Batch:
    batch = Batch()
    draws = [record for record in records if type(record) is Draw]
    others = [record for record in records if type(record) is not Draw]
    if draws:
        add_draws(batch, draws, higher_is_better)
    if admissions := [record for record in others if type(record) is Admission]:
        paid = rewards([a.loss for a in admissions], [a.parent_loss for a in admissions])
        rounds, ids = [a.round for a in admissions], [a.id for a in admissions]
        batch.add_columns(events.Admitted, round=rounds, id=ids, reward=paid)
    for record in others:
        match record:
            case Name(position, name):
                batch.add(events.Named(position=position, name=name))
            case Eviction(id, round):
                batch.add(events.Evicted(round=round, id=id))
            case Score(id, round, number, score):
                batch.add(events.Scored(round=round, epoch=0, check_number=number, id=id, score=score))
            case End(status, elapsed_s, at):
                batch.add(events.Ended(status=status, reason=None, elapsed_s=elapsed_s, at=at))
    return batch


def rewards(losses: Any, parent_losses: Any) -> NDArray[np.int64]:
    parents = np.asarray(parent_losses, float)
    gains = _gains(np.asarray(losses, float), parents)
    return reward(Rules(), np.where(np.isfinite(gains), gains, 0), parents)


def add_draws(batch: Batch, draws: Sequence[Draw], higher_is_better: bool) -> None:
    ids, packed, details = [d.id for d in draws], [d.packed for d in draws], [d.details for d in draws]
    values = np.frombuffer(b"".join(packed) + np.float64("nan").tobytes())
    ends = np.concatenate([[0], np.cumsum(np.fromiter(map(len, packed), np.int64, len(packed)) // 8)])
    losses = values[np.where(np.diff(ends) > 0, ends[:-1], -1)] * (-1 if higher_is_better else 1)
    verdicts = pa.array([d.verdict for d in draws], pa.string())
    more: dict[str, Any] = {}
    if any(details):
        more = {
            name: [d and getattr(d, name) for d in details]
            for name in ("donor", "element", "edit", "fingerprint")
        }
        more["size"] = [len(d.data) - 1 if d and d.data else None for d in details]
        batch.add(
            *(events.Kept(id=id, data=d.data) for id, d in zip(ids, details, strict=True) if d and d.data)
        )
    batch.add_columns(
        events.Drawn,
        round=[d.round for d in draws],
        id=ids,
        origin=pc.if_else(verdicts.is_valid(), "draw", "seed"),
        parent=[d.parent for d in draws],
        operator=[d.operator for d in draws],
        measures=pa.ListArray.from_arrays(ends, _finite(values[:-1])),
        loss=_finite(losses),
        same_as_parent=pc.equal(verdicts, NO_OP),
        verdict=verdicts,
        charged=verdicts.is_valid(),
        gain=_finite(_gains(losses, np.array([d.parent_loss for d in draws]))),
        **more,
    )


def _gains(losses: NDArray[Any], parent_losses: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(parent_losses - losses)


def _finite(values: NDArray[Any]) -> pa.Array:
    finite = np.isfinite(values)
    return pa.array(values, mask=None if finite.all() else ~finite)
