"""The screen for recorded and imported candidates. Recording, importing and replay all judge with it."""

import ast
import math
from array import array
from collections.abc import Sequence
from itertools import zip_longest
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evstore.problems import plain
from evstore.problems.code.editing.screen import NOT_PYTHON, fingerprint, parse
from evstore.rules.screen import CHANGED, INVALID, NO_OP
from evstore.store.recorded.records import rewards

_first_double = Struct("d").unpack_from


class History:
    """Candidates by id, from 0. Measures are packed doubles by position, and the first is the objective."""

    def __init__(self, higher_is_better: bool) -> None:
        self.losses, self.parent_losses = array("d"), array("d")
        self._sign = -1.0 if higher_is_better else 1.0
        self._packed = bytearray()
        self._ends = array("q", [0])
        self._fingerprints: dict[int, int] = {}

    def add(self, parent: int | None, packed: bytes, mark: int | None) -> tuple[str | None, float]:
        """The verdict (None for a seed) and the parent's loss (NaN where there is none)."""
        loss = _first_double(packed)[0] * self._sign if packed else math.nan
        verdict, parent_loss = None, math.nan
        if parent is not None:
            parent_loss = self.losses[parent]
            if mark is not None and parent in self._fingerprints:
                verdict = NO_OP if self.same_content(parent, mark) else CHANGED
            elif 0 < abs(loss - parent_loss) < math.inf:
                verdict = CHANGED
            else:
                verdict = self._by_measures(parent, packed, mark)
        if mark is not None:
            self._fingerprints[len(self.losses)] = mark
        self.losses.append(loss)
        self.parent_losses.append(parent_loss)
        self._packed += packed
        self._ends.append(len(self._packed))
        return verdict, parent_loss

    def truncate(self, count: int) -> None:
        """Forget a candidate that was added and could not be saved."""
        del self.losses[count:], self.parent_losses[count:]
        del self._ends[count + 1 :], self._packed[self._ends[count] :]
        self._fingerprints.pop(count, None)

    def rewards(self, ids: Sequence[int]) -> NDArray[np.int64]:
        """What admitting each would earn."""
        return rewards([self.losses[id] for id in ids], [self.parent_losses[id] for id in ids])

    def same_content(self, parent: int, mark: int) -> bool:
        return self._fingerprints.get(parent) == mark

    def _by_measures(self, parent: int, packed: bytes, mark: int | None) -> str:
        ours, theirs = (
            [value if math.isfinite(value) else None for value in array("d", data)]
            for data in (packed, self._packed[self._ends[parent] : self._ends[parent + 1]])
        )
        if all(value is None for value in ours):
            return INVALID if mark is None else CHANGED
        return NO_OP if all(a == b for a, b in zip_longest(ours, theirs)) else CHANGED


def mark_of(content: Any, encoded: bytes) -> int:
    """A content's `Drawn.fingerprint`: of its AST if it is a Python program, and otherwise of itself."""
    is_program = isinstance(content, str) and is_python(content)
    return plain.hashed(fingerprint(content).encode() if is_program else encoded)


def is_python(text: str) -> bool:
    """Prose, numbers and JSON often parse too, but only as bare values."""
    if not any(sign in text for sign in ("=", "(", "import", "class")):
        return False
    try:
        body = parse(text).body
    except NOT_PYTHON:
        return False
    return any(not isinstance(node, ast.Expr) or isinstance(node.value, ast.Call) for node in body)
