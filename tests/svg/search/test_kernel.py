import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evstore.errors import Damaged
from evstore.problems.svg.canvas import Canvas
from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing import storing
from evstore.problems.svg.drawing.edits import apply
from evstore.problems.svg.drawing.genome import pack, unpack
from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.evaluators.loss import unlikeness
from evstore.problems.svg.lanes import Lanes
from evstore.problems.svg.markup.render import render_premultiplied
from evstore.problems.svg.options import DrawingRules
from evstore.problems.svg.seeding import drawing_from
from evstore.problems.svg.target import WORKING_AREA_PX
from tests.svg.search import scenes
from tests.svg.search.scenes import (
    HEIGHT,
    PIECES,
    WEIGHTS,
    WIDTH,
    bodies,
    drawing,
    lanes_for,
    random_seeds,
    walk,
)


@given(bodies, bodies, random_seeds)
@settings(max_examples=15)
def test_every_draw_measures_as_its_edit_drawn_afresh(body, lent, random_seed):
    lanes, parent, donor = lanes_for(), drawing(body), drawing(lent)
    walked = walk(lanes, parent, random_seed, donor=donor)
    assert walked.valid.any()
    canvas = scenes.fresh_canvas()
    for step, _, child in scenes.candidates(lanes, parent, walked, donor):
        # Another frame in between makes the canvas start from nothing.
        canvas.show(OTHER)
        canvas.show(child)
        assert canvas.measures.tolist() == walked.measures[step].tolist(), walked.edit[step]
        if step == walked.head_step:
            assert child == walked.head == storing.load(storing.dump(child))
            assert walked.size[step] == len(to_svg(child))


OTHER = drawing('<g id="other"/>')


@given(bodies, random_seeds)
def test_the_measures_are_those_of_the_picture(body, random_seed):
    lanes = lanes_for()
    walk(lanes, drawing(body), random_seed)
    wanted = render_premultiplied(to_svg(drawing(scenes.TARGET)), WIDTH, HEIGHT).astype(int)
    miss = lanes.canvas.picture() - wanted
    on_black, alpha = miss[..., :3], miss[..., 3:]
    assert 2 * lanes.canvas.measures[0] == (abs(on_black) + abs(on_black - alpha) + abs(alpha)).sum()


@given(bodies, st.sampled_from([PIECES[0], '<rect width="67" height="60" fill="url(#b)"/>']))
def test_the_short_ways_of_measuring_a_tile_agree_with_the_evaluator(body, ground):
    """Whole tiles only: at a ragged border the kernel also counts the step to the padding."""
    target = scenes.target(PIECES[0] + scenes.TARGET)[:56, :64].copy()
    canvas = Canvas(target)
    canvas.show(drawing_from(scenes.markup(ground + body), "seed", 64, 56))
    theirs = [unlikeness(canvas.picture(), target, weights) for weights in np.eye(3)]
    assert canvas.measures[:3].tolist() == theirs


def test_no_colour_makes_up_for_paint_where_the_target_is_clear():
    strays = (
        drawing(f'<rect x="56" y="48" width="8" height="8" fill="{fill}"/>')
        for fill in ("#000", "#fff", "#f80")
    )
    assert len({scenes.fresh_measures(stray)[0] for stray in strays}) == 1


@given(bodies, random_seeds, st.sampled_from(["before", "after"]))
def test_the_export_under_cairosvg_is_the_measured_picture(body, random_seed, arm):
    """Within half a level on average, and 1% of pixels off by more than 32: those where outlines cross."""
    lanes, parent = lanes_for(arm=arm), drawing(body, arm)
    head = walk(lanes, parent, random_seed).head or parent
    off = np.abs(lanes.canvas.picture().astype(int) - render_premultiplied(to_svg(head), WIDTH, HEIGHT))
    assert off.mean() < 0.5
    assert (off.max(axis=2) > 32).mean() < 0.01


@given(bodies, bodies, random_seeds)
@settings(max_examples=15)
def test_a_walk_does_not_depend_on_what_the_worker_did_before(body, earlier, random_seed):
    used, parent = lanes_for(), drawing(body)
    walk(used, drawing(earlier), 1)
    walk(used, parent, 2)
    new = Lanes(scenes.target(scenes.TARGET), DrawingRules(), WEIGHTS)
    first, second = walk(used, parent, random_seed), walk(new, parent, random_seed)
    assert first.edit == second.edit
    assert first.head == second.head


@given(bodies, random_seeds)
def test_no_no_op_is_admitted(body, random_seed):
    lanes, parent = lanes_for(), drawing(body)
    walked = walk(lanes, parent, random_seed, ["reorder", "colour", "restack"], draws=2)
    if walked.head is not None:
        assert scenes.fresh_measures(walked.head) != scenes.fresh_measures(parent)


def test_a_screen_by_bytes_admits_a_reorder_that_changes_no_pixel():
    apart = '<circle cx="10" cy="10" r="5"/><circle cx="50" cy="50" r="5"/>'
    assert walk(lanes_for(), drawing(apart), operators=["reorder"]).head is None
    assert walk(lanes_for(arm="before"), drawing(apart), operators=["reorder"]).head is not None


@given(bodies, random_seeds, st.sampled_from(["before", "after"]))
@settings(max_examples=20)
def test_a_merge_is_no_worse_than_its_first_head_and_is_rebuilt_from_its_edits(body, random_seed, arm):
    lanes, parent = lanes_for(arm=arm), drawing(body, arm)
    walks = [walk(lanes, parent, random_seed // (1 + n), draws=60, share=n, shares=3) for n in range(3)]
    heads = [walked.head or parent for walked in walks]
    merged, head = lanes.merge(parent, heads), heads[0]
    for step, donor in enumerate(heads[1:]):
        before, child = scenes.fresh_measures(head), apply(head, None, merged.edit[step], donor)
        assert scenes.fresh_measures(child) == merged.measures[step].tolist()
        if merged.measures[step] @ WEIGHTS <= np.dot(before, WEIGHTS) and step <= merged.head_step:
            head = child
    assert head == (merged.head or heads[0])
    assert np.dot(scenes.fresh_measures(head), WEIGHTS) <= np.dot(scenes.fresh_measures(heads[0]), WEIGHTS)


@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (2400, 1700)])
def test_a_target_of_any_size_is_searched_within_the_working_area(size):
    width, height = size
    canvas = Canvas(np.full((height, width, 4), (200, 30, 30, 255), np.uint8))
    cover = f'<svg viewBox="0 0 {width} {height}"><rect width="100%" height="100%" fill="#c81e1e"/></svg>'
    canvas.show(scenes.drawing_from(cover.encode(), "seed", width, height))
    assert canvas.measures[:3].tolist() == [0, 0, 0]
    assert canvas.picture().size / 4 < 1.01 * WORKING_AREA_PX


def test_a_drawing_that_was_exported_keeps_its_names_as_a_seed():
    head = walk(lanes_for(), drawing("".join(PIECES[:7])), draws=400).head
    again = scenes.drawing_from(to_svg(head), "seed", WIDTH, HEIGHT)
    assert again.shapes.keys() == head.shapes.keys()


@pytest.mark.parametrize(
    ("field", "value"), [(at.LOOK, 10**6), (at.KIND, -1), (at.STOPS, 99), (at.FILL, at.SHADED)]
)
def test_a_stored_drawing_with_an_index_out_of_range_is_damage(field, value):
    whole = drawing(PIECES[2])
    row, nodes = unpack(whole.shapes[1])
    row[field] = value
    with pytest.raises(Damaged, match="out of range"):
        storing.load(storing.dump(whole.with_shapes({1: pack(row, nodes)})))


def test_a_shape_with_two_gradients_is_read_as_a_fill_and_an_outline():
    read = drawing('<circle cx="30" cy="30" r="20" fill="url(#a)" stroke="url(#b)" stroke-width="6"/>')
    paints = [unpack(shape)[0][[at.FILL, at.STROKE]].tolist() for shape in read.shapes.values()]
    assert paints == [[at.SHADED, at.NO_PAINT], [at.NO_PAINT, at.SHADED]]
