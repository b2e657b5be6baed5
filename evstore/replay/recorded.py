"""Replaying a recorded run: its screen and rewards are ours to derive, and its choices are not."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evstore.events import Admitted, Chosen, Drawn, Folded
from evstore.events.batch import Batch
from evstore.events.recording import Advanced, Overtaken, Violated
from evstore.events.spec import Spec
from evstore.replay.difference import Difference, compare
from evstore.rules.front import add_standings
from evstore.rules.history import NO_MARK, NO_PARENT, History, Judgement
from evstore.rules.objectives import Goal
from evstore.store.recorded.columns import judged
from evstore.store.stretches import Logged

_CHUNK_VALUES = 2**21


class RecordedDeriver:
    """Checks each batch of a recorded run of any release against the rules."""

    def __init__(self, run: str, spec: Spec) -> None:
        self._run = run
        self._history = History(Goal.of(spec.settings, spec.higher_is_better))
        self._admitted = bytearray()
        self.derived = ["verdicts", "gains", "charges", "rewards"]
        if not self._history.goal.is_plain:
            self.derived += ["feasibility", "the front"]
        self.taken = ["operator choices", "admissions", "measures", "scores (the recorded loop made these)"]

    def check(self, logged: Logged, occasion: str) -> None:
        """Raise a `Difference` unless the batch follows from those before it."""
        derived = Batch()
        if Drawn in logged.batch:
            for drawn, judgement in judge_logged(self._history, logged.batch.table(Drawn)):
                ids = np.arange(len(self._history) - drawn.num_rows, len(self._history))
                columns = dict(zip(drawn.column_names, drawn.columns, strict=True))
                derived.add_columns(Drawn, **columns | {"id": ids} | judged(*judgement[:3]))
                add_standings(derived, judgement.standings)
        if Admitted in logged.batch:
            admitted = logged.batch.table(Admitted)
            self._check_once(logged, admitted["id"].to_numpy())
            paid = self._history.rewards(admitted["id"].to_numpy())
            derived.add_columns(Admitted, round=admitted["round"], id=admitted["id"], reward=paid)
        compare(self._run, logged, derived, (Drawn, Violated, Advanced, Overtaken, Admitted, Chosen, Folded))

    def _check_once(self, logged: Logged, ids: NDArray[np.int64]) -> None:
        """A second admission would pay an operator twice."""
        self._admitted.extend(bytes(len(self._history) - len(self._admitted)))
        for seq, id in zip(logged.seqs[Admitted].tolist(), ids.tolist(), strict=True):
            if id < 0 or self._admitted[id]:
                raise Difference(
                    self._run, seq, "admission.id", id, "a candidate that was not admitted before"
                )
            self._admitted[id] = True


def judge_logged(history: History, drawn: pa.Table) -> Iterator[tuple[pa.Table, Judgement]]:
    """Add logged draws to `history`, a part at a time. Whether one with no parent is a seed is as logged."""
    widest = pc.max(pc.list_value_length(drawn["measures"])).as_py() or 1
    for start in range(0, drawn.num_rows, step := _CHUNK_VALUES // widest):
        rows = drawn.slice(start, step)
        lists = rows["measures"].combine_chunks()
        widths, values = np.diff(lists.offsets.to_numpy()), lists.flatten().to_numpy(zero_copy_only=False)
        if (width := int(widths.max())) == widths.min():
            measures = values.reshape(len(widths), width)
        else:
            measures = np.full((len(widths), width), np.nan)
            measures[np.arange(width) < widths[:, None]] = values
        parents = rows["parent"].fill_null(NO_PARENT).to_numpy()
        is_draw = (parents != NO_PARENT) | pc.not_equal(rows["origin"], "seed").to_numpy()
        yield (
            rows,
            history.extend(parents, is_draw, measures, rows["fingerprint"].fill_null(NO_MARK).to_numpy()),
        )
