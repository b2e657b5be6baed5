"""A recorded run as it grows: each call is judged, saved and counted, or else leaves no trace."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evstore.events.recording import Inherited
from evstore.events.spec import Spec
from evstore.recording.arguments import SEED_OPERATOR, Candidate, operator_codes
from evstore.recording.measures import Packer
from evstore.recording.outbox import Outbox
from evstore.recording.tally import Tally
from evstore.rules.front import Ids
from evstore.rules.history import NO_MARK, NO_PARENT, SEED, History
from evstore.rules.objectives import Floats, Goal
from evstore.store.recorded import columns, records
from evstore.store.recorded.columns import NONE, pack_head, pack_rest

_CHANGED = columns.VERDICTS.index("changed")


class Journal:
    """For one thread at a time. It takes arguments that have been checked."""

    def __init__(self, outbox: Outbox, spec: Spec, goal: Goal, round_draws: int) -> None:
        self.outbox, self.history = outbox, History(goal)
        self.tally = Tally(spec, self.history)
        self.count = self.draws = self.latest_round = self.checks = 0
        self._round_draws, self._plain = round_draws, goal.is_plain
        self._encoded: dict[str | None, tuple[bytes, int]] = {None: (b"", NONE)}
        self._usual: dict[str | None, tuple[bytes, bytes]] = {}
        """The fixed parts of a row, for each operator that `add` has seen with `_usual_bytes` of measures."""
        self._usual_bytes = 0

    @property
    def round(self) -> int:
        """That of the next draw, unless it is told one."""
        return max(self.latest_round, self.draws // self._round_draws)

    def add_usual(self, parent: Any, operator: Any, measures: Any, round: Any, packer: Packer) -> bool:
        """Add a draw that is like an earlier one but for its numbers, and is plainly a change, or else not.

        Most calls end here, so it is written for speed. Its arguments are unchecked.
        """
        id = self.count
        try:
            rest, name = self._usual[operator]
            values = packer.in_order(measures)
            packed = packer.pack_values(*values)
        except (KeyError, IndexError, TypeError, ValueError, struct.error):
            return False
        if parent is None:
            parent = NO_PARENT
        elif type(parent) is Candidate:
            parent = parent.id
        elif type(parent) is not int or parent < 0:
            return False
        if parent >= id or len(measures) != len(values) or len(packed) != self._usual_bytes:
            return False
        if round is None:
            if (round := self.draws // self._round_draws) < self.latest_round:
                round = self.latest_round
        elif type(round) is not int or not self.latest_round <= round < 2**31:
            return False
        history, tally, first = self.history, self.tally, float(values[0])
        try:
            if (gain := history.add_if_clear(parent, first, packed)) is None:
                return False
            tally.operators.append(operator)
            tally.rounds.append(round)
            self.outbox.put(pack_head(id, parent, first * history.sign, gain, round, rest) + packed + name)
        except BaseException:
            self._forget(id)
            raise
        self.count, self.latest_round = id + 1, round
        self.draws += 1
        return True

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
        name, length = self._encoded.get(operator) or self._encode(operator)
        try:
            verdict, loss, gain = history.add(parent, packed, (details and details.fingerprint) or NO_MARK)
            tally.operators.append(operator if is_draw else None)
            tally.rounds.append(round)
            donor, logged = others[0] if others else NONE, verdict if is_draw else SEED
            rest = pack_rest(donor, length, len(packed), logged)
            row = pack_head(id, parent, loss, gain, round, rest) + packed + name
            self.outbox.put(row if details is None else records.Draws(row, 1, (details,)))
        except BaseException:
            self._forget(id)
            raise
        if len(packed) != self._usual_bytes:
            self._usual, self._usual_bytes = {}, len(packed)
        if operator not in self._usual and operator not in (None, SEED_OPERATOR):
            self._usual[operator] = pack_rest(NONE, length, len(packed), _CHANGED), name
        self.count = id + 1
        self.draws += is_draw
        if round > self.latest_round:
            self.latest_round = round
        return verdict if is_draw else _CHANGED

    def extend(
        self, parents: Ids, operator: Any, measures: Floats, round: Any, details: Sequence[records.Details]
    ) -> NDArray[np.int8]:
        """A candidate for each row of `parents` and `measures`, and their verdicts."""
        first, count, orphans = self.count, len(parents), parents[:, 0] == NO_PARENT
        names, codes = operator_codes(operator, orphans)
        is_draw = ~(orphans & np.array([name == SEED_OPERATOR for name in names])[codes])
        if round is None:
            earlier = self.draws + np.cumsum(is_draw) - is_draw
            round = np.maximum(earlier // self._round_draws, self.latest_round)
        rounds, ids = np.full(count, round, np.int32), np.arange(first, first + count)
        texts, lengths = zip(*(self._encoded.get(name) or self._encode(name) for name in names), strict=True)
        picks = codes if len(names) > 1 else codes[:1]
        try:
            marks = [each.fingerprint for each in details] or None
            judgement = self.history.extend(parents[:, 0], is_draw, measures, marks)
            self.tally.extend(names, np.where(is_draw, codes, len(names)), rounds)
            rows = columns.packed(
                measures,
                np.array(texts)[picks],
                id=ids,
                parent=parents[:, 0],
                donor=parents[:, 1] if parents.shape[1] > 1 else NONE,
                loss=judgement.losses,
                gain=judgement.gains,
                round=rounds,
                operator_bytes=np.array(lengths)[picks],
                verdict=judgement.verdicts,
            )
            beside = judgement.standings | _inherited(ids, parents)
            listed = {kind.label: _listed(fields) for kind, fields in beside.items()}
            self.outbox.put(records.Draws(rows, count, details, listed))
        except BaseException:
            self._forget(first)
            raise
        self.count_in(is_draw, rounds)
        return np.maximum(judgement.verdicts, _CHANGED)

    def count_in(self, is_draw: NDArray[np.bool_], rounds: NDArray[np.int32]) -> None:
        """Candidates that have been saved."""
        self.count += len(is_draw)
        self.draws += int(np.count_nonzero(is_draw))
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

    def _encode(self, operator: str | None) -> tuple[bytes, int]:
        name = str(operator).encode()
        return self._encoded.setdefault(operator, (name, len(name)))

    def _forget(self, count: int) -> None:
        self.history.truncate(count)
        del self.tally.operators[count:], self.tally.rounds[count:]


def _inherited(ids: Ids, parents: Ids) -> dict[Any, dict[str, NDArray[Any]]]:
    if parents.shape[1] <= 2:
        return {}
    rows, places = np.nonzero(parents[:, 2:] != NO_PARENT)
    fields = {"id": ids[rows], "position": places + 3, "parent": parents[rows, places + 2]}
    return {Inherited: fields} if len(rows) else {}


def _listed(fields: Mapping[str, NDArray[Any]]) -> dict[str, list[Any]]:
    """With None for NaN."""
    return {name: [v if v == v else None for v in values.tolist()] for name, values in fields.items()}
