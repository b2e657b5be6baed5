"""Replaying an imported run: its losses are ours to derive, and its choices are not."""

import numpy as np

from evstore.events import Drawn
from evstore.events.spec import Spec
from evstore.replay.columns import Columns
from evstore.store.stretches import Logged, Stretch


class ImportedDeriver:
    def __init__(self, run: str, spec: Spec) -> None:
        self._run, self._spec = run, spec
        self.derived = ["losses"]
        self.taken = ["every other decision (another program made them)"]

    def check(self, logged: Logged, occasion: str) -> None:
        drawn = Columns(Stretch(self._run, [logged.seal], [logged.last], logged.batch, logged.seqs), Drawn)
        if len(drawn) and self._spec.settings.get("objective") is not None:
            first = np.array([row[0] if row else None for row in drawn.table["measures"].to_pylist()], float)
            drawn.expect("loss", -first if self._spec.higher_is_better else first, ~np.isnan(drawn["loss"]))
