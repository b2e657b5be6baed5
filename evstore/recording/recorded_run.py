"""A recorded run as it grows: each call is judged, saved and counted, or else leaves no trace."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evstore.events.recording import Inherited
from evstore.events.spec import Spec
from evstore.recording.arguments import SEED_OPERATOR, operator_codes
from evstore.recording.measures import Packer
from evstore.recording.outbox import Outbox
from evstore.recording.shortcut import Shortcut, no_shortcut, shortcut
from evstore.recording.tally import Tally
from evstore.rules.front import Ids
from evstore.rules.history import NO_MARK, NO_PARENT, SEED, History
from evstore.rules.objectives import Floats, Goal
from evstore.store.recorded import columns, records
from evstore.store.recorded.columns import NONE

_CHANGED = columns.VERDICTS.index("changed")


class RecordedRun:
    """For one thread at a time. It takes arguments that have been checked."""

    def __init__(self, outbox: Outbox, packer: Packer, spec: Spec, goal: Goal, round_draws: int) -> None:
        self.outbox, self.packer, self.history = outbox, packer, History(goal)
        self.tally = Tally(spec, self.history)
        self._seeds = self.latest_round = self.checks = 0
        self.round_ends = 0
        """Until this id, a draw that is told no round is known to be of the latest one."""
        self._round_draws, self._plain = round_draws, goal.is_plain
        self.shortcut: Shortcut = no_shortcut
        """Quicker than `add`, for draws like those that it has seen."""
        self._layout, self._tails = columns.layout(0, columns.room_for(None)), dict[str, bytes]()

    @property
    def count(self) -> int:
        """The candidates so far."""
        return len(self.tally.operators)

    @property
    def round(self) -> int:
        """That of the next draw, unless it is told one."""
        return max(self.latest_round, (self.count - self._seeds) // self._round_draws)

    def enter(self, round: int | None) -> None:
        """Make this the latest round, or that of the next draw if it is None. It may not have passed."""
        self.latest_round = self.round if round is None else round
        self.tally.enter(self.latest_round)
        self.round_ends = self._seeds + (self.latest_round + 1) * self._round_draws

    def add(
        self,
        parent: int,
        operator: str | None,
        packed: bytes,
        round: int | None,
        others: Sequence[int] = (),
        details: records.Details | None = None,
    ) -> int:
        """One candidate, and its verdict."""
        if len(others) > 1 or not self._plain:
            parents, measures = np.array([[parent, *others]]), np.frombuffer(packed)[None]
            return int(self.extend(parents, operator, measures, round, [details] if details else ())[0])
        id, history, tally = self.count, self.history, self.tally
        round = self.round if round is None else round
        is_draw = parent >= 0 or operator != SEED_OPERATOR
        layout = self._layout_for(len(packed) // 8, operator)
        try:
            verdict, loss, gain = history.add(parent, packed, (details and details.fingerprint) or NO_MARK)
            self.round_ends = 0
            tally.enter(round)
            tally.operators.append(operator if is_draw else None)
            tail = columns.tail(others[0] if others else NONE, verdict if is_draw else SEED, operator)
            row = memoryview(layout.row.pack(id, parent, loss, gain, round, packed, tail))
            self.outbox.put(
                records.Draws(layout.width, layout.name_bytes, row, (details,) if details else ())
            )
        except BaseException:
            self.forget(id)
            raise
        self._seeds += not is_draw
        if round > self.latest_round:
            self.latest_round = round
        if layout is not self._layout and layout.width:
            self.shortcut, self._layout = shortcut(self, self.packer.names, layout, self._tails), layout
        if (
            operator is not None
            and operator != SEED_OPERATOR
            and operator not in self._tails
            and layout.width
        ):
            self._tails[operator] = columns.tail(NONE, _CHANGED, operator)
        return verdict if is_draw else _CHANGED

    def extend(
        self, parents: Ids, operator: Any, measures: Floats, round: Any, details: Sequence[records.Details]
    ) -> NDArray[np.int8]:
        """A candidate for each row of `parents` and `measures`, and their verdicts."""
        first, count, orphans = self.count, len(parents), parents[:, 0] == NO_PARENT
        names, codes = operator_codes(operator, orphans)
        is_draw = ~(orphans & np.array([name == SEED_OPERATOR for name in names])[codes])
        if round is None:
            earlier = first - self._seeds + np.cumsum(is_draw) - is_draw
            round = np.maximum(earlier // self._round_draws, self.latest_round)
        rounds, ids = np.full(count, round, np.int32), np.arange(first, first + count)
        layout = self._layout_for(measures.shape[1], *names)
        picks = codes if len(names) > 1 else codes[:1]
        try:
            marks = [each.fingerprint for each in details] or None
            judgement = self.history.extend(parents[:, 0], is_draw, measures, marks)
            self.tally.extend(names, np.where(is_draw, codes, len(names)), rounds)
            rows = layout.packed(
                count,
                measures=measures,
                operator=np.array([columns.spelt(name) for name in names])[picks],
                id=ids,
                parent=parents[:, 0],
                donor=parents[:, 1] if parents.shape[1] > 1 else NONE,
                loss=judgement.losses,
                gain=judgement.gains,
                round=rounds,
                verdict=judgement.verdicts,
            )
            beside = judgement.standings | _inherited(ids, parents)
            listed = {kind.label: _listed(fields) for kind, fields in beside.items()}
            self.outbox.put(records.Draws(layout.width, layout.name_bytes, memoryview(rows), details, listed))
        except BaseException:
            self.forget(first)
            raise
        self.count_in(is_draw, rounds)
        return np.maximum(judgement.verdicts, _CHANGED)

    def count_in(self, is_draw: NDArray[np.bool_], rounds: NDArray[np.int32]) -> None:
        """Candidates that have been saved."""
        self.round_ends = 0
        self._seeds += len(is_draw) - int(np.count_nonzero(is_draw))
        self.latest_round = max(self.latest_round, int(rounds.max()))

    def admit(self, ids: Sequence[int]) -> None:
        """Those that were admitted before are passed over."""
        if fresh := [id for id in ids if id not in self.tally.admitted]:
            history = self.history
            paid = (
                [history.reward(fresh[0])] if len(fresh) == 1 else history.rewards(np.array(fresh)).tolist()
            )
            self.outbox.put(records.Admissions(self.latest_round, fresh, paid))
            self.tally.admitted.update(dict.fromkeys(fresh))

    def forget(self, count: int) -> None:
        """Drop all but so many candidates, as the rest could not be saved."""
        self.history.truncate(count)
        self.tally.truncate(count)
        self.round_ends = 0

    def _layout_for(self, width: int, *operators: str | None) -> columns.RowLayout:
        return columns.layout(width, max(self._layout.name_bytes, columns.room_for(*operators)))


def _inherited(ids: Ids, parents: Ids) -> dict[Any, dict[str, NDArray[Any]]]:
    if parents.shape[1] <= 2:
        return {}
    rows, places = np.nonzero(parents[:, 2:] != NO_PARENT)
    fields = {"id": ids[rows], "position": places + 3, "parent": parents[rows, places + 2]}
    return {Inherited: fields} if len(rows) else {}


def _listed(fields: Mapping[str, NDArray[Any]]) -> dict[str, list[Any]]:
    """With None for NaN."""
    return {name: [v if v == v else None for v in values.tolist()] for name, values in fields.items()}
