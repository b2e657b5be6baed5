import numpy as np
import pytest

from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.reading.fonts import installed_family
from tests.svg.markup.pictures import resvg
from tests.svg.search.scenes import HEIGHT, WIDTH, drawing, lanes_for, walk


def label(words, y=35, family="sans-serif", size=20):
    return f'<text x="3" y="{y}" font-size="{size}" font-family="{family}">{words}</text>'


@pytest.mark.parametrize(
    "family", ["sans-serif", "serif", "monospace", "Arial", "Arial, sans-serif", "Nowhere, serif"]
)
def test_another_renderer_draws_the_font_that_was_measured(family):
    written = to_svg(drawing(label("Wig1", family=family)))
    ours, theirs = render(written, WIDTH, HEIGHT), resvg(written, WIDTH)
    assert np.abs(ours[..., 3].astype(int) - theirs[..., 3]).sum() < 0.2 * ours[..., 3].sum()


def test_another_font_keeps_the_length_of_the_line():
    lanes = lanes_for(label("Hamb", family="serif"))
    walked = walk(lanes, drawing(label("Hamb", size=21)), operators=["convert"], draws=60)
    assert installed_family("serif").encode() in to_svg(walked.head)


def test_a_label_is_taken_from_a_donor_only_if_its_words_are_missing():
    lanes = lanes_for(label("on", 20) + label("on", 50))
    for words, taken in (("on", False), ("an", True)):
        donor = drawing(label("on", 20) + label(words, 50))
        parent = donor.with_shapes({max(donor.shapes): None})
        assert walk(lanes, parent, operators=["take"], donor=donor).used_donor.any() == taken


@pytest.mark.parametrize("anchor", ["middle", "end"])
def test_spaced_text_is_written_from_its_start_and_stays_where_it_was(anchor):
    spaced = drawing(
        f'<text x="45" y="30" font-size="12" letter-spacing="5" text-anchor="{anchor}">nun</text>'
    )
    lanes_for().canvas.show(spaced)
    measured, written = lanes_for().canvas.picture()[..., 3], to_svg(spaced)
    assert b"text-anchor" not in written
    assert np.abs(measured.astype(int) - resvg(written, WIDTH)[..., 3]).sum() < 0.2 * measured.sum()
