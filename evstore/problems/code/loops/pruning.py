"""The last changes to a result: edits that still wait are merged, and those that earn nothing taken out."""

from collections.abc import Iterator, Sequence

from evstore.events.batch import Batch
from evstore.events.code import Gated, Judged, Measured
from evstore.problems.code.loops.asking import Asker
from evstore.problems.code.loops.combining import Edit, Steps, add_steps, combined, earlier
from evstore.problems.code.loops.trials import judge
from evstore.problems.code.program import Program
from evstore.rules.gate import KEEP, PRUNE, STACK, Gate

_EXACT_SHARE, _LEAST_TRIED = 0.25, 8
"""With an exact score, how many edits are tried: this share of the run's trials, or at least so many."""
_NOISY_SHARE, _WHOLE_SHARE = 0.04, 0.245
"""Under noise, shares of the `repeats` of all trials: what pruning may spend, and the run up to its proof."""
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
        self.result, self.edits, self._next_id = result, list(edits), first_id
        asker.wary = True

    def merge(self, waiting: Sequence[Edit]) -> None:
        for ruling, edits in self._tried([waiting], STACK):
            self._adopt(ruling, edits)

    def prune(self) -> None:
        """Try the result without each edit, the most doubtful first."""
        if len(self.edits) > 1:  # without its one edit the result is the source, and the proof measures that
            (self._prune_noisy if self._gate.noise else self._prune_exact)()

    def fallbacks(self) -> Iterator[int]:
        """The result without its last edit, then without ever more of its latest."""
        counts = (2**power for power in range(_MOST_FALLBACKS) if 2**power < len(self.edits))
        for count in counts:
            if steps := self._made(self.edits[: -count - 1 : -1], PRUNE):
                id = self._next_id - 1
                add_steps(self._asker.search, self._events, steps, PRUNE, self._round, id, self.result)
                if self._is_valid(id):
                    yield id

    @property
    def _round(self) -> int:
        return self._asker.outside.round

    def _prune_exact(self) -> None:
        allowed = max(int(_EXACT_SHARE * self._gate.trials), _LEAST_TRIED)
        # What the result's own edit earns is known. One that gained nothing most likely still earns nothing.
        idle = [edit for edit in self.edits if edit.gain == 0]
        doubtful = sorted((e for e in self.edits if e.gain and e.id != self.result), key=lambda e: e.gain)
        tried = self._tried([[edit] for edit in doubtful[:allowed]], PRUNE)
        needless = [(ruling, edits) for ruling, edits in tried if ruling.verdict == KEEP]
        if len(needless) == 1 and not idle:
            self._adopt(*needless[0])
        else:
            going = {*idle, *(edits[0] for _, edits in needless)}
            self._remove([edit for edit in reversed(self.edits) if edit in going])

    def _remove(self, going: list[Edit]) -> None:
        """All at once if that costs nothing, and otherwise half by half: some edits only help together."""
        for ruling, edits in self._tried([going], PRUNE):
            if not self._adopt(ruling, edits) and len(edits) > 1:
                self._remove(edits[: len(edits) // 2])
                self._remove(edits[len(edits) // 2 :])

    def _prune_noisy(self) -> None:
        gate, trials = self._gate, max(self._gate.trials, 20)
        limit = min(
            gate.count + _NOISY_SHARE * (gate.repeats - 3) * trials,
            (1 + _WHOLE_SHARE * (gate.repeats - 1)) * trials,
        )
        for edit in sorted(self.edits, key=lambda edit: edit.gain / (edit.error or 1e-300)):
            for tried in self._tried([[edit]], PRUNE) if gate.count < limit else ():
                self._adopt(*tried)

    def _adopt(self, ruling: Gated, edits: list[Edit]) -> bool:
        if ruling.verdict != KEEP or not self._is_valid(ruling.id):
            return False
        self.result = ruling.id
        self.edits = (
            self.edits + edits if ruling.phase == STACK else [e for e in self.edits if e not in edits]
        )
        return True

    def _is_valid(self, id: int) -> bool:
        return self._asker.invalid(self._programs[id], self._programs[self.result]) is None

    def _made(self, edits: Sequence[Edit], phase: str) -> Steps:
        """The result with these edits merged or taken out. One that does not fit is passed over."""
        steps = []
        for edit, step in combined(self._asker, self._programs[self.result], edits, self._programs, phase):
            if step.program is not None:
                self._programs[self._next_id], self._next_id = step.program, self._next_id + 1
                steps.append((edit, step))
        return steps

    def _tried(self, groups: Sequence[Sequence[Edit]], phase: str) -> list[tuple[Gated, list[Edit]]]:
        """The gate's ruling on each group of edits, with those of them that fitted."""
        search, round = self._asker.search, self._round
        made: dict[int, Steps] = {}
        for group in groups:
            if steps := self._made(group, phase):
                made[self._next_id - 1] = steps
        trials = [
            Gated(round=round, id=id, parent=self.result, phase=phase, **earlier(steps, phase))
            for id, steps in made.items()
        ]
        rulings = judge(self._asker, self._gate, trials, self._programs, self._events)
        errors = {one.id: one.detail for one in self._events.events(Measured) if one.loss is None}
        for ruling in rulings:
            id, loss, outcome = ruling.id, ruling.loss, ruling.verdict
            measures = None if loss is None else [search.settings.as_metric(0.0 - loss)]
            figures = {"loss": loss, "gain": ruling.gain, "measures": measures}
            add_steps(search, self._events, made[id], phase, round, id, ruling.parent, **figures)
            self._events.add(
                Judged(
                    round=round, id=id, improvement=None, phase=phase, outcome=outcome, detail=errors.get(id)
                )
            )
        return [(ruling, [edit for edit, _ in made[ruling.id]]) for ruling in rulings]
