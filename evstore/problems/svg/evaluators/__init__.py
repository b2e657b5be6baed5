"""The slower, truer judges that look at the front. Lower is better, and 0 is the target itself."""

from typing import Protocol

from evstore.errors import BadInput, did_you_mean
from evstore.problems.svg.images import Pixels

LOSS, SSIM = BUILT_IN = "loss", "ssim"


class PictureJudge(Protocol):
    def __call__(self, picture: Pixels, target: Pixels) -> float:
        """How far a render is from the target. Both are straight RGBA of one size."""


def evaluator(name: str) -> PictureJudge:
    """Any but `loss`. A model is loaded now, so that a bad one fails before a run."""
    from evstore.problems.svg.evaluators.ssim import dissimilarity
    from evstore.problems.svg.evaluators.vision import DEFAULT_MODEL, Vision

    kind, _, model = name.partition(":")
    if name == SSIM:
        return dissimilarity
    if kind == "vision":
        return Vision(model or DEFAULT_MODEL)
    hint = did_you_mean(name.lower(), [*BUILT_IN, "vision"])
    raise BadInput(f"There is no evaluator {name!r}.{hint} Use loss, ssim, vision or vision:NAME_OR_FOLDER.")
