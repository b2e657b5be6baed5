"""The events of one kind in a stretch of a log, as arrays to derive from and to compare with."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.events import Event
from evstore.events.batch import filled
from evstore.replay.difference import Difference
from evstore.store.stretches import Stretch

NONE = -1
"""A NULL among integers. Among floats it is NaN, and among flags false."""


class Columns:
    def __init__(self, stretch: Stretch, kind: type[Event]) -> None:
        self.table, self._run, self._label = stretch.events.table(kind), stretch.run, kind.label
        self.seqs = stretch.seqs.get(kind, np.empty(0, np.int64))
        self._arrays: dict[str, NDArray[Any]] = {}

    def __len__(self) -> int:
        return len(self.seqs)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            column = self.table[name]
            if pa.types.is_floating(column.type):
                self._arrays[name] = column.to_numpy()
            else:
                self._arrays[name] = filled(column, False if pa.types.is_boolean(column.type) else NONE)
        return self._arrays[name]

    def codes(self, name: str, values: tuple[str, ...]) -> NDArray[np.int64]:
        """Each text's place among `values`, or NONE."""
        coded = self.table[name].combine_chunks().dictionary_encode(null_encoding="encode")
        places = [values.index(text) if text in values else NONE for text in coded.dictionary.to_pylist()]
        return np.asarray(np.take(places, coded.indices.to_numpy()), np.int64)

    def expect(self, name: str, derived: NDArray[Any], where: Any = True) -> None:
        """Raise a difference unless the field is as derived in the rows `where`."""
        logged = self[name]
        wrong = (logged != derived) & where
        if logged.dtype.kind == "f":
            wrong &= ~(np.isnan(logged) & np.isnan(derived))
        if wrong.any():
            value = derived[row := int(wrong.argmax())].item()
            raise self.difference(row, name, None if value != value else value)

    def expect_codes(
        self, name: str, values: tuple[str, ...], derived: NDArray[Any], where: Any = True
    ) -> None:
        wrong = (self.codes(name, values) != derived) & where
        if wrong.any():
            code = derived[row := int(wrong.argmax())]
            raise self.difference(row, name, None if code == NONE else values[code])

    def require(self, holds: NDArray[np.bool_], name: str, wanted: str) -> None:
        """Raise a difference at the first row of which an invariant does not hold."""
        if not holds.all():
            raise self.difference(int(holds.argmin()), name, wanted)

    def difference(self, row: int, name: str, derived: Any) -> Difference:
        logged = self.table[name][row].as_py()
        return Difference(self._run, int(self.seqs[row]), f"{self._label}.{name}", logged, derived)
