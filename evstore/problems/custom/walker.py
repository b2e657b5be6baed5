"""A user's own problem, as the walking loop needs it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa

from evstore.errors import BadInput
from evstore.problems import plain
from evstore.problems.custom.numbers import number
from evstore.problems.custom.scoring import Scoring
from evstore.rules.screen import survives
from evstore.search.outside import Outside
from evstore.search.walks.walker import Appraisal, Lane, Measurement, Seed, Seeding, Walk

CROSSOVER = "crossover"


@dataclass(frozen=True)
class ProblemWalker:
    """Holds candidates encoded, so that a resumed run sees exactly what an unbroken one does."""

    own: Any
    operators: Sequence[str]
    crosses: bool
    scoring: Scoring

    def seeds(self, seeding: Seeding[bytes], outside: Outside) -> list[Seed[bytes]]:
        random, (encode, _) = Random(seeding.random_seed), codec_of(self.own)
        return [Seed(content=encode(self.own.seed(random))) for _ in range(seeding.count)]

    def dump(self, content: bytes) -> bytes:
        return content

    def load(self, data: bytes) -> bytes:
        return data

    def measure(self, content: bytes) -> Measurement:
        row = self._row(content)
        if math.isnan(self.scoring.loss(row)):
            raise BadInput(
                f"A seed has no finite measures: {dict(zip(self.scoring.names, row, strict=True))}."
            )
        return Measurement(measures=row, size=plain.size(content), fingerprint=plain.value_mark(content))

    def walk(self, lane: Lane[bytes]) -> Walk[bytes]:
        """A cheap problem spends most of its time here, so a step uses no numpy."""
        own, scoring, random, count = self.own, self.scoring, Random(lane.random_seed), len(lane.operators)
        (encode, decode), reloads = codec_of(own), hasattr(own, "dump")
        crossing = self.operators.index(CROSSOVER) if self.crosses else -1
        head, head_step, head_row = lane.parent, -1, list(lane.measures)
        head_mark, head_loss, copy_head = (
            plain.value_mark(head),
            scoring.loss(head_row),
            _copier(decode, head),
        )
        made: list[bytes | None] = [None] * count
        marks, sizes, same = [0] * count, np.full(count, -1), np.zeros(count, bool)
        rows = [[math.nan] * len(head_row)] * count
        for step, operator in enumerate(lane.operators.tolist()):
            if operator != crossing:
                child = own.mutate(copy_head(), self.operators[operator], random)
            else:
                child = lane.donor and own.crossover(copy_head(), decode(lane.donor), random)
            if child is None:
                continue
            made[step] = data = encode(child)
            marks[step] = mark = plain.value_mark(data)
            if mark == head_mark:
                same[step], rows[step] = True, head_row
                continue
            rows[step] = row = scoring.row(own, own.measure(decode(data) if reloads else child))
            if survives(True, loss := scoring.loss(row), head_loss):
                head, head_step, head_row, head_mark, head_loss = data, step, row, mark, loss
                sizes[step], copy_head = plain.size(data), _copier(decode, data)
        measures, no_text = np.array(rows), pa.nulls(count, pa.string())
        with np.errstate(over="ignore", invalid="ignore"):
            valid = np.isfinite((measures * scoring.weights).sum(axis=1))
        return Walk(
            element=no_text,
            edit=no_text,
            measures=measures,
            valid=valid,
            same_bytes=same,
            used_donor=lane.operators == crossing,
            size=sizes,
            head=head,
            head_step=head_step,
            fingerprint=np.array(marks),
            contents=made,
        )

    def merge(self, parent: bytes, heads: Sequence[bytes]) -> Walk[bytes]:
        raise TypeError("A user's problem runs with merges off.")

    def evaluate(self, content: bytes) -> Appraisal:
        """An infeasible candidate is scored by its loss, so that no evaluator can make it the result."""
        judges, goal = hasattr(self.own, "evaluate"), self.scoring.goal
        row = self._row(content) if goal.constraints or not judges else []
        if judges and not (goal.constraints and row[-1]):
            score = number(self.own.evaluate(codec_of(self.own)[1](content)), "What evaluate returns")
        else:
            score = self.scoring.loss(row) * (-1 if goal.higher_is_better else 1)
        if not math.isfinite(score):
            raise BadInput(f"The problem's evaluate returned {score}, and must return a finite number.")
        return Appraisal(score=score)

    def _row(self, content: bytes) -> list[float]:
        return self.scoring.row(self.own, self.own.measure(codec_of(self.own)[1](content)))


def codec_of(own: Any) -> tuple[Callable[[Any], bytes], Callable[[bytes], Any]]:
    """How a problem's candidates are encoded and decoded."""
    if hasattr(own, "dump"):
        return lambda candidate: plain.encode(own.dump(candidate)), lambda data: own.load(plain.decode(data))
    return plain.encode, plain.decode


def _copier(decode: Callable[[bytes], Any], data: bytes) -> Callable[[], Any]:
    """Gives fresh copies of a candidate. Those of an array or a flat list need no decoding."""
    if decode is plain.decode and plain.is_flat(data):
        copy: Callable[[], Any] = decode(data).copy
        return copy
    return lambda: decode(data)
