"""Given these events, expect those. No database is opened."""

import numpy as np
import pytest
from msgspec.structs import replace

from evstore import Difference
from evstore.events import Admitted, Chosen, Drawn, Evicted, Folded, Kept, Scored
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.replay.checking import RuleChecker
from evstore.search.outside import Outside
from evstore.search.walks.loop import WalkLoop
from evstore.store.hashes import ROUND, Chain
from evstore.store.schema import Seal
from evstore.store.stretches import Stretch

SPEC = Spec(
    kind="custom",
    random_seed=0,
    settings={"loss_weights": [1.0], "lanes": 1, "lane_draws": 3, "seeds": 1, "merges": False},
    operators=("step",),
    measures=("error",),
)
SEED = Drawn(round=0, id=0, origin="seed", operator="seed", measures=[8.0], loss=8.0, size=1)


def step(id, parent, error, gain, verdict="changed", size=None):
    return Drawn(
        round=0,
        id=id,
        lane=0,
        origin="draw",
        parent=parent,
        operator="step",
        measures=[error],
        loss=error,
        size=size,
        same_bytes=False,
        same_as_parent=verdict == "no-op",
        verdict=verdict,
        charged=True,
        gain=gain,
    )


STEPS = [step(1, 0, 9.0, -1.0), step(2, 0, 6.0, 2.0, size=1), step(3, 2, 6.0, 0.0, "no-op")]
ADMISSIONS = [Admitted(round=0, id=0), Admitted(round=0, id=2, reward=250_000_000)]
SCORED = Scored(round=0, epoch=0, check_number=0, id=0, score=8.0)
REST = [Kept(id=0, data=b"x"), SCORED, Chosen(round=0, id=0, score=8.0, root=0)]
REPLACED = Evicted(round=0, id=0, reason="a child replaced it")


def check_rules(*events):
    batch = Batch(*events, Folded(round=0, epoch=0))
    seqs, last = Chain().numbered(batch)
    seal = Seal(occasion=ROUND, round=0, seal="", digest="")
    RuleChecker({}).check(Stretch("run", [seal], [last], batch, seqs), SPEC)


def test_from_measures_alone_a_lane_decides_parents_verdicts_admissions_and_rewards():
    measured = [replace(row, parent=None, loss=None, verdict=None, gain=None, charged=False) for row in STEPS]
    loop = WalkLoop(SPEC, None)
    played = loop.play(loop.start(), [1.0], Outside(logged=Batch(SEED, *measured, *REST[:2])))
    assert played.events(Drawn) == [SEED, *STEPS]
    assert played.events(Admitted) == ADMISSIONS
    assert played.events(Evicted) == [REPLACED]


def test_a_fold_keeps_the_end_of_a_lane_and_the_best_that_was_scored():
    loop = WalkLoop(SPEC, None)
    state = loop.fold(loop.start(), Batch(SEED, *STEPS, *ADMISSIONS, REPLACED, *REST))
    assert [(member.id, member.loss) for member in state.pool] == [(2, 6.0)]
    assert (state.best.id, state.next_id) == (0, 4)


def test_the_rules_hold_of_an_honest_history():
    assert check_rules(SEED, *STEPS, *ADMISSIONS, REPLACED, *REST) is None


@pytest.mark.parametrize(
    ("steps", "more", "field"),
    [
        ([*STEPS[:2], step(3, 2, 6.0, 0.0)], [], "draw.same_as_parent"),
        ([*STEPS[:2], step(3, 1, 7.0, 2.0)], [], "admission.id"),
        ([*STEPS[:2], step(3, 0, 8.5, -0.5)], [], "draw.parent"),
        ([replace(STEPS[0], loss=np.pi), *STEPS[1:]], [], "draw.loss"),
        (STEPS, [Admitted(round=0, id=3)], "admission.id"),
        (STEPS, [Evicted(round=0, id=1)], "eviction.id"),
        (STEPS, [Chosen(round=0, id=1, score=0.0)], "best-chosen.id"),
    ],
)
def test_the_rules_name_what_does_not_follow(steps, more, field):
    with pytest.raises(Difference) as raised:
        check_rules(SEED, *steps, *ADMISSIONS, *more)
    assert raised.value.details["field"] == field
