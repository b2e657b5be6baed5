"""The drawings that open an epoch."""

import numpy as np

from evstore.problems.svg.drawing.genome import Drawing, unpack
from evstore.problems.svg.drawing.layout import ORDER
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
    """Without some of its lesser shapes, so that the search can find a better use for what they hid."""
    by_order = sorted(drawing.shapes, key=lambda name: (unpack(drawing.shapes[name])[0][ORDER], name))
    tickets = np.random.PCG64(random_seed).random_raw(len(by_order)) / 2**64
    # Later names were added later, to patch what the first shapes had not yet fitted.
    lateness = np.argsort(np.argsort(by_order)) / max(len(by_order), 1)
    share = min(0.5, 20 / max(len(by_order), 1))
    doomed = np.array(by_order)[tickets < share * lateness**2 * 2]
    return drawing.with_shapes(dict.fromkeys(doomed.tolist()))
