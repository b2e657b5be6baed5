"""Optuna's `trials_dataframe()`, put as any other table of candidates."""

import re
from collections import Counter
from dataclasses import dataclass

import polars as pl

from evstore.errors import BadInput
from evstore_analysis.importers import cells
from evstore_analysis.importers.attempts import epoch_seconds
from evstore_analysis.importers.roles import plain

_PARAMETER = "params_"
_CONSTRAINTS = "system_attrs_constraints"
_OWN = {"state", "datetime_start", "datetime_complete", "duration"}
_INDEX = re.compile(r"unnamed_\d+|index_level_0")
_GROUP = re.compile(r"(params|user.attrs|system.attrs|values?)[_ ]", re.I)


@dataclass(frozen=True)
class Study:
    table: pl.DataFrame
    """What is left to read as any other table."""
    known: pl.DataFrame
    """The columns that are already as a source wants them."""
    values: list[str]
    constraints: list[str]
    """Columns of `table` that must be at most 0."""
    unread: list[str]
    missing: Counter[str]


def as_trials(frame: pl.DataFrame) -> pl.DataFrame | None:
    """The frame under Optuna's own column names, if it is one of Optuna's."""
    names = {name: _usual_name(name) for name in frame.columns}
    usual = set(names.values())
    is_optuna = {"number", "state"} <= usual and any(name.startswith("value") for name in usual)
    return frame.rename(names) if is_optuna and len(usual) == len(names) else None


def _usual_name(name: str) -> str:
    """The names of parameters and attributes are the user's, and keep their case."""
    group = _GROUP.match(name)
    return f"{plain(group[1])}_{name[group.end() :]}" if group else plain(name)


def as_study(trials: pl.DataFrame) -> Study:
    states = cells.words(trials["state"]).str.to_uppercase().str.strip_prefix("TRIALSTATE.").fill_null("")
    ended = ~states.is_in(["RUNNING", "WAITING"])
    if not ended.any():
        raise BadInput("None of its trials has ended yet.")
    trials, states = trials.filter(ended), states.filter(ended)
    values = [name for name in trials.columns if name.startswith("value")]
    parameters = sorted(name for name in trials.columns if name.startswith(_PARAMETER))
    known = trials.select(failed=states == "FAIL", elapsed_s=_elapsed_s(trials))
    if parameters:
        chosen = pl.DataFrame(
            [_parameter(trials[name]).alias(name.removeprefix(_PARAMETER)) for name in parameters]
        )
        known = known.with_columns(content=cells.text(chosen.to_struct())).with_columns(edit="content")
    system = [name for name in trials.columns if name.startswith("system_attrs_")]
    others = {name for name in trials.columns if not _INDEX.fullmatch(name)}
    others -= {*values, *parameters, *system, *_OWN}
    constraints = [column for name in system for column in _constraints(trials[name], states == "COMPLETE")]
    # A pruned trial's value is from part of the way, and cannot compete with a whole one's.
    is_pruned = pl.lit(states == "PRUNED")
    table = trials.select(
        *(pl.nth(place) for place, name in enumerate(trials.columns) if name in others),
        *constraints,
        *(pl.when(~is_pruned).then(pl.nth(trials.columns.index(name))) for name in values),
        *(
            pl.when(is_pruned).then(pl.nth(trials.columns.index(name))).alias(f"pruned_{name}")
            for name in values
        ),
    )
    missing = Counter({"unfinished trials, left for a later import": int((~ended).sum())})
    if "datetime_complete" in trials:
        unread = cells.words(trials["datetime_complete"]).is_not_null() & known["elapsed_s"].is_null()
        missing["trials whose times are not written as 2024-12-31 23:59:59"] = int(unread.sum())
    return Study(
        table,
        known,
        values,
        [column.name for column in constraints],
        [name for name in system if not name.startswith(_CONSTRAINTS)],
        missing,
    )


def _constraints(given: pl.Series, complete: pl.Series) -> list[pl.Series]:
    """`set_constraint` gives each a column, and a sampler's `constraints_func` gives all in one cell."""
    if given.name.startswith(f"{_CONSTRAINTS}:"):
        values = cells.numbers(given, cells.has_decimal_commas(given))
        # For Optuna, a constraint that a trial never set is one that it does not break.
        return [
            values.set(complete & values.is_null(), 0).alias(f"constraint_{given.name.partition(':')[2]}")
        ]
    if given.name != _CONSTRAINTS:
        return []
    parts = cells.text(given).str.replace_all(r"np\.float\d+", "").str.extract_all(r"[^\[\](),\s]+")
    count = max(parts.list.len().drop_nulls(), default=0)
    return [
        cells.numbers(parts.list.get(place, null_on_oob=True)).alias(f"constraint_{place}")
        for place in range(count)
    ]


def _parameter(values: pl.Series) -> pl.Series:
    """The same whichever format it was saved in."""
    if values.dtype == pl.Boolean:
        return values
    said = cells.words(values)
    # The text `None` is a choice, where an empty cell is a parameter that was not asked for.
    if cells.are_numbers(said) and not said.is_in(["None", "none"]).any():
        return cells.numbers(said, cells.has_decimal_commas(said))
    return cells.flags(said) if said.drop_nulls().is_in(["True", "False", "true", "false"]).all() else said


def _elapsed_s(trials: pl.DataFrame) -> pl.Series | None:
    if not {"datetime_start", "datetime_complete"} <= set(trials.columns):
        return None
    starts, ends = (_times(trials[name]) for name in ("datetime_start", "datetime_complete"))
    return (ends - starts.sort(nulls_last=True).head(1)).dt.total_microseconds() / 1e6


def _times(times: pl.Series) -> pl.Series:
    if times.dtype.is_numeric():
        microseconds = [time and epoch_seconds(time) * 1e6 for time in times]
        return (
            pl.Series(microseconds, dtype=pl.Float64).round().cast(pl.Int64, strict=False).cast(pl.Datetime)
        )
    return cells.text(times).str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
