"""What a bare `evstore run` uses, and two code tasks that need no key."""

from dataclasses import replace
from pathlib import Path

from evstore.errors import BadInput
from evstore.search.options import Options

FOLDER = Path(__file__).parent
EXPERIMENT_DRAWS = 160_000


def as_experiment(options: Options) -> Options:
    if options.sources:
        raise BadInput("--from needs a TARGET: the image that those drawings should come to look like.")
    return replace(options, target=FOLDER / "drawing" / "target.png", sources=(FOLDER / "drawing" / "seeds",))
