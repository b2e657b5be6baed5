import importlib.util
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import structural_similarity

from evstore.errors import BadInput
from evstore.problems.svg.evaluators import evaluator
from evstore.problems.svg.images import flatten
from tests.svg.inputs.pictures import LOGO, rendered, svg

HAS_VISION = all(importlib.util.find_spec(name) for name in ("torch", "transformers"))
needs_vision = pytest.mark.skipif(not HAS_VISION, reason="the vision extra is absent")


@given(st.integers(7, 30), st.integers(7, 30), st.integers(0, 2**32))
def test_ssim_agrees_with_scikit_image_on_white(height, width, seed):
    picture, target = np.random.default_rng(seed).integers(0, 256, (2, height, width, 4), np.uint8)
    target[..., :3], target[..., 3] = target[..., :3] // 2 + picture[..., :3] // 2, 255
    want = 1 - structural_similarity(flatten(picture), flatten(target), channel_axis=2)
    assert evaluator("ssim")(picture, target) == pytest.approx(want, abs=1e-9)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 2)])
def test_ssim_judges_pictures_smaller_than_its_window(shape):
    target = np.full((*shape, 4), 255, np.uint8)
    darker = target - np.array([90, 90, 90, 0], np.uint8)
    assert evaluator("ssim")(target, target) == 0 < evaluator("ssim")(darker, target)


def test_a_white_background_is_an_error_only_against_a_transparent_target():
    disc = '<circle cx="48" cy="48" r="20"/>'
    bare, backed = rendered(svg(disc)), rendered(svg(f'<rect width="96" height="96" fill="#fff"/>{disc}'))
    ssim = pickle.loads(pickle.dumps(evaluator("ssim")))
    assert ssim(bare, backed) < 1e-4
    assert ssim(backed, bare) > 0.3


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(BadInput, match="Did you mean vision"):
        evaluator("vison")


@pytest.mark.skipif(HAS_VISION, reason="the vision extra is installed")
def test_vision_without_its_extra_says_what_to_install():
    with pytest.raises(BadInput, match="pip install torch transformers"):
        evaluator("vision")


@needs_vision
def test_vision_ranks_drawings_by_likeness_from_a_name_or_a_folder(tmp_path):
    import transformers

    target = rendered(LOGO)
    pictures = [target, np.roll(target, 2, axis=1), rendered(LOGO.replace('r="29.2"', 'r="0"'))]
    vision = pickle.loads(pickle.dumps(evaluator("vision")))
    same, shifted, lacking = (vision(picture, target) for picture in pictures)
    assert 0 == same < shifted < lacking

    for loader in (transformers.AutoImageProcessor, transformers.AutoModel):
        loader.from_pretrained("facebook/dinov2-small").save_pretrained(tmp_path)
    assert evaluator(f"vision:{tmp_path}")(pictures[2], target) == pytest.approx(lacking)


@needs_vision
def test_a_folder_with_no_model_is_refused(tmp_path):
    with pytest.raises(BadInput, match="Cannot load the vision model"):
        evaluator(f"vision:{tmp_path}")
    with pytest.raises(BadInput, match="no folder"):
        evaluator(f"vision:{tmp_path}/gone")
