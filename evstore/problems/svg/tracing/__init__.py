"""Turn a picture into a stack of flat or graded shapes.

`subjects` decides what kind of picture it is, and cleans or repaints it. `segments` gives each point a paint:
in a drawing, `areas` finds the smooth parts, `fields` and `inks` colour them and the lines between, and
`unmix` and `cells` place the edges. `shapes` stacks the regions, and outlines each with a few segments.
"""

from evstore.problems.svg.images import Pixels
from evstore.problems.svg.options import Colouring


def trace(pixels: Pixels, colouring: Colouring | None = None) -> bytes:
    """A drawing of the picture in a viewBox of its size. The same arguments give the same bytes."""
    from evstore.problems.svg.tracing import subjects  # It loads numba, which not all of this package needs.

    return subjects.trace(subjects.subject_of(pixels, colouring or Colouring()))
