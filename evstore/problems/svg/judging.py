"""What a run's evaluator makes of a drawing: it renders the file that would be written, at full size."""

from typing import Any

import numpy as np
from PIL import Image

from evstore.problems.svg.drawing.genome import Genome
from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.evaluators import LOSS, evaluator
from evstore.problems.svg.evaluators.loss import unlikeness
from evstore.problems.svg.images import Pixels, flatten, is_opaque
from evstore.problems.svg.markup.fit import fit
from evstore.problems.svg.markup.normalize import normalize
from evstore.problems.svg.markup.read import read_svg, to_bytes
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.settling import Mask
from evstore.problems.svg.target import working_size


class Appraiser:
    def __init__(self, name: str, target: Pixels, weights: Any) -> None:
        self._judge = None if name == LOSS else evaluator(name)
        self._target, self._weights = target, weights

    def settle(self, seed: Genome, faults: Mask, wanted: Pixels) -> None:
        """Aim at the seed's own picture, and at `wanted` only where it has `faults`."""
        picture, size = self._render(seed), self._target.shape[1::-1]
        if is_opaque(wanted):
            picture = np.dstack([flatten(picture), wanted[..., 3]])
        wrong = np.asarray(Image.fromarray(faults).resize(size, Image.Resampling.NEAREST))
        self._target = np.where(wrong[..., None], wanted, picture)

    def score(self, drawing: Genome, detail: int) -> float:
        """The loss is given for each pixel, as a share of what black for white would cost."""
        picture, (height, width) = self._render(drawing), self._target.shape[:2]
        if self._judge is not None:
            return self._judge(picture, self._target)
        *weights, price = self._weights
        loss = unlikeness(picture, self._target, weights) / (width * height)
        loss += price * detail / int(np.prod(working_size(width, height)))
        return float(loss / (3 * 255 * (weights[0] + weights[2])))

    def _render(self, drawing: Genome) -> Pixels:
        svg, (height, width) = to_svg(drawing), self._target.shape[:2]
        if drawing.frame.original is not None:
            # CairoSVG knows too little CSS for an author's own file.
            svg = to_bytes(normalize(fit(read_svg(svg, "A drawing"), width, height), fold=False))
        return render(svg, width, height)
