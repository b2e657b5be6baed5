"""What a drawing run starts from: its target, its seeds, and how they are to be treated."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from evstore.problems.svg.images import Pixels, flatten, is_opaque
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.options import Colouring
from evstore.problems.svg.target import has_ripples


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
    cleans = not traces and has_ripples(pixels)
    if not (colouring or traces or cleans):
        return Opening(pixels, [])
    found = _opening(pixels.tobytes(), pixels.shape, colouring, traces, cleans)
    return found if repairs or found.cleaned is None else Opening(found.cleaned, found.palette)


@lru_cache(maxsize=1)  # the arms of an experiment share it
def _opening(
    data: bytes, shape: tuple[int, ...], colouring: Colouring, traces: bool, cleans: bool
) -> Opening:
    from evstore.problems.svg.tracing import subjects

    pixels = np.frombuffer(data, np.uint8).reshape(shape).copy()
    subject = subjects.subject_of(pixels, colouring) if colouring or traces else subjects.Subject.of(pixels)
    colours = [] if subject.palette is None else subject.palette.astype(int).tolist()
    target, palette = subject.target(), [int.from_bytes(colour[:3]) for colour in colours if colour[3]]
    if traces and not subjects.is_photo(subject):
        return Opening(target, palette, trace=subjects.trace(subject, names_shapes=True))
    if cleans and not subjects.is_photo(subject):
        cleaned = render(subjects.trace(subject), *subject.size)
        if is_opaque(target):
            cleaned = np.dstack([flatten(cleaned), target[..., 3]])
        return Opening(target, palette, cleaned=cleaned)
    return Opening(target, palette)
