"""Move a sketch's numbers until its picture matches the pixels, by Gauss and Newton's method.

A pixel's colour says how much of it each figure covers, and so where an edge runs, to about a hundredth of
a pixel in a clean render. An edge that another figure hides is only kept from coming out.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu

from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Mask, Points
from evstore.problems.svg.tracing.cutting import Run
from evstore.problems.svg.tracing.edges import edges_of, stations_of
from evstore.problems.svg.tracing.paints import Paint
from evstore.problems.svg.tracing.rendering import render
from evstore.problems.svg.tracing.segments import Segments
from evstore.problems.svg.tracing.sketches import (
    BEND,
    CUBIC,
    END,
    IN_X,
    LINE,
    OUT_X,
    Linework,
    X,
    levers,
    point,
)

ICON_PX, ICON_PRICE = 128, 0.02
STEP_PRICE = 0.08
CELLS = 1_000_000
"""About how many cells a sketch is drawn on."""
CHANNELS = np.array([3**-0.5] * 3 + [1.0]) / 255
"""Black on white, and black on nothing, both have a contrast of 1."""
LONGEST_STEP_PX = 0.6
THINNEST_PX = 0.15
_LUMA = np.array([0.299, 0.587, 0.114, 0]) * 3**0.5
_DAMPING = np.array([0.02, 0.02, 0.002, 0.002, 0.002, 0.002, 0.002])
_PROBES_PX = np.array([0.3, 0.6, 1.0, 1.5, 2.2, 3.0])

Matrix = sparse.csr_array
Rows = tuple[Matrix, Floats]
"""Equations that a step should meet: how each changes with the numbers, and by how much it should."""


@dataclass(frozen=True)
class Aim:
    colours: Pixels
    """Premultiplied."""
    contrasts: Floats
    """Squared, round each pixel."""
    backing: Paint | None
    coarseness: float
    step_price: float = 0.0
    """What a renderer's steps add to the price. They are small beside the detail of a small shape."""
    hue_trust: float = 1.0
    """How well an edge of hue alone is placed, beside one of brightness. In a JPEG it wanders."""
    noise_price: float = 0.0
    blur_px: float = 0.0

    @classmethod
    def at(cls, found: Segments, backing: Paint | None, coarseness: float) -> "Aim":
        colours = found.colours
        spans = ndimage.maximum_filter(colours, (3, 3, 1)) - ndimage.minimum_filter(colours, (3, 3, 1))
        contrasts = np.square(spans * CHANNELS.astype(np.float32)).sum(axis=2) + 0.01
        hue_trust = 0.15 / found.grain if found.grain else 1.0
        return cls(colours, contrasts, backing, coarseness, STEP_PRICE * found.stepped, hue_trust)

    @property
    def price(self) -> float:
        """The squared distance, summed along an edge of black on white, that one more line must save."""
        return self._price_at(max(self.colours.shape[:2]))

    def price_within(self, points: Points) -> float:
        """In a small shape, such as a letter, a small miss shows. So its segments cost what an icon's do."""
        extent_px = max(np.ptp(points.real), np.ptp(points.imag))
        return min(self.price, self._price_at(max(ICON_PX / 2, 4 * extent_px)))

    def _price_at(self, size_px: float) -> float:
        icons = size_px / ICON_PX
        price = ICON_PRICE * self.coarseness * icons**0.75 + self.step_price * min(icons, 1) ** 4
        return float(price + self.noise_price)

    def errors(self, picture: Pixels) -> Floats:
        """The miss at each pixel, as fitting weighs it."""
        misses = (self.colours.astype(np.float32) - self.blurred(picture)) * CHANNELS.astype(np.float32)
        squares = np.einsum("yxc,yxc->yx", misses, misses)
        return np.asarray(squares / np.sqrt(self.contrasts + 4 * squares))

    @property
    def zoom(self) -> int:
        return int(np.clip((CELLS / self.colours[..., 0].size) ** 0.5, 1, 5))

    def blurred(self, picture: Pixels) -> Floats | Pixels:
        if not self.blur_px:
            return picture
        widths_px = self.blur_px, self.blur_px, 0
        return np.asarray(ndimage.gaussian_filter(picture.astype(np.float32), widths_px, truncate=3), "f4")


class Overlay:
    """A sketch as it stands, beside the pixels that its edges cross."""

    def __init__(self, sketch: Linework, aim: Aim) -> None:
        self.sketch, self.aim = sketch, aim
        height, width = aim.colours.shape[:2]
        self.picture, self._tops = render(sketch, aim.backing, (width, height), aim.zoom)
        self._at = stations_of(sketch)
        self._edges = edges = edges_of(sketch, self._at)
        self._owners = sketch.figure_of[self._at.segments[edges.stations]] + 1
        contrasts = self._contrasts()
        self._strengths = np.linalg.norm(contrasts, axis=1)
        self._certainties = aim.hue_trust * self._strengths + (1 - aim.hue_trust) * np.abs(contrasts @ _LUMA)

        # Each piece of edge counts in the pixels on either side, or it would stick at a pixel's border.
        shown, reach = np.flatnonzero(self._strengths * edges.lengths), 0.15 + aim.blur_px
        offsets = np.array([-1.2, -0.35, 0.35, 1.2] if aim.blur_px else [-1, 1]) * reach
        places = (edges.places[shown] + offsets[:, None] * edges.normals[shown]).ravel()
        inside = (places.real >= 0) & (places.real < width) & (places.imag >= 0) & (places.imag < height)
        which, places = np.tile(shown, len(offsets))[inside], places[inside]
        pixels, rows = np.unique(
            places.imag.astype(int) * width + places.real.astype(int), return_inverse=True
        )
        wanted, drawn = (image.reshape(-1, 4)[pixels] for image in (aim.colours, aim.blurred(self.picture)))
        misses, lengths = (wanted.astype(float) - drawn) * CHANNELS, edges.lengths[which] / len(offsets)

        # A faint edge counts by its contrast, not the square of that. So does a pixel that is far out.
        strength = np.bincount(rows, lengths * self._strengths[which]) / np.bincount(rows, lengths) + 0.02
        trust = (strength**2 + 25 * np.square(misses).sum(axis=1)) ** -0.25
        shares = (contrasts[which] * (lengths * trust[rows])[:, None]).ravel()
        cells = (4 * rows[:, None] + np.arange(4)).ravel(), which.repeat(4)
        self._shares = Matrix((shares, cells), (4 * len(pixels), len(edges.places)))
        self._misses = (misses * trust[:, None]).ravel()

    @cached_property
    def errors(self) -> Floats:
        return self.aim.errors(self.picture)

    def areas(self) -> Floats:
        """How many pixels of each figure show."""
        return np.bincount(self._tops.ravel(), minlength=len(self.sketch.widths) + 1)[1:] / self.aim.zoom**2

    def blames(self, old: "Overlay") -> Floats:
        """The error that each figure has added. Where two meet, it is the upper one that has moved."""
        suspects = np.maximum(self._tops, old._tops) | (self._tops != old._tops) << 16
        return self._summed(self.errors - old.errors, self._highest(suspects) & 0xFFFF)

    def worths(self, missing: Mask, others: Linework) -> Floats:
        """The error that each `missing` figure saves. `others` are the rest."""
        picture = render(others, self.aim.backing, self.aim.colours.shape[1::-1], self.aim.zoom)[0]
        owners = self._highest(self._tops * np.r_[False, missing][self._tops])
        return self._summed(self.aim.errors(picture) - self.errors, owners)

    def _highest(self, cells: Ints) -> Ints:
        """In each pixel."""
        zoom = self.aim.zoom
        rows = reduce(np.maximum, (cells[start::zoom] for start in range(zoom)))
        return reduce(np.maximum, (rows[:, start::zoom] for start in range(zoom)))

    def _summed(self, errors: Floats, owners: Ints) -> Floats:
        return np.bincount(owners.ravel(), errors.ravel(), len(self.sketch.widths) + 1)[1:].astype(float)

    def outlines(self) -> list[Points]:
        """The points of each chain."""
        return np.split(self._at.places, np.searchsorted(self._at.segments, self.sketch.starts[1:]))

    @cached_property
    def equations(self) -> tuple[Matrix, Floats]:
        """The normal equations for a step."""
        sketch, at, edges = self.sketch, self._at, self._edges
        segments = at.segments[edges.stations]
        moves = levers(sketch.kinds[at.segments], sketch.ends()[at.segments], at.t)[edges.stations]
        outwards = np.column_stack([(moves * edges.normals.conj()[:, None]).real, edges.widening])
        columns = np.column_stack([sketch.places[segments], sketch.values.size + self._owners - 1])
        shape = len(segments), len(sketch.numbers)
        motion = Matrix((outwards.ravel(), columns.ravel(), np.arange(shape[0] + 1) * 10), shape)
        change, held = (
            self._shares @ motion,
            sparse.diags_array((self._slack[1] * edges.lengths) ** 0.5) @ motion,
        )
        damping = np.r_[np.tile(_DAMPING, len(sketch.kinds)), np.full(len(sketch.widths), 0.01)]
        return Matrix(
            change.T @ change + held.T @ held + sparse.diags_array(damping)
        ), change.T @ self._misses

    def step(self, ties: Rows | None = None) -> None:
        """Change the sketch, after which this overlay is out of date."""
        sketch, (normal, pull) = self.sketch, self.equations
        if ties is not None:
            normal, pull = normal + ties[0].T @ ties[0], pull + ties[0].T @ ties[1]
        step = splu(normal.tocsc()).solve(pull)
        values = step[: sketch.values.size].reshape(sketch.values.shape)
        for column, most in ((X, 1), (OUT_X, 4), (IN_X, 4)):
            excess = np.abs(point(values, column)) / (most * LONGEST_STEP_PX)
            values[:, column : column + 2] /= np.maximum(excess, 1)[:, None]
        values[:, BEND] = values[:, BEND].clip(-0.3, 0.3)
        stroked, oval = sketch.widths > 0, (sketch.kinds > CUBIC) & (sketch.kinds != END)
        sketch.numbers += step
        sketch.widths[stroked] = np.maximum(sketch.widths[stroked], THINNEST_PX)
        sketch.values[oval, OUT_X : OUT_X + 2] = np.maximum(
            sketch.values[oval, OUT_X : OUT_X + 2], THINNEST_PX
        )
        sketch.values[:, BEND] = sketch.values[:, BEND].clip(-2.7, 2.7)

    def runs(self) -> list[Run]:
        """Each chain's points, moved to where the pixels say that they belong."""
        sketch, at = self.sketch, self._at
        shifts, weights = self._shifts
        places = at.places - 1j * at.headings * shifts
        filled, (height, width) = (
            sketch.widths[sketch.figure_of[at.segments]] == 0,
            self.aim.colours.shape[:2],
        )
        places[filled] = places[filled].real.clip(0, width) + 1j * places[filled].imag.clip(0, height)
        bounds = np.searchsorted(at.segments, sketch.starts[1:])
        closed = sketch.kinds[np.r_[sketch.starts[1:], len(sketch.kinds)] - 1] != END
        parts = (np.split(column, bounds) for column in (places, weights, at.lengths == 0))
        return [Run(p, w, bool(c), nodes) for p, w, nodes, c in zip(*parts, closed, strict=True)]

    def noise_px(self) -> float:
        """How far the edges in the pixels typically stray from the sketch's."""
        spread = np.asarray(self._shares.sum(axis=1)).reshape(-1, 4)
        masses = np.square(spread).sum(axis=1)
        strays = np.abs((spread * self._misses.reshape(-1, 4)).sum(axis=1)) / (masses + 0.01)
        return float(np.quantile(strays, 0.5, weights=masses, method="inverted_cdf")) if masses.any() else 0.0

    @cached_property
    def _shifts(self) -> tuple[Floats, Floats]:
        at, edges = self._at, self._edges
        count, side = len(at.t), (edges.normals * (-1j * at.headings[edges.stations]).conj()).real
        side = side * (at.lengths[edges.stations] > 0)
        pulls, masses = self._shares.T @ self._misses, self._shares.T @ self._shares.sum(axis=1)
        shown = self._certainties + self._slack[1]
        sums = (pulls * side, np.abs(masses * side), shown * np.abs(side) * edges.lengths, self._slack[0])
        pull, mass, weight, tuck = (
            self._smoothed(np.bincount(edges.stations, s, count).astype(float)) for s in sums
        )
        weights = weight / (self._smoothed(at.lengths) + 1e-9) + 1e-4
        return (pull / (mass + 0.1 * weight + 1e-4)).clip(-0.7, 0.7) + tuck, weights

    def _smoothed(self, values: Floats) -> Floats:
        """Along each chain."""
        same = np.diff(self.sketch.chain_of[self._at.segments]) == 0
        for _ in range(3):
            flow = np.diff(values) * same / 3
            values = values + np.r_[flow, 0] - np.r_[0, flow]
        return values

    def _top(self, places: Points) -> Ints:
        """The figure on top at each place. Beyond the picture it is 0."""
        x, y = (np.floor(part * self.aim.zoom).astype(int) for part in (places.real, places.imag))
        inside = (x >= 0) & (y >= 0) & (y < self._tops.shape[0]) & (x < self._tops.shape[1])
        return np.asarray(self._tops[y * inside, x * inside] * inside)

    def _contrasts(self) -> Floats:
        """The colour inside each edge less that outside, or 0 where it does not show."""
        edges, own = self._edges, self._owners
        nothing = Paint(np.zeros((1, 4)))
        paints = [self.aim.backing or nothing, *(figure.paint for figure in self.sketch.figures())]
        opaque = np.array([paint.opaque for paint in paints])
        inner, outer = (
            self._top(edges.places + way * 0.75 / self.aim.zoom * edges.normals) for way in (-1, 1)
        )
        self._hidden = (outer > own) & opaque[outer]
        shows = ~self._hidden & (outer != own) & ~((inner > own) & opaque[inner])
        self._hidden |= ~shows & (self.sketch.widths[own - 1] == 0) & (outer != own)
        table = np.array([paint.stops[0] for paint in paints])
        colours, numbers = table[np.array([own, outer])], np.array([own, outer])
        for number, paint in enumerate(paints):
            if not paint.flat:
                colours[numbers == number] = paint.at(np.array([edges.places] * 2)[numbers == number])
        return np.asarray((colours[0] - colours[1] * opaque[own, None]) * shows[:, None] * CHANNELS)

    @cached_property
    def _slack(self) -> tuple[Floats, Floats]:
        """For a hidden edge: how much further under it should go, and how firmly it is held there."""
        edges, hidden = self._edges, np.flatnonzero(self._hidden)
        rooms = []
        for way in (-1, 1):
            tops = self._top(edges.places[hidden] + way * _PROBES_PX[:, None] * edges.normals[hidden])
            rooms.append(np.r_[0, _PROBES_PX][np.cumprod(tops > self._owners[hidden], axis=0).sum(axis=0)])
        tucks, holds = np.zeros((2, len(edges.places)))
        tucks[hidden] = np.clip((rooms[1] - rooms[0]) / 2, 0, np.maximum(0.8 - rooms[0], 0))
        tucks[hidden] *= self.sketch.widths[self._owners[hidden] - 1] == 0
        # A box reaches under its neighbours as it is, and would be bent.
        chains = self.sketch.chain_of
        boxes = (np.bincount(chains) == 4) & (np.bincount(chains, self.sketch.kinds != LINE) == 0)
        upright = np.abs((edges.normals[hidden] ** 2).imag) < 0.02
        tucks[hidden] *= ~(boxes[chains[self._at.segments[edges.stations[hidden]]]] & upright)
        room = np.minimum(rooms[0] + tucks[hidden], rooms[1] - tucks[hidden])
        holds[hidden] = np.minimum(0.2, 0.5 * self.aim.price / (room + 0.2) ** 2)
        return tucks, holds
