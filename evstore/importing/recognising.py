"""Recognising a source that a store already holds, whole or as it was earlier."""

from collections import Counter
from importlib.resources import files

import polars as pl

from evstore.events import Drawn, Folded
from evstore.events.spec import canonical
from evstore.importing.conversion import Tables, Telling, typed
from evstore.store.log import Log


def continued(log: Log, telling: Telling) -> tuple[str, Tables, Counter[str]] | None:
    """The run that holds this source, its new events, and what the source lacks. Names play no part."""
    if telling.source.unique_ids:
        ids, marks = (telling.rows[name].to_list() for name in ("source_id", "fingerprint"))
        for run in _runs(log, "covering", ids=ids, marks=marks):
            return run, {}, Counter()
    for run in _alike(log, telling):
        told, missing = telling.told(pl.Series(log.table(Drawn, run)["source_id"], dtype=pl.String))
        fresh, contradicted = {}, False
        for kind, table in told.items():
            held = typed(kind, pl.DataFrame(log.table(kind, run)))
            # A round that was cut short at the last import has taken longer since.
            ours, theirs = (
                (part.select("round") if kind is Folded else part).hash_rows() for part in (table, held)
            )
            fresh[kind] = table.filter(~ours.is_in(theirs.implode()))
            contradicted |= not theirs.is_in(ours.implode()).all()
        if not contradicted or not any(map(len, fresh.values())):
            return run, fresh, missing
    return None


def superseded(log: Log, telling: Telling) -> list[str]:
    """The runs that an earlier import of this very search made, when less was known of it."""
    return _runs(log, "covered", ids=telling.rows["source_id"].to_list()) if telling.source.unique_ids else []


def _alike(log: Log, telling: Telling) -> list[str]:
    spec = telling.spec
    return _runs(
        log,
        "alike",
        **telling.probes().to_dict(as_series=False),
        settings=canonical(spec.settings),
        random_seed=spec.random_seed,
        higher_is_better=spec.higher_is_better,
    )


def _runs(log: Log, name: str, **parameters: object) -> list[str]:
    query = (files("evstore.importing") / f"{name}.sql").read_text(encoding="utf-8")
    return [run for (run,) in log.connection.execute(query, parameters).fetchall()]
