"""From a first outline to a close one: fit it to the pixels, cut it afresh where they show, and repeat."""

from dataclasses import replace

import numpy as np

from evstore.problems.svg.tracing import ties
from evstore.problems.svg.tracing.corners import sharpened
from evstore.problems.svg.tracing.cutting import Run, cut
from evstore.problems.svg.tracing.elements import is_basic
from evstore.problems.svg.tracing.ellipses import ellipse
from evstore.problems.svg.tracing.fitting import Aim, Overlay
from evstore.problems.svg.tracing.rects import rect_along
from evstore.problems.svg.tracing.sketches import Contour, Figure, Linework, enclosed, flat_points
from evstore.problems.svg.tracing.tidying import pruned, without_needles

BLURS_PX = (0.0, 0.45, 0.7, 1.0, 1.4, 2.0, 2.8)
NOISE_PRICE = 60.0
"""What a segment's price rises by, for each square pixel of the edges' noise."""
MOST_NOISE_PX = 0.05
"""Of a sharp edge. Greater misses are the drawing's own faults, which fewer segments would not mend."""


def fitted(figures: list[Figure], aim: Aim, steps: int) -> Overlay:
    sketch = Linework(figures)
    for _ in range(steps):
        Overlay(sketch, aim).step()
    return Overlay(sketch, aim)


def recut(overlay: Overlay, aim: Aim, steps: int = 3) -> Overlay:
    """The figures in other segments, which follow the pixels, and fitted again."""
    runs = _runs(overlay, aim)
    basics = [_basic(run, aim.price) for run in runs]
    free = iter(cut([run for run, basic in zip(runs, basics, strict=True) if basic is None], aim.price))
    new = fitted(overlay.sketch.figures([basic or next(free) for basic in basics]), aim, steps)
    return _unless_spoilt(overlay, new)


def with_corners(overlay: Overlay) -> Overlay:
    """With sharp corners for short curves, in each figure that is no worse so."""
    figures = overlay.sketch.figures()
    offers = [sharpened(figure) for figure in figures]
    if all(offer is figure for offer, figure in zip(offers, figures, strict=True)):
        return overlay
    return _unless_spoilt(overlay, fitted(offers, overlay.aim, 2), patience=0.0)


def tidied(overlay: Overlay) -> Overlay:
    figures = pruned(overlay)
    same = sum(figure.segments for figure in figures) == sum(f.segments for f in overlay.sketch.figures())
    return overlay if same else fitted(figures, overlay.aim, 1)


def blur_of(overlay: Overlay) -> float:
    """The blur with which a picture is most like the pixels."""
    best, least = 0.0, np.inf
    for blur_px in BLURS_PX:
        if (error := replace(overlay.aim, blur_px=blur_px).errors(overlay.picture).sum()) > 0.95 * least:
            break
        best, least = blur_px, error
    return best


def noisier(aim: Aim, overlay: Overlay, doubt: float) -> Aim:
    """With a price at which no segment pays by following noise."""
    noise_px = min(overlay.noise_px(), MOST_NOISE_PX * doubt**2)
    return replace(aim, noise_price=NOISE_PRICE * noise_px**2 * (1 + 2 * aim.blur_px))


def squared_up(loose: Overlay) -> list[Figure]:
    """With what is nearly smooth, level or equal made exactly so."""
    sketch, aim, noise_px = (
        Linework(loose.sketch.figures()),
        loose.aim,
        loose.noise_px() + 0.03 * bool(loose.aim.step_price),
    )
    overlay = Overlay(sketch, aim)
    made = ties.chosen(overlay, [], list(ties.directions(sketch, aim.colours.shape[1::-1])))
    for turn in range(5):
        if turn == 2:
            made += ties.chosen(overlay, made, list(ties.equalities(sketch, noise_px)))
        overlay.step(ties.rows(sketch, made))
        overlay = Overlay(sketch, aim)
    overlay = _unless_spoilt(loose, overlay)
    # A rectangle that one missing tie has left a little out of true.
    chains = [chain for figure in overlay.sketch.figures() for chain in figure.chains]
    for place, run in enumerate(_runs(overlay, aim)):
        if not is_basic(chains[place]):
            chains[place] = _basic(run, aim.price) or chains[place]
    return pruned(Overlay(Linework(overlay.sketch.figures(chains)), aim))


def _unless_spoilt(old: Overlay, new: Overlay, patience: float = 1.0) -> Overlay:
    """`new`, with the old figure back wherever its own is worse by more than the segments that it saves.

    With `patience`, only a figure that has really gone astray is put back.
    """
    pairs = zip(old.sketch.figures(), new.sketch.figures(), new.blames(old) / new.aim.price, strict=True)
    choices = [
        (was, True)
        if blame > 1 + (was.segments - now.segments) / 2 + patience * (1 + was.segments)
        else (now, False)
        for was, now, blame in pairs
    ]
    if any(spoilt for _, spoilt in choices):
        return Overlay(Linework([figure for figure, _ in choices]), new.aim)
    return new


def _runs(overlay: Overlay, aim: Aim) -> list[Run]:
    """Where each chain should go. A small one's points weigh more, as if its segments were cheaper."""
    filled = [not figure.width for figure in overlay.sketch.figures() for _ in figure.chains]
    runs = [without_needles(run) if fills else run for run, fills in zip(overlay.runs(), filled, strict=True)]
    return [replace(run, weights=run.weights * aim.price / aim.price_within(run.points)) for run in runs]


def _basic(run: Run, price: float) -> Contour | None:
    """The circle, ellipse or rectangle that it is, if any."""
    if not run.closed:
        return None
    full = abs(enclosed(run.points)) > 0.83 * np.ptp(run.points.real) * np.ptp(run.points.imag)
    if full and (rect := rect_along(run, price)):
        return rect
    shape = ellipse(flat_points(run.points), run.weights, np.zeros(len(run.points), bool), price)
    if shape is None:
        return None if full else rect_along(run, price)
    return Contour.oval(shape, 1.0 if enclosed(run.points) > 0 else -1.0)
