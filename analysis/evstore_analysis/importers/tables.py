"""Any table with a row for each candidate."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from evstore.errors import BadInput
from evstore.importing import SourceRun
from evstore.secrets import is_secret, is_secret_name
from evstore_analysis.importers import autoresearch, cells, optuna
from evstore_analysis.importers.goals import goal_notes, goal_of, usual_objectives
from evstore_analysis.importers.reading import read_frame, stem
from evstore_analysis.importers.roles import (
    Roles,
    TableOptions,
    is_bookkeeping,
    measure_name,
    plain,
    usual_objective,
)
from evstore_analysis.importers.splitting import split
from evstore_analysis.importers.statuses import CRASH, DISCARD, KEEP, outcome_of
from evstore_analysis.importers.tidying import tidy
from evstore_analysis.wording import listed

_ORIGINS = ["seed", "draw", "merge", "copy"]
_MEASURED = ("ok", "success", "succeeded", "complete", "completed", "done", "finished", "valid")
_READERS = {
    "operator": cells.words,
    "round": cells.counts,
    "admitted": cells.flags,
    "content": cells.text,
    "element": cells.words,
    "edit": cells.text,
    "idea": cells.text,
    "detail": cells.text,
    "evaluator": cells.numbers,
}
_DERIVED = {"verdict", "same_as_parent", "charged", "reward", "gain", "fingerprint", "bytes", "lane"}
_DERIVED |= {"feasible", "infeasibility"}


OPTIONS = ("columns", "minimize", "maximize", "constraints", "encoding")


def read(path: Path, options: TableOptions) -> list[SourceRun]:
    """A source for each run in the table."""
    frame = tidy(read_frame(path, options.encoding), options)
    named = {plain(column) for role, column in options.named() if role != "ignore"}
    keys = {c.name: found for c in frame if plain(c.name) not in named and (found := _secrets(c))}
    about: dict[str, Any] = {"name": stem(path), "secrets": [key for found in keys.values() for key in found]}
    frame, study = frame.drop(list(keys)), None
    if (trials := optuna.as_trials(frame)) is not None:
        study = optuna.as_study(trials)
        frame = study.table
    elif autoresearch.is_results(frame, options):
        return [autoresearch.as_loop(frame, path, options, **about)]
    elif {"verdict", "same_as_parent", "charged"} <= set(frame.columns):
        # The `candidates` view of a store. What evstore derived is derived again.
        frame = frame.drop(_DERIVED, strict=False)
    roles = _roles(frame, options, study)
    candidates = _candidates(frame, roles)
    if study is not None:
        candidates = candidates.with_columns(study.known.get_columns())
        if "round" not in candidates:
            candidates = candidates.with_columns(round=cells.counts(frame["number"]))
        about |= {"suffix": ".json", "missing": study.missing}
    measures = _measures(frame, roles)
    if not measures and "content" not in candidates:
        raise BadInput(
            f"No column holds numbers or content. Its columns are: {', '.join(frame.columns[:20])}."
        )
    names = {column: measure_name(column) for column in measures}
    if len(set(names.values())) < len(names):
        names = {column: column for column in measures}
    objectives = roles.objectives or usual_objectives(list(measures), study.values if study else ())
    if options.constraints and not objectives:
        raise BadInput("A constraint needs an objective. Pass --minimize COLUMN or --maximize COLUMN too.")
    if "outcome" in candidates:
        measures = _without_failures(measures, objectives, candidates["failed"])
        names = {f"failed_{column}": f"failed_{names[column]}" for column in objectives} | names
    compared = {*roles.many["measure"], *objectives, *roles.goal_columns()}
    whole = SourceRun(
        format="table" if study is None else "optuna",
        candidates=candidates,
        measures=pl.DataFrame({names[column]: values for column, values in measures.items()}),
        goal=goal_of(objectives, roles.constraints, names),
        uncompared=[
            names[column] for column in measures if column not in compared and is_bookkeeping(column)
        ],
        **about,
    )
    unread = [
        *keys,
        *(column for column in roles.rest if column not in measures),
        *(study.unread if study else ()),
    ]
    notes = [*_notes(whole, roles, unread), *goal_notes(whole, study.values if study else ())]
    return split(replace(whole, notes=notes), frame, roles)


def _secrets(column: pl.Series) -> list[str]:
    if column.dtype != pl.String or not is_secret_name(column.name):
        return []
    return [value for value in column.drop_nulls().unique() if is_secret(column.name, value)]


def _roles(frame: pl.DataFrame, options: TableOptions, study: optuna.Study | None) -> Roles:
    # What a user notes on a trial is not what it is called elsewhere: a study is one run.
    attributes = [column for column in frame.columns if study and column.startswith("user_attrs_")]
    limits = [f"{column} <= 0" for column in (study.constraints if study else ())]
    roles = Roles(frame.columns, replace(options, constraints=[*limits, *options.constraints]), attributes)
    # pandas writes its index with no name.
    for index in {"Unnamed: 0", "__index_level_0__"} & set(roles.rest):
        roles.rest.remove(index)
        if "parent" in roles.one:
            roles.one.setdefault("id", index)
    if (seeds := roles.one.get("random_seed")) and 2 * frame[seeds].n_unique() > len(frame) + 1:
        # Each candidate has its own, so they do not tell runs apart.
        roles.rest.append(roles.one.pop("random_seed"))
    if (status := roles.one.get("outcome")) and cells.is_numeric(frame[status]):
        # Codes do not say which of them is a failure.
        roles.rest.append(roles.one.pop("outcome"))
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
    if "outcome" in given:
        columns = _outcomes(given["outcome"]) | columns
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


def _outcomes(statuses: pl.Series) -> dict[str, pl.Series]:
    """A status that only says that the row was measured is what every row without one gets."""
    said = cells.words(statuses)
    ours = {status: outcome_of(status) for status in said.drop_nulls().unique()}
    outcomes = said.replace({status: None if word in _MEASURED else word for status, word in ours.items()})
    admitted = outcomes.replace_strict({KEEP: True, DISCARD: False}, default=None, return_dtype=pl.Boolean)
    return {"outcome": outcomes, "failed": outcomes == CRASH, "admitted": admitted}


def _without_failures(
    measures: dict[str, pl.Series], objectives: dict[str, bool], failed: pl.Series
) -> dict[str, pl.Series]:
    """A failed row does not compete. What it scored is kept under another name, unless that is 0."""
    failed, kept = failed.fill_null(False), dict(measures)
    for column in objectives:
        scores = measures[column]
        kept[column] = scores.set(failed, None)
        if (counts := failed & (scores != 0).fill_null(False)).any():
            kept[f"failed_{column}"] = scores.set(~counts, None)
    return kept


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
        if cells.is_numeric(frame[column]) or (usual_objective([column]) and plain(column) != "error")
    ]
    wanted = [*roles.goal_columns(), *wanted]
    given = [cells.alone(frame[column]) for column in wanted]
    decimal_commas = any(map(cells.has_decimal_commas, given))
    measures = {column.name: cells.numbers(column, decimal_commas) for column in given}
    return {
        c: values for c, values in measures.items() if values.is_finite().any() or c in roles.goal_columns()
    }


def _notes(source: SourceRun, roles: Roles, unread: list[str]) -> list[str]:
    taken = [f"{role}={column}" for role, column in sorted(roles.one.items())]
    lists = {
        "Columns": taken,
        "Measures": sorted(set(source.measures.columns) - set(source.uncompared)),
        "Measures of time, size or position, which do not count as a change": sorted(source.uncompared),
        "Not read": sorted(unread),
    }
    notes = [f"{title}: {listed(names, most=12)}." for title, names in lists.items() if names]
    may_hold_runs = unread or "seed" in source.uncompared
    if may_hold_runs and not (roles.one.keys() & {"id", "run", "random_seed"} or roles.many["setting"]):
        notes.append("All rows are one run. To split it, pass --column setting=COLUMN or random_seed=COLUMN.")
    return notes
