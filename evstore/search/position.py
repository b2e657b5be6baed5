"""Where a run stands between two rounds. Run, resume, fork and replay all advance it the same way."""

from collections.abc import Iterable
from typing import Any

import msgspec

from evstore.events import Admitted, Drawn, Kept
from evstore.events.batch import Batch, filled
from evstore.events.spec import Spec
from evstore.rules import policy
from evstore.search.kind import Contents
from evstore.search.loop import Loop


class Position(msgspec.Struct, frozen=True, kw_only=True):
    round: int = 0
    draws: int = 0
    no_ops: int = 0
    admitted: int = 0
    charges: tuple[policy.Charge, ...] = ()
    state: Any

    def weights(self, spec: Spec) -> list[float]:
        return policy.weights(spec, self.charges, self.round)

    def after(self, events: Batch, spec: Spec, loop: Loop[Any]) -> "Position":
        drawn = events.table(Drawn)
        charges = [*self.charges, *policy.charges_of(events)]
        return Position(
            round=self.round + 1,
            draws=self.draws + drawn["origin"].to_pylist().count("draw"),
            no_ops=self.no_ops + int(filled(drawn["same_as_parent"], False).sum()),
            admitted=self.admitted + events.table(Admitted).num_rows,
            charges=policy.still_needed(charges, self.round + 1, spec.policy_window),
            state=loop.fold(self.state, events),
        )

    def encoded(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def decoded(cls, text: str, loop: Loop[Any]) -> "Position":
        loose = msgspec.json.decode(text, type=cls)
        state = msgspec.json.decode(msgspec.json.encode(loose.state), type=type(loop.start()))
        return msgspec.structs.replace(loose, state=state)


def living(
    held: dict[int, Any], events: Batch, alive: Iterable[int], contents: Contents[Any]
) -> dict[int, Any]:
    """The contents to carry into the next round, from those held and those that this one kept."""
    wanted = set(alive)
    found = {id: held[id] for id in wanted if held.get(id) is not None}
    if wanted - found.keys() and Kept in events:
        kept = events.table(Kept)
        rows, data = {id: row for row, id in enumerate(kept["id"].to_pylist())}, kept["data"]
        found |= {id: contents.load(data[rows[id]].as_py()) for id in wanted - found.keys() if id in rows}
    return found
