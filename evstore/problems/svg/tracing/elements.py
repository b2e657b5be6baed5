"""A chain as the shortest SVG that an artist would write: a circle, an ellipse, a rect, or path data."""

import math

import numpy as np

from evstore.problems.svg.tracing import sketches as at
from evstore.problems.svg.tracing.arrays import Floats
from evstore.problems.svg.tracing.rects import Rect
from evstore.problems.svg.tracing.sketches import Contour, course, flat_points, point

EXACT_PX = 0.012
"""What was tied while fitting is equal to within this."""


def number(value: float, decimals: int) -> str:
    return f"{round(value, decimals) + 0.0:.10g}"


def scaled(chain: Contour, zoom: Floats) -> Contour:
    return Contour(chain.kinds, chain.values * np.r_[np.tile(zoom, 3), 1])


def primitive(chain: Contour, decimals: int) -> str | None:
    """The tag and attributes of the basic shape that it is, if any."""
    if chain.kinds[0] in (at.CIRCLE, at.ELLIPSE):
        x, y, rx, ry = (number(value, decimals) for value in chain.values[0, :4].tolist())
        if chain.kinds[0] == at.CIRCLE or rx == ry:
            return f'circle cx="{x}" cy="{y}" r="{rx}"'
        return f'ellipse cx="{x}" cy="{y}" rx="{rx}" ry="{ry}"'
    if (box := rect_of(chain)) is None:
        return None
    left, top, right, bottom, radius = (round(value, decimals) for value in box)
    values = {"x": left, "y": top, "width": right - left, "height": bottom - top, "rx": radius}
    return "rect " + " ".join(
        f'{name}="{number(value, decimals)}"' for name, value in values.items() if value
    )


def is_basic(chain: Contour) -> bool:
    return chain.kinds[0] in (at.CIRCLE, at.ELLIPSE) or rect_of(chain) is not None


def rect_of(chain: Contour) -> Rect | None:
    kinds, ends = chain.kinds, chain.ends()
    if not 4 <= len(kinds) <= 9 or kinds.max() > at.ARC:
        return None
    t = np.tile(np.arange(8) / 8, len(kinds))
    places = course(kinds.repeat(8), ends.repeat(8, axis=0), t)[0]
    low, high, arcs = flat_points(places).min(axis=0), flat_points(places).max(axis=0), ends[kinds == at.ARC]
    radii = np.abs(point(arcs, at.NEXT_X) - point(arcs)) / (2 * np.abs(np.sin(arcs[:, at.BEND])) + 1e-9)
    radius = min(float(radii.mean()) if len(radii) else 0.0, (high - low).min() / 2)
    rect = Rect(low[0], low[1], high[0], high[1], radius)
    return rect if np.abs(rect.beyond(places)).max() < 3 * EXACT_PX and (high - low).min() > 0.1 else None


def path_data(chain: Contour, decimals: int) -> str:
    """One subpath in absolute commands. A closed one leaves its last line to the Z."""
    kinds, rows = chain.kinds.tolist(), chain.ends().tolist()
    if kinds[0] in (at.CIRCLE, at.ELLIPSE):
        return _oval_data(rows[0], kinds[0], decimals)
    if chain.closed and at.LINE in kinds:
        lines = [index for index, kind in enumerate(kinds) if kind == at.LINE]
        last = max(lines, key=lambda index: not any(_unmoved(rows[index]))) + 1
        kinds, rows = kinds[last:] + kinds[:last], rows[last:] + rows[:last]
    drawn = len(kinds) - (kinds[-1] in (at.LINE, at.END))

    def pair(x: float, y: float) -> str:
        return f"{number(x, decimals)} {number(y, decimals)}"

    commands = [f"M{pair(*rows[0][:2])}"]
    for index, (kind, row) in enumerate(zip(kinds[:drawn], rows, strict=False)):
        x, y, out_x, out_y, in_x, in_y, bend, to_x, to_y = row
        if kind == at.CUBIC:
            before = rows[index - 1]
            apart = math.hypot(out_x + before[at.IN_X], out_y + before[at.IN_Y])
            mirrored = index and kinds[index - 1] == at.CUBIC and apart < 2 * EXACT_PX
            opening = "S" if mirrored else f"C{pair(x + out_x, y + out_y)} "
            commands.append(f"{opening}{pair(to_x + in_x, to_y + in_y)} {pair(to_x, to_y)}")
        elif kind == at.ARC and abs(bend) > 1e-3:
            commands.append(_arc_data(row, decimals) + pair(to_x, to_y))
        else:
            upright, level = _unmoved(row)
            to = number(to_x, decimals), number(to_y, decimals)
            commands.append(f"H{to[0]}" if level else f"V{to[1]}" if upright else f"L{to[0]} {to[1]}")
    return "".join(commands) + "Z" * chain.closed


def _unmoved(row: list[float]) -> tuple[bool, bool]:
    return abs(row[at.NEXT_X] - row[at.X]) < EXACT_PX, abs(row[at.NEXT_Y] - row[at.Y]) < EXACT_PX


def _arc_data(row: list[float], decimals: int) -> str:
    x, y, to_x, to_y = (round(row[column], decimals) for column in (at.X, at.Y, at.NEXT_X, at.NEXT_Y))
    bend, half = abs(row[at.BEND]), math.hypot(to_x - x, to_y - y) / 2
    if abs(bend - math.pi / 2) * half < EXACT_PX:
        # A radius that is short is scaled to fit, and one that is long flattens a half circle by far more.
        radius = number(math.floor(half * 10**decimals - 1) / 10**decimals, decimals)
    elif abs(bend - math.pi / 2) < 0.4:
        radius = number(half / math.sin(bend), decimals + 2)
    else:
        radius = number(
            math.hypot(row[at.NEXT_X] - row[at.X], row[at.NEXT_Y] - row[at.Y]) / 2 / math.sin(bend), decimals
        )
    return f"A{radius} {radius} 0 {bend > math.pi / 2:d} {row[at.BEND] < 0:d} "


def _oval_data(row: list[float], kind: int, decimals: int) -> str:
    x, y, rx, ry = (round(value, decimals) for value in row[:4])
    left, right, y_text = number(x - rx, decimals), number(x + rx, decimals), number(y, decimals)
    radii = f"{number(rx, decimals)} {number(rx if kind == at.CIRCLE else ry, decimals)}"
    arc = f"A{radii} 0 0 {row[at.BEND] > 0:d} "
    return f"M{left} {y_text}{arc}{right} {y_text}{arc}{left} {y_text}Z"
