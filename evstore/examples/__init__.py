"""What a bare `evstore run` uses, and two code tasks that need no key."""

from dataclasses import replace
from pathlib import Path

from evstore.errors import BadInput
from evstore.search.options import Request

FOLDER = Path(__file__).parent
EXPERIMENT_DRAWS = 160_000


def as_experiment(request: Request) -> Request:
    if "sources" in request.given:
        raise BadInput("--from needs a TARGET: the image that those drawings should come to look like.")
    bundled = {"target": FOLDER / "drawing" / "target.png", "sources": (FOLDER / "drawing" / "seeds",)}
    return replace(request, given={**request.given, **bundled})
