"""Where a run stands at the end of its log, whichever versions of its loop wrote that."""

from collections.abc import Callable
from typing import Any

import msgspec

from evstore.events import Upgraded
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.search.loop import Loop
from evstore.search.position import Position
from evstore.store.hashes import RETUNE, ROUND
from evstore.store.log import Log


class Folding:
    """Follows a log with today's loop. Events are facts, so it can fold those that an earlier loop chose."""

    def __init__(self, spec: Spec, loop_for: Callable[[Spec], Loop[Any]]) -> None:
        self.spec, self.loop, self._loop_for = spec, loop_for(spec), loop_for
        self.position = Position(state=self.loop.start())

    def take(self, occasion: str, batch: Batch) -> None:
        if occasion == ROUND:
            self.position = self.position.after(batch, self.spec, self.loop)
        elif occasion == RETUNE:
            self.spec = self.spec.after(batch)
            self.loop = self._loop_for(self.spec)
            if Upgraded in batch and hasattr(self.loop, "upgraded"):
                state = self.loop.upgraded(self.position.state)
                self.position = msgspec.structs.replace(self.position, state=state)


def restore(log: Log, run: str, loop_for: Callable[[Spec], Loop[Any]]) -> tuple[Position, Position]:
    """The positions at the run's last checkpoint and after its last whole round.

    The run must be at today's version. A checkpoint from before its upgrade is another loop's.
    """
    upgraded = max(log.table(Upgraded, run)["seq"].to_pylist(), default=-1)
    checkpoints = [(seq, state) for seq, state in log.query("last_checkpoint", run=run) if seq > upgraded]
    seq, state = checkpoints[0] if checkpoints else (-1, None)
    folding = Folding(log.spec(run, seq), loop_for)
    with log.decoding(run):
        if state is not None:
            folding.position = Position.decoded(state, folding.loop)
        checkpointed = folding.position
        for logged in log.batches(run, first=seq + 1):
            if logged.seal is not None:
                folding.take(logged.seal.occasion, logged.batch)
    return checkpointed, folding.position
