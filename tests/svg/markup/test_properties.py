"""Generated drawings keep their picture, and normalising them twice changes nothing."""

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from evstore.problems.svg.markup.fit import fit
from evstore.problems.svg.markup.normalize import normalize
from evstore.problems.svg.markup.read import read_svg, to_bytes
from tests.svg.markup import drawings
from tests.svg.markup.pictures import drawing, normalised, share_off, smooth

# Shrinking a failure would render for minutes.
unshrunk = settings(phases=[Phase.generate])


@unshrunk
@given(drawings.whole)
def test_the_picture_is_kept_and_a_second_pass_changes_nothing(data):
    once = normalised(data)
    assert normalised(once) == once
    assert share_off(smooth(data), smooth(once)) <= 0.001


@unshrunk
@given(drawings.whole)
def test_fitting_keeps_the_picture_with_or_without_normalising(data):
    fitted = fit(read_svg(data, "seed"), 512, 512)
    assert share_off(smooth(data), smooth(to_bytes(fitted))) <= 0.001
    assert share_off(smooth(data), smooth(to_bytes(normalize(fitted)))) <= 0.001


@unshrunk
@given(drawings.content, st.integers(-8, 8), st.integers(-8, 8))
def test_a_move_worked_into_the_numbers_shifts_the_picture_by_just_that(body, dx, dy):
    still = smooth(normalised(drawing(drawings.DEFINITIONS + body)))
    moved = drawing(f'{drawings.DEFINITIONS}<g transform="translate({dx} {dy})">{body}</g>')
    shifted, inner = np.roll(still, (dy, dx), axis=(0, 1)), np.s_[9:-9, 9:-9]
    assert share_off(shifted[inner], smooth(normalised(moved))[inner]) <= 0.001
