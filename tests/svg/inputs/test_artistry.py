"""A tracing is drawn as its artist drew it: in strokes, in basic shapes, or square by square."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from lxml import etree
from PIL import Image, ImageDraw, ImageFilter

from evstore.problems.svg.tracing.blocks import is_blocky
from tests.svg.inputs.pictures import LOGO, mean_error, rendered, svg
from tests.svg.inputs.test_tracing import WHITE, fills, resaved, trace

PEN = 'fill="none" stroke="#000" stroke-width="8" stroke-linecap="round" stroke-linejoin="round"'


def smooth(body):
    """Without the quarter-pixel steps of resvg's own anti-aliasing."""
    return np.array(Image.fromarray(rendered(svg(body), 768, 768)).reduce(8))


def shapes(drawing):
    """Each with what it inherits."""
    leaves = (element for element in etree.fromstring(drawing).iter() if not len(element))
    return [(etree.QName(e).localname, {**e.getparent().attrib, **e.attrib}) for e in leaves]


def numbers(text):
    return len(re.findall(r"[\d.]+", " ".join(re.findall(r' d="([^"]*)"', text))))


@pytest.mark.parametrize(
    "data",
    [
        "M16 48H80M56 24L80 48L56 72",
        "M20 20V64A12 12 0 0 0 32 76H76M20 44H60",
        "M18 18L78 78M78 18L18 78",
        "M14 30H82M34 20V40",
        "M14 70C30 30 60 70 82 24",
    ],
)
def test_a_line_of_even_width_is_a_stroke_in_about_the_artists_numbers(data):
    body = f'<path {PEN} d="{data}"/>'
    drawing = trace(smooth(body))
    for _, shape in shapes(drawing):
        assert shape["fill"] == "none" and float(shape["stroke-width"]) == pytest.approx(8, abs=0.05)
    assert numbers(drawing.decode()) <= 1.5 * numbers(body)
    assert mean_error(rendered(drawing, 768, 768), rendered(svg(body), 768, 768)) < 0.2


@pytest.mark.parametrize(
    ("tag", "geometry"),
    [
        ("circle", {"cx": 47.3, "cy": 50.2, "r": 33.9}),
        ("ellipse", {"cx": 48, "cy": 48, "rx": 40, "ry": 22}),
        ("rect", {"x": 10.3, "y": 20.6, "width": 70, "height": 41.2}),
        ("rect", {"x": 10.3, "y": 20.6, "width": 70, "height": 50, "rx": 9}),
        ("rect", {"x": 10, "y": 30, "width": 70, "height": 30, "rx": 15}),
    ],
)
def test_a_basic_shape_is_that_shape(tag, geometry):
    attributes = " ".join(f'{name}="{value}"' for name, value in geometry.items())
    ((found, shape),) = shapes(trace(smooth(f'<{tag} fill="#246" {attributes}/>')))
    assert found == tag
    assert {name: float(shape[name]) for name in geometry} == pytest.approx(geometry, abs=0.12)


def test_a_box_and_its_border_are_one_shape():
    box = '<rect x="14" y="22" width="66" height="44" rx="8" fill="#dae8fc" stroke="#369" stroke-width="3"/>'
    _, (tag, shape) = shapes(trace(smooth(WHITE + box)))
    assert (tag, shape["fill"], shape["stroke"], shape["stroke-width"]) == ("rect", "#dae8fc", "#336699", "3")


def test_small_straight_letters_have_no_curve():
    letters = '<path d="M8.3 40.4h4.6v6.8h6.9v-6.8h4.6v18h-4.6v-7.7h-6.9v7.7h-4.6z'
    letters += 'M29 40.4h12.5v3.5h-7.9v3.4h7.4v3.5h-7.4v4.1h8.1v3.5h-12.7z"/>'
    data = "".join(shape.get("d", "") for _, shape in shapes(trace(rendered(svg(WHITE + letters)))))
    assert set(re.findall("[A-Z]", data)) == set("MHVZ")


@given(arrays(np.uint8, (12, 15), elements=st.integers(0, 3)), st.sampled_from([1, 3]))
def test_pixel_art_is_exact(indices, block_px):
    palette = np.array([[0, 0, 0, 0], [20, 20, 40, 255], [230, 80, 90, 255], [90, 200, 60, 255]], np.uint8)
    sprite = palette[indices].repeat(block_px, 0).repeat(block_px, 1)
    enlarged = rendered(trace(sprite), 45 * 3, 36 * 3)
    assert (enlarged == palette[indices].repeat(9, 0).repeat(9, 1)).all()


def test_steps_are_kept_in_a_code_and_smoothed_in_a_large_jagged_disc():
    code = resaved(np.random.default_rng(0).integers(0, 2, (150, 150), np.uint8) * 255, "PNG")
    assert (rendered(trace(code), 150, 150) == code).all()
    disc = Image.new("RGBA", (200, 200), "white")
    ImageDraw.Draw(disc).ellipse((20, 20, 180, 180), "navy")
    assert [tag for tag, _ in shapes(trace(np.array(disc)))] == ["rect", "circle"]
    assert not is_blocky(rendered(LOGO, 16, 16))


@pytest.fixture(scope="module")
def scan():
    line = '<path d="M10 70C20 0 40 90 55 30S80 80 88 40" fill="none" stroke="#235" stroke-width="1.5"/>'
    ink = (
        Image.fromarray(rendered(svg(WHITE + line), 240, 240)).convert("RGB").filter(ImageFilter.BoxBlur(0.7))
    )
    light = np.linspace(0.95, 0.7, 240)[None, :, None] * [1, 0.97, 0.9]
    grain = np.random.default_rng(0).normal(0, 3, (240, 240, 1))
    return resaved((np.asarray(ink) * light + grain).clip(0, 255).astype(np.uint8), "JPEG", quality=80)


def test_a_scan_is_ink_on_paper(scan):
    assert len(fills(trace(scan))) == 2
    (ink,) = fills(trace(scan, colours=2, clears_background=True))
    assert max(bytes.fromhex(ink[1:])) < 110


def test_a_shaded_object_on_grainy_paper_is_not_taken_for_ink(scan):
    picture = scan.copy()
    picture[150:230, 20:140, :3] = np.linspace(10, 150, 120)[None, :, None]
    assert mean_error(rendered(trace(picture), 240, 240)[160:220, 30:130], picture[160:220, 30:130]) < 12


@pytest.mark.parametrize(
    ("colouring", "wanted"),
    [
        ({"colours": 2}, {"#fdf6e3", "#c8102e"}),
        ({"colours": 9}, {"#fdf6e3", "#c8102e", "#1d3c78"}),
        ({"colours": ("#ffffff", "#ff0000", "#000080", "#00ff00")}, {"#ffffff", "#ff0000", "#000080"}),
        ({"clears_background": True}, {"#c8102e", "#1d3c78"}),
        ({"colours": 2, "clears_background": True}, {"#c8102e"}),
        ({"colours": ("#000000",), "clears_background": True}, {"#000000"}),
    ],
)
def test_it_keeps_to_the_colours_that_were_asked_for(colouring, wanted):
    drawing = trace(rendered(LOGO), **colouring)
    assert set(fills(drawing)) == wanted
    assert b"opacity" not in drawing
    assert rendered(drawing)[1, 1, 3] == (0 if colouring.get("clears_background") else 255)
