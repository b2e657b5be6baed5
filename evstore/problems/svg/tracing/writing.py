"""Write traced shapes as short, plain SVG."""

from itertools import count, groupby

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats
from evstore.problems.svg.tracing.elements import number, path_data, primitive, scaled
from evstore.problems.svg.tracing.paints import Paint
from evstore.problems.svg.tracing.sketches import Figure


class Document:
    def __init__(self, width: int, height: int, zoom: Floats, hints: str = "") -> None:
        """`zoom` takes the paints' coordinates to the document's."""
        self._size, self._zoom = f'width="{width}" height="{height}"', zoom
        frame = f'{self._size} viewBox="0 0 {width} {height}"'
        self._head = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}{hints}>'
        self._gradients: dict[str, str] = {}
        self._shapes: list[tuple[str, str]] = []
        """Each with the attributes of its stroke, which neighbours share in a group."""

    def back(self, paint: Paint) -> None:
        self.add(f"rect {self._size}", paint)

    def add(self, element: str, paint: Paint) -> None:
        """`element` is a tag and its geometry."""
        tag, _, geometry = element.partition(" ")
        self._shapes.append(("", f"<{tag} {self._paint(paint, 'fill')} {geometry}/>"))

    def draw(self, figure: Figure, decimals: int) -> None:
        chains = [scaled(chain, self._zoom) for chain in figure.chains]
        if not figure.width:
            basic = primitive(chains[0], decimals) if len(chains) == 1 else None
            self.add(basic or f'path d="{"".join(path_data(c, decimals) for c in chains)}"', figure.paint)
            return
        width = number(figure.width * float(self._zoom.mean()), max(decimals, 2))
        filling = self._paint(figure.filling, "fill") if figure.filling else 'fill="none"'
        pen = f'{filling} {self._paint(figure.paint, "stroke")} stroke-width="{width}"'
        pen += f' stroke-linecap="{figure.cap}"' * (figure.cap != "butt")
        pen += f' stroke-linejoin="{figure.join}"' * (figure.join != "miter")
        for chain in chains:
            element = primitive(chain, decimals) or f'path d="{path_data(chain, decimals)}"'
            self._shapes.append((pen, f"<{element}/>"))

    def text(self, names_shapes: bool) -> bytes:
        """If it `names_shapes`, each has the id that a run's log calls it by."""
        numbers = count(1)
        gradients = [markup.replace(" ", f' id="{name}" ', 1) for markup, name in self._gradients.items()]
        lines = [self._head, *(["<defs>", *gradients, "</defs>"] if gradients else [])]
        for pen, members in groupby(self._shapes, lambda shape: shape[0]):
            shapes = [shape for _, shape in members]
            if pen:
                shapes = (
                    [f"<g {pen}>", *shapes, "</g>"] if shapes[1:] else [shapes[0].replace(" ", f" {pen} ", 1)]
                )
            lines += [
                shape.replace(" ", f' id="s{next(numbers)}" ', 1) if names_shapes and "/>" in shape else shape
                for shape in shapes
            ]
        return "\n".join([*lines, "</svg>\n"]).encode()

    def _paint(self, paint: Paint, role: str) -> str:
        if paint.flat:
            return _colour(paint.stops[0], role, f"{role}-opacity")
        name = self._gradients.setdefault(self._gradient(paint), f"g{len(self._gradients) + 1}")
        return f'{role}="url(#{name})"'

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
