"""A shape is one row of integers, and a row more for each node of its outline.

Lengths are in the shape's own coordinates, times `10 ** Look.digits`, so their text is short and exact.
"""

import numpy as np
from numpy.typing import NDArray

Row = NDArray[np.int32]
Nodes = NDArray[np.int32]

GONE, PATH, RECT, CIRCLE, ELLIPSE, LINE, TEXT, PICTURE = range(8)
KINDS = ("none", "path", "rect", "circle", "ellipse", "line", "text", "picture")

# KIND comes first because it decides what the others are called. Text keeps its size in WIDTH and its
# letter spacing in HEIGHT. SHIFT is the sum of the translates that the rule `move=before` has prepended.
KIND, ORDER, X, Y, WIDTH, HEIGHT, RX, RY = range(8)
STROKE_WIDTH, CAP, JOIN, EVEN_ODD, LOOK, SHIFT_X, SHIFT_Y = range(8, 15)
FILL, STROKE, FILL_OPACITY, STROKE_OPACITY, OPACITY = range(15, 20)
# A linear gradient runs from (GX, GY) by (GU, GV). A radial one has its centre there, its focus that far
# off, and a 2 x 2 matrix about the centre.
GRADIENT, GX, GY, GU, GV, GR, GA, GB, GC, GD, STOPS, FIRST_STOP = range(20, 32)
OFFSET, STOP_COLOUR, STOP_OPACITY = range(3)
MOST_STOPS = 8
FIELDS = FIRST_STOP + 3 * MOST_STOPS

NO_PAINT, SHADED = -1, -2
FLAT, LINEAR, RADIAL = range(3)
BUTT, ROUND, SQUARE = range(3)
MITER, BEVEL = 0, 2
CAPS, JOINS = ("butt", "round", "square"), ("miter", "round", "bevel")

ONE = 1000
"""Of opacities, offsets, orders, node keys and gradient matrices."""
QUANTUM = 10
"""Edits keep to this many units; the digit below it is there to hold a seed as it was."""

# A node is an anchor and the segment that arrives at it; a closed ring's first node holds the closing one.
# Handles are relative to the anchor. A quadratic has only IN, and an arc keeps its radii there.
# RING is twice the subpath's number, plus one if it is closed. ARC is 4 * rotation + 2 * large + sweep.
KEY, RING, SEGMENT, NX, NY, IN_X, IN_Y, OUT_X, OUT_Y, ARC = range(10)
NODE_FIELDS = 10
STRAIGHT, QUADRATIC, CUBIC, ELLIPTIC = range(4)
SEGMENTS = ("L", "Q", "C", "A")

# A segment is drawn as a line or a cubic: flags, then four points. In text its letter's number follows.
CURVED, OPENS, CLOSED, UNSTROKED = 1, 2, 4, 8

FREE, PINNED, RIGID = range(3)
"""A pinned shape may be reshaped but not moved, and a rigid one keeps its numbers."""

MOST_SHAPES = 50_000
MOST_NODES = 500_000
MOST_PATH_NODES = 100_000
MOST_BYTES = 4 * (MOST_SHAPES * FIELDS + MOST_NODES * NODE_FIELDS)
MOST_DASHES = 16
LARGEST = 10**9

LENGTH, SHARE, COLOUR, COUNT, WORD = range(5)
FORMS = np.full(FIELDS, LENGTH)
FORMS[[ORDER, FILL_OPACITY, STROKE_OPACITY, OPACITY, GA, GB, GC, GD]] = SHARE
FORMS[FIRST_STOP:] = (SHARE, COLOUR, SHARE) * MOST_STOPS
FORMS[[FILL, STROKE]] = COLOUR
FORMS[[LOOK, STOPS, EVEN_ODD]] = COUNT
CHOICES = {KIND: KINDS, CAP: CAPS, JOIN: JOINS, GRADIENT: ("none", "linear", "radial")}
FORMS[list(CHOICES)] = WORD

_LABELS = (
    *("shape", "order", "x", "y", "width", "height", "rx", "ry"),
    *("stroke-width", "stroke-linecap", "stroke-linejoin", "evenodd", "look", "shift-x", "shift-y"),
    *("fill", "stroke", "fill-opacity", "stroke-opacity", "opacity"),
    *("gradient", *(f"gradient-{part}" for part in ("x", "y", "dx", "dy", "r", *"abcd")), "stops"),
    *(f"stop{stop}{part}" for stop in range(1, MOST_STOPS + 1) for part in ("-offset", "", "-opacity")),
)
_OWN_LABELS = {
    CIRCLE: {X: "cx", Y: "cy", RX: "r"},
    ELLIPSE: {X: "cx", Y: "cy"},
    TEXT: {WIDTH: "font-size", HEIGHT: "letter-spacing"},
}
LABELS = tuple(
    tuple(_OWN_LABELS.get(kind, {}).get(field, label) for field, label in enumerate(_LABELS))
    for kind in range(len(KINDS))
)
"""What an edit calls each field, by kind of shape."""

BLANK = np.zeros(FIELDS, np.int32)
BLANK[[FILL, STROKE]] = NO_PAINT
BLANK[[FILL_OPACITY, STROKE_OPACITY, OPACITY, GA, GD]] = ONE
BLANK[FIRST_STOP + STOP_OPACITY :: 3] = ONE
