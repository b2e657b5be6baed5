import builtins

import numpy as np
import pytest
from PIL import Image

from evstore.errors import BadInput, EvstoreError
from evstore.problems.svg.markup.render import load_cairo, render, render_premultiplied
from tests.svg.markup.pictures import drawing, normalised, share_off, smooth

SQUARE = 'x="8" y="8" width="48" height="48"'


def test_alpha_is_straight_unless_asked_otherwise():
    data = drawing('<rect width="32" height="32" fill="#ff8000" opacity=".5"/>', 'viewBox="0 0 64 32"')
    pixels = render(data, 4, 2)
    assert pixels.dtype == np.uint8
    assert pixels.tolist() == [[[255, 128, 0, 128]] * 2 + [[0, 0, 0, 0]] * 2] * 2
    assert render_premultiplied(data, 4, 2)[0, 0].tolist() == [128, 64, 0, 128]


@pytest.mark.parametrize(
    "body",
    [
        f'<rect {SQUARE} rx="20"/>',
        f'<rect {SQUARE} fill="hsl(120, 100%, 25%)" opacity="50%"/>',
        f'<rect {SQUARE} fill="#f008"/>',
        f'<rect {SQUARE} fill="red" stroke="blue" stroke-width="9" opacity=".5"/>',
        '<linearGradient id="g"><stop/><stop offset="1" stop-color="red" stop-opacity="50%"/>'
        '</linearGradient><path d="M4 4C80 4 80 60 4 60" fill="url(#g)"/>',
        '<clipPath id="c"><path d="M0 0H64V64H0zM20 20H40V40H20z" clip-rule="evenodd"/></clipPath>'
        f'<rect {SQUARE} clip-path="url(#c)"/><path d="M0 0H8V8H0zM2 2H6V6H2z"/>',
        '<clipPath id="c" clipPathUnits="objectBoundingBox"><rect width=".5" height="1"/></clipPath>'
        '<g clip-path="url(#c)"><circle cx="30" cy="30" r="20"/></g>',
    ],
)
def test_it_draws_like_resvg_where_cairosvg_alone_does_not(body):
    for data in (drawing(body), normalised(drawing(body))):
        ours = np.asarray(Image.fromarray(render(data, 512, 512)).reduce(8))
        assert share_off(ours, smooth(data), by=16) <= 0.001


def test_text_moves_by_parts_of_a_pixel():
    def centre(x):
        weights = render(drawing(f'<text x="{x}" y="40" font-size="30">H</text>'), 64, 64)[..., 3].sum(axis=0)
        return np.average(np.arange(64), weights=weights)

    assert centre(10.3) - centre(10) == pytest.approx(0.3, abs=0.05)


def test_text_is_anchored_by_its_advance():
    def first_ink(text):
        data = drawing(f'<text x="60" y="40" font-family="monospace" text-anchor="end">{text}</text>')
        return np.flatnonzero(render(data, 64, 64)[..., 3].any(axis=0))[0]

    assert first_ink("H.") == first_ink("HW")


def test_elements_where_a_browser_ignores_them_are_not_drawn():
    data = drawing(f'<tspan y="30">a</tspan><circle r="1" fill="none"><rect {SQUARE}/></circle>')
    assert not render(normalised(data), 64, 64).any()


def test_no_file_is_opened(tmp_path):
    Image.new("RGB", (8, 8), "red").save(tmp_path / "a.png")
    (tmp_path / "a.svg").write_bytes(drawing(f'<rect id="a" {SQUARE}/>'))
    folder = tmp_path.as_uri()
    assert not render(
        drawing(f'<image {SQUARE} href="{folder}/a.png"/><use href="{folder}/a.svg#a"/>'), 8, 8
    ).any()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<svg",
        b"<html/>",
        drawing('<g id="a"><use href="#a"/></g>'),
        drawing('<g transform="matrix(a,1,2,3,4,5,6)"/>'),
    ],
)
def test_a_failure_is_bad_input(data):
    with pytest.raises(BadInput, match="cannot be rendered"):
        render(data, 8, 8)


def test_a_missing_libcairo_says_how_to_install_it(monkeypatch):
    real_import = builtins.__import__

    def no_library(name, *rest, **more):
        if name != "cairocffi":
            return real_import(name, *rest, **more)
        raise OSError("no library called cairo-2 was found")

    with monkeypatch.context() as patch, pytest.raises(EvstoreError, match="apt install libcairo2"):
        patch.setattr(builtins, "__import__", no_library)
        load_cairo()
