"""Draws the README's picture from the bundled experiment: python -m tests.benchmarks.svg_pictures FILE.png"""

import sys
from pathlib import Path

from PIL import Image, ImageDraw

from evstore.examples import FOLDER
from evstore.problems.svg.images import flatten, read_image
from tests.benchmarks.figures import evstore
from tests.benchmarks.svg_cases import resvg
from tests.benchmarks.svg_trials import scratch

PANEL_PX, CAPTION_PX, GAP_PX = 280, 28, 8


def example(results):
    """The target, a seed, and the two drawings that the bare `evstore run` left in the folder `results`."""
    drawings = {"a seed": FOLDER / "drawing" / "seeds" / "sketch.svg"}
    drawings |= {arm: results / f"{arm}.svg" for arm in ("before", "after")}
    panels = {"target": read_image(FOLDER / "drawing" / "target.png")}
    panels |= {name: resvg(path.read_text(), 4 * PANEL_PX, 4 * PANEL_PX) for name, path in drawings.items()}
    sheet = Image.new("RGB", (len(panels) * (PANEL_PX + GAP_PX) - GAP_PX, PANEL_PX + CAPTION_PX), "white")
    for place, (caption, pixels) in enumerate(panels.items()):
        left = place * (PANEL_PX + GAP_PX)
        sheet.paste(Image.fromarray(flatten(pixels)).resize((PANEL_PX, PANEL_PX)), (left, 0))
        ImageDraw.Draw(sheet).text(
            (left + PANEL_PX // 2, PANEL_PX + 5), caption, "#222", anchor="ma", font_size=16
        )
    return sheet


if __name__ == "__main__":
    with scratch() as folder:
        evstore("run", cwd=folder)
        example(folder).save(Path(sys.argv[1]), optimize=True)
