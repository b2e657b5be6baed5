"""From a frame as it was saved to one with a candidate in each row and a value in each cell."""

import re

import polars as pl

from evstore.errors import BadInput
from evstore_analysis.importers import cells
from evstore_analysis.importers.folders import NothingYet
from evstore_analysis.importers.roles import TableOptions, plain

_TOTALS = r"(?i)^\s*(grand )?(totals?|sum|average|mean)\s*:?\s*$"
_OBJECTIVES = {"fitness", "loss", "losses", "scores", "values", "objectives", "measures"}
_MOST_OBJECTIVES = 100


def tidy(frame: pl.DataFrame, options: TableOptions) -> pl.DataFrame:
    """Nested fields become columns, and rows and unnamed columns that hold nothing go."""
    columns, waiting = {}, frame.get_columns()
    while waiting:
        column = waiting.pop(0)
        if column.dtype == pl.Struct and not options.is_content(column.name):
            waiting[:0] = [part.alias(f"{column.name}.{part.name}") for part in column.struct.unnest()]
        elif 1 < (count := _objectives_in(column)) <= _MOST_OBJECTIVES:
            parts = (column.list.get(n, null_on_oob=True).alias(f"{column.name}_{n}") for n in range(count))
            waiting[:0] = parts
        else:
            # polars takes a name between ^ and $, or a lone star, for a pattern.
            columns[re.sub(r"^(?=\^|\*$)", "_", column.name)] = column
    frame = pl.DataFrame(columns)
    filled = [
        (c.str.strip_chars() != "").fill_null(False) if c.dtype == pl.String else c.is_not_null()
        for c in frame
    ]
    unnamed = [used.name for used in filled if used.name.startswith("Unnamed: ") and not used.any()]
    frame = frame.filter(pl.any_horizontal(False, *map(pl.lit, filled))).drop(unnamed)
    if frame.is_empty():
        raise NothingYet("It has no rows.")
    is_total = cells.text(frame[:, 0].tail(2)).str.contains(_TOTALS).fill_null(False)
    if is_total.to_list() == [False, True]:
        raise BadInput(f"Its last row, {frame[-1, 0]!r}, is a total and no candidate. Delete it.")
    return frame


def _objectives_in(column: pl.Series) -> int:
    is_listed = column.dtype == pl.List and plain(column.name) in _OBJECTIVES
    return max(column.list.len().drop_nulls().unique(), default=0) if is_listed else 0
