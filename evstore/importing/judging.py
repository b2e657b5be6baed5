"""Verdicts, losses and gains for imported candidates: the rules' own, less what the source leaves open."""

import numpy as np
import polars as pl

from evstore.importing.source import SourceRun
from evstore.rules.front import Standings
from evstore.rules.history import NO_MARK, NO_PARENT, History
from evstore.rules.objectives import Floats, Goal
from evstore.rules.screen import INVALID, NO_OP, VERDICTS


def judged(source: SourceRun, rows: pl.DataFrame, compared: Floats) -> tuple[pl.DataFrame, Standings]:
    """Numbered rows with `verdict`, `same_as_parent`, `loss`, `gain` and `reward`, and what a goal adds.

    `compared` has the measures that the screen looks at, those of the goal first.
    """
    history, is_draw = History(source.goal or Goal()), pl.col("origin") == "draw"
    marks = None if source.no_op == "measures" else rows["fingerprint"].fill_null(NO_MARK).to_numpy()
    judgement = history.extend(rows["parent_id"].fill_null(NO_PARENT).to_numpy(), True, compared, marks)
    said = pl.lit(pl.Series(VERDICTS).gather(judgement.verdicts))
    is_known = is_draw & pl.col("parent_id").is_not_null()
    is_invalid = pl.col("failed")
    if source.no_op == "content":
        has_mark = pl.col("fingerprint").is_not_null()
        is_known &= has_mark & _parents(has_mark)
    else:
        is_invalid |= said == INVALID
    screened = pl.when(is_known).then(said)
    is_invalid &= is_draw & screened.ne_missing(NO_OP)
    figures = {"loss": judgement.losses, "gain": judgement.gains}
    rows = rows.with_columns(
        verdict=pl.when(is_invalid).then(pl.lit(INVALID)).otherwise(screened),
        same_as_parent=screened == NO_OP,
        **{name: pl.Series(values, nan_to_null=True) for name, values in figures.items()},
    )
    if source.goal is None:
        return rows.with_columns(loss=pl.lit(None, pl.Float64), gain=pl.lit(None, pl.Float64), reward=0), {}
    rows = rows.with_columns(gain=pl.when(is_draw).then(_gain_as_precise_as_both()))
    paid = pl.lit(pl.Series(history.rewards(np.arange(len(rows)))))
    return rows.with_columns(reward=pl.when(pl.col("gain") > 0).then(paid).otherwise(0)), judgement.standings


def _gain_as_precise_as_both() -> pl.Expr:
    """A rounded loss differs from an exact one even where nothing changed, so both are rounded alike."""
    scale = pl.lit(10.0).pow(pl.min_horizontal("decimals", _parents(pl.col("decimals"))))
    rounded = ((_parents(pl.col("loss")) * scale).round() - (pl.col("loss") * scale).round()) / scale
    return pl.when(rounded.is_finite()).then(rounded).otherwise("gain")


def _parents(column: pl.Expr) -> pl.Expr:
    return column.gather(pl.col("parent_id"))
