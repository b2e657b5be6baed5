"""Any table with a row for each candidate."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from evstore.errors import BadInput
from evstore.importing import Source
from evstore_analysis.importers import cells, optuna
from evstore_analysis.importers.reading import read_frame
from evstore_analysis.importers.roles import (
    Roles,
    TableOptions,
    is_bookkeeping,
    measure_name,
    plain,
    usual_objective,
)
from evstore_analysis.importers.splitting import split
from evstore_analysis.importers.tidying import tidy
from evstore_analysis.wording import listed

_ORIGINS = ["seed", "draw", "merge", "copy"]
_READERS = {
    "operator": cells.words,
    "round": cells.counts,
    "admitted": cells.flags,
    "content": cells.text,
    "element": cells.words,
    "edit": cells.text,
    "evaluator": cells.numbers,
}
_DERIVED = {"verdict", "same_as_parent", "charged", "reward", "gain", "fingerprint", "bytes", "lane"}


def read(path: Path, options: TableOptions) -> list[Source]:
    """A source for each run in the table."""
    frame = tidy(read_frame(path, options.encoding, options.is_column), options)
    secrets = [key for c in frame if _is_secret(c.name) for key in cells.text(c).drop_nulls().unique()]
    trials, known, missing = optuna.as_trials(frame), pl.DataFrame(), Counter[str]()
    is_optuna = trials is not None
    if trials is not None:
        frame, known, missing = optuna.as_candidates(trials)
    elif {"verdict", "same_as_parent", "charged"} <= set(frame.columns):
        # The `candidates` view of a store. What evstore derived is derived again.
        frame = frame.drop(_DERIVED, strict=False)
    roles = _roles(frame, options)
    candidates = _candidates(frame, roles).with_columns(known.get_columns())
    if is_optuna and "round" not in candidates:
        candidates = candidates.with_columns(round=cells.counts(frame["number"]))
    measures = _measures(frame, roles)
    if not measures and "content" not in candidates:
        raise BadInput(
            f"No column holds numbers or content. Its columns are: {', '.join(frame.columns[:20])}."
        )
    objective, rises = _objective(roles, list(measures), options, is_optuna)
    names = {column: measure_name(column) for column in measures}
    if len(set(names.values())) < len(names):
        names = {column: column for column in measures}
    compared = {*roles.many["measure"], objective}
    whole = Source(
        name=re.sub(r"\.\w+(\.gz)?$", "", path.name, flags=re.I) or path.name,
        format="optuna" if is_optuna else "table",
        candidates=candidates,
        measures=pl.DataFrame({names[column]: values for column, values in measures.items()}),
        objective=None if objective is None else names[objective],
        higher_is_better=rises,
        uncompared=[
            names[column] for column in measures if column not in compared and is_bookkeeping(column)
        ],
        suffix=".json" if is_optuna else None,
        secrets=secrets,
        missing=missing,
    )
    whole = replace(whole, notes=_notes(whole, roles, [c for c in roles.rest if c not in measures]))
    return split(whole, frame, roles)


def _is_secret(column: str) -> bool:
    return bool(re.search(r"api_?key|secret|password|(^|_)token$", plain(column)))


def _roles(frame: pl.DataFrame, options: TableOptions) -> Roles:
    roles = Roles(frame.columns, options)
    # pandas writes its index with no name.
    for index in {"Unnamed: 0", "__index_level_0__"} & set(roles.rest):
        roles.rest.remove(index)
        if "parent" in roles.one:
            roles.one.setdefault("id", index)
    if (seeds := roles.one.get("random_seed")) and 2 * frame[seeds].n_unique() > len(frame) + 1:
        # Each candidate has its own, so they do not tell runs apart.
        roles.rest.append(roles.one.pop("random_seed"))
    return roles


def _candidates(frame: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    given = {role: frame[column] for role, column in roles.one.items()}
    columns = {role: reader(given[role]) for role, reader in _READERS.items() if role in given}
    if "id" in given:
        columns["source_id"] = cells.ids(given["id"])
        for row in columns["source_id"].is_null().arg_true().head(1):
            raise BadInput(f"Data row {row + 1} has no {roles.one['id']}. Give it one, or delete the row.")
    elif "parent" in given:
        raise BadInput(f"No column has the ids that {roles.one['parent']!r} names. Pass --column id=COLUMN.")
    else:
        columns["source_id"] = pl.int_range(len(frame), eager=True).cast(pl.String)
    if "parent" in given:
        columns |= _parents(given["parent"], columns["source_id"])
    if "donor" in given:
        columns["donor"] = cells.ids(given["donor"])
    candidates = pl.DataFrame(columns)
    for link in {"parent", "donor"} & columns.keys():
        # People mark a seed with its own id, or with one that no candidate has.
        nobody = [mark for mark in ("0", "-1") if mark not in columns["source_id"]]
        is_none = pl.col(link).is_in(nobody) | (pl.col(link) == pl.col("source_id"))
        candidates = candidates.with_columns(pl.when(~is_none).then(link))
    is_seed = pl.col("parent").is_null() if "parent" in given else pl.lit(False)
    origin = pl.when(is_seed).then(pl.lit("seed")).otherwise(pl.lit("draw"))
    if "origin" in given:
        said = cells.words(given["origin"]).str.to_lowercase()
        if said.drop_nulls().is_in(_ORIGINS).all():
            origin = pl.lit(said).fill_null(origin)
        else:
            roles.rest.append(roles.one.pop("origin"))
    return candidates.with_columns(origin=origin)


def _parents(given: pl.Series, known: pl.Series) -> dict[str, pl.Series]:
    """One id, or a list of them such as `[3, 5]` or `3;5`, of which the second is the donor."""
    said = cells.ids(given)
    if not said.str.contains(r"[\[(,;| ]").any():
        return {"parent": said}
    parts = said.str.extract_all(r"""[^\[\](),;|\s'"]+""")
    first, second = (cells.ids(parts.list.get(place, null_on_oob=True)) for place in (0, 1))
    is_one = said.is_in(known.implode()).fill_null(False)
    return {"parent": said.zip_with(is_one, first), "donor": second.set(is_one, None)}


def _measures(frame: pl.DataFrame, roles: Roles) -> dict[str, pl.Series]:
    wanted = roles.many["measure"] or [
        column
        for column in roles.rest
        if not _is_secret(column)
        and (cells.is_numeric(frame[column]) or (usual_objective([column]) and plain(column) != "error"))
    ]
    if "objective" in roles.one:
        wanted = [roles.one["objective"], *wanted]
    given = [cells.alone(frame[column]) for column in wanted]
    decimal_commas = any(map(cells.has_decimal_commas, given))
    measures = {column.name: cells.numbers(column, decimal_commas) for column in given}
    return {
        c: values
        for c, values in measures.items()
        if values.is_finite().any() or c == roles.one.get("objective")
    }


def _objective(
    roles: Roles, columns: list[str], options: TableOptions, is_optuna: bool
) -> tuple[str | None, bool]:
    if "objective" in roles.one:
        return roles.one["objective"], options.maximize is not None
    if is_optuna:
        columns = [column for column in columns if column.startswith("value")]
    return usual_objective(columns) or (None, False)


def _notes(source: Source, roles: Roles, unread: list[str]) -> list[str]:
    taken = [f"{role}={column}" for role, column in sorted(roles.one.items()) if role != "objective"]
    lists = {
        "Columns": taken,
        "Measures": sorted(set(source.measures.columns) - set(source.uncompared)),
        "Kept, but not compared to find no-ops": sorted(source.uncompared),
        "Not read": sorted(unread),
    }
    notes = [f"{title}: {listed(names, most=12)}." for title, names in lists.items() if names]
    may_hold_runs = unread or "seed" in source.uncompared
    if may_hold_runs and not (roles.one.keys() & {"id", "run", "random_seed"} or roles.many["setting"]):
        notes.append("All rows are one run. To split it, pass --column setting=COLUMN or random_seed=COLUMN.")
    if source.objective is not None:
        way = "higher" if source.higher_is_better else "lower"
        notes.append(f"Objective: {source.objective}, {way} is better.")
    elif source.measures.width:
        notes.append(
            "It does not say what is better, so it has no loss, gain or best."
            " For those, pass --minimize COLUMN or --maximize COLUMN."
        )
    return notes
