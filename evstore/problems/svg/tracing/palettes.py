"""Repaint a picture in the colours that the user allows, and without its background if they ask."""

import numpy as np

from evstore.problems.svg.options import Colouring
from evstore.problems.svg.tracing.arrays import Floats

_CANDIDATES = 400


def repainted(colours: Floats, areas: Floats, rims: Floats, colouring: Colouring) -> Floats:
    """What each of a picture's colours becomes. `rims` says how much of its border each one has."""
    solid = colours[:, 3] >= 128
    plain = np.where(solid[:, None], (colours * 255 / np.maximum(colours[:, 3:], 1)).round(), 0)
    backing = int(rims.argmax())
    clears = colouring.clears_background and solid[backing]
    if clears:
        solid &= np.abs(plain - plain[backing]).max(axis=1) > 8
    if colouring.colours is None or not solid.any():
        return np.where(solid[:, None], colours, 0) if clears or colouring.colours else colours
    if isinstance(colouring.colours, int):
        first = [plain[backing]] * bool(plain[backing, 3])
        palette = _chosen(plain[solid], areas[solid], first, max(colouring.colours, 1 + clears))
        nearest = _distances(plain, palette).argmin(axis=1)
        solid &= (nearest > 0) | (not clears)
    else:
        palette = np.array([[*bytes.fromhex(colour[1:]), 255] for colour in colouring.colours], float)
        nearest = _distances(plain, palette).argmin(axis=1)
    return np.where(solid[:, None], palette[nearest], 0)


def _distances(colours: Floats, palette: Floats) -> Floats:
    """The eye is keenest in green, and dullest in blue."""
    return np.asarray(np.sqrt(np.square(colours[:, None, :3] - palette[:, :3]) @ np.array([3.0, 4.0, 2.0])))


def _chosen(colours: Floats, areas: Floats, first: list[Floats], count: int) -> Floats:
    """`first`, and those of the picture's own colours that stand best for the rest, up to `count` in all."""
    offers = np.vstack([*first, colours[np.argsort(-areas, kind="stable")[:_CANDIDATES]]])
    costs = _distances(colours, offers) * areas[:, None] ** 0.8

    def best_beside(others: list[int]) -> int:
        left = costs[:, others].min(axis=1, initial=np.inf, keepdims=True)
        return int(np.minimum(costs, left).sum(axis=0).argmin())

    chosen = [0] * len(first)
    while len(chosen) < count and costs[:, chosen].min(axis=1, initial=np.inf).any():
        if (best := best_beside(chosen)) in chosen:
            break
        chosen.append(best)
    for place in range(len(first), len(chosen)):
        chosen[place] = best_beside(chosen[:place] + chosen[place + 1 :])
    return offers[chosen]
