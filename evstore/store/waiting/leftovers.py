"""What a killed evstore 0.1 or 0.2 left beside a store: paid answers, and recorders' last calls.

Their files are called `.NAME.evstore-ROLE`, and have no folder. Answers were written as they are today.
"""

import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from evstore.events.spec import canonical
from evstore.store.disk import files
from evstore.store.disk.locks import Lock
from evstore.store.hashes import RECORDED
from evstore.store.recorded import columns, records
from evstore.store.recorded.columns import NONE
from evstore.store.recorded.records import Part
from evstore.store.recorded.segments import ONE_RECORD
from evstore.store.waiting.pending import PendingEvents

_WORD = 8
_FULL_REWARD = 10**9
_WITHOUT_EVENTS = ("lock", "holder", "reserve", "working", "working.wal", "next")


class _OldOpening(Part, tag=0):
    name: str
    random_seed: int | None
    settings: dict[str, Any]
    operators: tuple[str, ...]
    higher_is_better: bool
    about: dict[str, Any]
    at: datetime


class _OldName(Part, tag=1):
    position: int
    name: str


class _OldDetails(Part):
    donor: int | None = None
    element: str | None = None
    edit: str | None = None
    fingerprint: int | None = None
    data: bytes | None = None


class _OldDraw(Part, tag=2):
    id: int
    round: int
    parent: int | None
    operator: str | None
    packed: bytes
    verdict: str | None
    parent_loss: float
    details: _OldDetails | None


class _OldAdmission(Part, tag=3):
    id: int
    round: int
    loss: float
    parent_loss: float


class _OldEviction(Part, tag=4):
    id: int
    round: int


class _OldScore(records.Score, tag=5):
    pass


class _OldEnd(records.End, tag=6):
    pass


_OldRecord = _OldOpening | _OldName | _OldDraw | _OldAdmission | _OldEviction | _OldScore | _OldEnd


class Leftovers:
    """The files of processes that have died. Those of a living one are its own to add."""

    def __init__(self, store: Path, listing: files.Listing = files.hidden_names) -> None:
        self._store = store
        is_written = Lock(files.beside(store, "lock")).is_held()
        self.answers = [] if is_written else files.of_format_1(store, "answers", listing)
        self._segments = {
            path: data
            for path in ([] if is_written else files.of_format_1(store, "records", listing))
            if path.suffix[1:].isdecimal()
            and not Lock(path.with_suffix(".lock")).is_held()
            and (data := files.read_if_there(path))
        }

    def __bool__(self) -> bool:
        return bool(self.answers or self._segments)

    def add_segments(self, pending: PendingEvents, misfits: list[Path]) -> Iterator[None]:
        """Append a batch for each segment, and yield after it. One of an unknown run goes into `misfits`."""
        for path, data in self._segments.items():
            calls = _decoded(data)
            if not calls or not isinstance(opening := calls.pop(0), _OldOpening):
                continue
            number, run = int(path.suffix[1:]), pending.recorded_run(opening.about["token"])
            if run is None and number:
                misfits.append(path)
                continue
            if run is None:
                fields = msgspec.structs.asdict(opening)
                fields["settings"] = canonical(opening.settings)
                run = pending.free_name(opening.name)
                pending.begin(run, records.Preamble(**fields).spec().opening(opening.at))
            if number > pending.heads[run].segment:
                sign = -1.0 if opening.higher_is_better else 1.0
                batch = records.as_batch([_as_today(call, sign) for call in calls])
                pending.appender(run).append(RECORDED, number, batch)
                yield

    def spent_files(self) -> list[Path]:
        """Those that are of no use once the events are published."""
        if not self:
            return []
        locks = (path.with_suffix(".lock") for path in self._segments)
        return [*self._segments, *locks, *(files.beside(self._store, role) for role in _WITHOUT_EVENTS)]


def _decoded(segment: bytes) -> list[_OldRecord]:
    """A segment's first word has the count and the size of its whole records."""
    count, size = divmod(int.from_bytes(segment[:_WORD], "little"), ONE_RECORD)
    as_array = b"\xdd" + count.to_bytes(4, "big") + segment[_WORD : _WORD + size]
    return msgspec.msgpack.decode(as_array, type=list[_OldRecord])


def _as_today(call: Any, sign: float) -> records.AnyRecord:
    match call:
        case _OldName(position, name):
            return records.Names(position, [name])
        case _OldAdmission(id, round, loss, parent_loss):
            gain = parent_loss - loss
            paid = math.ceil(gain / max(abs(parent_loss), gain) * _FULL_REWARD) if 0 < gain < math.inf else 0
            return records.Admissions(round, [id], [paid])
        case _OldEviction(id, round):
            return records.Evictions(round, [id])
        case _OldScore():
            return records.Score(*msgspec.structs.astuple(call))
        case _OldEnd():
            return records.End(*msgspec.structs.astuple(call))
    return _draw(call, sign)


def _draw(old: _OldDraw, sign: float) -> records.Draws:
    measures, more = np.frombuffer(old.packed), old.details or _OldDetails()
    loss = float(measures[0]) * sign if len(measures) else math.nan
    parent, donor = (NONE if id is None else id for id in (old.parent, more.donor))
    tail = columns.tail(donor, columns.VERDICTS.index(old.verdict) if old.verdict else NONE, old.operator)
    layout = columns.layout(len(measures), columns.room_for(old.operator))
    row = layout.row.pack(old.id, parent, loss, old.parent_loss - loss, old.round, old.packed, tail)
    size = len(more.data) - 1 if more.data else None
    details = records.Details(more.element, more.edit, more.fingerprint, size, more.data or None)
    return records.Draws(layout.width, layout.name_bytes, memoryview(row), [details])
