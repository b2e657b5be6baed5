"""The last changes to a result: edits that still wait are merged, and those that earn nothing taken out."""

from collections.abc import Sequence

from evstore.events.batch import Batch
from evstore.events.code import Gated, Judged, Measured
from evstore.problems.code.loops.asking import Asker
from evstore.problems.code.loops.combining import Edit, Steps, add_steps, combined, earlier
from evstore.problems.code.loops.trials import judge
from evstore.problems.code.program import Program
from evstore.rules.gate import KEEP, PRUNE, STACK, Gate

_EXACT_SHARE, _LEAST_TRIED = 0.25, 8
"""With an exact score, how many edits are tried: this share of the run's trials, or at least so many."""
_NOISY_SHARE, _WHOLE_SHARE = 0.035, 0.245
"""Under noise, shares of the `repeats` of all trials: what pruning may spend, and the run up to its proof."""


class Pruner:
    """`result` is the id of the best program so far. New ones are added to `programs` and `events`."""

    def __init__(
        self,
        asker: Asker,
        gate: Gate,
        programs: dict[int, Program],
        events: Batch,
        result: int,
        first_id: int,
    ) -> None:
        self._asker, self._gate, self._programs, self._events = asker, gate, programs, events
        self.result, self._next_id = result, first_id
        asker.wary = True

    def merge(self, waiting: Sequence[Edit]) -> None:
        for ruling, _ in self._tried([waiting], STACK):
            self._adopt(ruling)

    def prune(self, edits: Sequence[Edit]) -> int:
        """Try the result without each edit, the most doubtful first. Returns how many were taken out."""
        if len(edits) < 2 and self.result in (edit.id for edit in edits):
            return 0  # without its one edit the result is the source, and the proof measures that
        return self._prune_noisy(edits) if self._gate.noise else self._prune_exact(edits)

    def _prune_exact(self, edits: Sequence[Edit]) -> int:
        allowed = max(int(_EXACT_SHARE * self._gate.trials), _LEAST_TRIED)
        # What the result's own edit earns is known. One that gained nothing most likely still earns nothing.
        idle = [edit for edit in edits if edit.gain == 0]
        doubtful = sorted((e for e in edits if e.gain and e.id != self.result), key=lambda edit: edit.gain)
        tried = self._tried([[edit] for edit in doubtful[:allowed]], PRUNE)
        needless = [(ruling, steps[0][0]) for ruling, steps in tried if ruling.verdict == KEEP]
        if len(needless) == 1 and not idle:
            return self._adopt(needless[0][0])
        return self._remove(sorted([*idle, *(edit for _, edit in needless)], key=lambda edit: -edit.id))

    def _remove(self, edits: list[Edit]) -> int:
        """All at once if that costs nothing, and otherwise half by half: some edits only help together."""
        for ruling, steps in self._tried([edits], PRUNE):
            if self._adopt(ruling):
                return len(steps)
            if len(steps) > 1:
                fitting = [edit for edit, _ in steps]
                return self._remove(fitting[: len(steps) // 2]) + self._remove(fitting[len(steps) // 2 :])
        return 0

    def _prune_noisy(self, edits: Sequence[Edit]) -> int:
        gate, removed = self._gate, 0
        trials = max(gate.trials, 20)
        limit = gate.count + _NOISY_SHARE * (gate.repeats - 2) * trials
        limit = min(limit, (1 + _WHOLE_SHARE * (gate.repeats - 1)) * trials)
        for edit in sorted(edits, key=lambda edit: edit.gain / (edit.error or 1e-300)):
            if gate.count >= limit:
                break
            removed += sum(self._adopt(ruling) for ruling, _ in self._tried([[edit]], PRUNE))
        return removed

    def _adopt(self, ruling: Gated) -> bool:
        if ruling.verdict != KEEP or self._asker.invalid(
            self._programs[ruling.id], self._programs[self.result]
        ):
            return False
        self.result = ruling.id
        return True

    def _tried(self, groups: Sequence[Sequence[Edit]], phase: str) -> list[tuple[Gated, Steps]]:
        """Judge the result with each group of edits merged or taken out. What does not fit is passed over."""
        search, round = self._asker.search, self._asker.outside.round
        trials, made = [], []
        for group in groups:
            steps = combined(self._asker, self._programs[self.result], group, self._programs, phase)
            steps = [(edit, step) for edit, step in steps if step.program is not None]
            for _, step in steps:
                assert step.program is not None
                self._programs[self._next_id], self._next_id = step.program, self._next_id + 1
            if steps:
                id = self._next_id - 1
                trials.append(
                    Gated(round=round, id=id, parent=self.result, phase=phase, **earlier(steps, phase))
                )
                made.append(steps)
        rulings = judge(self._asker, self._gate, trials, self._programs, self._events)
        details = {one.id: one.detail for one in self._events.events(Measured) if one.loss is None}
        for ruling, steps in zip(rulings, made, strict=True):
            score = None if ruling.loss is None else [search.settings.as_metric(0.0 - ruling.loss)]
            figures = {"loss": ruling.loss, "gain": ruling.gain, "measures": score}
            add_steps(search, self._events, steps, phase, round, ruling.id, ruling.parent, **figures)
            outcome = {"outcome": ruling.verdict, "detail": details.get(ruling.id)}
            self._events.add(Judged(round=round, id=ruling.id, improvement=None, phase=phase, **outcome))  # type: ignore[arg-type]
        return list(zip(rulings, made, strict=True))
