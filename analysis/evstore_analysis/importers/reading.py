"""A CSV, JSONL or Parquet file as a frame. The cells of a CSV stay text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet

from evstore.errors import BadInput
from evstore.importing import connect

_HEAD_ROWS = 50
# A title misleads the sniffer if it passes over ragged rows, and a last remark if it pads them.
_SNIFFED = """
    select Delimiter, Quote, len(Columns) as width
    from sniff_csv($path, header = false, all_varchar = true, null_padding = $pads, ignore_errors = not $pads,
        comment = '', parallel = false, max_line_size = $longest)
"""
# An empty cell stays empty, so NULL is a cell that its row lacks.
_CSV_ROWS = """
    from read_csv($path, delim = $delimiter, quote = $quote, escape = $quote, header = false,
        auto_detect = false, columns = $columns, null_padding = true, parallel = false,
        max_line_size = $longest, nullstr = e'\\x01')
"""
_JSON_ROWS = """
    from read_json($path, records = true, sample_size = -1, map_inference_threshold = -1,
        field_appearance_threshold = 0, maximum_depth = 8)
"""
_LONGEST_ROW_BYTES = 2**23
_NUMBER = r"^\s*[-+.\deE]*\d\s*$"


def stem(path: Path) -> str:
    """A file's name without its endings, as the name of a run."""
    return re.sub(r"\.\w+(\.gz)?$", "", path.name, flags=re.I) or path.name


def kind_of(path: Path) -> str:
    """The ending that tells its format, such as `.csv` for `A.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_frame(path: Path, encoding: str) -> pl.DataFrame:
    kind = kind_of(path)
    try:
        if kind in (".parquet", ".pq"):
            with path.open("rb") as file:
                return pl.DataFrame(pyarrow.parquet.ParquetFile(file).read())
        if kind in (".jsonl", ".ndjson", ".json"):
            return _parse_json(file_text(path, encoding))
        if kind in (".csv", ".tsv", ".txt"):
            return parse_csv(file_text(path, encoding))
    except (pa.ArrowException, pl.exceptions.PolarsError) as error:
        raise BadInput(f"It is damaged, or no {kind} file: {str(error).splitlines()[0]}") from None
    raise BadInput("A table's name ends in .csv, .tsv, .jsonl, .json or .parquet. Save it as one of those.")


def file_text(path: Path, encoding: str) -> str:
    try:
        with pa.input_stream(path) as stream:
            return io.TextIOWrapper(io.BytesIO(stream.read()), encoding).read().removeprefix("\ufeff")
    except UnicodeError:
        raise BadInput(
            f"It is not {encoding} text. Save it so, or name its encoding, as in --encoding utf-16 or cp1252."
        ) from None
    except LookupError:
        raise BadInput(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None


def parse_csv(text: str) -> pl.DataFrame:
    """DuckDB finds the dialect. Left to itself it would also drop any rows above a ragged one in silence."""
    with _querying(text, "It cannot be read as CSV.") as (connection, path):
        given: dict[str, object] = {"path": path, "longest": _LONGEST_ROW_BYTES}
        dialects = (
            connection.execute(_SNIFFED, given | {"pads": pads}).fetchall()[0] for pads in (True, False)
        )
        delimiter, quote, width = max(dialects, key=lambda dialect: dialect[2])
        # Between tabs, people write quotes as they come.
        given |= {"delimiter": delimiter, "quote": "" if delimiter == "\t" and quote != '"' else '"'}
        # One more than it saw, for a row that is too long.
        given["columns"] = {f"c{place}": "VARCHAR" for place in range(width + 1)}
        rows = connection.sql(_CSV_ROWS, params=given).pl()
    widths = rows.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    start = _header_row(rows.head(_HEAD_ROWS), widths.head(_HEAD_ROWS))
    names = [name.strip() for name in rows.row(start) if name is not None]
    body = _body(rows, widths, start, delimiter)
    if _is_data(names, body):
        raise BadInput("Its first row holds numbers, as the others do. Put a row of column names above it.")
    columns: dict[str, pl.Series] = {}
    for name, cells in zip(names, body, strict=False):
        if name and name in columns:
            raise BadInput(f"Two columns are called {name!r}. Rename one.")
        columns[name or f"Unnamed: {len(columns)}"] = cells
    return pl.DataFrame(columns)


def _header_row(head: pl.DataFrame, widths: pl.Series) -> int:
    """Titles above it are mostly empty, or not as wide as the table."""
    filled = head.select(pl.sum_horizontal(pl.all().str.strip_chars() != "")).to_series().to_list()
    has_number = head.select(pl.any_horizontal(pl.all().str.contains(_NUMBER))).to_series()
    full = [row for row, count in enumerate(filled) if count and 2 * count >= max(filled)]
    if not full:
        raise BadInput("It is empty.")
    usual = widths.gather(full).mode().to_list()
    place = next(place for place, row in enumerate(full) if widths[row] in usual)
    # If that is a row of data, then the header is ragged, and the error should say so.
    return full[place - 1] if place and has_number[full[place]] else full[place]


def _is_data(names: list[str], body: pl.DataFrame) -> bool:
    """Whether a first row has numbers, and no word above any number of the next. pandas counts from 0."""
    numbers = [name for name in names if re.match(_NUMBER, name)]
    if len(numbers) == len(list(filter(None, names))):
        return True
    below = body.row(0) if len(body) else ()
    named = [name for name, cell in zip(names, below, strict=False) if re.match(_NUMBER, cell or "")]
    is_counted = len(numbers) > 1 and numbers == [str(place) for place in range(len(numbers))]
    return bool(named) and set(named) <= set(numbers) and not is_counted


def _body(rows: pl.DataFrame, widths: pl.Series, start: int, delimiter: str) -> pl.DataFrame:
    """The rows below the header, less those that are blank, or a remark on a line of its own."""
    is_below, width = pl.int_range(pl.len()) > start, widths[start]
    ragged = rows.with_columns(row=pl.int_range(pl.len()) + 1, width=widths).filter(is_below, widths != width)
    said = pl.concat_str(pl.exclude("row", "width"), ignore_nulls=True)
    for *cells, row, count in ragged.filter(~said.str.contains(r"^\s*(#|```|---|$)")).head(1).rows():
        raise BadInput(
            f"Row {row} has {count} cells, and the header has {width}. It begins {cells[0][:40]!r}."
            f" Mend or delete it, and put quotes around any cell that holds {delimiter!r}."
        )
    return rows.filter(is_below, widths == width)


def _parse_json(text: str) -> pl.DataFrame:
    """DuckDB takes NaN, as Python writes it, and values of several types under one key."""
    with _querying(text, "It must hold one JSON object a line, or one array of objects.") as (
        connection,
        path,
    ):
        rows = connection.sql(_JSON_ROWS, params={"path": path})
        mixed = [name for name, kind in zip(rows.columns, rows.types, strict=True) if str(kind) == "JSON"]
        frame: pl.DataFrame = rows.pl()
    if len(frame) == 1 and all(c.dtype == pl.Struct and c.struct.fields[0].isdecimal() for c in frame):
        raise BadInput('It holds a table column by column. Save it with to_json(orient="records").')
    return frame.with_columns(pl.nth(frame.columns.index(name)).str.json_path_match("$") for name in mixed)


@contextmanager
def _querying(text: str, fault: str) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """A connection and a copy of the text, as DuckDB would take brackets in the real path for a pattern."""
    if not text.strip():
        raise BadInput("It is empty.")
    with TemporaryDirectory() as scratch, connect() as connection:
        (copy := Path(scratch, "rows")).write_text(text, encoding="utf-8", newline="")
        try:
            yield connection, str(copy)
        except duckdb.Error as error:
            lines = str(error).splitlines()
            said = " ".join(lines[:3] if "CSV Error on Line" in lines[0] else lines[:1])
            said = re.sub(r'( in| when sniffing) file "[^"]*"|^[\w ]+ Error: ', "", said).strip()
            raise BadInput(f"{fault} {said[:300]}") from None
