"""The admission rule `lane`, from the log alone: a step that is no worse than its lane's head replaces it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evstore.events.batch import is_valid
from evstore.events.spec import Spec
from evstore.replay.choices import Weights, lane_starts
from evstore.replay.columns import NONE, Columns
from evstore.replay.difference import Difference
from evstore.replay.facts import DRAW, MERGE, SEED, Facts, Rounds
from evstore.rules.rewards import charged, reward
from evstore.rules.screen import VERDICTS, screened_out, survives
from evstore.rules.switches import Rules
from evstore.search.walks.steps import loss_of
from evstore.store.stretches import Stretch

_ODD = np.uint64(0x9E3779B97F4A7C15)


class LaneRule:
    def __init__(self, facts: Facts, weights: Weights) -> None:
        self._facts, self._weights = facts, weights

    def close(self, stretch: Stretch, spec: Spec) -> None:
        self._facts.check_closing(stretch)

    def check(self, rounds: Rounds, spec: Spec) -> None:
        drawn, facts, rules = rounds.drawn, self._facts, Rules.of(spec.settings)
        if not len(drawn):
            rounds.admitted.require(np.zeros(len(rounds.admitted), bool), "id", "a candidate of its round")
            return
        drawn.expect("id", facts.count - len(drawn) + np.arange(len(drawn)))
        is_seed, is_draw, is_merge = (rounds.origins == origin for origin in (SEED, DRAW, MERGE))
        drawn.expect_codes("operator", spec.operators, self._weights.drawn_operators(rounds, spec), is_draw)
        valid, measures = _measures(drawn, len(spec.settings["loss_weights"]))
        loss = np.where(valid, loss_of(measures, spec.settings["loss_weights"]), np.nan)
        drawn.expect("loss", loss)

        ids, parents = drawn["id"], drawn["parent"]
        marked = is_valid(drawn.table["fingerprint"])
        facts["mark"][ids] = np.where(marked, drawn["fingerprint"], _hashed(measures))
        parent_loss = np.where(parents == NONE, np.nan, facts["loss"][parents])
        same = valid & (facts["mark"][ids] == facts["mark"][parents])
        drawn.expect("same_as_parent", same & is_draw)
        passed = valid & ~screened_out(rules.screen == "before", drawn["same_bytes"], same)
        verdicts = np.where(passed, 0, np.where(valid, 1, 2))
        drawn.expect_codes("verdict", VERDICTS, np.where(is_draw, verdicts, NONE))
        drawn.expect("charged", is_draw & charged(rules, passed))

        rows = np.arange(len(drawn))
        first_rows = np.maximum.accumulate(np.where(lane_starts(rounds), rows, 0))
        gain = parent_loss - loss
        # A merge leaves out what its donor's lane had already gained over the parent that it started from.
        donors = drawn["donor"][is_merge]
        drawn.require(~is_merge | (drawn["donor"] >= ids[0]), "donor", "the head of a lane of its round")
        gain[is_merge] -= facts["loss"][parents[first_rows[donors - ids[0]]]] - facts["loss"][donors]
        drawn.expect("gain", gain)

        admitted = np.where(is_seed, valid, survives(passed, loss, parent_loss))
        paid = np.where(is_draw, reward(rules, np.nan_to_num(gain), parent_loss), 0)
        expect_admissions(rounds, ids[admitted], paid[admitted])
        heads = np.maximum.accumulate(np.append(NONE, np.where(admitted, rows, NONE)[:-1]))
        drawn.expect("parent", np.where(heads >= first_rows, ids[heads], parents[first_rows]), is_draw)
        facts.require_living_parents(drawn, ~is_seed)


def expect_admissions(rounds: Rounds, ids: NDArray[np.int64], rewards: NDArray[np.int64]) -> None:
    """These are all that the stretch admits, in order."""
    admitted, shared = rounds.admitted, min(len(ids), len(rounds.admitted))
    if (wrong := admitted["id"][:shared] != ids[:shared]).any():
        raise admitted.difference(row := int(wrong.argmax()), "id", int(ids[row]))
    if len(admitted) > shared:
        raise admitted.difference(shared, "id", None)
    if len(ids) > shared:
        seq = rounds.drawn.seqs[ids[shared] - rounds.drawn["id"][0]]
        raise Difference(rounds.stretch.run, int(seq), "admission.id", None, int(ids[shared]))
    admitted.expect("reward", rewards)


def _measures(drawn: Columns, count: int) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    lists = drawn.table["measures"].combine_chunks()
    valid, measures = is_valid(lists), np.zeros((len(drawn), count))
    drawn.require(~valid | (np.diff(lists.offsets.to_numpy()) == count), "measures", f"{count} measures")
    measures[valid] = np.asarray(lists.flatten()).reshape(-1, count)
    return valid, measures


def _hashed(measures: NDArray[np.float64]) -> NDArray[Any]:
    """Equal for equal rows, so that a later stretch needs eight bytes of a parent to compare with."""
    marks = np.zeros(len(measures), np.uint64)
    for words in (measures + 0.0).view(np.uint64).T:
        marks = (marks ^ words ^ (words >> 32)) * _ODD
        marks ^= marks >> 29
    return marks.view(np.int64)
