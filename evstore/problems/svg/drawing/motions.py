"""Edits of a whole shape. The kernel compiles these, and `apply` runs them as they are."""

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import Nodes, Row


def shift(row: Row, nodes: Nodes, dx: int, dy: int) -> None:
    """Handles and radii are relative, so they stay. The shape's gradient travels with it."""
    if row[at.KIND] == at.PATH or row[at.KIND] == at.LINE:
        for index in range(len(nodes)):
            nodes[index, at.NX] += dx
            nodes[index, at.NY] += dy
    else:
        row[at.X] += dx
        row[at.Y] += dy
    if row[at.GRADIENT] != at.FLAT:
        row[at.GX] += dx
        row[at.GY] += dy


def stretch(nodes: Nodes, axis: int, factor: int) -> None:
    """Scale a path along one axis about its middle. `factor` is in thousandths."""
    low = high = nodes[0, at.NX + axis]
    for index in range(len(nodes)):
        low = min(low, nodes[index, at.NX + axis])
        high = max(high, nodes[index, at.NX + axis])
    middle = (float(low) + float(high)) / 2
    for index in range(len(nodes)):
        for field in range(at.NX + axis, at.ARC, 2):
            origin = middle if field < at.IN_X else 0.0
            scaled = origin + (float(nodes[index, field]) - origin) * factor / at.ONE
            nodes[index, field] = round(scaled / at.QUANTUM) * at.QUANTUM
