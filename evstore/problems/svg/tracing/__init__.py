"""Seeds for a run that was given none."""

import re

import vtracer

from evstore.problems.svg.images import Pixels, to_png


def trace(pixels: Pixels, variant: int = 0) -> bytes:
    """A drawing of the picture, with absolute paths in a viewBox of its size. Variant 0 is the best guess."""
    height, width = pixels.shape[:2]
    text = vtracer.convert_raw_image_to_svg(
        to_png(pixels), "png", filter_speckle=4 + 2 * variant, layer_difference=16 + 8 * variant
    )
    paths = []
    for data, fill, x, y in re.findall(
        r'd="([^"]+)" fill="(.{7})" transform="translate\((.*?),(.*?)\)', text
    ):
        moved = re.sub(
            r"(-?[\d.]+) (-?[\d.]+)",
            lambda m, x=x, y=y: f"{float(m[1]) + float(x):.1f} {float(m[2]) + float(y):.1f}",
            data,
        )
        paths.append(f'<path fill="{fill.lower()}" d="{moved}"/>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">'
    return "\n".join([head, *paths, "</svg>"]).encode()
