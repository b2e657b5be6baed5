"""The gate as plain histories: given these measurements, that verdict."""

import random
import sys
from itertools import cycle

import msgspec
import pytest

from evstore.events.code import Gated, Measured
from evstore.rules import gate_games
from evstore.rules.gate import CRASH, DISCARD, FINAL, FITNESS, KEEP, Evidence, Gate, wanted
from evstore.rules.gate_intervals import fresh_gain, fresh_share

WOBBLE = [0.0, 1.0, -1.0, 0.5, -0.5, 1.5, -1.5, 0.2]


def record(gate, id, score):
    gate.record(Measured(round=0, id=id, phase="gate", seed=0, loss=None if score is None else -score))


def knowing(scores, repeats=None):
    gate = Gate(repeats=repeats)
    for score in scores:
        record(gate, 0, score)
    return gate


def judged(gate, own, parent, id=1):
    """The ruling on a candidate, if it and its parent go on giving these scores."""
    scores, trial = {id: cycle(own), 0: cycle(parent)}, Gated(round=1, id=id, parent=0, phase=FITNESS)
    while (trial := gate.look(trial)).verdict not in FINAL:
        record(gate, wanted(trial), next(scores[wanted(trial)]))
    return trial


@pytest.mark.parametrize(
    ("score", "verdict"), [(1 + 1e-12, KEEP), (1.0, DISCARD), (0.5, DISCARD), (None, CRASH)]
)
def test_an_exact_score_is_decided_by_one_evaluation(score, verdict):
    ruling = judged(knowing([1.0] * 3), [score], [1.0])
    assert (ruling.verdict, ruling.evaluations, ruling.parent_evaluations) == (verdict, 1, 0)
    assert ruling.gain == ruling.low == ruling.high == (score and score - 1)


def test_a_clear_answer_stops_early_and_an_unclear_one_measures_both():
    harm, gain, slight = (
        judged(knowing(WOBBLE[:4]), [effect + x for x in WOBBLE], WOBBLE) for effect in (-8, 8, 0.5)
    )
    assert (harm.verdict, harm.evaluations, gain.verdict, gain.evaluations) == (DISCARD, 1, KEEP, 2)
    assert gain.low < 8 < gain.high
    assert slight.evaluations > 4
    assert slight.parent_evaluations > 0


@pytest.mark.parametrize("repeats", [1, 2, 3])
def test_repeats_caps_the_evaluations(repeats):
    ruling = judged(knowing(WOBBLE, repeats), [0.6], WOBBLE)
    assert max(ruling.evaluations, ruling.parent_evaluations) <= repeats


@pytest.mark.parametrize("grows", [False, True])
def test_the_noise_that_is_learnt_is_the_true_one(grows):
    dice, gate = random.Random(0), Gate()
    for id, level in enumerate((100, 300, 1000) * 4):
        for _ in range(10):
            record(gate, id, dice.gauss(level, level / 100 if grows else 3))
    assert (gate.noise.relative, gate.noise.at(300)) == (grows, pytest.approx(3, rel=0.25))


def test_one_lucky_outlier_wins_nothing():
    assert judged(knowing(WOBBLE), [30, *WOBBLE * 2], WOBBLE).verdict == DISCARD


def test_a_machine_that_turned_faster_is_not_a_gain():
    gate = knowing(WOBBLE)
    for id in range(2, 20):
        record(gate, id, -50.0)
    faster = [20 + x for x in WOBBLE]
    assert judged(gate, faster, faster).verdict == DISCARD


def test_a_program_that_fails_at_times_is_no_result():
    assert judged(knowing(WOBBLE), [9.0, None], WOBBLE).verdict == CRASH


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (1, -1e6), (1e300, 0)])
def test_the_unit_of_the_score_changes_no_verdict(scale, offset):
    def verdicts(scale, offset):
        parent = [offset + scale * x for x in WOBBLE]
        gate = knowing(parent)
        rulings = (
            judged(gate, [x + scale * effect for x in parent], parent, id)
            for id, effect in enumerate((-3, 0, 2), 1)
        )
        return [(ruling.verdict, ruling.evaluations) for ruling in rulings]

    assert verdicts(scale, offset) == verdicts(1, 0)


@pytest.mark.parametrize("parent", [[1.0], WOBBLE])
def test_a_penalty_of_the_lowest_float_overflows_nothing(parent):
    most, gate = sys.float_info.max, knowing(parent * 2)
    assert judged(gate, [-most], parent).verdict == DISCARD
    assert judged(gate, [most, -most, -most], parent, 2).gain <= most
    assert judged(gate, [50.0], parent, 3).verdict == KEEP
    assert judged(knowing([-most] * 3), [most], [-most]).gain == most


def test_a_gate_that_was_saved_and_restored_decides_the_same():
    gate = knowing(WOBBLE)
    for id in range(1, 40):
        judged(gate, [x - id % 3 for x in WOBBLE], WOBBLE, id)
    restored = Gate(msgspec.json.decode(msgspec.json.encode(gate.saved({0})), type=Evidence))
    assert judged(restored, [0.7, 0.9], WOBBLE, 99) == judged(gate, [0.7, 0.9], WOBBLE, 99)


@pytest.mark.parametrize("pairs", [3, 10])
@pytest.mark.parametrize("outliers", [0, 0.05])
def test_the_interval_of_a_proof_covers_the_truth(pairs, outliers):
    dice = random.Random(0)

    def scores(level):
        return [level + dice.gauss(0, 1) + 20 * (dice.random() < outliers) for _ in range(pairs)]

    proofs = [fresh_gain(scores(0), scores(2), exact=False) for _ in range(400)]
    assert 0.91 <= sum(proof.low <= 2 <= proof.high for proof in proofs) / 400 <= 0.99


def test_an_even_match_proves_nothing():
    even, won = fresh_share(["candidate", "parent"] * 10), fresh_share(["candidate"] * 10)
    assert even.low < 0 == even.gain < won.low < won.gain == 0.5


@pytest.mark.parametrize(("share", "least", "most"), [(0.3, 0, 0.03), (0.5, 0, 0.16), (0.75, 0.8, 1)])
def test_games_behind_the_gate_promote_by_true_strength(share, least, most):
    dice = random.Random(0)

    def wins(phase):
        winners = []
        while not (outcome := gate_games.outcome_of(phase, winners, None)):
            winners.append("candidate" if dice.random() < share else "parent")
        return outcome.endswith("pass")

    assert least <= sum(wins("fitness") and wins("regression") for _ in range(300)) / 300 <= most
