"""Replaying an imported run: its losses, gains, rewards and screen are ours to derive, not its choices."""

from array import array
from collections import defaultdict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.events import Admitted, Drawn, Event, Folded
from evstore.events.batch import Batch, is_valid
from evstore.events.recording import Advanced, Overtaken, Violated
from evstore.events.spec import Spec
from evstore.replay.columns import NONE, Columns
from evstore.replay.recorded import judge_logged
from evstore.rules.front import add_standings
from evstore.rules.history import History
from evstore.rules.objectives import Floats, Goal
from evstore.rules.rewards import reward
from evstore.rules.screen import CHANGED, NO_OP, VERDICTS
from evstore.rules.switches import Rules
from evstore.store.stretches import Logged, Stretch

_ROUNDING = {"openevolve": 1.001e-4, "skydiscover": 1.001e-4}
"""How far a gain may be from the exact one, in formats whose logs give some losses to four decimals."""
_SCREENED_BY_MEASURES = ("vectrify",)
_CHANGED, _NO_OP = VERDICTS.index(CHANGED), VERDICTS.index(NO_OP)


class ImportedDeriver:
    """Checks each batch of an imported run of any release against the rules."""

    def __init__(self, run: str, spec: Spec) -> None:
        self._run, self._format = run, str(spec.about.get("format"))
        self._has_goal = spec.settings.get("objective") is not None
        self._history = History(Goal.of(spec.settings, spec.higher_is_better))
        self._gains, self._parent_losses, self._marked = array("d"), array("d"), bytearray()
        self._standings: defaultdict[type[Event], set[tuple[object, ...]]] = defaultdict(set)
        self.derived = ["verdicts", "losses", "gains", "charges", "rewards"]
        if not self._history.goal.is_plain:
            self.derived += ["feasibility", "the front"]
        self.taken = ["parents", "measures", "crashes", "admissions (another program made these)"]

    def check(self, logged: Logged, occasion: str) -> None:
        """Raise a `Difference` unless the batch follows from those before it."""
        stretch = Stretch(self._run, [logged.seal], [logged.last], logged.batch, logged.seqs)
        if Drawn in logged.batch:
            self._check_draws(Columns(stretch, Drawn))
        if Admitted in logged.batch:
            self._check_rewards(Columns(stretch, Admitted))
        if Folded in logged.batch:
            # The view `policy` would show them in place of those that the charges give.
            folded = Columns(stretch, Folded)
            folded.require(
                ~is_valid(folded.table["weights"]), "weights", "none, as no policy chose its draws"
            )
        for kind in (kind for kind in (Violated, Advanced, Overtaken) if kind in logged.batch):
            held = Columns(stretch, kind)
            derived = np.array([row in self._standings[kind] for row in _rows(held.table)])
            held.require(derived, "id", "a candidate of which its measures say so")

    def _check_draws(self, drawn: Columns) -> None:
        table, first = drawn.table, len(self._history)
        drawn.expect("id", np.arange(first, first + len(drawn)))
        drawn.require(drawn["parent"] < drawn["id"], "parent", "an earlier candidate")
        if self._format in _SCREENED_BY_MEASURES:
            unmarked = pa.nulls(len(drawn), pa.int64())
            table = table.set_column(table.column_names.index("fingerprint"), "fingerprint", unmarked)
        parts, placed = [judgement for _, judgement in judge_logged(self._history, table)], Batch()
        for part in parts:
            add_standings(placed, part.standings)
        for kind, rows in placed:
            self._standings[kind].update(_rows(rows))
        verdicts, losses, gains = (np.concatenate([part[field] for part in parts]) for field in range(3))
        if not self._has_goal:
            losses = gains = np.full(len(drawn), np.nan)
        is_draw = drawn.codes("origin", ("draw",)) == 0
        gains = np.where(is_draw, gains, np.nan)
        drawn.expect("loss", losses)
        drawn.expect("gain", gains, ~(np.abs(drawn["gain"] - gains) <= _ROUNDING.get(self._format, 0)))
        drawn.expect("charged", is_draw)
        self._gains.frombytes(drawn["gain"].tobytes())
        self._parent_losses.frombytes((losses + gains).tobytes())
        self._marked += table["fingerprint"].is_valid().to_numpy().tobytes()
        self._check_verdicts(drawn, is_draw, verdicts, gains)

    def _check_rewards(self, admitted: Columns) -> None:
        ids = admitted["id"]
        gains, parent_losses = np.array(self._gains)[ids], np.array(self._parent_losses)[ids]
        # Format 1 paid for the rounded gain, where today's pays for the exact one.
        as_rounded = np.abs(admitted["reward"] - reward(Rules(), gains, parent_losses)) <= 1
        is_excused = as_rounded & (self._format in _ROUNDING)
        admitted.expect("reward", np.where(gains > 0, self._history.rewards(ids), 0), ~is_excused)

    def _check_verdicts(
        self, drawn: Columns, is_draw: NDArray[np.bool_], derived: Floats, gains: Floats
    ) -> None:
        """Only the source knew which measures, such as times, differ even for a no-op.

        It may also call any draw a crash, and leave one that has no content unscreened.
        """
        said, marked = drawn.codes("verdict", VERDICTS), np.array(self._marked, bool)
        by_content = marked[drawn["id"]] & marked[drawn["parent"]]
        is_screened = is_valid(drawn.table["verdict"])
        drawn.require(~is_screened | (is_draw & (said != NONE)), "verdict", "a verdict, and only on a draw")
        is_known = is_draw & by_content & (drawn["parent"] != NONE)
        drawn.expect_codes("verdict", VERDICTS, derived, is_known & ~is_screened)
        is_open = (derived == _CHANGED) & ~by_content & ~(np.abs(gains) > 0)
        drawn.expect_codes("verdict", VERDICTS, derived, np.isin(said, (_CHANGED, _NO_OP)) & ~is_open)
        drawn.expect("same_as_parent", said == _NO_OP)


def _rows(table: pa.Table) -> list[tuple[object, ...]]:
    return [tuple(row.values()) for row in table.to_pylist()]
