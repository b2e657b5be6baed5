"""The drawings that open an epoch."""

from collections.abc import Sequence

import numpy as np

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import Genome, pack, unpack
from evstore.problems.svg.markup import pathdata
from evstore.problems.svg.markup.fit import fit
from evstore.problems.svg.markup.normalize import normalize
from evstore.problems.svg.markup.read import read_svg
from evstore.problems.svg.markup.tree import SVG
from evstore.problems.svg.reading.marking import marked
from evstore.problems.svg.reading.reader import read_drawing
from evstore.problems.svg.target import channels


def drawing_from(
    svg: bytes,
    name: str,
    width: int,
    height: int,
    normalized: bool = True,
    *,
    remembers: bool = False,
    repairs: bool = False,
) -> Genome:
    """Without the normaliser a relative path stays as it was written, so its numbers cannot be edited.

    If it `remembers`, its shapes earn nothing by growing plainer. If it `repairs`, they also keep their own
    coordinates and their groups, and are written back into the file.
    """
    root, marks = read_svg(svg, name, comments=repairs), None
    if repairs:
        root, marks = marked(root, width, height)
    root = fit(root, width, height)
    written = () if normalized else (path.get("d", "") for path in root.iter(SVG + "path"))
    rigid = {
        pathdata.format_path(pathdata.absolute(pathdata.parse(d))): d
        for d in written
        if pathdata.has_relative(d)
    }
    root = normalize(root, fold=normalized and not repairs)
    return read_drawing(root, width, height, rigid, marks, remembers or repairs)


def recoloured(drawing: Genome, palette: Sequence[int]) -> Genome:
    """With each paint in the nearest of these colours."""
    choices, changes = channels(palette), dict[int, bytes | None]()
    for name, shape in drawing.shapes.items():
        row, nodes = unpack(shape)
        stops = row[at.FIRST_STOP + at.STOP_COLOUR :: 3][: row[at.STOPS]].tolist()
        for field in (at.FILL, at.STROKE) if row[at.KIND] != at.PICTURE else ():
            if row[field] != at.NO_PAINT:
                colour = channels(stops if row[field] == at.SHADED else [row[field]]).mean(axis=0)
                row[field] = palette[np.square(choices - colour).sum(axis=1).argmin()]
        row[at.GRADIENT :] = at.BLANK[at.GRADIENT :]
        changes[name] = pack(row, nodes)
    return drawing.with_shapes(changes)


def pruned(drawing: Genome, random_seed: int) -> Genome:
    """The drawing made plainer at random, and so worse, for the search to mend in a better way.

    A repair keeps all of its author's shapes, and loses only what the search added.
    """
    own = drawing.frame.seed if drawing.frame.original else {}
    names = sorted(drawing.shapes)
    dice = np.random.PCG64(random_seed)
    share = min(0.6, 30 / max(len(names), 1))
    changes: dict[int, bytes | None] = {}
    for place, name in enumerate(names):
        doom, plainer = dice.random_raw(2) / 2**64
        # Later names were added later, often to patch what the first shapes had not yet fitted.
        if name not in own and doom < 2 * share * (place / len(names)) ** 2:
            changes[name] = None
        elif plainer < share and drawing.shapes[name] != own.get(name):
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
