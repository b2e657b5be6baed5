"""From a run's seed to its result, in as many steps as its share of the page holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evstore import Drawing, Store
from evstore.figures import number
from evstore_analysis import sql
from evstore_analysis.grouping import Run
from evstore_analysis.pages import diffs, pictures
from evstore_analysis.wording import clipped

_MOST_STEPS, _LEAST_STEPS = 30, 4
_EXTRA_PICTURES = 5
"""The target and the result twice each, and the seed."""
_CAPTION_BYTES = 2500
_DIFF_BYTES = 60_000

Ancestor = dict[str, Any]


@dataclass(frozen=True)
class Step:
    id: int
    caption: str
    edit: str
    picture: str | None = None
    lines: list[diffs.Line] = field(default_factory=list)


@dataclass(frozen=True)
class Lineage:
    steps: list[Step]
    length: int = 0
    target: str | None = None
    overall: list[diffs.Line] = field(default_factory=list)
    """From the seed to the result, where those are not pictures."""


def lineage(store: Store, run: Run, most_bytes: int) -> Lineage:
    line = _main_line(store, run)
    if not line:
        return Lineage([])
    ends = store.contents({line[0]["id"], line[-1]["id"]}, run["run"])
    drawn = [len(content) * 4 // 3 for content in ends.values() if isinstance(content, Drawing)]
    count = _MOST_STEPS
    if drawn:
        count = min(
            max(most_bytes // (max(drawn) * 9 // 8 + _CAPTION_BYTES) - _EXTRA_PICTURES, _LEAST_STEPS), count
        )
    places = _spread(line, count)
    each_bytes = most_bytes // (len(places) + _EXTRA_PICTURES) - _CAPTION_BYTES
    contents = store.contents((line[place]["id"] for place in places[1:-1]), run["run"]) | ends
    steps, previous = [], None
    for earlier, place in zip([-1, *places], places, strict=False):
        ancestor, content = line[place], contents.get(line[place]["id"])
        picture, lines = None, []
        if isinstance(content, Drawing):
            picture = pictures.drawing(content, each_bytes)
        elif content is not None:
            lines, previous = diffs.changes(previous, content, min(each_bytes, _DIFF_BYTES)), content
        what = _edits(line[earlier + 1 : place + 1])
        steps.append(Step(ancestor["id"], _caption(run, ancestor, place), what, picture, lines))
    target = store.inputs(run["run"]).get("target") if run["kind"] == "svg" else None
    overall = []
    if not drawn and len(ends) == 2:
        overall = diffs.changes(
            ends[line[0]["id"]], ends[line[-1]["id"]], min(_EXTRA_PICTURES * each_bytes, _DIFF_BYTES)
        )
    return Lineage(steps, len(line) - 1, pictures.target(target, each_bytes) if target else None, overall)


def _main_line(store: Store, run: Run) -> list[Ancestor]:
    """The best's parents, from its seed on."""
    known = {
        ancestor["id"]: ancestor for ancestor in sql.query(store, "main_line", run=run["run"]).to_dicts()
    }
    line, id = [], run["best"]
    while id in known:
        line.append(known.pop(id))
        id = line[-1]["parent"]
    return line[::-1]


def _spread(line: Sequence[Ancestor], count: int) -> list[int]:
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


def _edits(ancestors: Sequence[Ancestor]) -> str:
    if len(ancestors) > 1:
        commonest = Counter(ancestor["operator"] or "unnamed" for ancestor in ancestors).most_common(4)
        return f"{len(ancestors):,} steps on: " + ", ".join(
            f"{clipped(name, 30)} {n:,}" for name, n in commonest
        )
    operator, element, edit = (ancestors[0][field] for field in ("operator", "element", "edit"))
    # An edit of several lines is a diff, which is shown below.
    return clipped(" · ".join(filter(None, [operator, element, None if "\n" in (edit or "") else edit])), 200)


def _caption(run: Run, ancestor: Ancestor, place: int) -> str:
    loss = ancestor["loss"]
    parts = [
        f"Step {place:,}" if place else "Seed" if ancestor["is_seed"] else "No known parent",
        f"candidate {ancestor['id']}",
        f"round {ancestor['round']}",
    ]
    if loss is not None:
        parts.append(f"{clipped(run['objective'], 40)} {number(-loss if run['objective_rises'] else loss)}")
    return " · ".join(parts)
