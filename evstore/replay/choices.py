"""Deriving each round's weights from the charges before it, and each draw's operator from those."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from evstore.events.spec import Spec
from evstore.replay.columns import NONE
from evstore.replay.difference import Difference
from evstore.replay.facts import DRAW, Rounds
from evstore.rules import dice, policy

Shown = Mapping[int, Mapping[str, float]]
"""By round, the weights that the `policy` view gives where the log has none."""


class Weights:
    def __init__(self, shown: Shown) -> None:
        self._shown = shown
        self._charges: tuple[policy.Charge, ...] = ()
        self.by_round: dict[int, list[float]] = {}
        """Those of the last stretch."""

    def check(self, rounds: Rounds, spec: Spec) -> None:
        arrived, folded, self.by_round = defaultdict(list), rounds.folded, {}
        for charge in policy.charges_of(rounds.stretch.events):
            arrived[charge.round].append(charge)
        for row, logged in enumerate(folded.table["weights"].to_pylist()):
            round = int(folded["round"][row])
            self.by_round[round] = weights = policy.weights(spec, self._charges, round)
            if logged not in (None, weights):
                raise folded.difference(row, "weights", weights)
            if round in self._shown and self._shown[round] != (
                named := dict(zip(spec.operators, weights, strict=True))
            ):
                seq = int(folded.seqs[row])
                raise Difference(rounds.stretch.run, seq, "policy.weight", self._shown[round], named)
            self._charges = policy.still_needed(
                [*self._charges, *arrived[round]], round + 1, spec.policy_window
            )

    def drawn_operators(self, rounds: Rounds, spec: Spec) -> NDArray[np.int64]:
        """For each row, the operator that the dice give its place in its lane. NONE unless it is a draw."""
        drawn, operators = rounds.drawn, np.full(len(rounds.drawn), NONE)
        starts = np.flatnonzero(lane_starts(rounds))
        for start, end in zip(starts.tolist(), [*starts[1:].tolist(), len(drawn)], strict=False):
            if rounds.origins[start] == DRAW:
                round, lane = int(drawn["round"][start]), int(drawn["lane"][start])
                place = (spec.random_seed or 0, round, lane)
                operators[start:end] = dice.choose_operators(self.by_round[round], *place, end - start)
        return operators


def lane_starts(rounds: Rounds) -> NDArray[np.bool_]:
    """Whether each row is the first of its lane, or of a round's seeds or merges."""
    starts = np.ones(len(rounds.drawn), bool)
    keys = (rounds.drawn["round"], rounds.drawn["lane"], rounds.origins)
    starts[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return starts
