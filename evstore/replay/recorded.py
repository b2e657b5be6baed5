"""Replaying a recorded run: its screen and rewards are ours to derive, and its choices are not."""

from itertools import pairwise

from evstore.events import Admitted, Drawn
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.replay.difference import compare
from evstore.rules.history import History
from evstore.store.log import Logged
from evstore.store.recorded.records import Draw, add_draws

_JUDGED = ("id", "origin", "loss", "same_as_parent", "verdict", "charged", "gain")


class RecordedDeriver:
    def __init__(self, run: str, spec: Spec) -> None:
        self._run, self._higher_is_better = run, spec.higher_is_better
        self._history = History(spec.higher_is_better)
        self.derived = ["verdicts", "gains", "charges", "rewards"]
        self.taken = ["operator choices", "admissions", "measures", "scores (the recorded loop made these)"]

    def check(self, logged: Logged, occasion: str) -> None:
        derived, made = Batch(), Batch()
        drawn, admitted = logged.batch.table(Drawn), logged.batch.table(Admitted)
        if drawn.num_rows:
            add_draws(made, self._judge(logged.batch), self._higher_is_better)
            for name in _JUDGED:
                drawn = drawn.set_column(drawn.column_names.index(name), name, made.table(Drawn)[name])
        paid = self._history.rewards(admitted["id"].to_pylist())
        derived.add_table(Drawn, drawn)
        derived.add_columns(Admitted, round=admitted["round"], id=admitted["id"], reward=paid)
        compare(self._run, logged, derived, (Drawn, Admitted))

    def _judge(self, batch: Batch) -> list[Draw]:
        drawn, draws = batch.table(Drawn).combine_chunks(), []
        lists = drawn["measures"].chunk(0)
        packed = lists.flatten().to_numpy(zero_copy_only=False).tobytes()
        spans = pairwise((8 * (lists.offsets.to_numpy().astype(int) - lists.offsets[0].as_py())).tolist())
        parents, marks = drawn["parent"].to_pylist(), drawn["fingerprint"].to_pylist()
        for parent, mark, (start, end) in zip(parents, marks, spans, strict=True):
            id, own = len(self._history.losses), packed[start:end]
            verdict, parent_loss = self._history.add(parent, own, mark)
            draws.append(Draw(id, 0, parent, None, own, verdict, parent_loss, None))
        return draws
