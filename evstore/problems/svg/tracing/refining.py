"""From a first outline to a close one: fit it to the pixels, cut it afresh where they show, and repeat."""

from dataclasses import replace

import numpy as np

from evstore.problems.svg.tracing import ties
from evstore.problems.svg.tracing.cutting import Run, cut
from evstore.problems.svg.tracing.ellipses import ellipse
from evstore.problems.svg.tracing.fitting import Aim, Overlay
from evstore.problems.svg.tracing.sketches import Contour, Figure, Linework

BLURS_PX = (0.0, 0.45, 0.7, 1.0, 1.4, 2.0, 2.8)
NOISE_PRICE = 60.0
"""What a segment's price rises by, for each square pixel of the edges' noise."""


def fitted(figures: list[Figure], aim: Aim, steps: int) -> Overlay:
    sketch = Linework(figures)
    for _ in range(steps):
        Overlay(sketch, aim).step()
    return Overlay(sketch, aim)


def recut(overlay: Overlay, aim: Aim) -> Overlay:
    """The figures in other segments, which follow the pixels, and fitted again."""
    return fitted(overlay.sketch.figures(chains_along(overlay.runs(), aim.price)), aim, 3)


def chains_along(runs: list[Run], price: float) -> list[Contour]:
    ovals = [_oval(run, price) if run.closed else None for run in runs]
    others = [run for run, oval in zip(runs, ovals, strict=True) if oval is None]
    chains = iter(cut(others, price))
    return [oval or next(chains) for oval in ovals]


def blur_of(overlay: Overlay) -> float:
    """The blur with which a picture is most like the pixels."""
    best, least = 0.0, np.inf
    for blur_px in BLURS_PX:
        overlay.aim = replace(overlay.aim, blur_px=blur_px)
        if (error := overlay.errors().sum()) > 0.95 * least:
            break
        best, least = blur_px, error
    return best


def noisier(aim: Aim, overlay: Overlay) -> Aim:
    """With a price at which no segment pays by following noise."""
    return replace(aim, price=aim.price + NOISE_PRICE * overlay.noise_px() ** 2 * (1 + 2 * aim.blur_px))


def squared_up(overlay: Overlay) -> list[Figure]:
    """With what is nearly smooth, level or equal made exactly so."""
    sketch, aim, noise_px = overlay.sketch, overlay.aim, overlay.noise_px()
    made = ties.chosen(overlay, [], list(ties.directions(sketch, aim.colours.shape[1::-1])))
    for turn in range(4):
        if turn == 2:
            made += ties.chosen(overlay, made, list(ties.equalities(sketch, noise_px)))
        overlay.step(ties.rows(sketch, made))
        overlay = Overlay(sketch, aim)
    overlay.step(ties.rows(sketch, made))
    return sketch.figures()


def _oval(run: Run, price: float) -> Contour | None:
    shape = ellipse(run.points[:, None].view(float), run.weights, np.zeros(len(run.points), bool), price)
    area = (run.points.conj() * np.roll(run.points, -1)).imag.sum()
    return None if shape is None else Contour.oval(shape, 1.0 if area > 0 else -1.0)
