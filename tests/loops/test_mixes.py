"""Mixes: what they find among doubtful edits, and what they leave alone."""

import random

import pytest

from evstore.events.code import Judged, Measured, Reweighed
from evstore.problems.code.editing.merging import merge
from evstore.rules.gate_mixes import BATCH, Blend
from evstore.rules.gate_odds import Odds
from tests.loops.world import World, search

EFFECTS = [1.0, 0.0, -1.0, 0.0] * 4

DISTURBANCES = {
    "none": lambda number: 0,
    "drift": lambda number: 0.05 * number,
    "a jump": lambda number: -12 * (30 < number < 65),
    "outliers": lambda number: -25 * (number % 13 == 5),
}


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_six_evaluations_an_edit_find_gains_as_small_as_the_noise(disturbance):
    odds, dice, number = Odds.learnt((), 1.0, 16), random.Random(0), 0
    blend = Blend([odds.about(0.3, 1.0)] * len(EFFECTS), odds, drift=0.0, seed=0)
    while mixes := blend.planned(8 * BATCH - number):
        scores = []
        for mix in mixes:
            number += 1
            true = sum(effect for effect, is_in in zip(EFFECTS, mix, strict=True) if is_in)
            scores.append(true + dice.gauss(0, 1) + DISTURBANCES[disturbance](number))
        blend.record(mixes, scores)
    wrong = [effect for effect, wanted in zip(EFFECTS, blend.wanted(), strict=True) if wanted != (effect > 0)]
    assert wrong in ([], [0.0], [1.0])


@pytest.mark.parametrize("disturbance", ["a jump", "outliers"])
def test_with_as_many_edits_as_mixes_a_disturbance_is_not_taken_for_their_gains(disturbance):
    odds, dice = Odds.learnt((), 1.0, 16), random.Random(0)
    blend = Blend([odds.about(dice.gauss(0, 0.8), 0.8) for _ in range(6 * BATCH)], odds, drift=0.0, seed=0)
    for first in range(0, 6 * BATCH, BATCH):
        scores = [dice.gauss(0, 1) + DISTURBANCES[disturbance](first + place) for place in range(BATCH)]
        blend.record(blend.planned(BATCH), scores)
    assert sum(blend.wanted()) <= 2


def test_edits_that_are_clear_already_cost_no_mix():
    odds = Odds.learnt((), 1.0, 3)
    assert Blend([odds.about(gain, 0.5) for gain in (9, -9, 12, -12)], odds, 0.0, 0).planned(100) == []


class Unlucky(World):
    """The first program with line 2 on always scores as if that did nothing."""

    def measure(self, on):
        first = next((each for each in self.evaluations if 2 in each), frozenset(on))
        return super().measure(on) - 3 * (2 in on and first == on)


def test_a_good_edit_that_the_gate_discarded_comes_back_with_its_gain():
    ended = search(Unlucky([2.0, 0.0, 3.0, 0.0] + [1.0, 0.0, -0.5, 0.0] * 6), lockstep=True)
    assert [one.outcome for one in ended.events(Judged) if one.id == 3] == ["discard"]
    assert 2 in ended.on
    (again,) = (one for one in ended.events(Reweighed) if one.id == 3)
    assert again.wanted
    assert again.gain > 0.5


class Brittle(World):
    def measure(self, on):
        score = super().measure(on)
        return None if len(on) > 3 else score


def test_mixing_stops_when_the_edits_do_not_go_together():
    ended = search(Brittle([9.0] + [0.0] * 39), lockstep=True)
    assert sum(one.phase == "mix" for one in ended.events(Measured)) == BATCH
    assert (ended.events(Reweighed), ended.gain) == ([], 9)


def test_any_number_of_edits_merge_unless_two_change_one_line():
    old, versions = b"a\nb\nc\n", [b"A\nb\nc\n", b"a\nB\nc\n", b"a\nb\nc\nd\n"]
    assert merge(old, *versions) == b"A\nB\nc\nd\n"
    assert merge(old, *versions, b"a\nbee\nc\n") is None
