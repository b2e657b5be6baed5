"""Rebuild a candidate from its edit, which is a list of clauses such as `fill: #102030 -> #112233`."""

from decimal import Decimal

import numpy as np

from evstore.errors import Damaged
from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import Genome, lent_looks, pack, unpack
from evstore.problems.svg.drawing.layout import Nodes, Row
from evstore.problems.svg.drawing.merging import MERGE, parse_parts, take_parts
from evstore.problems.svg.drawing.motions import shift, stretch

PAINTS = {"none": at.NO_PAINT, "gradient": at.SHADED}
POINTS = {"node": at.NX, "in": at.IN_X, "out": at.OUT_X}
_FIELDS = {label: field for labels in at.LABELS for field, label in enumerate(labels)}


def apply(parent: Genome, element: str | None, edit: str | None, donor: Genome | None) -> Genome:
    try:
        if edit and donor and edit.startswith(MERGE):
            return take_parts(parent, donor, parse_parts(edit))
        if not edit or element is None:
            return parent
        return _edited(parent, parent.frame.name(element), edit.split("; "), donor or parent)
    except (LookupError, ValueError, ArithmeticError) as error:
        raise Damaged(
            f"The edit {edit!r} does not fit {element}. Check the store with evstore replay."
        ) from error


def _edited(parent: Genome, name: int, clauses: list[str], donor: Genome) -> Genome:
    verb, _, source = clauses[0].partition(" ")
    stack = parent.translates.get(name, ())
    if verb == "remove":
        return parent.with_shapes({name: None})
    if verb == "new":
        row, nodes = unpack(at.BLANK.tobytes())
    elif verb == "take":
        row, nodes = unpack(donor.shapes[int(source[1:])])
        row[at.LOOK] = lent_looks(parent.packed_frame, donor.packed_frame)[row[at.LOOK]]
        row[[at.SHIFT_X, at.SHIFT_Y]], stack = 0, ()
    else:
        row, nodes = unpack(parent.shapes[name])
    digits = parent.frame.looks[row[at.LOOK]].digits
    for clause in clauses[verb in ("new", "take") :]:
        label, colon, values = clause.partition(": ")
        if colon:
            row[_FIELDS[label]] = _value(_FIELDS[label], values.rpartition(" ")[2], digits)
        elif clause.startswith("translate("):
            row[at.SHIFT_X : at.SHIFT_Y + 1] += _pair(clause.removeprefix("translate(")[:-1], digits)
            stack = (clause, *stack)
        else:
            nodes = _reshaped(row, nodes, clause.split(" "), digits)
    return parent.with_shapes({name: pack(row, nodes)}, {name: stack})


def _reshaped(row: Row, nodes: Nodes, words: list[str], digits: int) -> Nodes:
    verb = words[0]
    if verb == "move":
        shift(row, nodes, *_pair(words[1], digits))
        return nodes
    if verb == "stretch":
        for axis, factor in enumerate(_pair(words[1], 3)):
            if factor != at.ONE:
                stretch(nodes, axis, factor)
        return nodes
    keys = [_number(key, 3) for key in words[1].split("..")]
    if verb == "drop":
        return nodes[(nodes[:, at.KEY] < keys[0]) | (nodes[:, at.KEY] > keys[-1])]
    index = int(np.searchsorted(nodes[:, at.KEY], keys[0]))
    if verb == "add":
        node = np.zeros(at.NODE_FIELDS, np.int32)
        ring = nodes[index - 1, at.RING] if index else 1
        node[: at.IN_X] = keys[0], ring, at.SEGMENTS.index(words[2]), *_pair(words[3], digits)
        return np.insert(nodes, index, node, axis=0)
    if verb == "segment":
        nodes[index, [at.SEGMENT, at.ARC]] = at.SEGMENTS.index(words[2]), 0
    elif verb == "ring":
        nodes[index, at.RING] = int(words[2])
    else:
        nodes[index, POINTS[verb] : POINTS[verb] + 2] += _pair(words[2], digits)
    return nodes


def _value(field: int, text: str, digits: int) -> int:
    form = at.FORMS[field]
    if form == at.WORD:
        return at.CHOICES[field].index(text)
    if form == at.COLOUR:
        return PAINTS[text] if text in PAINTS else int(text[1:], 16)
    return _number(text, {at.LENGTH: digits, at.SHARE: 3, at.COUNT: 0}[form])


def _number(text: str, digits: int) -> int:
    return int(Decimal(text).scaleb(digits))


def _pair(text: str, digits: int) -> tuple[int, int]:
    x, y = text.split(",")
    return _number(x, digits), _number(y, digits)
