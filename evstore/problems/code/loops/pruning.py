"""The last changes to a result: edits that belong in it are merged, and those that earn nothing taken out."""

import math
from collections.abc import Iterator, Sequence
from itertools import count

from evstore.events.batch import Batch
from evstore.events.code import Gated, Judged, Measured
from evstore.problems.code.loops.asking import Asker
from evstore.problems.code.loops.combining import Edit, Steps, add_steps, combined, earlier
from evstore.problems.code.loops.mixing import Mixer
from evstore.problems.code.loops.trials import judge
from evstore.problems.code.program import Program
from evstore.rules.gate import KEEP, MIX, PRUNE, STACK, Gate

_NOISY_SHARE = 0.015
"""Under noise, the share of the `repeats` of all trials that is spent on changes after the mixes."""
_MOST_FALLBACKS = 5


class Pruner:
    """`result` is the id of the best program so far, and `edits` are those that it holds.

    New programs are added to `programs` and `events`.
    """

    def __init__(
        self,
        asker: Asker,
        gate: Gate,
        programs: dict[int, Program],
        events: Batch,
        result: int,
        edits: Sequence[Edit],
        first_id: int,
    ) -> None:
        self._asker, self._gate, self._programs, self._events = asker, gate, programs, events
        self.result, self.edits, self._ids = result, list(edits), count(first_id)
        self.pruned = 0
        self._limit = math.inf
        """The gate's count at which no further trial is begun."""
        asker.wary = True

    def merge(self, waiting: Sequence[Edit]) -> None:
        self._change(waiting, STACK)

    def prune(self, near_misses: Sequence[Edit] = ()) -> None:
        """Take out what earns nothing. Under noise, edits that were narrowly discarded get another chance."""
        if self._gate.noise:
            self._prune_noisy(near_misses)
        else:
            self._prune_exact()

    def fallbacks(self) -> Iterator[int]:
        """The result without its last edit, then without ever more of its latest."""
        for latest in (2**power for power in range(_MOST_FALLBACKS) if 2**power < len(self.edits)):
            id, steps = self._made(self.edits[: -latest - 1 : -1], PRUNE)
            if steps:
                add_steps(self._asker.search, self._events, steps, PRUNE, self._round, id, self.result)
                if self._is_valid(id):
                    yield id

    @property
    def _round(self) -> int:
        return self._asker.outside.round

    def _prune_exact(self) -> None:
        """Until the result is worse without any one of its edits. To take one out may make another idle."""
        if len(self.edits) > 1:
            self._change([edit for edit in reversed(self.edits) if edit.gain == 0], PRUNE)
        examined = None
        # Without its one edit the result is the source, which the proof measures.
        while examined != self.result and len(self.edits) > 1 and self._gate.noise is None:
            examined = self.result
            # What the result's own edit earns is known.
            doubtful = [[edit] for edit in reversed(self.edits) if edit.id != self.result]
            needless = [pair for pair in self._tried(doubtful, PRUNE) if pair[0].verdict == KEEP]
            if len(needless) == 1:
                self._adopt(*needless[0])
            else:
                self._change([edit for _, edits in needless for edit in edits], PRUNE)

    def _change(self, group: Sequence[Edit], step: str, phase: str | None = None) -> None:
        """All at once if the gate agrees, and otherwise half by half: edits may clash, or need each other."""
        for ruling, edits in self._tried([group], step, phase):
            if not self._adopt(ruling, edits) and len(edits) > 1:
                for half in (edits[: len(edits) // 2], edits[len(edits) // 2 :]):
                    if self._gate.count < self._limit:
                        self._change(half, step, phase)

    def _prune_noisy(self, near_misses: Sequence[Edit]) -> None:
        gate, held = self._gate, {edit.id for edit in self.edits}
        mixer = Mixer(self._asker, gate, self._programs, self._events, self.result, self.edits, self._ids)
        found = mixer.reweighed([edit for edit in near_misses if edit.id not in held])
        known = {
            edit: Edit(edit.id, edit.parent, one.gain, (one.high - one.low) / 3.92)
            for edit, one in found.items()
        }
        unwanted = [known[edit] for edit in reversed(self.edits) if edit in found and not found[edit].wanted]
        revived = [known[edit] for edit, one in found.items() if one.wanted and edit.id not in held]
        unmixed = [edit for edit in self.edits if edit not in found]
        self.edits = [known.get(edit, edit) for edit in self.edits]
        self._limit = gate.count + _NOISY_SHARE * (gate.repeats - 1) * max(gate.trials, 40)
        self._change(sorted(revived, key=lambda edit: edit.id), STACK, MIX)
        self._change(unwanted, PRUNE, MIX)
        # Even an edit that won clearly may have been made needless by a later one.
        for edit in sorted(unmixed, key=lambda edit: edit.gain / (edit.error or 1e-300)):
            if gate.count < self._limit and gate.repeats > 3 and len(self.edits) > 1:
                self._change([edit], PRUNE)

    def _adopt(self, ruling: Gated, edits: list[Edit]) -> bool:
        if ruling.verdict != KEEP or not self._is_valid(ruling.id):
            return False
        self.result = ruling.id
        self.pruned += sum(edit in self.edits for edit in edits)
        self.edits = [edit for edit in (*self.edits, *edits) if (edit in self.edits) != (edit in edits)]
        return True

    def _is_valid(self, id: int) -> bool:
        return self._asker.invalid(self._programs[id], self._programs[self.result]) is None

    def _made(self, edits: Sequence[Edit], phase: str) -> tuple[int, Steps]:
        """The id of the result with these edits merged or taken out. One that does not fit is passed over."""
        id, steps = self.result, []
        for edit, step in combined(self._asker, self._programs[self.result], edits, self._programs, phase):
            if step.program is not None:
                self._programs[id := next(self._ids)] = step.program
                steps.append((edit, step))
        return id, steps

    def _tried(
        self, groups: Sequence[Sequence[Edit]], step: str, phase: str | None = None
    ) -> list[tuple[Gated, list[Edit]]]:
        """The gate's ruling on each group of edits, with those of them that fitted.

        `step` says whether they are stacked or pruned. It is the trial's phase too, unless one is given.
        """
        search, round, phase = self._asker.search, self._round, phase or step
        made = {id: steps for id, steps in (self._made(group, step) for group in groups) if steps}
        trials = [
            Gated(round=round, id=id, parent=self.result, phase=phase, **earlier(steps, step))
            for id, steps in made.items()
        ]
        rulings = judge(self._asker, self._gate, trials, self._programs, self._events)
        errors = {one.id: one.detail for one in self._events.events(Measured) if one.loss is None}
        for ruling in rulings:
            id, loss, outcome = ruling.id, ruling.loss, ruling.verdict
            measures = None if loss is None else [search.settings.as_metric(0.0 - loss)]
            figures = {"loss": loss, "gain": ruling.gain, "measures": measures}
            add_steps(search, self._events, made[id], step, round, id, ruling.parent, **figures)
            self._events.add(
                Judged(
                    round=round, id=id, improvement=None, phase=phase, outcome=outcome, detail=errors.get(id)
                )
            )
        return [(ruling, [edit for edit, _ in made[ruling.id]]) for ruling in rulings]
