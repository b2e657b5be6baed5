"""A query's rows as a table, CSV or JSON. The last two are streamed."""

import re
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

import msgspec
import pyarrow as pa

from evstore.store.reader import distinct_names
from evstore_cli.terminal import CONTROLS, say, show_table

_TABLE_ROWS = 10_000
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_UNESCAPED = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_JSON = msgspec.json.Encoder(decimal_format="number", enc_hook=str)


def as_table(rows: pa.RecordBatchReader) -> None:
    shown: list[Any] = []
    total = 0
    for batch in rows:
        total += batch.num_rows
        shown += _tuples(batch.slice(0, _TABLE_ROWS - len(shown)))
    show_table(rows.schema.names, ([_number(value) for value in row] for row in shown))
    if total > len(shown):
        say(f"These are the first {len(shown):,} of {total:,} rows. --format csv prints them all.")


def as_json(rows: pa.RecordBatchReader) -> None:
    names, opening = distinct_names(rows.schema.names), "["
    for batch in rows:
        if batch.num_rows:
            text = _JSON.encode([dict(zip(names, row, strict=True)) for row in _tuples(batch)]).decode()
            sys.stdout.buffer.write(
                (opening + _UNESCAPED.sub(lambda c: f"\\u{ord(c[0]):04x}", text[1:-1])).encode()
            )
            opening = ","
    sys.stdout.buffer.write(b"[]\n" if opening == "[" else b"]\n")


def as_csv(rows: pa.RecordBatchReader) -> None:
    """A text that a spreadsheet would take for a formula gets a ' before it."""
    import polars as pl

    def safe(texts: pl.Expr) -> pl.Expr:
        return texts.str.replace(_FORMULA, "'$1").str.replace_all(CONTROLS, "\ufffd")

    names = distinct_names(rows.schema.names)
    header = pl.DataFrame([names], orient="row").select(safe(pl.all()))
    sys.stdout.buffer.write(header.write_csv(include_header=False).encode())
    for batch in rows:
        frame = pl.DataFrame(
            pa.table([_flat(column) for column in batch.columns], names=[f"c{n}" for n in range(len(names))])
        )
        sys.stdout.buffer.write(
            frame.with_columns(safe(pl.col(pl.String))).write_csv(include_header=False).encode()
        )


def _flat(column: pa.Array) -> pa.Array:
    """What CSV has no form for becomes JSON text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return column.dictionary_decode()
    plain = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    plain += (pa.types.is_string, pa.types.is_timestamp, pa.types.is_date)  # type: ignore[assignment]
    if any(test(kind) for test in plain):
        return column
    return pa.array(
        [None if v is None else _JSON.encode(v).decode() for v in column.to_pylist()], pa.string()
    )


def _tuples(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _number(value: Any) -> Any:
    return int(value) if isinstance(value, Decimal) and value == int(value) else value


FORMATS: dict[str, Callable[[pa.RecordBatchReader], None]] = {
    "table": as_table,
    "csv": as_csv,
    "json": as_json,
}
