"""The evaluator that asks a vision model."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evstore.errors import BadInput
from evstore.problems.svg.images import Pixels, flatten
from evstore.problems.svg.target import backgrounds

DEFAULT_MODEL = "facebook/dinov2-small"
SIDE_PX = 224


@dataclass(frozen=True)
class Vision:
    """Mean cosine distance between a model's embeddings of the two pictures, patch by patch."""

    model: str

    def __post_init__(self) -> None:
        _load(self.model)

    def __call__(self, picture: Pixels, target: Pixels) -> float:
        distances = []
        for grey in backgrounds(target):
            got, want = (_embed(self.model, _thumbnail(pixels, grey)) for pixels in (picture, target))
            distances.append(float(np.square(got - want).sum(axis=1).mean()) / 2)
        return sum(distances) / len(distances)


def _thumbnail(pixels: Pixels, grey: int) -> bytes:
    # Squeezed, not cropped as the model's own processor would: every part of the drawing counts.
    size = SIDE_PX, SIDE_PX
    return Image.fromarray(flatten(pixels, grey)).resize(size, Image.Resampling.BICUBIC).tobytes()


@lru_cache(maxsize=4)
def _embed(model: str, thumbnail: bytes) -> NDArray[np.float64]:
    """Unit vectors, one a patch. The cache keeps the target's."""
    image = Image.frombytes("RGB", (SIDE_PX, SIDE_PX), thumbnail)
    vectors = _load(model)(image)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))


@lru_cache(maxsize=1)
def _load(model: str) -> Callable[[Image.Image], NDArray[np.float64]]:
    if not all(importlib.util.find_spec(package) for package in ("torch", "transformers")):
        raise BadInput(
            "The vision evaluator needs two more packages. Run `pip install torch transformers`,"
            " or leave out --evaluator."
        )
    folder = Path(model).expanduser()
    if model.startswith(("/", ".", "~")) and not folder.is_dir():
        raise BadInput(f"There is no folder {model}. Check the path after `vision:`.")
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)  # sums come out the same on any number of cores
    source = str(folder) if folder.is_dir() else model
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
        network: Any = transformers.AutoModel.from_pretrained(source, trust_remote_code=False).eval()
    except (OSError, ValueError, ImportError) as error:
        raise BadInput(
            f"Cannot load the vision model {model!r}: {str(error).strip().splitlines()[0].split('. ')[0]}."
            f" Name an image model, such as vision:{DEFAULT_MODEL}, or a folder that holds one."
        ) from error
    network = getattr(network, "vision_model", network)

    def embed(image: Image.Image) -> NDArray[np.float64]:
        inputs = processor(images=image, do_center_crop=False, return_tensors="pt")
        with torch.inference_mode():
            states = network(pixel_values=inputs["pixel_values"]).last_hidden_state[0].double().numpy()
        # A convolutional network puts channels first; a transformer has a row a patch.
        return np.asarray(states.reshape(len(states), -1).T if states.ndim == 3 else states)

    return embed
