import pytest

from evstore.problems.svg.markup import colours, transforms
from evstore.problems.svg.markup.numbers import length


@pytest.mark.parametrize(
    ("text", "code", "alpha"),
    [
        ("#AbC", "#aabbcc", 1),
        ("#0f08", "#00ff00", 8 / 15),
        ("#11223380", "#112233", 128 / 255),
        ("RebeccaPurple", "#663399", 1),
        ("transparent", "#000000", 0),
        ("rgb(0 128 0 / 50%)", "#008000", 0.5),
        ("rgb(300, -5, 127.5)", "#ff0080", 1),
        ("hsl(120, 200%, 25%)", "#008000", 1),
        ("hwb(0 20% 20%)", "#cc3333", 1),
        ("oklch(62.8% 0.2577 29.23)", "#ff0000", 1),
        ("lab(46.28 -47.55 48.59)", "#008000", 1),
        ("color(display-p3 0.2 0.2 0.2)", "#333333", 1),
        ("color(srgb-linear 0.2159 0 1)", "#8000ff", 1),
    ],
)
def test_colours(text, code, alpha):
    assert colours.parse(text) == (code, pytest.approx(alpha))


@pytest.mark.parametrize("text", ["", "none", "currentColor", "url(#a)", "#12345", "color()", "red blue"])
def test_what_is_no_colour(text):
    assert colours.parse(text) is None


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("translate(10) scale(2,3)", (12, 6)),
        ("scale(2),translate(1-1)", (4, 2)),
        ("rotate(90 1 0)", (-1, 0)),
        ("skewX(45)", (3, 2)),
        ("matrix(0 1 1 0 .5.5)", (2.5, 1.5)),
        ("translate(5) rotate(1 2)", (1, 2)),
        ("translate(5) junk", (1, 2)),
    ],
)
def test_a_transform_list_applies_right_to_left_or_not_at_all(text, point):
    matrix = transforms.parse(text)
    assert matrix.apply(1, 2) == pytest.approx(point)
    assert matrix.inverse().apply(*point) == pytest.approx((1, 2))


def test_lengths():
    texts = ["1in", "25.4mm", "72pt", "2em", "48%", "1e1px", "1e99", "px"]
    assert [length(text, 200, 48) for text in texts] == pytest.approx([96] * 5 + [10, None, None])
