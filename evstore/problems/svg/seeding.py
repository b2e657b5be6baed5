"""The drawings that open an epoch."""

import numpy as np

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import Drawing, pack, unpack
from evstore.problems.svg.markup import pathdata
from evstore.problems.svg.markup.fit import fit
from evstore.problems.svg.markup.normalize import normalize
from evstore.problems.svg.markup.read import read_svg
from evstore.problems.svg.markup.tree import SVG
from evstore.problems.svg.reading.reader import read_drawing


def drawing_from(svg: bytes, name: str, width: int, height: int, normalized: bool = True) -> Drawing:
    """Without the normaliser a relative path stays as it was written, so its numbers cannot be edited."""
    root = fit(read_svg(svg, name), width, height)
    if normalized:
        return read_drawing(normalize(root), width, height)
    written = (path.get("d", "") for path in root.iter(SVG + "path"))
    rigid = {
        pathdata.format_path(pathdata.absolute(pathdata.parse(d))): d
        for d in written
        if pathdata.has_relative(d)
    }
    return read_drawing(normalize(root, fold=False), width, height, rigid)


def pruned(drawing: Drawing, random_seed: int) -> Drawing:
    """The drawing made plainer at random, and so worse, for the search to mend in a better way."""
    names = sorted(drawing.shapes)
    dice = np.random.PCG64(random_seed)
    share = min(0.6, 30 / max(len(names), 1))
    changes: dict[int, bytes | None] = {}
    for place, name in enumerate(names):
        doom, plainer = dice.random_raw(2) / 2**64
        # Later names were added later, often to patch what the first shapes had not yet fitted.
        if doom < 2 * share * (place / len(names)) ** 2:
            changes[name] = None
        elif plainer < share:
            changes[name] = _plainer(drawing.shapes[name], dice)
    return drawing.with_shapes(changes)


def _plainer(shape: bytes, dice: np.random.PCG64) -> bytes:
    """Without an outline in its own fill, or letter spacing, and with some added nodes dropped."""
    row, nodes = unpack(shape)
    if row[at.STROKE] == row[at.FILL]:
        row[at.STROKE] = at.NO_PAINT
    if row[at.KIND] == at.TEXT:
        row[at.HEIGHT] = 0
    kept = (nodes[:, at.KEY] % at.ONE == 0) | (dice.random_raw(len(nodes)) % 2 == 0)
    if kept.sum() >= 3:
        nodes = nodes[kept]
    return pack(row, nodes)
