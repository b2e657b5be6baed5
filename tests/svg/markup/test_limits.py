import pytest

from evstore.errors import BadInput
from evstore.problems.svg.markup.read import read_svg
from evstore.problems.svg.markup.render import render
from tests.svg.markup.oversized import OVERSIZED
from tests.svg.markup.pictures import drawing, normalised


@pytest.mark.parametrize("case", OVERSIZED)
def test_a_file_past_a_limit_is_refused(case):
    build, message = OVERSIZED[case]
    with pytest.raises(BadInput, match=message):
        read_svg(build(), "a.svg")


def test_the_deepest_drawing_allowed_is_normalised_and_drawn():
    data = drawing('<g opacity=".999">' * 126 + '<rect width="64" height="64"/>' + "</g>" * 126)
    assert render(normalised(data), 8, 8)[..., 3].min() > 100


def test_an_empty_id_is_not_what_a_missing_link_refers_to():
    assert b"Gradient" not in normalised(drawing('<linearGradient id=""/>'))


def test_definitions_that_refer_to_each_other_have_an_end():
    data = drawing(
        '<linearGradient id="a" href="#b"/><linearGradient id="b" href="#a"><stop/></linearGradient>'
        '<rect width="64" height="64" fill="url(#a)"/>'
    )
    assert render(normalised(data), 8, 8)[..., 3].min() == 255


@pytest.mark.parametrize("form", ['stroke-dasharray="{}"', 'style="stroke-dasharray:{}"'])
def test_a_very_long_property_is_refused_and_not_dropped(form):
    with pytest.raises(BadInput, match="stroke-dasharray of over 1,000 characters"):
        normalised(drawing(f'<path d="M0 0H64" stroke="red" {form.format("1 2 " * 300)}/>'))
