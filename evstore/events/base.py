"""What every event has in common. A table, an Arrow schema and both hashes follow from its fields."""

import re
from datetime import datetime
from functools import cache
from types import NoneType
from typing import Annotated, Any, ClassVar, NamedTuple, get_args, get_origin, get_type_hints

import msgspec
import pyarrow as pa

UNDIGESTED = "undigested"
"""Marks a field that is sealed but decides nothing, such as a time or a path."""

PACKED = "packed"
"""Marks a text field that is worth compressing with zstd."""

Small = Annotated[int, "small"]
"""A 32-bit integer."""

_TYPES: dict[Any, tuple[str, pa.DataType]] = {
    bool: ("BOOLEAN", pa.bool_()),
    int: ("BIGINT", pa.int64()),
    float: ("DOUBLE", pa.float64()),
    str: ("VARCHAR", pa.string()),
    bytes: ("BLOB", pa.binary()),
    datetime: ("TIMESTAMP", pa.timestamp("us")),
    list[int]: ("BIGINT[]", pa.list_(pa.int64())),
    list[str]: ("VARCHAR[]", pa.list_(pa.string())),
    list[float | None]: ("DOUBLE[]", pa.list_(pa.float64())),
}


class Event(msgspec.Struct, frozen=True, kw_only=True):
    """Something that happened in a run. The store adds `run` and `seq` when it is appended."""

    label: ClassVar[str]
    """Its `kind` in the `events` view."""


class Column(NamedTuple):
    name: str
    sql_type: str
    arrow_type: pa.DataType
    digested: bool
    packed: bool


@cache
def table_name(kind: type[Event]) -> str:
    return "log" + re.sub("([A-Z])", r"_\1", kind.__name__).lower()


@cache
def columns(kind: type[msgspec.Struct]) -> tuple[Column, ...]:
    hints = get_type_hints(kind, include_extras=True)
    return tuple(_column(name, hints[name]) for name in kind.__struct_fields__)


@cache
def schema(kind: type[msgspec.Struct]) -> pa.Schema:
    return pa.schema([(column.name, column.arrow_type) for column in columns(kind)])


def _column(name: str, hint: Any) -> Column:
    marks: list[str] = []
    while hint not in _TYPES:
        if get_origin(hint) is Annotated:
            hint, *more = get_args(hint)
            marks += more
        else:
            (hint,) = (option for option in get_args(hint) if option is not NoneType)
    sql_type, arrow_type = ("INTEGER", pa.int32()) if "small" in marks else _TYPES[hint]
    return Column(name, sql_type, arrow_type, UNDIGESTED not in marks, PACKED in marks)
