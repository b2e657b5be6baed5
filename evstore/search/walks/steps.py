"""From what walks measured to the events of their steps: parents, verdicts, admissions and rewards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.events import Admitted, Drawn, Kept
from evstore.events.batch import Batch, is_valid
from evstore.rules.rewards import charged, reward
from evstore.rules.screen import VERDICTS, screened_out, survives
from evstore.rules.switches import Rules
from evstore.search.walks.state import Member
from evstore.search.walks.walker import Walk

_VERDICTS, _TEXT = pa.array(VERDICTS), pa.string()


def loss_of(measures: NDArray[np.float64], weights: Sequence[float]) -> NDArray[np.float64]:
    """Summed in a fixed order, which a matrix product does not promise."""
    loss = np.zeros(measures.shape[:-1])
    for place, weight in enumerate(weights):
        loss = loss + measures[..., place] * weight
    return loss


@dataclass(frozen=True)
class Steps:
    """Walks of one length, judged together. Each array is walks by steps."""

    walks: Sequence[Walk[Any]]
    starts: Sequence[Member]
    ids: NDArray[np.int64]
    measures: NDArray[np.float64]
    valid: NDArray[np.bool_]
    loss: NDArray[np.float64]
    parent: NDArray[np.int64]
    parent_loss: NDArray[np.float64]
    same: NDArray[np.bool_]
    passed: NDArray[np.bool_]
    admitted: NDArray[np.bool_]

    def heads(self) -> list[Member | None]:
        """Where each walk ended, or None for one that never left its start."""
        found: list[Member | None] = []
        lasts = np.where(self.admitted, np.arange(self.admitted.shape[1]), -1).max(axis=1).tolist()
        for row, (walk, start, step) in enumerate(zip(self.walks, self.starts, lasts, strict=True)):
            if walk.head is not None and step != walk.head_step:
                raise RuntimeError(f"A walk ended on step {walk.head_step}, and the rules end it on {step}.")
            found.append(None if step < 0 else self._member(row, step, start))
        return found

    def _member(self, row: int, step: int, start: Member) -> Member:
        fingerprints = self.walks[row].fingerprint
        return msgspec.structs.replace(
            start,
            id=int(self.ids[row, step]),
            measures=tuple(self.measures[row, step].tolist()),
            loss=float(self.loss[row, step]),
            fingerprint=None if fingerprints is None else int(fingerprints[step]),
        )


def judge(
    walks: Sequence[Walk[Any]],
    starts: Sequence[Member],
    first_id: int,
    weights: Sequence[float],
    by_bytes: bool,
) -> Steps:
    valid = np.array([walk.valid for walk in walks])
    same_bytes = np.array([walk.same_bytes for walk in walks])
    ids = first_id + np.arange(valid.size).reshape(valid.shape)
    # Column 0 is the walk's start, so a step's parent is a column too.
    all_ids = np.column_stack([[start.id for start in starts], ids])
    firsts = np.array([[start.measures] for start in starts])
    measures = np.concatenate([firsts, np.array([walk.measures for walk in walks])], axis=1)
    measures[:, 1:][~valid] = 0
    all_loss = loss_of(measures, weights)
    marks: NDArray[Any] = measures
    if all(walk.fingerprint is not None for walk in walks):
        steps = np.array([walk.fingerprint for walk in walks])
        marks = np.column_stack([np.array([start.fingerprint for start in starts]), steps])[..., None]
    loss, rows, columns = all_loss[:, 1:], np.arange(len(walks))[:, None], np.arange(1, valid.shape[1] + 1)

    # Each admission moves the head that later steps are judged against. Guess them all from the running
    # minimum, then judge until nothing changes: each pass settles at least one more step.
    lowest = np.minimum.accumulate(np.column_stack([all_loss[:, 0], np.where(valid, loss, np.inf)]), axis=1)
    admitted = valid & (loss <= lowest[:, :-1])
    while True:
        latest = np.maximum.accumulate(np.where(admitted, columns, 0), axis=1)
        head = np.column_stack([np.zeros(len(walks), np.int64), latest[:, :-1]])
        same = valid & (marks[:, 1:] == marks[rows, head]).all(axis=2)
        passed = valid & ~screened_out(by_bytes, same_bytes, same)
        guessed, admitted = admitted, survives(passed, loss, all_loss[rows, head])
        if np.array_equal(guessed, admitted):
            parent, parent_loss = all_ids[rows, head], all_loss[rows, head]
            return Steps(
                walks, starts, ids, measures[:, 1:], valid, loss, parent, parent_loss, same, passed, admitted
            )


def add_draws(
    events: Batch,
    round: int,
    steps: Steps,
    run_rules: Rules,
    operators: pa.Array,
    donors: Sequence[int],
) -> None:
    """One walk for each lane. `donors` has -1 for a lane that had none."""
    lanes, gain = np.indices(steps.ids.shape)[0], steps.parent_loss - steps.loss
    used = np.array([walk.used_donor for walk in steps.walks]) & (np.array(donors) >= 0)[:, None]
    _add(
        events,
        round,
        steps,
        gain,
        reward(run_rules, gain, steps.parent_loss),
        origin="draw",
        lane=lanes.ravel(),
        operator=operators,
        donor=_where(used, np.array(donors)[lanes]),
        same_as_parent=steps.same.ravel(),
        verdict=_VERDICTS.take(np.where(steps.passed, 0, np.where(steps.valid, 1, 2)).ravel()),
        charged=charged(run_rules, steps.passed).ravel(),
    )


def add_merges(events: Batch, round: int, steps: Steps, base: Member, donors: Sequence[Member]) -> None:
    gain = steps.parent_loss - steps.loss - [base.loss - donor.loss for donor in donors]
    donor_ids = [donor.id for donor in donors]
    unpaid = np.zeros_like(steps.ids)
    _add(events, round, steps, gain, unpaid, origin="merge", operator="merge", donor=donor_ids, charged=False)


def _add(
    events: Batch, round: int, steps: Steps, gain: NDArray[Any], reward: NDArray[Any], **columns: Any
) -> None:
    walks, valid, admitted = steps.walks, steps.valid.ravel(), steps.admitted.ravel()
    ends = np.concatenate([[0], np.cumsum(valid)]) * steps.measures.shape[2]
    measures = pa.ListArray.from_arrays(ends, steps.measures[steps.valid].ravel(), mask=pa.array(~valid))
    sizes = np.concatenate([walk.size for walk in walks])
    fingerprints = [walk.fingerprint for walk in walks if walk.fingerprint is not None]
    events.add_columns(
        Drawn,
        round=round,
        id=steps.ids.ravel(),
        parent=steps.parent.ravel(),
        element=_texts([walk.element for walk in walks]),
        edit=_texts([walk.edit for walk in walks]),
        measures=measures,
        loss=_where(valid, steps.loss),
        fingerprint=_where(valid, np.array(fingerprints)) if fingerprints else None,
        size=_where(admitted & (sizes >= 0), sizes),
        same_bytes=np.array([walk.same_bytes for walk in walks]).ravel(),
        gain=_where(valid, gain),
        **columns,
    )
    events.add_columns(Admitted, round=round, id=steps.ids[steps.admitted], reward=reward[steps.admitted])
    if made := [data for walk in walks for data in walk.contents or ()]:
        contents = pa.array(made, pa.binary())
        kept = contents.drop_null() if contents.null_count else contents
        events.add_columns(Kept, id=steps.ids.ravel()[is_valid(contents)], data=kept)


def _where(present: NDArray[np.bool_], values: NDArray[Any]) -> pa.Array:
    return pa.array(values.ravel(), mask=~present.ravel())


def _texts(parts: list[Any]) -> pa.Array:
    arrays = [part if isinstance(part, pa.Array) else pa.array(part, pa.string()) for part in parts]
    return pa.concat_arrays([array if array.type == _TEXT else array.cast(_TEXT) for array in arrays])
