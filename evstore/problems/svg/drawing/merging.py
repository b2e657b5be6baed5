"""Join two lanes' work. A merge's edit lists what it takes from its donor: `merge s3 s7:f15:n4000`."""

import numpy as np

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import Genome, pack, unpack
from evstore.problems.svg.drawing.layout import Nodes

MERGE = "merge"
Parts = dict[int, tuple[str, ...]]
"""By shape, the fields (`f15`) and nodes (`n4000`) to take. Nothing listed means the whole shape."""


def changed_parts(parent: Genome, ours: Genome, theirs: Genome) -> Parts:
    """What `theirs` changed in `parent`, keeping what `ours` changed elsewhere in the same shapes."""
    parts: Parts = {}
    for name in theirs.changed_from(parent):
        base, own, other = parent.shapes.get(name), ours.shapes.get(name), theirs.shapes.get(name)
        if own == other:
            continue
        if base is None or own is None or other is None or own == base:
            parts[name] = ()
            continue
        (row, nodes), (new_row, new_nodes) = unpack(base), unpack(other)
        if not (_alike(row, new_row) and _alike(row, unpack(own)[0])):
            parts[name] = ()
            continue
        fields = np.flatnonzero(row != new_row).tolist()
        old, new = _by_key(nodes), _by_key(new_nodes)
        keys = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
        parts[name] = (*(f"f{field}" for field in fields), *(f"n{key}" for key in keys))
    return parts


def taken_shape(ours: Genome, theirs: Genome, name: int, parts: tuple[str, ...]) -> bytes | None:
    if not parts:
        return theirs.shapes.get(name)
    (row, nodes), (other_row, other_nodes) = unpack(ours.shapes[name]), unpack(theirs.shapes[name])
    fields = [int(part[1:]) for part in parts if part[0] == "f"]
    row[fields] = other_row[fields]
    if keys := {int(part[1:]) for part in parts if part[0] == "n"}:
        joined = {key: node for key, node in _by_key(nodes).items() if key not in keys}
        joined |= {key: node for key, node in _by_key(other_nodes).items() if key in keys}
        nodes = np.frombuffer(b"".join(joined[key] for key in sorted(joined)), np.int32)
    return pack(row, nodes)


def take_parts(ours: Genome, theirs: Genome, parts: Parts) -> Genome:
    shapes = {name: taken_shape(ours, theirs, name, listed) for name, listed in parts.items()}
    stacks = {name: theirs.translates.get(name, ()) for name, listed in parts.items() if not listed}
    return ours.with_shapes(shapes, stacks)


def format_parts(parts: Parts) -> str:
    return " ".join([MERGE, *(":".join((f"s{name}", *listed)) for name, listed in parts.items())])


def parse_parts(edit: str) -> Parts:
    items = (item.split(":") for item in edit.split(" ")[1:])
    return {int(name[1:]): tuple(listed) for name, *listed in items}


def _alike(row: at.Row, other: at.Row) -> bool:
    """Whether their fields mean the same, so that they can be mixed."""
    deciding = (at.KIND, at.LOOK, at.GRADIENT, at.STOPS, at.SHIFT_X, at.SHIFT_Y)
    return all(row[field] == other[field] for field in deciding)


def _by_key(nodes: Nodes) -> dict[int, bytes]:
    rows = nodes.view(f"V{4 * at.NODE_FIELDS}").ravel().tolist()
    return dict(zip(nodes[:, at.KEY].tolist(), rows, strict=True))
