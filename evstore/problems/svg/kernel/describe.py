"""Write a draw's edit as the text that `drawing.edits.apply` reads back.

It is the difference between two shapes, so an operator needs no text of its own.
"""

import numpy as np

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import FORMS, Nodes
from evstore.problems.svg.kernel.change import differs, shared_ends
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.outline import nodes_of
from evstore.problems.svg.kernel.scene import DRAFT, TEXT_ROOM, Scene

_words: list[str] = []


def _listed(*words: str) -> int:
    """The number of the first of these words; the others follow it."""
    _words.extend(words)
    return len(_words) - len(words)


REMOVE, NEW, TAKE, MOVE, TRANSLATE, STRETCH = map(
    _listed, ("remove", "new", "take s", "move ", "translate(", "stretch ")
)
_ADD, _DROP, _SEGMENT, _RING, _ARROW, _RANGE = map(
    _listed, ("add ", "drop ", "segment ", "ring ", " -> ", "..")
)
_POINTS = _listed("node ", "in ", "out ")
_PAINTS = _listed("none", "gradient")
_SEGMENTS = _listed(*at.SEGMENTS)
_LABELS = _listed(*(f"{label}: " for labels in at.LABELS for label in labels))
_CHOICES = np.array([_listed(*at.CHOICES.get(field, ())) for field in range(at.FIELDS)])
_LETTERS = np.frombuffer("".join(_words).encode(), np.uint8)
_STARTS = np.cumsum([0, *map(len, _words)])
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_SPACE, _COMMA, _MINUS, _PLUS, _DOT, _HASH, _SEMICOLON, CLOSE = b" ,-+.#;)"


@compiled
def letter(s: Scene, code: int) -> None:
    s.text[min(s.text_length, TEXT_ROOM - 1)] = code
    s.text_length += 1


@compiled
def _word(s: Scene, word: int) -> None:
    for index in range(_STARTS[word], _STARTS[word + 1]):
        letter(s, _LETTERS[index] + 0)


@compiled
def clause(s: Scene, word: int) -> None:
    if s.text_length > s.clause_start:
        letter(s, _SEMICOLON)
        letter(s, _SPACE)
    _word(s, word)


@compiled
def number(s: Scene, value: int, digits: int) -> None:
    if value < 0:
        letter(s, _MINUS)
    value, unit = abs(value), 10**digits
    power = unit
    while power * 10 <= value:
        power *= 10
    while power >= unit or value:
        if power * 10 == unit:
            letter(s, _DOT)
        letter(s, _HEX[value // power] + 0)
        value, power = value % power, power // 10


@compiled
def pair(s: Scene, x: int, y: int, digits: int, signed: bool) -> None:
    if signed and x > 0:
        letter(s, _PLUS)
    number(s, x, digits)
    letter(s, _COMMA)
    if signed and y > 0:
        letter(s, _PLUS)
    number(s, y, digits)


@compiled
def _value(s: Scene, field: int, value: int, digits: int) -> None:
    form = FORMS[field]
    if form == at.WORD:
        _word(s, _CHOICES[field] + value)
    elif form != at.COLOUR:
        number(s, value, digits if form == at.LENGTH else 3 * (form == at.SHARE))
    elif value < 0:
        _word(s, _PAINTS - 1 - value)
    else:
        letter(s, _HASH)
        for shift in range(20, -4, -4):
            letter(s, _HEX[value >> shift & 15] + 0)


@compiled
def _about(s: Scene, word: int, node: Nodes) -> None:
    clause(s, word)
    number(s, node[at.KEY] + 0, 3)
    letter(s, _SPACE)


@compiled
def _nodes(s: Scene, old: Nodes, new: Nodes, digits: int) -> None:
    head, tail = shared_ends(old, new)
    i, j, old_end, new_end = head, head, len(old) - tail, len(new) - tail
    while i < old_end or j < new_end:
        first = i
        while i < old_end and (j == new_end or old[i, at.KEY] < new[j, at.KEY]):
            i += 1
        if i > first:
            clause(s, _DROP)
            number(s, old[first, at.KEY] + 0, 3)
            if i > first + 1:
                _word(s, _RANGE)
                number(s, old[i - 1, at.KEY] + 0, 3)
            continue
        node, added = new[j], i == old_end or old[i, at.KEY] > new[j, at.KEY]
        if added or old[i, at.SEGMENT] != node[at.SEGMENT]:
            _about(s, _ADD if added else _SEGMENT, node)
            _word(s, _SEGMENTS + node[at.SEGMENT])
        if added:
            letter(s, _SPACE)
            pair(s, node[at.NX] + 0, node[at.NY] + 0, digits, False)
        if node[at.RING] != ((new[j - 1, at.RING] if j else 1) if added else old[i, at.RING]):
            _about(s, _RING, node)
            number(s, node[at.RING] + 0, 0)
        for point in range(added, 3):
            x = at.NX + 2 * point
            dx, dy = node[x] - (0 if added else old[i, x]), node[x + 1] - (0 if added else old[i, x + 1])
            if dx or dy:
                _about(s, _POINTS + point, node)
                pair(s, dx, dy, digits, True)
        i, j = i + (not added), j + 1


@compiled
def describe(s: Scene) -> None:
    """Add to whatever verb the operator wrote how the draft differs from the shape in slot `s.base`."""
    old, new = s.shapes[s.base], s.shapes[DRAFT]
    digits = s.looks[new[at.LOOK]].digits
    if new[at.KIND] == at.GONE:
        clause(s, REMOVE)
        return
    if differs(old, new, 0, at.FIELDS):
        for field in range(at.FIELDS):
            if old[field] != new[field]:
                clause(s, _LABELS + new[at.KIND] * at.FIELDS + field)
                if old[at.KIND] != at.GONE and (old[at.GRADIENT] or field < at.GRADIENT):
                    _value(s, field, old[field] + 0, digits)
                    _word(s, _ARROW)
                _value(s, field, new[field] + 0, digits)
    _nodes(s, nodes_of(s, s.base), nodes_of(s, DRAFT), digits)
