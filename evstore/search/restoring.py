"""Where a run stands at the end of its log."""

from typing import Any

from evstore.events.spec import Spec
from evstore.search.loop import Loop
from evstore.search.position import Position
from evstore.store.hashes import ROUND
from evstore.store.log import Log


def restore(log: Log, run: str, spec: Spec, loop: Loop[Any]) -> tuple[Position, Position]:
    """The position of its last checkpoint, and that after its last whole round."""
    seq, checkpointed = -1, Position(state=loop.start())
    for end, state in log.query("last_checkpoint", run=run):
        seq, checkpointed = end, Position.decoded(state, loop)
    position = checkpointed
    for logged in log.batches(run, first=seq + 1):
        if logged.seal is not None and logged.seal.occasion == ROUND:
            position = position.after(logged.batch, spec, loop)
    return checkpointed, position
