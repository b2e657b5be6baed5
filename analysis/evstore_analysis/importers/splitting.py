"""A table that holds several runs, cut into one source for each."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import polars as pl

from evstore.errors import BadInput
from evstore.importing import SourceRun
from evstore_analysis.importers import cells
from evstore_analysis.importers.roles import Roles

MOST_RUNS = 1000


def split(whole: SourceRun, frame: pl.DataFrame, roles: Roles) -> list[SourceRun]:
    """A source for each run, random seed and setting. What is said of the whole goes with the first."""
    keys = {"row": pl.int_range(len(frame), eager=True), "id": whole.candidates["source_id"]}
    splits = [roles.one[role] for role in ("run", "random_seed") if role in roles.one] + roles.many["setting"]
    rows = pl.DataFrame(keys | {f"by{n}": cells.ids(frame[column]) for n, column in enumerate(splits)})
    by = rows.columns[2:]
    if by and rows.select(by).n_unique() > MOST_RUNS:
        raise BadInput(
            f"Its column {splits[0]!r} makes over {MOST_RUNS} runs. Pass --column ignore={splits[0]!r}."
        )
    parts = rows.partition_by(by, as_dict=True) if by else {(): rows}
    sources: list[SourceRun] = []
    names_suffice = len({values[:1] for values in parts}) == len(parts)
    for values, part in parts.items():
        said = dict(zip(splits, values, strict=True))
        label = "-".join(str(value) for value in values if value is not None)
        if "run" in roles.one and values[0] is not None:
            name = str(values[0]) if names_suffice else label
        else:
            name = whole.name + (f"-{label}" if len(parts) > 1 else "")
        seed = _setting(said.get(roles.one.get("random_seed", "")))
        if "id" not in roles.one:
            part = part.with_columns(id=pl.int_range(pl.len()).cast(pl.String))
        part = _in_order(part, roles)
        candidates = whole.candidates[part["row"]].with_columns(source_id=part["id"])
        sources.append(
            replace(
                whole,
                name=name,
                candidates=candidates,
                measures=whole.measures[part["row"]] if whole.measures.width else whole.measures,
                random_seed=seed if isinstance(seed, int) else None,
                settings={column: _setting(said[column]) for column in roles.many["setting"]},
                notes=() if sources else whole.notes,
                missing=Counter() if sources else whole.missing,
            )
        )
    return sources


def _in_order(rows: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """Numbered candidates were made in the order of their numbers, however the table was sorted."""
    if rows["id"].n_unique() < len(rows):
        twice = rows.filter(pl.col("id") == rows["id"].filter(rows["id"].is_duplicated())[0])
        raise BadInput(
            f"Data rows {twice['row'][0] + 1} and {twice['row'][1] + 1} have the same {roles.one['id']},"
            f" {twice['id'][0]!r}. If they are from different runs, pass --column run=COLUMN, and if another"
            " column has the ids, --column id=COLUMN."
        )
    numbers = rows["id"].cast(pl.Int64, strict=False)
    return rows if numbers.has_nulls() else rows[numbers.arg_sort()]


def _setting(value: str | None) -> Any:
    if value is None or not re.fullmatch(r"-?(\d*\.)?\d+([eE][-+]?\d\d?)?", value):
        return value
    return int(value) if re.fullmatch(r"-?\d{1,18}", value) else float(value)
