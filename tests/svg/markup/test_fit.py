import numpy as np
import pytest

from evstore.problems.svg.markup.fit import fit
from evstore.problems.svg.markup.normalize import normalize
from evstore.problems.svg.markup.read import read_svg, to_bytes
from evstore.problems.svg.markup.render import render
from tests.svg.markup.pictures import drawing, resvg

HALF = '<rect width="50%" height="100%"/>'


def ink(pixels):
    rows, columns = np.nonzero(pixels[..., 3] > 127)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


@pytest.mark.parametrize(
    ("attributes", "body", "expected"),
    [
        ('viewBox="0 0 80 40"', HALF, (0, 0, 40, 40)),
        ('viewBox="0 0 8 4" width="100%" height="100%"', HALF, (0, 0, 40, 40)),
        ('viewBox="0 0 200 100" width="200mm" height="100mm"', HALF, (0, 0, 40, 40)),
        ('width="20mm" height="10mm"', '<rect width="10mm" height="5mm"/>', (0, 0, 40, 20)),
        ('width="160" height="80"', '<rect width="80" height="40"/>', (0, 0, 40, 20)),
        ('viewBox="-4 -2 8 4"', '<rect width="2" height="1"/>', (40, 20, 60, 30)),
        ('viewBox="0 0 10 10"', HALF, (20, 0, 40, 40)),
        ('viewBox="0 0 40 40" preserveAspectRatio="xMinYMin"', HALF, (0, 0, 20, 40)),
        ('viewBox="0 0 10 10" preserveAspectRatio="none"', HALF, (0, 0, 40, 40)),
        ("", '<rect width="30" height="20"/>', (0, 0, 30, 20)),
        ('width="100%" height="100%"', HALF, (0, 0, 40, 40)),
        ("", '<rect x="400" width="400" height="400"/>', (40, 0, 80, 40)),
        ('viewBox="0 0 8 4"', f"<style>svg>g{{display:none}}</style>{HALF}", (0, 0, 40, 40)),
        ('viewBox="0 0 10 10" style="background-color:red"', "", (0, 0, 80, 40)),
    ],
)
def test_a_seed_lands_on_the_canvas(attributes, body, expected):
    fitted = fit(read_svg(drawing(body, attributes), "seed"), 80, 40)
    for root in (fitted, normalize(fitted)):
        assert root.get("viewBox") == "0 0 80 40"
        assert ink(render(to_bytes(root), 80, 40)) == ink(resvg(to_bytes(root), 80)) == expected
    assert b"transform" not in to_bytes(normalize(fitted))


def test_a_backdrop_reaches_the_edges_when_the_aspects_differ_by_rounding():
    seed = read_svg(drawing('<rect width="300" height="200"/>', 'viewBox="0 0 300 200"'), "seed")
    assert render(to_bytes(fit(seed, 100, 67)), 100, 67)[..., 3].min() == 255
