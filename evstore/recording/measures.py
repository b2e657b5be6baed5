"""A recorder's measures: from names to positions, and from what libraries hand out to doubles."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from evstore.errors import BadInput
from evstore.problems.custom.numbers import number
from evstore.rules.objectives import Floats, Goal

MOST_MEASURES = 1000
RISING = ("combined_score", "fitness", "score", "reward", "accuracy", "acc", "auc", "f1")
"""Names of measures that are nearly always better when higher."""


class Packer:
    """Gives each measure its position. The goal's come first, and `named` is told of new ones."""

    def __init__(self, goal: Goal, named: Callable[[int, Sequence[str]], None]) -> None:
        self._goal, self._named = goal, named
        self.restore(())

    def restore(self, names: Sequence[str]) -> None:
        """Take these as the names so far."""
        self.names = tuple(names)
        self._pack_values = struct.Struct(f"{len(names)}d").pack
        self._in_order: Callable[[Any], Sequence[Any]] = (
            itemgetter(*names) if len(names) > 1 else lambda measures: (measures[names[0]],)
        )
        """From a dict that has every name, their values."""

    def pack(self, measures: Any) -> bytes:
        """One candidate's. It is quickest when each call gives the same names."""
        try:
            if type(measures) is dict and len(measures) == len(self.names):
                return self._pack_values(*self._in_order(measures))
        except (KeyError, IndexError, TypeError, ValueError, struct.error):
            pass
        given = measures if hasattr(measures, "items") else self._by_objective(measures)
        values = {name: number(value, f"The measure {name!r}") for name, value in given.items()}
        self._learn(values)
        return self._pack_values(*[values.get(name, math.nan) for name in self.names])

    def columns(self, measures: Any) -> dict[str, Floats]:
        """Many candidates', from a dict of arrays, a frame, or an array with a column for each objective."""
        names = getattr(measures, "column_names", None) or getattr(measures, "columns", None)
        if names is None:
            names = getattr(getattr(measures, "dtype", None), "names", None)
        if names is not None:
            measures = {name: measures[name] for name in names}
        elif measures is None:
            measures = {}
        elif not isinstance(measures, Mapping):
            if (table := _floats(measures, "The measures")).ndim not in (1, 2):
                raise BadInput('The measures must have a row for each candidate, as in {"loss": losses}.')
            measures = self._by_objective(list(np.atleast_2d(table.T)))
        return {name: _column(values, f"The measure {name!r}") for name, values in measures.items()}

    def matrix(self, columns: Mapping[str, Floats], count: int) -> Floats:
        """What `columns` returned, as rows by positions."""
        self._learn(columns)
        matrix = np.empty((count, len(self.names)))
        for place, name in enumerate(self.names):
            matrix[:, place] = columns.get(name, math.nan)
        return matrix

    def _by_objective(self, values: Any) -> dict[str, Any]:
        """Values with no names are the objectives, in order."""
        if values is None:
            return {}
        listed = values if isinstance(values, list | tuple) else np.ravel(values).tolist()
        default = self.names[0] if self.names else "score" if self._goal.higher_is_better else "loss"
        names = [objective.name or default for objective in self._goal.objectives]
        if len(listed) not in (0, len(names)):
            raise BadInput(
                f"Measures with no names are the objectives. This run has {len(names)}, not {len(listed)}."
                ' Name them, as in {"loss": 0.3, "size": 7}, or pass objectives=[...] to evstore.record.'
            )
        return dict(zip(names, listed, strict=False))

    def _learn(self, given: Mapping[str, Any]) -> None:
        wanted = list(given)
        if wanted and not self.names:
            free = [name for name in wanted if name not in self._goal.names]
            default = "loss" if "loss" in free or not free else free[0]
            if self._goal.names[0] is None and default in self._goal.names:
                raise BadInput(f"Name the objective, as in evstore.record(objective={default!r}).")
            wanted = [name or default for name in self._goal.names] + wanted
        known = set(self.names)
        if fresh := [name for name in dict.fromkeys(wanted) if name not in known]:
            for name in fresh:
                if not isinstance(name, str) or not name.isprintable():
                    raise BadInput(f"A measure's name must be printable text, not {name!r}.")
            if len(known) + len(fresh) > MOST_MEASURES:
                raise BadInput(f"A run can have {MOST_MEASURES} measures. Is a value being used as a name?")
            self._named(len(known) + 1, [str(name) for name in fresh])
            self.restore([*self.names, *fresh])


def _column(values: Any, what: str) -> Floats:
    column = _floats(values, what)
    if column.ndim == 0 or column.size != len(column):
        raise BadInput(f"{what} must have one number for each candidate, and has the shape {column.shape}.")
    return column.reshape(len(column))


def _floats(values: Any, what: str) -> Floats:
    if type(values) is np.ndarray and values.dtype == float:
        return values
    if hasattr(values, "filled"):  # A masked array
        values = values.astype(float).filled(np.nan)
    try:
        given = np.asarray(values)
    except (ValueError, TypeError, RuntimeError):  # Rows of several shapes, or tensors that numpy cannot view
        return np.array([number(value, what) for value in values], float)
    if given.dtype.kind in "biuf":
        return given.astype(float, copy=False)
    return np.array([number(value, what) for value in given.ravel().tolist()], float).reshape(given.shape)
