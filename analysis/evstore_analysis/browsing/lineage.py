"""From a run's seed to its result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evstore.figures import number
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.grouping import Run
from evstore_analysis.sql import Row
from evstore_analysis.wording import clipped, signed


@dataclass(frozen=True)
class Stride:
    """One step of the line, or several that are shown as one. `operators` has each one's count and gain."""

    id: int
    place: int
    idea: str
    value: str
    gain: str
    operators: list[tuple[str, int, str]]


def main_line(reader: Reader, run: Run) -> list[Row]:
    """The best's parents, from its seed on."""
    table = sql.table(reader, "forebears", run=run["run"], best=run["best"])
    ids, parents = table["id"].to_numpy(), table["parent"].to_numpy()
    line: dict[int, None] = {}
    id = -1 if run["best"] is None else run["best"]
    while id not in line and (at := ids.searchsorted(id)) < len(ids) and ids[at] == id:
        line[id], id = None, int(parents[at])
    # As text, which DuckDB parses far faster than it converts a Python list.
    known = {row["id"]: row for row in sql.rows(reader, "main_line", run=run["run"], ids=str(list(line)))}
    return [known[id] for id in reversed(line)]


def spread(line: Sequence[Row], count: int) -> list[int]:
    """Places in the line that are evenly apart in steps and in loss, with both ends."""
    if len(line) <= count:
        return list(range(len(line)))
    losses = np.array([ancestor["loss"] for ancestor in line], float)
    moved = np.concatenate([[0], np.cumsum(np.nan_to_num(np.abs(np.diff(losses)), posinf=0))])
    progress = np.linspace(0, 1, len(line)) + moved / (moved[-1] or 1)
    places = np.searchsorted(progress, np.linspace(0, progress[-1], count)[1:-1])
    # Rebuilding a content means replaying edits, so a place moves to a stored one that is near.
    stored = np.flatnonzero([ancestor["whole"] or ancestor is line[0] for ancestor in line])
    apart = np.abs(progress[places, None] - progress[stored])
    places = np.where(apart.min(axis=1) < progress[-1] / count, stored[apart.argmin(axis=1)], places)
    return sorted({0, *places.tolist(), len(line) - 1})


def strides(run: Run, line: Sequence[Row], places: Sequence[int]) -> list[Stride]:
    found = []
    for earlier, place in zip([None, *places], places, strict=False):
        ancestor, counts, gains = line[place], Counter[str](), dict[str, float]()
        for at in range(1 if earlier is None else earlier + 1, place + 1):
            counts[name := clipped(line[at]["operator"] or "unnamed", 40)] += 1
            if (gain := _gain(line[at - 1], line[at])) is not None:
                gains[name] = gains.get(name, 0) + gain
        start = line[earlier or 0]
        order = sorted(counts, key=lambda name: (-gains.get(name, 0), -counts[name]))
        operators = [(name, counts[name], _gain_text(run, gains.get(name), start)) for name in order]
        total = sum(gains.values()) if gains else None
        idea = _idea(ancestor) if counts.total() == 1 else ""
        found.append(
            Stride(
                ancestor["id"],
                place,
                idea,
                _value(run, ancestor, line[0]),
                _gain_text(run, total, start),
                operators,
            )
        )
    return found


def _gain(earlier: Row, later: Row) -> Any:
    """As the gate judged it, if it did: the difference of two noisy scores would mislead."""
    if later["gain"] is not None and not later["games"]:
        return later["gain"]
    return None if earlier["loss"] is None or later["loss"] is None else earlier["loss"] - later["loss"]


def _is_relative(run: Run, start: Row) -> bool:
    """A drawing's loss is a large integer that means nothing by itself."""
    return run["kind"] == "svg" and bool(start["loss"])


def _gain_text(run: Run, gain: float | None, start: Row) -> str:
    if gain is not None and _is_relative(run, start):
        return f"{100 * gain / start['loss']:+.2g}%"
    return signed(gain)


def _value(run: Run, ancestor: Row, seed: Row) -> str:
    if ancestor["games"]:
        return f"won {ancestor['wins']} of {ancestor['games']} games"
    if (loss := ancestor["loss"]) is None:
        return ""
    if _is_relative(run, seed):
        return f"{100 * loss / seed['loss']:.3g}% of the seed's loss"
    return f"{clipped(run['objective'], 40)} {number(-loss if run['objective_rises'] else loss)}"


def _idea(ancestor: Row) -> str:
    # An edit of several lines is a diff, which is shown by itself.
    edit = None if "\n" in (ancestor["edit"] or "") else ancestor["edit"]
    return clipped(ancestor["idea"] or ": ".join(filter(None, [ancestor["element"], edit])), 200)
