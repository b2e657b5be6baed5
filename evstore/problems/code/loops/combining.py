"""Making a program from edits that exist: merging them onto it, or taking them out of it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from evstore.events.batch import Batch
from evstore.events.code import Judged
from evstore.problems.code.editing.merging import Conflict, stack
from evstore.problems.code.editing.proposing import Proposal
from evstore.problems.code.loops.asking import Asker, Search
from evstore.problems.code.program import Program, identity
from evstore.problems.code.running.live import LiveTask
from evstore.rules.gate import PRUNE, finite, rounded

CONFLICT = "stack-conflict"
EDITS_FOLLOWED = 900
"""A program's older edits are settled: they are neither merged elsewhere nor pruned."""


class Edit(msgspec.Struct, frozen=True, omit_defaults=True):
    """What leads from the program `parent` to the program `id`, and what that was measured to gain."""

    id: int
    parent: int
    gain: float = 0.0
    error: float = 0.0

    def measured_again(self, gain: float, error: float) -> "Edit":
        """With what it gained on another parent too, or with that alone if the two disagree."""
        both = math.hypot(error, self.error)
        if self.error and abs(gain - self.gain) < 3 * both:
            gain, error = gain + (self.gain - gain) * (error / both) ** 2, error / both * self.error
        return Edit(self.id, self.parent, rounded(gain, error), rounded(error, error))


Steps = list[tuple[Edit, Proposal]]
"""Each edit with the program that it led to, or with no program if it did not fit. Those come first."""


def joined(asker: Asker, before: Program, after: Program, onto: Program) -> Proposal:
    """`onto` with the change from `before` to `after`."""

    def merge(live: LiveTask) -> Proposal:
        try:
            return live.proposer.screened(Proposal(), onto, stack(asker.search.source, before, onto, after))
        except Conflict as path:
            return Proposal(error=f"Another edit that was kept changes the same lines of {path}.")

    return asker.ask("stack", list(map(identity, (before, onto, after))), Proposal, merge).value


def combined(
    asker: Asker, base: Program, edits: Sequence[Edit], programs: Mapping[int, Program], phase: str
) -> Steps:
    """Merge the edits onto `base` one after another or, if `phase` is to prune, take them out of it."""
    fitting: Steps = []
    unfit: Steps = []
    for edit in edits:
        ends = programs[edit.parent], programs[edit.id]
        made = joined(asker, *(ends[::-1] if phase == PRUNE else ends), base)
        if made.program is None or made.same_as_parent:
            unfit.append((edit, Proposal(error=made.error, same_as_parent=made.same_as_parent)))
        else:
            fitting.append((edit, made))
            base = made.program
    return unfit + fitting


def earlier(steps: Steps, phase: str) -> dict[str, Any]:
    """The fields of a trial that say what these edits were measured to gain before."""
    edits = [edit for edit, made in steps if made.program is not None]
    gain = finite(sum(edit.gain for edit in edits))
    error = max(edit.error for edit in edits) * len(edits) ** 0.5
    return {"earlier": 0.0 - gain if phase == PRUNE else gain, "earlier_error": finite(error)}


def add_steps(
    search: Search,
    events: Batch,
    steps: Steps,
    phase: str,
    round: int,
    last: int,
    parent: int,
    **measured: Any,
) -> None:
    """Add a candidate for each step. The last has the id `last`, and is the one that was `measured`."""
    for id, (edit, made) in enumerate(steps, last + 1 - len(steps)):
        fields = {"round": round, "id": id, "parent": parent, "donor": edit.id, "operator": phase}
        search.add(events, made, origin="merge", **fields, **(measured if id == last else {}))
        if made.program is None:
            detail = made.error or "The best program has this change already."
            events.add(
                Judged(round=round, id=id, improvement=None, phase=phase, outcome=CONFLICT, detail=detail)
            )
        else:
            parent = id
