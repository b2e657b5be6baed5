"""What a driven run's log has said of each candidate so far, and what must hold of any such log."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evstore.events import Admitted, Chosen, Described, Drawn, Evicted, Folded, Scored
from evstore.events.batch import is_valid
from evstore.replay.columns import NONE, Columns
from evstore.replay.difference import forbid
from evstore.store.stretches import Stretch

ORIGINS = ("seed", "draw", "merge")
SEED, DRAW, MERGE = range(3)
NEVER = 2**31 - 1
_FACT = np.dtype([("loss", "f8"), ("mark", "i8"), ("drawn", "i4"), ("admitted", "i4"), ("evicted", "i4")])


class Rounds:
    """A stretch's rounds, by the kinds of event that every driven run has."""

    def __init__(self, stretch: Stretch) -> None:
        self.stretch = stretch
        self.drawn, self.admitted, self.evicted, self.folded = (
            Columns(stretch, kind) for kind in (Drawn, Admitted, Evicted, Folded)
        )
        self.origins = self.drawn.codes("origin", ORIGINS)


def require_unjudged(drawn: Columns, where: NDArray[np.bool_]) -> None:
    """Only a round's draws are screened and charged."""
    drawn.expect("charged", ~where, where)
    drawn.require(~(where & is_valid(drawn.table["verdict"])), "verdict", "none, as it is no draw of a round")


class Facts:
    """By id: `loss`, a `mark` for its rule's use, and when it was `drawn`, `admitted` and `evicted`."""

    def __init__(self) -> None:
        self._facts = np.zeros(0, _FACT)
        self.count = self.rounds = 0

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._facts[name][: self.count]

    def add(self, rounds: Rounds) -> None:
        drawn, admitted, evicted, folded = rounds.drawn, rounds.admitted, rounds.evicted, rounds.folded
        folded.expect("round", self.rounds + np.arange(len(folded)))
        for events in (drawn, admitted, evicted):
            events.expect("round", self.rounds + np.searchsorted(folded.seqs, events.seqs))
        ids = drawn["id"]
        drawn.require((ids >= 0) & (ids <= drawn.seqs), "id", "a number in the order of drawing")
        self._grow(int(ids.max(initial=NONE)) + 1)
        self._note(drawn, "drawn", "a number that no other candidate has")
        self["loss"][ids] = drawn["loss"]
        drawn.require(rounds.origins != NONE, "origin", " or ".join(ORIGINS))
        require_unjudged(drawn, rounds.origins != DRAW)
        for name in ("parent", "donor"):
            drawn.require((drawn[name] == NONE) | self._is_known(drawn[name]), name, "a candidate")
        drawn.require((drawn["parent"] != NONE) | (rounds.origins == SEED), "parent", "a parent")
        self.rounds += len(folded)

        admitted.require(self._is_known(admitted["id"]), "id", "a candidate")
        evicted.require(self._is_known(evicted["id"]), "id", "a candidate")
        self._note(admitted, "admitted", "a candidate that was not admitted before")
        self._note(evicted, "evicted", "a candidate that is alive")
        evicted.require(
            self["admitted"][evicted["id"]] <= evicted["round"], "id", "a candidate that is alive"
        )
        self.check_chosen(rounds.stretch)

    def check_chosen(self, stretch: Stretch) -> None:
        chosen = Columns(stretch, Chosen)
        chosen.require(self._is_known(chosen["id"]), "id", "a candidate")
        chosen.require(self["admitted"][chosen["id"]] != NEVER, "id", "a candidate that was admitted")

    def check_closing(self, stretch: Stretch) -> None:
        """For the rules whose closing check only scores what is there."""
        for logged in stretch.batches():
            forbid(stretch.run, logged, logged.seqs.keys() - {Scored, Chosen, Described})
        self.check_chosen(stretch)

    def require_living_parents(self, drawn: Columns, where: NDArray[np.bool_]) -> None:
        parents, rounds = drawn["parent"], drawn["round"]
        alive = (self["admitted"][parents] <= rounds) & (self["evicted"][parents] >= rounds)
        drawn.require(alive | ~where, "parent", "a candidate that is alive")

    def _note(self, events: Columns, name: str, wanted: str) -> None:
        ids = events["id"]
        first = np.zeros(len(ids), bool)
        first[np.unique(ids, return_index=True)[1]] = True
        events.require(first & (self[name][ids] == NEVER), "id", wanted)
        self[name][ids] = events["round"]

    def _is_known(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        known = (ids >= 0) & (ids < self.count)
        known[known] = self["drawn"][ids[known]] != NEVER
        return known

    def _grow(self, count: int) -> None:
        self.count = max(self.count, count)
        if self.count > len(self._facts):
            more = np.full(
                self.count - len(self._facts) // 2, np.array((np.nan, 0, NEVER, NEVER, NEVER), _FACT)
            )
            self._facts = np.concatenate([self._facts, more])
