import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from lxml import etree
from PIL import Image
from skimage import data

from evstore.problems.svg.images import read_image
from evstore.problems.svg.options import Colouring
from evstore.problems.svg.tracing import enlargements, jpegs, layouts, subjects
from tests.svg.inputs.pictures import LOGO, mean_error, rendered, svg

WHITE = '<rect width="96" height="96" fill="#fff"/>'


def trace(pixels, variant=0, **colouring):
    return subjects.trace(subjects.subject_of(pixels, Colouring(**colouring)), variant)


def fills(drawing):
    """With the colours of strokes."""
    return re.findall(r' (?:fill|stroke)="(?!none)([^"]+)"', drawing.decode())


def resaved(pixels, *arguments, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).convert("RGB").save(file, *arguments, **options)
    return np.array(Image.open(file).convert("RGBA"))


@pytest.mark.parametrize("size", [48, 96, 700])
@pytest.mark.parametrize("variant", range(3))
def test_a_logo_in_three_colours_comes_out_in_those_three(size, variant):
    drawing = trace(rendered(LOGO, size, size), variant)
    assert sorted(fills(drawing)) == ["#1d3c78", "#c8102e", "#fdf6e3"]
    assert len(drawing) < 800


def test_edges_are_found_to_a_fraction_of_a_pixel_with_no_seam():
    enlarged, truth = rendered(trace(rendered(LOGO)), 768, 768), rendered(LOGO, 768, 768)
    assert mean_error(enlarged, truth) < 0.5
    # Nowhere does the pale background show between the disc and the triangle.
    assert enlarged[250:500, 280:480, 1].max() <= 0x3C


def test_a_disc_on_nothing_is_one_circle_and_no_background():
    (shape,) = etree.fromstring(trace(rendered(svg('<circle cx="32" cy="32" r="16"/>', 64, 64), 64, 64)))
    assert shape.get("fill") == "#000000"
    assert [float(shape.get(name)) for name in ("cx", "cy", "r")] == pytest.approx([32, 32, 16], abs=0.1)


@pytest.mark.parametrize(
    "body",
    [
        '<g fill="none"><circle cx="48" cy="48" r="30" stroke="#a00" stroke-width="24"/>'
        '<circle cx="48" cy="48" r="24" stroke="#0af" stroke-width="12"/></g>',
        '<circle cx="40" cy="40" r="30" fill="#08f" opacity=".5"/><path d="M44 44H90V90H44Z" fill="#fff"/>',
        '<circle cx="48" cy="48" r="30" fill="#f80" fill-opacity=".3" stroke="#222" stroke-width="8"/>',
    ],
)
def test_holes_and_translucent_parts_stay_so(body):
    target = rendered(svg(body))
    got = rendered(trace(target))
    assert mean_error(got, target) < 1
    assert all(abs(int(got[y, x, 3]) - target[y, x, 3]) <= 1 for y, x in [(48, 48), (30, 30), (2, 2)])


def test_a_hairline_keeps_its_ink_and_stays_in_one_piece():
    target = rendered(svg(WHITE + '<path d="M8 20Q60 0 88 85" fill="none" stroke="#000"/>'))
    drawing = trace(target)
    assert len(fills(drawing)) == 2
    assert mean_error(rendered(drawing), target) < 0.15 * mean_error(rendered(svg(WHITE)), target)


@pytest.mark.parametrize(("width_px", "size"), [(0.6, 96), (0.75, 96), (1, 96), (1, 960)])
def test_a_thin_outline_between_two_colours_is_unbroken_and_of_one_ink(width_px, size):
    body = '<circle cx="34" cy="34" r="26.3" fill="#fc6"/><path d="M50 30L91 42 80 90 40 78Z" fill="#6ad"/>'
    outlined = f'<g stroke="#222" stroke-width="{width_px * 96 / size}">{body}</g>'
    found = fills(trace(rendered(svg(WHITE + outlined), size, size)))
    assert len([fill for fill in found if fill not in ("#ffffff", "#ffcc66", "#66aadd")]) == 1
    assert len(found) <= 5


def test_a_thin_line_in_a_jpeg_stays_in_one_piece():
    line = '<path d="M10 90C20 0 60 100 70 20" fill="none" stroke="#222"/>'
    target = rendered(svg(f'{WHITE}<circle cx="70" cy="76" r="15" fill="#3a5"/>{line}'))
    assert len(fills(trace(resaved(target, "JPEG", quality=80)))) == 3


def test_a_narrow_band_in_a_jpeg_keeps_its_colour():
    ring = '<circle cx="48" cy="48" r="20" fill="#40545f" stroke="#dfdfdf" stroke-width="5"/>'
    target = rendered(svg(f'{WHITE}<circle cx="48" cy="48" r="30" fill="#8eafc0"/>{ring}'))
    drawing = trace(resaved(target, "JPEG", quality=80))
    assert len(fills(drawing)) == 4
    assert mean_error(rendered(drawing), target) < 1


def test_a_faint_edge_in_a_jpeg_is_not_taken_for_noise():
    body = '<circle cx="48" cy="48" r="42" fill="#404040"/><circle cx="48" cy="48" r="20" fill="#2c2c2c"/>'
    assert len(fills(trace(resaved(rendered(svg(WHITE + body), 200, 200), "JPEG", quality=85)))) == 3


def test_a_sliver_between_two_colours_adds_no_third():
    ring = '<circle cx="{}" cy="48" r="28" fill="none" stroke="{}" stroke-width="6"/>'
    body = (
        '<rect width="96" height="96" fill="#416a40"/>'
        + ring.format(48, "#8510cc")
        + ring.format(48.45, "#9fedba")
    )
    assert set(fills(trace(rendered(svg(body + '<rect width="9" height="9" fill="#8510cc"/>'))))) == {
        "#416a40",
        "#8510cc",
        "#9fedba",
    }


@pytest.mark.parametrize("tag", ["linearGradient", "radialGradient"])
def test_a_gradient_is_one_shape_not_bands(tag):
    stops = (
        '<stop stop-color="#f90"/><stop offset=".6" stop-color="#c46"/><stop offset="1" stop-color="#638"/>'
    )
    shape = '<ellipse cx="48" cy="48" rx="44" ry="33" fill="url(#g)"/>'
    body = f'<{tag} id="g" y2="1">{stops}</{tag}>{WHITE}{shape}'
    target = rendered(svg(body), 256, 256)
    drawing = trace(target)
    assert f"<{tag}".encode() in drawing
    assert len(fills(drawing)) == 2
    assert mean_error(rendered(drawing, 256, 256), target) < 1


def test_an_oval_glow_is_one_gradient():
    target = np.array(Image.radial_gradient("L").resize((200, 130)).convert("RGBA"))
    drawing = trace(target)
    assert len(fills(drawing)) == 1
    assert mean_error(rendered(drawing, 200, 130), target) < 1


@pytest.mark.parametrize("colour", ["#c8102e", "#ff4649"])
def test_the_noise_and_blurred_hues_of_a_jpeg_make_no_shapes(colour):
    drawing = trace(resaved(rendered(LOGO.replace("#c8102e", colour), 256, 256), "JPEG", quality=75))
    assert len(fills(drawing)) == 3


@pytest.mark.parametrize(("quality", "subsampling"), [(20, 2), (50, 0), (75, 2)])
def test_two_discs_in_a_jpeg_are_two_circles(quality, subsampling):
    discs = '<circle cx="40" cy="44" r="30" fill="#c8102e"/><circle cx="62" cy="58" r="22" fill="#1d3c78"/>'
    picture = resaved(
        rendered(svg(WHITE + discs), 192, 192), "JPEG", quality=quality, subsampling=subsampling
    )
    assert [etree.QName(shape).localname for shape in etree.fromstring(trace(picture))] == [
        "rect",
        "circle",
        "circle",
    ]


def test_a_clean_picture_and_a_photograph_are_not_restored():
    assert jpegs.restored(rendered(LOGO)) is None
    assert jpegs.restored(resaved(data.astronaut()[::3, ::3], "JPEG", quality=60)) is None
    assert enlargements.original(resaved(data.astronaut()[::3, ::3], "PNG")) is None


@pytest.mark.parametrize(
    ("size", "kind"), [(384, "NEAREST"), (192, "BICUBIC"), (250, "BILINEAR"), (333, "LANCZOS")]
)
def test_an_enlargement_is_undone(size, kind):
    small = rendered(LOGO)
    large = np.array(Image.fromarray(small).resize((size, size), Image.Resampling[kind]))
    subject = subjects.subject_of(large, Colouring())
    assert not subject.blocky
    assert mean_error(subject.artwork.colours, small) < 0.2
    assert mean_error(rendered(subjects.trace(subject), 768, 768), rendered(LOGO, 768, 768)) < 0.5


def test_a_photograph_becomes_a_few_hundred_shapes_and_variants_differ():
    target = resaved(data.astronaut()[::3, ::3], "PNG")
    usual, coarse, fine = (trace(target, variant) for variant in range(3))
    assert len(coarse) < len(usual) < len(fine) < 80_000
    assert mean_error(rendered(usual, 171, 171), target) < 12
    assert trace(target) == usual


def test_a_picture_too_large_to_trace_whole_keeps_its_place_and_colours():
    target = rendered(LOGO.replace("0 0 96 96", "0 0 96 80"), 2502, 2085)
    drawing = trace(target)
    assert b'viewBox="0 0 2502 2085"' in drawing
    assert sorted(fills(drawing)) == ["#1d3c78", "#c8102e", "#fdf6e3"]
    assert mean_error(rendered(drawing, 2502, 2085), target) < 0.05


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(4))),
    st.sampled_from([1, 2, 5]),
    st.integers(0, 2),
)
def test_any_pixels_give_a_drawing_of_finite_absolute_paths(blocks, block_px, variant):
    pixels = blocks.repeat(block_px, 0).repeat(block_px, 1)
    root = etree.fromstring(subjects.trace(subjects.Subject.of(pixels), variant))
    assert root.get("viewBox") == f"0 0 {pixels.shape[1]} {pixels.shape[0]}"
    for path in root.iter("{*}path"):
        assert re.fullmatch(r"(M[-\d. ]+([LHVCSA][-\d. ]+)*Z?)+", path.get("d"))


def test_the_number_of_shapes_is_capped(monkeypatch):
    monkeypatch.setattr(layouts, "MAX_SHAPES", 50)
    squares = (np.indices((120, 120)) // 6).sum(axis=0) % 2 * 255
    subject = subjects.Subject(resaved(squares.astype(np.uint8), "PNG"), (120, 120))
    assert len(fills(subjects.trace(subject))) <= 52


def test_a_picture_one_pixel_high():
    target = np.array([[[255, 0, 0, 255]] * 20 + [[0, 0, 255, 255]] * 30], np.uint8)
    assert mean_error(rendered(trace(target), 50, 1), target) < 3


def test_drawn_pictures_are_traced_closely(shared):
    for path in sorted((shared / "data/trace").glob("[ils]*.png")):
        target = read_image(path)
        drawing = trace(target)
        assert mean_error(rendered(drawing, *target.shape[1::-1]), target) < 0.8, path.name
        assert len(drawing) < 25_000, path.name
