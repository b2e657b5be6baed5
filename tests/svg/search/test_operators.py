import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from evstore.errors import Damaged
from evstore.problems.svg.drawing.edits import apply
from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.markup.render import render_premultiplied
from evstore.problems.svg.operators import OPERATORS
from evstore.problems.svg.seeding import drawing_from
from tests.svg.search import scenes
from tests.svg.search.scenes import HEIGHT, PIECES, WIDTH, drawing, lanes_for, walk

TRAPS = Path(__file__).parents[1] / "markup" / "traps"
EVERYTHING = "".join(PIECES[1:])


def edits(operator, body=EVERYTHING, arm="after", **options):
    walked = walk(lanes_for(arm=arm), drawing(body, arm), operators=[operator], **options)
    return walked.edit.drop_null().to_pylist()


def settled(wanted, body, rounds=4):
    """A drawing's elements after a few lanes towards `wanted`, at first with nothing added or removed."""
    head = drawing(body)
    for round in range(rounds):
        head = walk(lanes_for(wanted), head, round, draws=1500, pace=float(round < rounds // 2)).head or head
    return list(etree.fromstring(to_svg(head)))


@pytest.mark.parametrize("operator", [name for name in OPERATORS if name not in ("repeat", "restore")])
def test_each_operator_finds_something_to_do(operator):
    assert edits(operator, donor=drawing(scenes.TARGET))


def test_repeat_takes_a_step_again_or_the_other_way():
    walked = walk(lanes_for(), drawing(PIECES[2]), operators=["move", "repeat"])
    steps = [tuple(map(float, edit.split(" ")[1].split(","))) for edit in walked.edit.drop_null().to_pylist()]
    pairs = pairwise(steps)
    assert any(second == (-first[0], -first[1]) for first, second in pairs)


@pytest.mark.parametrize(("arm", "limit"), [("after", 8), ("before", 60)])
def test_a_colour_nudge_keeps_its_limit(arm, limit):
    pairs = [
        re.fullmatch(r"\w+: #(.{6}) -> #(.{6})", edit).groups()
        for edit in edits("colour", arm=arm, draws=600)
    ]
    steps = [
        abs(a - b) for old, new in pairs for a, b in zip(bytes.fromhex(old), bytes.fromhex(new), strict=True)
    ]
    assert limit * 0.8 < max(steps) <= limit


def test_an_outline_takes_the_fill_or_under_before_a_named_colour():
    def added(arm):
        return set(
            re.findall(r"stroke: none -> (#.{6})", " ".join(edits("outline", PIECES[6], arm, draws=600)))
        )

    assert added("after") == {"#ee9933"}
    assert len(added("before") - {"#ee9933"}) > 1


def test_a_move_edits_numbers_or_under_before_stacks_translates():
    far = '<circle cx="22" cy="42" r="8" fill="#282"/>'
    heads = [walk(lanes_for(arm=arm), drawing(far), operators=["move"]).head for arm in ("after", "before")]
    assert b"transform" not in to_svg(heads[0])
    assert to_svg(heads[1]).count(b"translate(") == max(map(len, heads[1].translates.values())) > 1
    assert b'cx="22" cy="42"' in to_svg(heads[1])


def test_without_the_normaliser_a_relative_path_keeps_its_numbers():
    parent = drawing(PIECES[6], "before")
    assert walk(lanes_for(), parent, operators=["node", "move", "split", "snap"]).head is None
    assert b'd="m10 30c5-25' in to_svg(parent)


def test_a_move_leaves_an_arc_its_radii_rotation_and_flags():
    head = walk(lanes_for(), drawing(PIECES[6]), operators=["move", "node", "size", "snap"]).head
    assert b"A12 9 15 0 1 " in to_svg(head)


def moved_by(parent, dx, dy, size):
    moved = parent
    for name in parent.shapes:
        moved = apply(moved, parent.frame.element(name), f"move {dx},{dy}", None)
    before, after = (render_premultiplied(to_svg(shown), *size).astype(int) for shown in (parent, moved))
    assert before.any()
    return np.abs(after[dy:, dx:] - before[: size[1] - dy, : size[0] - dx])


@given(st.sampled_from([*PIECES[1:3], *PIECES[4:10], PIECES[11]]), st.integers(0, 9), st.integers(0, 9))
def test_a_move_shifts_the_picture_by_just_that(piece, dx, dy):
    assert moved_by(drawing(piece), dx, dy, (WIDTH, HEIGHT)).max() <= 20


@pytest.mark.parametrize("trap", ["move-gradient", "move-after-close", "mirrored-arc", "packed-arc-flags"])
def test_a_move_shifts_each_trap_whole(trap):
    parent = drawing_from((TRAPS / f"{trap}.svg").read_bytes(), trap, 64, 64)
    assert moved_by(parent, 8, 0, (64, 64)).max() <= 20


def test_a_shape_with_its_own_clip_is_not_moved_from_under_it():
    parent = drawing_from((TRAPS / "move-clipped.svg").read_bytes(), "trap", WIDTH, HEIGHT)
    assert not walk(lanes_for(), parent, operators=["move", "seek", "snap"]).valid.any()


def test_nothing_is_added_or_removed_while_the_drawing_improves_fast():
    walked = walk(lanes_for(), drawing(EVERYTHING), draws=600, pace=0.5)
    assert walked.head.shapes.keys() == drawing(EVERYTHING).shapes.keys()


def test_a_far_dot_is_found_and_stays_a_circle_in_the_exact_colour():
    (dot,) = settled(
        '<circle cx="40" cy="30" r="5" fill="#c81e3c"/>',
        '<circle cx="31" cy="22" r="4" fill="#b33"/>',
        rounds=6,
    )
    assert (dot.get("id"), dot.get("fill")) == ("s1", "#c81e3c")
    assert [float(dot.get(name)) for name in ("cx", "cy", "r")] == pytest.approx([40, 30, 5], abs=0.15)


def test_missing_shapes_are_added_as_what_they_are_and_with_no_background():
    ring = '<circle cx="22" cy="22" r="15" fill="none" stroke="#000" stroke-width="3"/>'
    box = '<rect x="44" y="38" width="18" height="14" fill="#36c"/>'
    found = {etree.QName(element).localname: element.get("fill") for element in settled(ring + box, "")}
    assert found == {"circle": "none", "rect": "#3366cc"}


def test_a_gradient_is_fitted():
    wanted = '<rect x="8" y="8" width="48" height="40" fill="url(#a)"/>'.replace("#a", "#b")
    found = settled(wanted, '<rect x="8" y="8" width="48" height="40" fill="#c68"/>')
    assert etree.QName(found[0][0]).localname.endswith("Gradient")


@pytest.mark.parametrize(
    "edit", ["fill: #000 -> #nope", "node 99 +1,0", "take s77", "spin 3", "merge s1:f999"]
)
def test_an_edit_that_does_not_fit_is_damage(edit):
    with pytest.raises(Damaged, match="does not fit"):
        apply(drawing(PIECES[6]), "s1", edit, drawing(PIECES[6]))
