"""Give every point of a picture a paint: one way for drawings, another for photographs."""

from dataclasses import dataclass

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.areas import (
    STEP,
    denoised,
    drop_ripples,
    members,
    part_again,
    roughness,
    smooth_areas,
    solid_strips,
)
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels, Mask
from evstore.problems.svg.tracing.cells import bridge, comb, enlarge
from evstore.problems.svg.tracing.fields import Fields, Painter
from evstore.problems.svg.tracing.inks import add_inks, stray_pixels
from evstore.problems.svg.tracing.paints import flat, is_blend
from evstore.problems.svg.tracing.regions import merge
from evstore.problems.svg.tracing.unmix import Noise, nearest_labelled, unmix

CELLS, LINE_ART_CELLS = 4_500_000, 13_500_000
"""About how many cells a drawing's pixels are shared out among. Thin lines need finer ones."""
MAX_PHOTO_SHAPES = 1500


@dataclass(frozen=True)
class Artwork:
    """A drawing at a size that can be traced, and as it was before it was enlarged or compressed."""

    colours: Pixels
    evidence: Pixels
    """What outlines are fitted to."""
    grain: float = 0.0
    """How far its colours may be out, however smooth they look."""


@dataclass(frozen=True)
class Segments:
    labels: Labels
    """An index into the paints of `fields`, for each of `scale` x `scale` cells a pixel."""
    scale: int
    fields: Fields
    doubt: float
    """How much less exactly its edges are known than those of a clean render, which has 1."""
    colours: Pixels
    """The picture itself."""
    mixed: tuple[Ints, Labels, Floats]
    """The flat indices of the pixels between fields, and for each up to three labels and their shares."""
    photo: bool = False
    grain: float = 0.0
    stepped: bool = False
    """Whether its renderer took only 4 x 4 samples a pixel, which puts edges up to an eighth of one out."""

    def picture(self, palette: Floats) -> Floats:
        """The picture with its paints in these colours. A gradient whose colour stays keeps its shading."""
        fields, (indices, mixes, shares) = self.fields, self.mixed
        if self.photo:
            cells = palette.astype(np.float32)[self.labels]
            return np.asarray(
                cells.reshape(len(cells) // self.scale, self.scale, -1, self.scale, 4).mean((1, 3))
            )
        stays = (palette == fields.palette()).all(axis=1)
        picture = np.where(
            stays[fields.labels, None], fields.tones, palette.astype(np.float32)[fields.labels]
        )
        mixtures = (palette[mixes] * shares[..., None]).sum(axis=1)
        whole = (stays[mixes] | (shares == 0)).all(axis=1, keepdims=True)
        picture.reshape(-1, 4)[indices] = np.where(whole, self.colours.reshape(-1, 4)[indices], mixtures)
        return picture


def texture(colours: Pixels) -> tuple[float, float]:
    """Of the pixels outside smooth areas, the share that are far from any: near 0 for a drawing.

    Also the share of all pixels that are in smooth areas.
    """
    thick, _ = smooth_areas(colours)
    between = np.flatnonzero(thick < 0)
    if len(between) == thick.size:
        return float(min(thick.shape) > 16), 0.0
    nearest, width = nearest_labelled(thick).ravel()[between], thick.shape[1]
    far = np.hypot(nearest // width - between // width, nearest % width - between % width) > 3.5
    return float(far.sum() / (len(between) + 0.02 * thick.size)), 1 - len(between) / thick.size


def of_drawing(art: Artwork, coarseness: float, graded: bool, palette: Floats | None = None) -> Segments:
    """Without `graded` every paint is flat, and with a `palette` it is one of those colours."""
    colours = art.colours
    painter, thin, grain = _paint_fields(art, coarseness, graded, palette)
    fields, (judging, mixing) = painter.fields, _noises(grain)
    if palette is None and not art.grain:
        painter.paint(solid_strips(colours, _foreign(colours, fields, judging), fields.main_colours()), 0)
    solid, between = fields.labels.copy(), np.flatnonzero(fields.labels < 0)

    strays = stray_pixels(colours, fields, judging)
    is_line_art = len(strays) > 0.1 * len(between)
    scale = int(np.clip(((LINE_ART_CELLS if is_line_art else CELLS) / solid.size) ** 0.5, 2, 6))
    if len(strays):
        add_inks(colours, painter, strays, judging, scale, palette)
    mixes, shares, misses = unmix(colours, fields.labels, fields.tones, between, mixing)
    if _paint_specks(colours, painter, thin, between[misses > mixing.slack]):
        mixes, shares, _ = unmix(colours, fields.labels, fields.tones, between, mixing)

    sharp = 0.04 < _blur(solid, between, mixes, shares) < 0.3 and grain < 1.3
    inked = fields.labels.ravel()[between] >= 0
    # Smoothing would wash a thin line out.
    exact = sharp | inked | (mixes > solid.max()).any(axis=1)
    cells = enlarge(solid, between, mixes, shares, scale, exact)
    if inked.any():
        bridge(cells, fields.labels, between[inked], scale)
    comb(cells, between[exact], scale)
    doubt = 1.4 if art.grain else 1 if sharp else 2.5
    return Segments(
        cells,
        scale,
        fields,
        doubt,
        art.evidence,
        (between, mixes, shares),
        grain=art.grain,
        stepped=_is_stepped(shares),
    )


def _paint_fields(
    art: Artwork, coarseness: float, graded: bool, palette: Floats | None
) -> tuple[Painter, Labels, float]:
    """A painter that has done the thick areas, the thin areas, and how noisy the picture is."""
    colours = art.colours
    thick, thin = smooth_areas(colours)
    grain = max(0.0, roughness(colours, thick) - 0.6)
    if art.grain:
        if grain > 0.9:
            colours = denoised(colours, thick)
            thick, thin = smooth_areas(colours)
        grain = max(grain, art.grain)
        if art.grain > 1.5:
            drop_ripples(thick)
    elif grain > 0.3:
        colours, noisy = denoised(colours, thick), thick
        thick, thin = smooth_areas(colours)
        part_again(thick, noisy, colours)
        drop_ripples(thick)
    painter = Painter(colours, grain, 48 * graded, palette)
    painter.paint(thick, band_price=120 * coarseness)
    if not painter.fields.paints:
        painter.fill(np.array([0]), flat(colours[0, 0].astype(np.float64)))
    return painter, thin, grain


def _paint_specks(colours: Pixels, painter: Painter, thin: Labels, unexplained: Ints) -> bool:
    """Give thin areas that nothing around explains a colour of their own. Returns whether there were any."""
    numbers = thin.ravel()[unexplained]
    for rows in members(numbers):
        colour = colours.reshape(-1, 4)[unexplained[rows[:1]]].astype(np.float64)
        if not is_blend(colour, painter.fields.main_colours())[0]:
            painter.fill(unexplained[rows], flat(colour))
    return bool((numbers >= 0).any())


def _noises(grain: float) -> tuple[Noise, Noise]:
    """What to allow for when judging whether a pixel needs a new colour, and then when unmixing it."""
    if grain <= 0.02:
        return Noise(), Noise()
    noise = Noise(slack=16 + 25 * min(grain, 2.0), ringing=0.14)
    return (
        noise._replace(hue_weight=max(0.55, 1 - 3 * grain)),
        noise._replace(distance_cost=noise.distance_cost + 4 * min(grain, 1)),
    )


def _foreign(colours: Pixels, fields: Fields, noise: Noise) -> Mask:
    """The pixels between fields that are not simply the rim of one."""
    foreign = fields.labels < 0
    _, shares, misses = unmix(colours, fields.labels, fields.tones, np.flatnonzero(foreign), noise)
    foreign[foreign] = (shares.max(axis=1) < 0.93) | (misses > 2 * STEP)
    return foreign


def _blur(labels: Labels, between: Ints, mixes: Labels, shares: Floats) -> float:
    """Mixing for each pixel of edge: 0 if edges are jagged, 1/6 if they are anti-aliased, more if blurred."""
    main = labels.copy()
    main.ravel()[between] = mixes[np.arange(len(mixes)), shares.argmax(axis=1)]
    length = np.count_nonzero(main[1:] != main[:-1]) + np.count_nonzero(main[:, 1:] != main[:, :-1])
    return float((shares * (1 - shares)).sum() / 2 / (0.8 * length + 1))


def _is_stepped(shares: Floats) -> bool:
    """Whether the shares of pixels that mix two paints are sixteenths, and not just halves and quarters."""
    sixteenths = 16 * shares[(shares[:, 2] == 0) & (shares[:, :2].min(axis=1) > 0.03), 0]
    sixteenths = sixteenths[sixteenths.round() % 4 > 0]
    return len(sixteenths) > 40 and bool(np.cos(2 * np.pi * sixteenths).mean() > 0.5)


def of_photo(colours: Pixels, coarseness: float, graded: bool) -> Segments:
    price = 130 * coarseness
    regions = merge(colours, np.zeros(colours.shape[:2], np.int32), price, int(MAX_PHOTO_SHAPES / coarseness))
    areas = np.bincount(regions.ravel())
    means = np.stack(
        [np.bincount(regions.ravel(), colours[..., k].ravel()) / areas for k in range(4)], axis=1
    )
    _relax(colours, regions, means, 0.5 * price)
    painter = Painter(colours, noise=0.5, gradients=6 * graded)
    painter.paint(regions, band_price=0)
    nothing = np.zeros(0, np.int64), np.zeros((0, 3), np.int32), np.zeros((0, 3))
    cells = enlarge(painter.fields.labels, *nothing, 2, np.zeros(0, bool))
    return Segments(cells, 2, painter.fields, 5, colours, nothing, photo=True)


@compiled
def _relax(colours: Pixels, regions: Labels, means: Floats, price: float) -> None:
    """Smooth the borders: a pixel joins the region that suits it, at `price` for each unlike neighbour."""
    height, width = regions.shape
    for _ in range(4):
        for y in range(height):
            top, bottom = max(y - 1, 0), min(y + 1, height - 1)
            for x in range(width):
                left, right = max(x - 1, 0), min(x + 1, width - 1)
                mine = regions[y, x]
                offers = mine, regions[top, x], regions[bottom, x], regions[y, left], regions[y, right]
                if mine == offers[1] == offers[2] == offers[3] == offers[4]:
                    continue
                least, best = np.inf, mine
                for place in range(5):
                    offer, cost = offers[place], 0.0
                    if place and offer == mine:
                        continue
                    for channel in range(4):
                        cost += (means[offer, channel] - colours[y, x, channel]) ** 2
                    for v in range(top, bottom + 1):
                        for u in range(left, right + 1):
                            cost += price * (regions[v, u] != offer and (v != y or u != x))
                    if cost < least:
                        least, best = cost, offer
                regions[y, x] = best
