"""The slower, truer judges that look at the front. Lower is better, and 0 is the target itself."""

import difflib
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evstore.errors import BadInput
from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels, flatten, is_opaque

DEFAULT_VISION_MODEL = "facebook/dinov2-small"
WINDOW_PX = 7
VISION_SIDE_PX = 224


class Evaluator(Protocol):
    def __call__(self, picture: Pixels, target: Pixels) -> float:
        """How far a render is from the target. Both are straight RGBA of one size."""


def evaluator(name: str) -> Evaluator:
    """The evaluator that `--evaluator` names. A model is loaded now, so that a bad one fails before a run."""
    kind, _, model = name.partition(":")
    if name == "ssim":
        return dissimilarity
    if kind == "vision":
        _load(model or DEFAULT_VISION_MODEL)
        return Vision(model or DEFAULT_VISION_MODEL)
    near = difflib.get_close_matches(name.lower(), ["ssim", "vision"], n=1)
    hint = f" Did you mean {near[0]}?" if near else ""
    raise BadInput(f"There is no evaluator {name!r}.{hint} Use ssim, vision or vision:NAME_OR_FOLDER.")


def _backgrounds(target: Pixels) -> tuple[int, ...]:
    # On white alone, a white shape and a hole look the same.
    return (255,) if is_opaque(target) else (255, 0)


def dissimilarity(picture: Pixels, target: Pixels) -> float:
    """1 - structural similarity (Wang et al. 2004), over 7 px square windows of each channel."""
    if picture.shape != target.shape:
        raise ValueError(f"a render of {picture.shape} cannot be compared with a target of {target.shape}")
    picture, target = np.ascontiguousarray(picture), np.ascontiguousarray(target)
    scores = [_similarity(picture, target, grey) for grey in _backgrounds(target)]
    return 1 - float(sum(scores)) / len(scores)


@compiled
def _similarity(picture: Pixels, target: Pixels, grey: int) -> float:
    """Keeps one window's height of rows, and integer sums, so memory is small and the score repeats."""
    height, width = target.shape[:2]
    tall, wide = min(WINDOW_PX, height), min(WINDOW_PX, width)
    count, span = tall * wide, 3 * (width - wide + 1)
    rows = np.zeros((tall, 2, 3 * width), np.int32)
    fresh = np.zeros((2, 3 * width), np.int32)
    columns = np.zeros((4, 3 * width), np.int32)
    windows = np.zeros((4, span), np.int32)
    totals = np.zeros(span)
    c1, c2 = (0.01 * 255 * count) ** 2, (0.03 * 255) ** 2 * count * max(count - 1, 1)
    for y in range(height):
        _flatten_row(picture[y], grey, fresh[0])
        _flatten_row(target[y], grey, fresh[1])
        stale = rows[y % tall]
        for i in range(3 * width):
            a, b, old_a, old_b = fresh[0, i], fresh[1, i], stale[0, i], stale[1, i]
            columns[0, i] += a - old_a
            columns[1, i] += b - old_b
            columns[2, i] += a * a + b * b - old_a * old_a - old_b * old_b
            columns[3, i] += a * b - old_a * old_b
            stale[0, i], stale[1, i] = a, b
        if y < tall - 1:
            continue
        windows.fill(0)
        for moment in range(4):
            window = windows[moment]
            for offset in range(wide):
                column = columns[moment, 3 * offset :]
                for i in range(span):
                    window[i] += column[i]
        for i in range(span):
            sum_a, sum_b = float(windows[0, i]), float(windows[1, i])
            cross, squares = 2 * sum_a * sum_b, sum_a * sum_a + sum_b * sum_b
            covariance = 2.0 * count * windows[3, i] - cross
            variance = 1.0 * count * windows[2, i] - squares
            totals[i] += (cross + c1) * (covariance + c2) / ((squares + c1) * (variance + c2))
    return float(totals.sum() / (span * (height - tall + 1)))


@compiled
def _flatten_row(row: Pixels, grey: int, out: NDArray[np.int32]) -> None:
    for x in range(len(row)):
        alpha = np.int32(row[x, 3])
        for channel in range(3):
            value = np.int32(row[x, channel])
            out[3 * x + channel] = (
                value if alpha == 255 else (value * alpha + grey * (255 - alpha) + 127) // 255
            )


@dataclass(frozen=True)
class Vision:
    """Mean cosine distance between a model's embeddings of the two pictures, patch by patch."""

    model: str

    def __call__(self, picture: Pixels, target: Pixels) -> float:
        distances = []
        for grey in _backgrounds(target):
            got, want = (_embed(self.model, _thumbnail(pixels, grey)) for pixels in (picture, target))
            distances.append(float(np.square(got - want).sum(axis=1).mean()) / 2)
        return sum(distances) / len(distances)


def _thumbnail(pixels: Pixels, grey: int) -> bytes:
    # Squeezed, not cropped as the model's own processor would: every part of the drawing counts.
    size = VISION_SIDE_PX, VISION_SIDE_PX
    return Image.fromarray(flatten(pixels, grey)).resize(size, Image.Resampling.BICUBIC).tobytes()


@lru_cache(maxsize=4)
def _embed(model: str, thumbnail: bytes) -> NDArray[np.float64]:
    """Unit vectors, one a patch. The cache keeps the target's."""
    image = Image.frombytes("RGB", (VISION_SIDE_PX, VISION_SIDE_PX), thumbnail)
    vectors = _load(model)(image)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))


@lru_cache(maxsize=1)
def _load(model: str) -> Callable[[Image.Image], NDArray[np.float64]]:
    if not all(importlib.util.find_spec(package) for package in ("torch", "transformers")):
        raise BadInput(
            "The vision evaluator needs torch and transformers."
            " Install them with `pip install 'evstore[vision]'`, or use --evaluator ssim."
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
            f" Name an image model, such as vision:{DEFAULT_VISION_MODEL}, or a folder that holds one."
        ) from error
    network = getattr(network, "vision_model", network)

    def embed(image: Image.Image) -> NDArray[np.float64]:
        inputs = processor(images=image, do_center_crop=False, return_tensors="pt")
        with torch.inference_mode():
            states = network(pixel_values=inputs["pixel_values"]).last_hidden_state[0].double().numpy()
        # A convolutional network puts channels first; a transformer has a row a patch.
        return np.asarray(states.reshape(len(states), -1).T if states.ndim == 3 else states)

    return embed
