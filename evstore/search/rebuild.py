"""Any candidate's content, from the nearest whole ones and the edits since."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from evstore.rules.screen import INVALID
from evstore.search.kind import Contents
from evstore.store.log import Log

_IDS_AT_ONCE = 2000


def rebuild(log: Log, run: str, contents: Contents[Any], ids: Iterable[int]) -> Iterator[tuple[int, Any]]:
    """In order, each of `ids` that the run has. The content is None where the log holds none."""
    wanted = sorted(set(ids))
    whole = {id for (id,) in log.query("kept_ids", run=run)}
    for start in range(0, len(wanted), _IDS_AT_ONCE):
        placed = log.query("rounds_of", run=run, **_among(wanted[start : start + _IDS_AT_ONCE]))
        for since, group in groupby(placed, key=lambda row: row[2]):
            stretch = list(group)
            edited = [id for id, *_ in stretch if id not in whole]
            last = max(round for _, round, _ in stretch)
            rows = log.query("ancestry", run=run, first=since, last=last, ids=edited) if edited else []
            with log.decoding(run):
                made = _made(
                    log, run, contents, whole, {row[0]: row for row in rows}, [id for id, *_ in stretch]
                )
            yield from ((id, made.get(id)) for id, *_ in stretch)


def _made(
    log: Log, run: str, contents: Contents[Any], whole: set[int], rows: dict[int, Any], ids: list[int]
) -> dict[int, Any]:
    needed, waiting = set(), list(ids)
    while waiting:
        if (id := waiting.pop()) is not None and id not in needed:
            needed.add(id)
            if id not in whole and id in rows:
                waiting += rows[id][1:3]
    kept = log.query("kept", run=run, **_among(sorted(needed & whole))) if needed & whole else []
    made = {id: contents.load(data) for id, data in kept}
    for id in sorted((needed - whole) & rows.keys()):
        _, parent, donor, element, edit, verdict = rows[id]
        if made.get(parent) is not None and verdict != INVALID:
            made[id] = contents.apply(made[parent], element, edit, made.get(donor))
    return made


def _among(ids: list[int]) -> dict[str, Any]:
    # As text, which DuckDB parses far faster than it converts a Python list.
    return {"ids": str(ids), "low": ids[0], "high": ids[-1]}
