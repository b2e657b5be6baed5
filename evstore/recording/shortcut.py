"""The path of the usual draw: one that is like an earlier one but for its numbers, and is plainly a change.

Most calls end here, and a function call is a tenth of their cost. So this one function does the work of the
run, the history and the spool, on their own state.
"""

import math
import struct
from collections.abc import Callable, Mapping
from operator import itemgetter
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np

from evstore.recording.arguments import Candidate
from evstore.rules.history import NO_PARENT
from evstore.rules.screen import CHANGED
from evstore.store.recorded.columns import RowLayout
from evstore.store.recorded.segments import STRIP_END

if TYPE_CHECKING:
    from evstore.recording.recorded_run import RecordedRun

Shortcut = Callable[[Any, Any, dict[str, Any], Any], Candidate | None]
"""Takes a parent, an operator, measures and a round, all unchecked. With None, it has added nothing."""


def no_shortcut(*_: Any) -> None:
    """Until a run has a draw for others to be like."""


def shortcut(
    run: "RecordedRun", names: tuple[str, ...], layout: RowLayout, tails: Mapping[str, bytes]
) -> Shortcut:
    """For draws with exactly these measures. `tails` has the end of a row for each operator."""
    spool, sign, operators = run.outbox.spool, run.history.sign, run.tally.operators
    firsts, parents, doubles = run.history.for_clear_changes(layout.width)
    width, size, pack_row = layout.width, layout.row.size, layout.row.pack_into
    pack_values = struct.Struct(f"{width}d").pack
    in_order: Any = itemgetter(*names) if width > 1 else lambda measures: (measures[names[0]],)

    def draw(parent: Any, operator: Any, measures: dict[str, Any], round: Any) -> Candidate | None:
        nonlocal doubles
        id = len(firsts)
        try:
            values = in_order(measures)
            tail, packed, first = tails[operator], pack_values(*values), float(values[0])
        except (KeyError, TypeError, ValueError, struct.error):
            return None
        if type(parent) is not int:
            if parent is not None and type(parent) is not Candidate and type(parent) is not np.int64:
                return None
            parent = parent if parent is None else parent.__index__()
        # Only a finite number less itself is 0.
        if parent is None:
            if first - first != 0.0:
                return None
            parent, gain = NO_PARENT, math.nan
        elif (
            parent < 0
            or parent >= id
            or (gain := (firsts[parent] - first) * sign) == 0.0
            or gain - gain != 0.0
        ):
            return None
        if len(measures) != width:
            return None
        if round is not None and not (type(round) is int and run.latest_round <= round < 2**31):
            return None
        if (end := spool.end + size) > spool.strip_limit or monotonic() >= spool.due:
            spool.open_strip(layout)
            end = spool.end + size
        if id >= run.round_ends or (round is not None and round != run.latest_round):
            run.enter(round)
        pack_row(spool.map, spool.end, id, parent, first * sign, gain, run.latest_round, packed, tail)
        try:
            firsts.append(first)
            parents.append(parent)
            doubles += packed
            operators.append(operator)
        except BaseException:
            run.forget(id)
            raise
        spool.words[STRIP_END] = spool.end = end
        return Candidate(id, CHANGED)

    return draw
