"""Verdicts, losses and gains for imported candidates, by the screen that recorded ones pass through."""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evstore.importing.source import Source
from evstore.problems import plain
from evstore.rules.history import History, is_python, mark_of
from evstore.rules.screen import INVALID, NO_OP


def fingerprints(contents: pl.Series) -> pl.Series:
    @cache
    def mark(text: str) -> int:
        return mark_of(text, plain.encode(text))

    if contents.null_count() == len(contents):
        return contents.cast(pl.Int64)
    return pl.Series([None if text is None else mark(text) for text in contents.to_list()], dtype=pl.Int64)


def suffix_of(contents: pl.Series) -> str:
    """What the first content looks like."""
    text = next(iter(contents.drop_nulls().head(1)), "")
    if plain.is_svg(text):
        return ".svg"
    return ".py" if is_python(text) else ".txt"


def judged(source: Source, rows: pl.DataFrame, compared: NDArray[np.float64]) -> pl.DataFrame:
    """Numbered rows with `verdict`, `same_as_parent`, `parent_loss` and `gain`."""
    is_draw, has_mark = pl.col("origin") == "draw", pl.col("fingerprint").is_not_null()
    is_known = is_draw & pl.col("parent_id").is_not_null()
    if source.no_op == "content":
        is_known &= has_mark & _parents(has_mark)
    is_empty = (
        pl.lit(pl.Series(np.isfinite(compared).sum(axis=1) == 0)) & ~has_mark & (source.no_op != "content")
    )
    said = pl.when(is_known).then(pl.lit(_screened(source, rows, compared)))
    is_invalid = is_draw & (pl.col("failed") | is_empty) & said.ne_missing(NO_OP)

    # A rounded loss differs from an exact one even where nothing changed, so both are rounded alike.
    scale = pl.lit(10.0).pow(pl.min_horizontal("decimals", _parents(pl.col("decimals"))))
    loss, parent_loss = pl.col("loss"), _parents(pl.col("loss"))
    gain = pl.coalesce(((parent_loss * scale).round() - (loss * scale).round()) / scale, parent_loss - loss)
    return rows.with_columns(
        verdict=pl.when(is_invalid).then(pl.lit(INVALID)).otherwise(said),
        same_as_parent=said == NO_OP,
        parent_loss=parent_loss,
        gain=pl.when(is_draw & gain.is_finite()).then(gain),
    )


def _parents(column: pl.Expr) -> pl.Expr:
    return column.gather(pl.col("parent_id"))


def _screened(source: Source, rows: pl.DataFrame, compared: NDArray[np.float64]) -> pl.Series:
    if rows["parent_id"].null_count() == len(rows):
        return pl.repeat(None, len(rows), dtype=pl.String, eager=True)
    packed, width = compared.tobytes(), 8 * compared.shape[1]
    each = (packed[width * row : width * (row + 1)] for row in range(len(rows)))
    marks = [None] * len(rows) if source.no_op == "measures" else rows["fingerprint"].to_list()
    judging = map(History(False).add, rows["parent_id"].to_list(), each, marks)
    return pl.Series([verdict for verdict, _ in judging], dtype=pl.String)
