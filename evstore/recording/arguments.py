"""Ids, parents, operators and rounds, from the forms in which a recorder is given them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from operator import index
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from evstore.errors import BadInput
from evstore.rules.front import Ids
from evstore.rules.history import NO_PARENT

SEED_OPERATOR = "seed"


class Candidate(msgspec.Struct, frozen=True, gc=False):
    """What `Recorder.draw` returns. It can stand wherever its id can."""

    id: int
    verdict: str
    """`changed`, `no-op`, or `invalid` when it has neither a measure nor content. A seed is `changed`."""

    def __index__(self) -> int:
        return self.id


class Candidates(msgspec.Struct, frozen=True, eq=False):
    """What `Recorder.draw_many` returns: two numpy arrays with an item for each row."""

    ids: NDArray[np.int64]
    verdicts: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.ids)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.ids, dtype, copy=copy)


def known_id(id: Any, count: int) -> int:
    """The id of one of a run's `count` candidates."""
    if (found := _whole(id)) is None or not 0 <= found < count:
        raise _unknown(id)
    return found


def known_ids(ids: Any, count: int) -> list[int]:
    """One id or many, in order, and each only once."""
    if type(ids) in (int, Candidate) or not _is_many(ids):
        return [known_id(ids, count)]
    found = _integers(ids).ravel()
    if len(unknown := found[(found < 0) | (found >= count)]):
        raise _unknown(unknown[0].item())
    return list(dict.fromkeys(found.tolist()))


def sized(values: Any) -> Any:
    """As a list, if it can be gone through only once."""
    return list(values) if hasattr(values, "__next__") else values


def parent_table(parents: Any, count: int, first_id: int) -> Ids:
    """A row for each candidate, with its parents and then `NO_PARENT`."""
    if parents is None or not _is_many(parents):
        return np.full((count, 1), NO_PARENT if parents is None else known_id(parents, first_id))
    table = _integers(parents)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2:
        raise BadInput(
            f"The parents must be an id or a list of ids for each row, not of shape {table.shape}."
        )
    if not table.shape[1]:
        return np.full((count, 1), NO_PARENT)
    unknown = (table < NO_PARENT) | (table >= np.arange(first_id, first_id + count)[:, None])
    if unknown.any():
        raise _unknown(table[unknown][0].item())
    if table.shape[1] > 1 and (gaps := table == NO_PARENT).any():
        table = np.take_along_axis(table, np.argsort(gaps, axis=1, kind="stable"), axis=1)
    return table


def operator_codes(operator: Any, orphans: NDArray[np.bool_]) -> tuple[list[str | None], Ids]:
    """The distinct operators, and each row's place among them. A row with no parent and none is a seed."""
    if _is_many(operator):
        places: dict[Any, int] = {}
        listed = operator.tolist() if hasattr(operator, "tolist") else operator
        codes = np.array([places.setdefault(name, len(places)) for name in listed], np.int64)
        names = [operator_name(name) for name in places]
    else:
        names, codes = [operator_name(operator)], np.zeros(len(orphans), np.int64)
    if None in names:
        codes[orphans & np.array([name is None for name in names])[codes]] = len(names)
        names.append(SEED_OPERATOR)
    return names, codes


def operator_name(operator: Any) -> str | None:
    """A function is known by its name, as its address differs in every run."""
    if operator is None or (isinstance(operator, float) and math.isnan(operator)):
        return None
    name = str(getattr(operator, "__name__", operator))
    try:
        name.encode()
    except UnicodeError as error:
        raise BadInput(f"This text cannot be stored: {error}.") from None
    return name


def round_number(round: Any) -> int:
    """Any round may be named, as a result can arrive after later ones."""
    if (found := _whole(round)) is None or not 0 <= found < 2**31:
        raise BadInput(f"Rounds are whole numbers from 0, so there is no round {round!r}.")
    return found


def row_count(**columns: Any) -> int:
    """The one length of all that have one."""
    lengths = {name: len(values) for name, values in columns.items() if _is_many(values)}
    if len({*lengths.values()}) > 1:
        told = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise BadInput(f"draw_many needs one item of each for every candidate, but {told}.")
    if not lengths:
        raise BadInput("draw_many needs measures or contents, with one item for every candidate.")
    return next(iter(lengths.values()))


def _is_many(value: Any) -> bool:
    if (dimensions := getattr(value, "ndim", None)) is not None:
        return bool(dimensions)
    return (
        value is not None and not isinstance(value, str | bytes) and isinstance(value, Iterable | Candidates)
    )


def _whole(value: Any) -> int | None:
    if getattr(value, "size", None) == 1:
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    try:
        return None if isinstance(value, bool) else index(value)
    except TypeError:
        return None


def _integers(ids: Any) -> Ids:
    """With `NO_PARENT` for None and NaN, and to fill rows that are shorter than others."""
    if hasattr(ids, "__array__"):
        ids = np.asarray(ids)
        if ids.dtype.kind in "iu":
            return np.asarray(ids, np.int64)
        ids = ids.tolist()
    rows: Sequence[Any] = list(ids.values() if isinstance(ids, Mapping) else ids)
    if not any(type(row) is not int and _is_many(row) for row in rows):
        return np.array([_integer(id) for id in rows], np.int64)
    rows = [[_integer(id) for id in (row if _is_many(row) else [row])] for row in rows]
    width = max(map(len, rows))
    return np.array([row + [NO_PARENT] * (width - len(row)) for row in rows], np.int64)


def _integer(id: Any) -> int:
    if id is None or (isinstance(id, float) and math.isnan(id)):
        return NO_PARENT
    if (found := id if type(id) is int else _whole(id)) is None or abs(found) >= 2**63:
        raise _unknown(id)
    return found


def _unknown(id: Any) -> BadInput:
    hint = "For a mask, pass ids[mask]." if isinstance(id, bool) else "Pass the id that `draw` returned."
    return BadInput(f"This run has no candidate {id!r}. {hint}")
