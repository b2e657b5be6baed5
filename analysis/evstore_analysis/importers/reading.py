"""A CSV, JSONL or Parquet file as a frame. The cells of a CSV stay text."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from evstore.errors import BadInput
from evstore.importing import connect

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 50
_NO_ROW = re.compile(rf"[\s{_SEPARATORS}]*|```\s*")
_JSON_ROWS = """
    from read_json($path, records = true, sample_size = -1, map_inference_threshold = -1,
        field_appearance_threshold = 0, maximum_depth = 8)
"""


def read_frame(path: Path, encoding: str, is_column: Callable[[str], bool]) -> pl.DataFrame:
    """`is_column` knows the header from any lines above it."""
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if kind in (".parquet", ".pq"):
            with path.open("rb") as file:
                return pl.DataFrame(pyarrow.parquet.ParquetFile(file).read())
        if kind in (".jsonl", ".ndjson", ".json"):
            return _parse_json(_text(path, encoding))
        if kind in (".csv", ".tsv", ".txt"):
            return parse_csv(_text(path, encoding), is_column)
    except (pa.ArrowException, pl.exceptions.PolarsError) as error:
        raise BadInput(f"It is damaged, or no {kind} file: {str(error).splitlines()[0]}") from None
    raise BadInput("A table's name ends in .csv, .tsv, .jsonl, .json or .parquet. Save it as one of those.")


def parse_csv(text: str, is_column: Callable[[str], bool]) -> pl.DataFrame:
    lines = [line[0] for line in islice(re.finditer(r".*\n|.+", text), _MOST_TITLE_LINES)]
    start = _header_line(lines, is_column)
    header, body = lines[start], text[sum(map(len, lines[: start + 1])) :]
    try:
        separator = max(
            _SEPARATORS, key=lambda separator: len(next(csv.reader([header], delimiter=separator), ()))
        )
        names = next(csv.reader([header], delimiter=separator, skipinitialspace=True), [])
        if f'{separator} "' in body and f"{separator} " in header:
            # Arrow takes a quote after a space as text.
            rows = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True)
            csv.writer(plain := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows)
            body = plain.getvalue()
    except csv.Error as error:
        raise BadInput(f"It is no CSV file: {error}.") from None
    if all(re.fullmatch(r"[-+.\deE\s]*\d\s*|\s*", name) for name in names):
        raise BadInput("Its first row holds only numbers. Put a row of column names above it.")
    table = _rows(body.encode(), separator, len(names), start + 1)
    columns: dict[str, pl.Series] = {}
    for place, name in enumerate(name.strip() for name in names):
        if name and name in columns:
            raise BadInput(f"Two columns are called {name!r}. Rename one.")
        columns[name or f"Unnamed: {place}"] = pl.Series(table.column(place), dtype=pl.String)
    return pl.DataFrame(columns)


def _header_line(lines: list[str], is_column: Callable[[str], bool]) -> int:
    """The first line with several cells and a known one. Failing that, the first with any."""
    cells = [[cell for cell in re.split(f"[{_SEPARATORS}]", line) if cell.strip()] for line in lines]
    known = (
        at for at, row in enumerate(cells) if len(row) > 1 and any(is_column(c.strip('" \n')) for c in row)
    )
    filled = (at for at, row in enumerate(cells) if row and not re.match(r"#|```|sep=", row[0]))
    first, found = next(filled, None), next(known, None)
    if first is None:
        raise BadInput("It is empty.")
    # A line of as many cells above it is a header of names that we do not know, and this one is data.
    return first if found is None or len(cells[first]) >= len(cells[found]) else found


def _rows(body: bytes, separator: str, width: int, above: int) -> Any:
    ragged = []

    def on_ragged(row: Any) -> str:
        if _NO_ROW.fullmatch(row.text):
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(place) for place in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body + b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        for row in ragged:
            raise BadInput(
                f"Row {row.number + above} has {row.actual_columns} cells, and the header has {width}."
                f" Mend or delete it, and put quotes around any cell that holds {separator!r}."
            ) from None
        raise


def _text(path: Path, encoding: str) -> str:
    try:
        with pa.input_stream(path) as stream:
            return io.TextIOWrapper(io.BytesIO(stream.read()), encoding).read().removeprefix("\ufeff")
    except UnicodeError:
        raise BadInput(
            f"It is not {encoding} text. Save it so, or name its encoding, as in --encoding utf-16 or cp1252."
        ) from None
    except LookupError:
        raise BadInput(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None


def _parse_json(text: str) -> pl.DataFrame:
    """DuckDB takes NaN, as Python writes it, and values of several types under one key."""
    if not text.strip():
        raise BadInput("It is empty.")
    # From a copy, as DuckDB would take brackets in a path for a pattern.
    with TemporaryDirectory() as scratch, connect() as connection:
        (copy := Path(scratch, "rows")).write_text(text, encoding="utf-8")
        try:
            rows = connection.sql(_JSON_ROWS, params={"path": str(copy)})
            mixed = [name for name, kind in zip(rows.columns, rows.types, strict=True) if str(kind) == "JSON"]
            frame: pl.DataFrame = rows.pl()
        except duckdb.Error as error:
            said = re.sub(r' in file "[^"]*"|^[\w ]+ Error: ', "", str(error).splitlines()[0]).strip()
            raise BadInput(f"It must hold one JSON object a line, or one array of objects. {said}") from None
    if len(frame) == 1 and all(c.dtype == pl.Struct and c.struct.fields[0].isdecimal() for c in frame):
        raise BadInput('It holds a table column by column. Save it with to_json(orient="records").')
    return frame.with_columns(pl.nth(frame.columns.index(name)).str.json_path_match("$") for name in mixed)
