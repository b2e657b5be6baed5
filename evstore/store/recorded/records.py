"""What a recorder's calls are saved as, and the events that they become. One call is one record."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Any, Self

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from evstore import events
from evstore.events.batch import Batch
from evstore.events.recording import Advanced, Attached, Inherited, Overtaken, Violated
from evstore.events.spec import Spec, canonical
from evstore.store.recorded import columns

_BESIDE_DRAWS = {kind.label: kind for kind in (Inherited, Violated, Advanced, Overtaken)}


class Part(msgspec.Struct, array_like=True, gc=False):
    """Saved as an array with no field names."""


class Preamble(Part, tag=10):
    """The first record of every segment of a spool."""

    name: str
    random_seed: int | None
    settings: str
    """As JSON, which holds integers of any width."""
    operators: tuple[str, ...]
    higher_is_better: bool
    about: dict[str, Any]
    at: datetime

    @classmethod
    def of(cls, name: str, spec: Spec, at: datetime) -> Self:
        """For a run with this spec."""
        settings = canonical(spec.settings)
        return cls(name, spec.random_seed, settings, spec.operators, spec.higher_is_better, spec.about, at)

    def spec(self) -> Spec:
        """The start of the run's log."""
        return Spec(
            kind="recorded",
            random_seed=self.random_seed,
            settings=json.loads(self.settings),
            operators=self.operators,
            measures=None,
            higher_is_better=self.higher_is_better,
            about=self.about,
        )


class Names(Part, tag=11):
    """New measures, from this position on."""

    position: int
    names: Sequence[str]


class Details(Part):
    """What a candidate has besides its numbers."""

    element: str | None
    edit: str | None
    fingerprint: int | None
    size: int | None
    data: bytes | None


class Draws(Part, tag=12):
    """Rows of one `columns.RowLayout`."""

    width: int
    name_bytes: int
    rows: memoryview
    details: Sequence[Details] = ()
    """One for each row, or none at all."""
    beside: dict[str, dict[str, list[Any]]] = {}
    """The columns of the events that come with these, by label."""


class Admissions(Part, tag=13):
    """Candidates that live on, and what each earned."""

    round: int
    ids: list[int]
    rewards: list[int]


class Evictions(Part, tag=14):
    """Candidates that no longer live on."""

    round: int
    ids: list[int]


class Score(Part, tag=15):
    """What an evaluator said."""

    id: int
    round: int
    check_number: int
    score: float | None


class Attachment(Part, tag=16):
    """A file."""

    name: str
    data: bytes
    at: datetime


class Resumption(Part, tag=17):
    """Another process took up the run."""

    at: datetime


class End(Part, tag=18):
    """The recorder closed."""

    status: str
    elapsed_s: float
    at: datetime


AnyRecord = Preamble | Names | Draws | Admissions | Evictions | Score | Attachment | Resumption | End


def as_batch(records: Sequence[AnyRecord]) -> Batch:
    """The events of these records, which need no earlier ones."""
    batch = Batch()
    kinds: defaultdict[type, list[Any]] = defaultdict(list)
    for record in records:
        kinds[type(record)].append(record)
    if draws := kinds[Draws]:
        _add_draws(batch, draws)
    if admitted := kinds[Admissions]:
        batch.add_columns(events.Admitted, **_ids(admitted), reward=_joined(a.rewards for a in admitted))
    if evicted := kinds[Evictions]:
        batch.add_columns(events.Evicted, **_ids(evicted))
    batch.add(
        *(
            events.Named(position=at, name=n)
            for r in kinds[Names]
            for at, n in enumerate(r.names, r.position)
        ),
        *(
            events.Scored(round=r.round, epoch=0, check_number=r.check_number, id=r.id, score=r.score)
            for r in kinds[Score]
        ),
        *(Attached(name=r.name, data=r.data, at=r.at) for r in kinds[Attachment]),
        *(events.Launched(workers=None, budget="{}", at=r.at) for r in kinds[Resumption]),
        *(events.Ended(status=r.status, reason=None, elapsed_s=r.elapsed_s, at=r.at) for r in kinds[End]),
    )
    return batch


def _add_draws(batch: Batch, draws: Sequence[Draws]) -> None:
    parts: defaultdict[tuple[int, int], list[memoryview]] = defaultdict(list)
    for d in draws:
        parts[d.width, d.name_bytes].append(d.rows)
    table = pa.concat_tables([columns.layout(*shape).unpacked(rows) for shape, rows in parts.items()])
    if len(parts) > 1:
        table = table.take(pc.sort_indices(table["id"]))
    drawn: dict[str, Any] = dict(zip(table.column_names, table.columns, strict=True))
    if any(d.details for d in draws):
        nothing = Details(None, None, None, None, None)
        details = _joined(
            d.details or [nothing] * (len(d.rows) // columns.layout(d.width, d.name_bytes).row.size)
            for d in draws
        )
        drawn |= {name: [getattr(d, name) for d in details] for name in Details.__struct_fields__}
        data = drawn.pop("data")
        kept = [row for row, content in enumerate(data) if content is not None]
        batch.add_columns(events.Kept, id=drawn["id"].to_numpy()[kept], data=[data[row] for row in kept])
    batch.add_columns(events.Drawn, **drawn)
    for label, kind in _BESIDE_DRAWS.items():
        if beside := [d.beside[label] for d in draws if label in d.beside]:
            batch.add_columns(kind, **{name: _joined(part[name] for part in beside) for name in beside[0]})


def _ids(records: Sequence[Admissions | Evictions]) -> dict[str, list[int]]:
    return {"round": [r.round for r in records for _ in r.ids], "id": _joined(r.ids for r in records)}


def _joined(parts: Any) -> list[Any]:
    return list(chain.from_iterable(parts))
