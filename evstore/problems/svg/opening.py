"""What a drawing run starts from: its target, its seeds, and how they are to be treated."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from evstore.problems.svg.flaws import has_ripples, is_enlarged
from evstore.problems.svg.images import Pixels, flatten, is_opaque
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.options import Colouring


@dataclass(frozen=True)
class Opening:
    target: Pixels
    palette: list[int]
    """The only colours that the search may use, if it may not use any."""
    trace: bytes | None = None
    """The one seed of a drawn picture that was given none."""
    cleaned: Pixels | None = None
    """The target without the noise of its compression, for a repair. Other searches get it as `target`."""


def opening(pixels: Pixels, colouring: Colouring, traces: bool, repairs: bool) -> Opening:
    """An enlarged drawing is replaced by its sharp trace, or the search would paint the blur."""
    sharpens = is_enlarged(pixels)
    cleans = sharpens or (not traces and has_ripples(pixels))
    if not (colouring or traces or cleans):
        return Opening(pixels, [])
    found = _opening(pixels.tobytes(), pixels.shape, colouring, traces, cleans)
    if found.cleaned is None or (repairs and not sharpens):
        return found
    return Opening(found.cleaned, found.palette, found.trace)


@lru_cache(maxsize=1)  # the arms of an experiment share it
def _opening(
    data: bytes, shape: tuple[int, ...], colouring: Colouring, traces: bool, cleans: bool
) -> Opening:
    from evstore.problems.svg.tracing import subjects

    pixels = np.frombuffer(data, np.uint8).reshape(shape).copy()
    subject = subjects.subject_of(pixels, colouring) if colouring or traces else subjects.Subject.of(pixels)
    colours = [] if subject.palette is None else subject.palette.astype(int).tolist()
    target, palette = subject.target(), [int.from_bytes(colour[:3]) for colour in colours if colour[3]]
    if not (traces or cleans) or subjects.is_photo(subject):
        return Opening(target, palette)
    drawing, cleaned = subjects.trace(subject, names_shapes=True), None
    if cleans:
        cleaned = render(drawing, *subject.size)
        if is_opaque(target):
            cleaned = np.dstack([flatten(cleaned), target[..., 3]])
    return Opening(target, palette, drawing if traces else None, cleaned)
