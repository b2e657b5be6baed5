"""A tracing is drawn as its artist drew it: in strokes, in basic shapes, or square by square."""

import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from lxml import etree
from PIL import Image, ImageDraw, ImageFilter

from evstore.problems.svg.tracing.blocks import is_blocky
from evstore.problems.svg.tracing.cutting import Run
from evstore.problems.svg.tracing.tidying import without_needles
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
        "M14 70C20 30 50 20 82 24",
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


def test_a_thin_border_is_the_stroke_of_its_box():
    box = '<rect x="10.5" y="20.5" width="70" height="40" rx="8" fill="#ffe6cc" stroke="#d79b00"/>'
    _, (tag, shape) = shapes(trace(rendered(svg(WHITE + box))))
    assert (tag, shape["fill"], shape["stroke"]) == ("rect", "#ffe6cc", "#d79b00")
    assert float(shape["stroke-width"]) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize(
    "body",
    [
        '<path fill="#c00" d="M0 20.4H150V40.4H0Z"/><path fill="#003" d="M40.3 0H60.3V100H40.3Z"/>'
        '<path fill="#080" d="M10 70H140V84H10Z"/>',
        # The renderer lets the white show where these abut.
        '<path fill="#009" d="M0 0H50.3V100H0Z"/><path fill="#fc0" d="M50.3 0H100.6V100H50.3Z"/>'
        '<path fill="#e21" d="M100.6 0H150V100H100.6Z"/>',
    ],
)
def test_the_stripes_of_a_flag_are_rects_with_no_seam(body):
    flag = rendered(svg(f'<rect width="150" height="100" fill="#fff"/>{body}', 150, 100), 150, 100)
    drawing = trace(flag)
    assert {tag for tag, _ in shapes(drawing)} == {"rect"}
    assert set(fills(drawing)) <= {
        "#ffffff",
        "#cc0000",
        "#000033",
        "#008800",
        "#000099",
        "#ffcc00",
        "#ee2211",
    }
    assert mean_error(rendered(drawing, 150, 100), flag) < 0.5
    assert rendered(drawing, 1050, 700)[150:270, :, :3].min(axis=2).max() < 60


def test_a_word_in_thin_letters_has_one_ink():
    strokes = "M10.2 40v9M10.2 44.3h5M15.5 40v9M19 40.4h6M22 40.4v8.6M28.7 49v-9l6 9v-9M39 40v8.7h5"
    word = f'<path fill="none" stroke="#222" stroke-width="1.1" d="{strokes}"/>'
    word += '<circle cx="70" cy="70" r="9" fill="#222"/>'
    assert set(fills(trace(smooth(WHITE + word)))) == {"#ffffff", "#222222"}


def test_a_narrow_band_keeps_a_colour_that_lies_between_two_others():
    ground = '<rect width="96" height="96" fill="#7a442c"/><circle cx="48" cy="20" r="9" fill="#e6a467"/>'
    band = '<path d="M5 40Q48 100 91 40V96H5Z" fill="#3e2723"/>'
    band += '<path d="M5 40Q48 100 91 40" fill="none" stroke="#a06841" stroke-width="1.6"/>'
    assert "#a06841" in fills(trace(smooth(ground + band)))


def test_a_needle_is_cut_from_an_outline_and_a_narrow_wedge_is_not():
    def outline(half_width_px):
        corners = [0, 10 - half_width_px, 10 - 19j, 10 + half_width_px, 20, 20 + 20j, 20j, 0]
        sides = (np.linspace(a, b, int(abs(b - a) / 0.4), endpoint=False) for a, b in pairwise(corners))
        points = np.concatenate(list(sides))
        return without_needles(Run(points, np.ones(len(points)))).points

    assert outline(0.03).imag.min() > -1
    assert outline(2).imag.min() < -17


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


@pytest.mark.parametrize("width", [2, 4])
@pytest.mark.parametrize("cap", ["butt", "round"])
def test_a_thin_line_keeps_its_ends(cap, width):
    body = f'<path d="M10 40.3H86" stroke="#000" stroke-width="{width}" stroke-linecap="{cap}"/>'
    ((_, attributes),) = shapes(trace(smooth(body)))
    assert attributes.get("stroke-linecap", "butt") == cap
