"""Events that are appended, hashed and folded together, held as columns."""

from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.events import KINDS
from evstore.events.arrays import from_values, numbers_of
from evstore.events.base import Event, schema
from evstore.events.base import columns as columns_of

E = TypeVar("E", bound=Event)


class Batch:
    """Add a few events as objects and many as columns. Within a kind they keep the order of adding."""

    def __init__(self, *events: Event) -> None:
        self._tables: dict[type[Event], pa.Table] = {}
        self._loose: dict[type[Event], list[Any]] = {}
        self.add(*events)

    def add(self, *events: Event) -> None:
        for event in events:
            self._loose.setdefault(type(event), []).append(event)

    def add_columns(self, kind: type[Event], /, **columns: Any) -> None:
        """Add rows from arrays of one length. A scalar stands for all rows, and a missing column is NULL."""
        count = max(len(value) for value in columns.values() if not _is_scalar(value))
        if unknown := columns.keys() - kind.__struct_fields__:
            raise TypeError(f"{kind.__name__} has no field {unknown.pop()}")
        arrays = [_array(columns.get(field.name), field.arrow_type, count) for field in columns_of(kind)]
        self.add_table(kind, pa.Table.from_arrays(arrays, schema=schema(kind)))

    def add_table(self, kind: type[Event], table: pa.Table) -> None:
        if kind in self:
            table = pa.concat_tables([self.table(kind), table])
        if table.num_rows:
            self._tables[kind] = table

    def table(self, kind: type[Event]) -> pa.Table:
        if events := self._loose.pop(kind, None):
            self.add_table(kind, as_table(kind, events))
        return self._tables[kind] if kind in self._tables else _no_rows(kind)

    def events(self, kind: type[E]) -> list[E]:
        if kind not in self._tables:
            return list(self._loose.get(kind, ()))
        return as_events(kind, self.table(kind))

    def __contains__(self, kind: type[Event]) -> bool:
        return kind in self._tables or kind in self._loose

    def __iter__(self) -> Iterator[tuple[type[Event], pa.Table]]:
        return ((kind, self.table(kind)) for kind in self.kinds())

    def kinds(self) -> list[type[Event]]:
        """Those that it has, in the order of `KINDS`."""
        return [kind for kind in KINDS if kind in self._tables or kind in self._loose]


def as_table(kind: Any, rows: list[Any]) -> pa.Table:
    arrays = [from_values([getattr(row, f.name) for row in rows], f.arrow_type) for f in columns_of(kind)]
    return pa.Table.from_arrays(arrays, schema=schema(kind))


def as_events(kind: type[E], table: pa.Table) -> list[E]:
    return [kind(**row) for row in table.to_pylist()]


def is_valid(array: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    """Whether each row is not NULL. Arrow's own functions are slow to call on a short column."""
    if array.null_count in (0, len(array)):
        return np.full(len(array), not array.null_count)
    return numbers_of(array.is_valid())


def filled(array: pa.Array | pa.ChunkedArray, null: int | bool) -> NDArray[Any]:
    """Integers or flags, with this value for NULL."""
    if array.null_count == len(array):
        return np.full(len(array), null)
    return numbers_of(array.fill_null(null) if array.null_count else array)


@cache
def _no_rows(kind: type[Event]) -> pa.Table:
    return as_table(kind, [])


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__")


def _array(value: Any, arrow_type: pa.DataType, count: int) -> pa.Array:
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return value if value.type == arrow_type else value.cast(arrow_type)
    if value is None:
        return pa.nulls(count, arrow_type)
    if _is_scalar(value):
        return pa.repeat(pa.scalar(value, arrow_type), count)
    return pa.array(value, arrow_type)
