"""The screen for recorded and imported candidates. Recording, importing and replay all judge with it."""

import math
from array import array
from collections.abc import Sequence
from copy import copy
from struct import Struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evstore.rules.front import Front, Ids, Standings, standings
from evstore.rules.objectives import Floats, Goal, finite
from evstore.rules.rewards import FULL_REWARD
from evstore.rules.screen import CHANGED, INVALID, NO_OP, VERDICTS

SEED = NO_PARENT = -1
NO_MARK = 0
_SCANNED_ROWS = 1024
_CHANGED, _NO_OP, _INVALID = map(VERDICTS.index, (CHANGED, NO_OP, INVALID))
_first_double = Struct("d").unpack_from


class Judgement(NamedTuple):
    """What the rules make of some candidates. NaN is no loss, or no gain."""

    verdicts: NDArray[np.int8]
    """Positions in `VERDICTS`, or `SEED`."""
    losses: Floats
    gains: Floats
    standings: Standings


class History:
    """Candidates by id, from 0. Their measures are by position, and begin with the goal's.

    A draw is a no-op if it has its parent's content or, when either has none, its parent's measures.
    Otherwise it is invalid if it has neither content nor a measure. A mark is the fingerprint of a content.
    """

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.sign = -1.0 if goal.higher_is_better else 1.0
        self._parents, self._marks, self._firsts = array("q"), array("q"), array("d")
        self._packed, self._ends = bytearray(), array("q", [0])
        self._clear_bytes = 0
        self._front = Front()
        self._earlier = (0, self._front)

    def __len__(self) -> int:
        return len(self._parents)

    def extend(
        self, parents: Ids, is_draw: Any, measures: Floats, marks: Sequence[int | None] | Ids | None = None
    ) -> Judgement:
        """Add a candidate for each row of `measures`. A parent may be an earlier one of the same rows."""
        self._catch_up()
        first, count, goal = len(self), len(measures), self.goal
        measures = finite(_widened(measures, len(goal.names)))
        if not isinstance(marks, np.ndarray):
            marks = (
                np.zeros(count, np.int64) if marks is None else np.array([m or NO_MARK for m in marks], int)
            )
        self._parents.frombytes(parents.astype(np.int64, copy=False).tobytes())
        self._marks.frombytes(marks.tobytes())
        self._firsts.frombytes(measures[:, 0].tobytes())
        self._ends.frombytes((len(self._packed) + 8 * measures.shape[1] * np.arange(1, count + 1)).tobytes())
        self._packed += measures.tobytes()

        theirs = self._measures(parents, len(goal.names))
        verdicts = np.zeros(count, np.int8)
        # Most rows are settled by their first measure.
        unclear = np.isnan(measures[:, 0]) | (measures[:, 0] == theirs[:, 0]) | (marks != NO_MARK)
        if len(rows := np.flatnonzero(unclear)):
            verdicts[rows] = self._screened(parents[rows], measures[rows], marks[rows])
        verdicts[np.logical_not(is_draw)] = SEED
        self._earlier, self._front = (first, self._front), copy(self._front)
        placed = standings(goal, self._front, np.arange(first, first + count), measures)
        return Judgement(verdicts, goal.losses(measures), goal.gains(measures, theirs), placed)

    def add(self, parent: int, packed: bytes, mark: int) -> tuple[int, float, float]:
        """A draw's verdict, loss and gain, as `extend` gives them but quicker. Only for a plain goal."""
        self._catch_up()
        first = _first_double(packed)[0] if packed else math.nan
        loss = first * self.sign
        gain = math.nan if parent < 0 else self._firsts[parent] * self.sign - loss
        if mark and parent >= 0 and self._marks[parent]:
            verdict = _NO_OP if self._marks[parent] == mark else _CHANGED
        elif (gain and gain - gain == 0) or (parent < 0 and first - first == 0):
            verdict = _CHANGED
        elif not (ours := _known(packed)):
            verdict = _CHANGED if mark else _INVALID
        elif parent >= 0 and ours == _known(self._packed[self._ends[parent] : self._ends[parent + 1]]):
            verdict = _NO_OP
        else:
            verdict = _CHANGED
        self._parents.append(parent)
        self._marks.append(mark)
        self._firsts.append(first)
        self._packed += packed
        self._ends.append(len(self._packed))
        return verdict, loss, gain

    def for_clear_changes(self, width: int) -> tuple["array[float]", "array[int]", bytearray]:
        """The first measures, the parents and all measures as doubles: the quickest way to add a draw.

        One with no content and `width` measures, whose first alone shows a change, may be appended to these.
        """
        self._catch_up()
        self._clear_bytes = 8 * width
        return self._firsts, self._parents, self._packed

    def truncate(self, count: int) -> None:
        """Forget the candidates of the last call, which could not be saved."""
        del self._parents[count:], self._marks[count:], self._firsts[count:], self._ends[count + 1 :]
        del self._packed[self._ends[-1] + (count - len(self._marks)) * self._clear_bytes :]
        if self._earlier[0] == count:
            self._front = self._earlier[1]

    def rewards(self, ids: Ids) -> NDArray[np.int64]:
        """What admitting each would earn."""
        width = len(self.goal.names)
        return self.goal.rewards(self._measures(ids, width), self._measures(_at(self._parents, ids), width))

    def reward(self, id: int) -> int:
        """As `rewards` gives it, but quicker."""
        if not self.goal.is_plain:
            return int(self.rewards(np.array([id]))[0])
        before = math.nan if self._parents[id] < 0 else self._firsts[self._parents[id]] * self.sign
        gain = before - self._firsts[id] * self.sign
        return math.ceil(gain / max(abs(before), gain) * FULL_REWARD) if 0 < gain < math.inf else 0

    def same_content(self, parent: int, mark: int) -> bool:
        """Whether `parent` has content with this mark."""
        self._catch_up()
        return self._marks[parent] == mark

    def unmeasured(self) -> list[int]:
        """The places of the goal's measures that no candidate has a value for."""
        lacking = np.ones(width := len(self.goal.names), bool)
        for start in range(0, len(self), _SCANNED_ROWS):
            ids = np.arange(start, min(start + _SCANNED_ROWS, len(self)))
            if not (lacking := lacking & np.isnan(self._measures(ids, width)).all(axis=0)).any():
                break
        return [int(place) for place in np.flatnonzero(lacking)]

    def _catch_up(self) -> None:
        """Fill in what those who use `for_clear_changes` leave out."""
        if lag := len(self._firsts) - len(self._marks):
            step = self._clear_bytes
            self._marks.frombytes(bytes(8 * lag))
            self._ends.extend(range(self._ends[-1] + step, len(self._packed) + 1, step))

    def _screened(self, parents: Ids, measures: Floats, marks: Ids) -> NDArray[Any]:
        known, parent_marks = ~np.isnan(measures), np.where(parents < 0, NO_MARK, _at(self._marks, parents))
        widest = int((_at(self._ends, parents + 1) - _at(self._ends, np.maximum(parents, 0))).max()) // 8
        ours = _widened(measures, widest)
        theirs = self._measures(parents, ours.shape[1])
        alike = ((ours == theirs) | (np.isnan(ours) & np.isnan(theirs))).all(axis=1) & known.any(axis=1)
        marked = marks != NO_MARK
        same = np.where(marked & (parent_marks != NO_MARK), marks == parent_marks, alike)
        return np.where(same, _NO_OP, np.where(marked | known.any(axis=1), _CHANGED, _INVALID))

    def _measures(self, ids: Ids, width: int) -> Floats:
        """The first `width` of each, and NaN for `NO_PARENT`."""
        if width == 1:
            return finite(np.where(ids < 0, np.nan, _at(self._firsts, ids))[:, None])
        places = _at(self._ends, ids)[:, None] // 8 + np.arange(width)
        held = (places < _at(self._ends, ids + 1)[:, None] // 8) & (ids >= 0)[:, None]
        found = np.full(places.shape, np.nan)
        found[held] = np.frombuffer(self._packed).take(places[held])
        return finite(found)


def _at(values: "array[Any]", places: Ids) -> NDArray[Any]:
    # The view gets no name: an array cannot grow while a traceback holds a view of it.
    return np.frombuffer(values, values.typecode).take(places)


def _widened(measures: Floats, width: int) -> Floats:
    if (lacking := width - measures.shape[1]) <= 0:
        return measures
    return np.hstack([measures, np.full((len(measures), lacking), np.nan)])


def _known(packed: bytes | bytearray) -> dict[int, float]:
    return {place: value for place, value in enumerate(array("d", packed)) if value - value == 0}
