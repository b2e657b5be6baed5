import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evstore.problems.svg.markup import pathdata, transforms
from tests.fuzz.pathdata import check
from tests.svg.markup import drawings


def absolute(d):
    return pathdata.format_path(pathdata.absolute(pathdata.parse(d)))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("m1 2 3 4", "M1 2 L4 6"),
        ("M1-2.5.5.5", "M1 -2.5 L0.5 0.5"),
        ("M1e1,2E-1h5v+5", "M10 0.2 L15 0.2 L15 5.2"),
        ("M12 38a20 14 0 0136 4", "M12 38 A20 14 0 0 1 48 42"),
        ("M0 0A-5 -5 0 1,1 8 0", "M0 0 A5 5 0 1 1 8 0"),
        ("m8 8h18v22zm28 4h1", "M8 8 L26 8 L26 30 Z M36 12 L37 12"),
        ("M8 8h2zl1 1", "M8 8 L10 8 Z M8 8 L9 9"),
        ("M0 0C1 1 2 1 3 0s2-1 3 0", "M0 0 C1 1 2 1 3 0 C4 -1 5 -1 6 0"),
        ("M0 0Q1 1 2 0t2 0 2 0", "M0 0 Q1 1 2 0 Q3 -1 4 0 Q5 1 6 0"),
        ("M0 0Q1 1 2 0S3 3 4 4", "M0 0 Q1 1 2 0 C2 0 3 3 4 4"),
    ],
)
def test_paths_become_absolute(written, expected):
    assert absolute(written) == expected


@pytest.mark.parametrize(
    "rest",
    ["L5", "L55", "L5 5px", "X L5 5", "L L5 5", "L,5 5", "A1 1 0 2 0 5 5", "L1e999 0", "L\u0665 5", "L5,,5"],
)
def test_an_error_ends_the_path(rest):
    kept = " L5 5" if rest == "L5 5px" else ""
    assert absolute(f"M1 1L2 2 {rest} L9 9".replace("5 L9", "5L9")) == "M1 1 L2 2" + kept


def test_a_path_must_open_with_a_move():
    assert pathdata.parse("L1 1 M2 2") == []


def test_only_commands_with_numbers_count_as_relative():
    assert pathdata.has_relative("M0 0l1 1")
    assert not pathdata.has_relative("M1e1 0L1 1z")


def test_bounds_leave_out_control_points():
    assert pathdata.bounds(pathdata.parse("M0 0C0 40 10 40 10 0")) == pytest.approx((0, 0, 10, 30))


@pytest.mark.parametrize(
    ("flags", "box"), [("0 1", (0, 0, 5, 5)), ("1 1", (0, -5, 10, 10)), ("1 0", (-5, 0, 10, 10))]
)
def test_arc_flags_choose_the_circle(flags, box):
    assert pathdata.bounds(pathdata.parse(f"M0 0A5 5 0 {flags} 5 5")) == pytest.approx(box, abs=1e-9)


def test_radii_too_small_for_the_chord_grow():
    assert pathdata.bounds(pathdata.parse("M0 0A1 2 0 0 1 10 0")) == pytest.approx((0, -10, 10, 10))


@given(drawings.path_data(), drawings.transform_lists)
def test_transforming_arcs_equals_transforming_their_cubics(d, transform):
    path, matrix = pathdata.absolute(pathdata.parse(d)), transforms.parse(transform)
    one = pathdata.bounds(pathdata.transformed(path, matrix))
    other = pathdata.bounds(pathdata.transformed(pathdata.cubics(path), matrix))
    assert math.dist(one, other) < 1e-3 * (1 + max(other[2:]))


@given(st.text("MmLlHVCSQTAaZz0123456789.-+e, ", max_size=60))
def test_any_text_holds_the_fuzzers_invariants(text):
    check("M" + text)


def test_a_number_that_rounds_up_to_the_largest_is_still_read():
    check("M0 2.99999999999e38")
