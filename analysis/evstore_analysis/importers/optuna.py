"""Optuna's `trials_dataframe()`, put as any other table of candidates."""

from collections import Counter

import polars as pl

from evstore_analysis.importers import cells

_PARAMETER = "params_"


def is_trials(frame: pl.DataFrame) -> bool:
    return {"number", "state"} <= set(frame.columns) and any(
        name.startswith("value") for name in frame.columns
    )


def as_candidates(trials: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, Counter[str]]:
    """The table to read, the columns that are already as a source wants them, and what is left out."""
    states = cells.words(trials["state"]).str.to_uppercase().str.strip_prefix("TRIALSTATE.").fill_null("")
    ended = ~states.is_in(["RUNNING", "WAITING"])
    trials, states = trials.filter(ended), states.filter(ended)
    values = [name for name in trials.columns if name.startswith("value")]
    parameters = sorted(name for name in trials.columns if name.startswith(_PARAMETER))
    known = trials.select(failed=states == "FAIL", elapsed_s=_elapsed_s(trials))
    if parameters:
        chosen = pl.DataFrame(
            [_parameter(trials[name]).alias(name.removeprefix(_PARAMETER)) for name in parameters]
        )
        known = known.with_columns(content=cells.text(chosen.to_struct())).with_columns(edit="content")
    # A pruned trial's value is from part of the way, and cannot compete with a whole one's.
    is_pruned = pl.lit(states == "PRUNED")
    table = trials.select(
        *(name for name in trials.columns if name == "number" or name.startswith("user_attrs_")),
        *(pl.when(~is_pruned).then(pl.nth(trials.columns.index(name))) for name in values),
        *(
            pl.when(is_pruned).then(pl.nth(trials.columns.index(name))).alias(f"pruned_{name}")
            for name in values
        ),
    )
    return (
        table,
        known,
        Counter({"unfinished trials, left for a later import": int((~ended).sum())}),
    )


def _parameter(values: pl.Series) -> pl.Series:
    """The same whichever format it was saved in."""
    if values.dtype == pl.Boolean:
        return values
    said = cells.text(values)
    numbers = said.cast(pl.Float64, strict=False)
    if numbers.null_count() == said.null_count():
        return numbers
    return cells.flags(said) if said.drop_nulls().is_in(["True", "False", "true", "false"]).all() else said


def _elapsed_s(trials: pl.DataFrame) -> pl.Series | None:
    if not {"datetime_start", "datetime_complete"} <= set(trials.columns):
        return None
    starts, ends = (_times(trials[name]) for name in ("datetime_start", "datetime_complete"))
    return (ends - starts.sort(nulls_last=True).head(1)).dt.total_microseconds() / 1e6


def _times(times: pl.Series) -> pl.Series:
    if times.dtype.is_numeric():
        return times.cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
    return cells.text(times).str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
