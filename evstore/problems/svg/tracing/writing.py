"""Write traced shapes as short, plain SVG."""

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats, Mask
from evstore.problems.svg.tracing.paints import Paint


def number(value: float, decimals: int) -> str:
    return f"{round(value, decimals) + 0.0:g}"


def path_data(points: Floats, is_curve: Mask, decimals: int) -> str:
    """One closed subpath, from three points a segment. A last line is left to the Z."""
    lines = np.flatnonzero(~is_curve)
    first = int(lines[-1]) + 1 if len(lines) else 0
    texts = [(f"{x:g}", f"{y:g}") for x, y in (points.round(decimals) + 0.0).tolist()]
    texts = texts[3 * first :] + texts[: 3 * first]
    texts.append(texts[0])
    commands = ["M" + " ".join(texts[0])]
    for segment in range(len(is_curve) - bool(len(lines))):
        start, *rest = texts[3 * segment : 3 * segment + 4]
        x, y = rest[2]
        if is_curve[(first + segment) % len(is_curve)]:
            commands.append("C" + " ".join(" ".join(point) for point in rest))
        elif (x, y) != start:
            commands.append(f"H{x}" if y == start[1] else f"V{y}" if x == start[0] else f"L{x} {y}")
    return "".join(commands) + "Z" if len(commands) > 2 or is_curve.any() else ""


def ellipse_element(shape: Floats, decimals: int) -> str:
    x, y, across, down = (number(value, decimals) for value in shape.tolist())
    if across == down:
        return f'circle cx="{x}" cy="{y}" r="{across}"'
    return f'ellipse cx="{x}" cy="{y}" rx="{across}" ry="{down}"'


class Document:
    def __init__(self, width: int, height: int, zoom: Floats, hints: str = "") -> None:
        """`zoom` takes the paints' coordinates to the document's."""
        self._size, self._zoom = f'width="{width}" height="{height}"', zoom
        frame = f'{self._size} viewBox="0 0 {width} {height}"'
        self._head = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}{hints}>'
        self._gradients: dict[str, str] = {}
        self._shapes: list[str] = []

    def back(self, paint: Paint) -> None:
        self.add(f"rect {self._size}", paint)

    def add(self, element: str, paint: Paint) -> None:
        if paint.flat:
            fill = _colour(paint.stops[0], "fill", "fill-opacity")
        else:
            name = self._gradients.setdefault(self._gradient(paint), f"g{len(self._gradients) + 1}")
            fill = f'fill="url(#{name})"'
        tag, _, geometry = element.partition(" ")
        self._shapes.append(f"<{tag} {fill} {geometry}/>")

    def text(self) -> bytes:
        gradients = [markup.replace(" ", f' id="{name}" ', 1) for markup, name in self._gradients.items()]
        definitions = ["<defs>", *gradients, "</defs>"] if gradients else []
        return "\n".join([self._head, *definitions, *self._shapes, "</svg>\n"]).encode()

    def _gradient(self, paint: Paint) -> str:
        x, y, across, down = (paint.geometry * np.tile(self._zoom, 2)).tolist()
        tag, values = "linearGradient", {"x1": x, "y1": y, "x2": across, "y2": down}
        squash = round(down / across, 2) if paint.radial else 1
        if paint.radial:
            tag, values = "radialGradient", {"cx": x, "cy": y / squash, "r": across}
        place = " ".join(f'{name}="{number(value, 1)}"' for name, value in values.items())
        place += f' gradientTransform="scale(1 {squash:g})"' if squash != 1 else ""
        stops = "".join(
            f'<stop offset="{number(offset, 2)}" {_colour(colour, "stop-color", "stop-opacity")}/>'
            for offset, colour in zip(paint.offsets, paint.stops, strict=True)
        )
        return f'<{tag} gradientUnits="userSpaceOnUse" {place}>{stops}</{tag}>'


def _colour(premultiplied: Floats, colour_name: str, opacity_name: str) -> str:
    *channels, alpha = premultiplied.tolist()
    code = "".join(f"{min(255, round(channel * 255 / max(alpha, 1))):02x}" for channel in channels)
    opacity = f' {opacity_name}="{number(alpha / 255, 3)}"' if alpha < 254 else ""
    return f'{colour_name}="#{code}"{opacity}'
