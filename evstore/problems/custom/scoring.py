"""From what a problem's `measure` returns to the measures that are logged, and their weights in the loss."""

import math
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from operator import mul
from typing import Any, Self

from evstore.errors import BadInput
from evstore.events.spec import Spec
from evstore.problems.custom.numbers import number
from evstore.rules.objectives import Goal, Objective

VIOLATION = "total_violation"
"""The last measure of a problem with constraints."""

_PENALTY = 1e100
_LEAST_VIOLATION, _MOST_VIOLATION = 1e-50, 1e200
"""Weighted by the penalty, any violation outweighs every objective, and stays finite."""


@dataclass(frozen=True)
class Scoring:
    """A walk admits by one loss. Under it a feasible candidate always wins, and then the least violation."""

    goal: Goal
    names: tuple[str, ...]
    """The goal's come first."""
    weights: tuple[float, ...]

    @classmethod
    def declared(cls, own: Any, measured: Mapping[str, Any]) -> Self:
        """From the problem's attributes and one candidate's measures."""
        objectives, weights = getattr(own, "objectives", None), getattr(own, "weights", {})
        rising = bool(getattr(own, "higher_is_better", False))
        goal = Goal.declared(objectives, getattr(own, "constraints", None))
        if unknown := [name for name in (*goal.names, *weights) if name is not None and name not in measured]:
            raise BadInput(f"The problem names {unknown[0]!r}, but measures {', '.join(measured)}.")
        aims = list(goal.objectives)
        if objectives is None:
            aims = [Objective(name, rising) for name in measured if name not in goal.names]
        elif not isinstance(objectives, Mapping):
            aims = [Objective(aim.name, rising) for aim in aims]
        if not aims or (objectives is None and goal.constraints and len(aims) > 1):
            raise BadInput("Say which of the problem's measures to improve, as in objectives = ['cost'].")
        signs = {aim.name: -1.0 if aim.higher_is_better else 1.0 for aim in aims}
        if idle := weights.keys() - signs.keys():
            raise BadInput(f"The problem has a weight for {idle.pop()!r}, which is not an objective.")
        # Unless they are declared as objectives, measures are only the terms of one loss.
        goal = Goal(tuple(aims if objectives is not None else aims[:1]), goal.constraints)
        first = goal.names if objectives is not None or goal.constraints else ()
        terms = {
            str(name): signs.get(name, 0.0) * float(weights.get(name, 1)) for name in (*first, *measured)
        }
        if goal.constraints:
            if VIOLATION in terms:
                raise BadInput(f"The measure {VIOLATION!r} is evstore's own. Give yours another name.")
            terms[VIOLATION] = _PENALTY
        return cls(goal, tuple(terms), tuple(terms.values()))

    @classmethod
    def of(cls, spec: Spec) -> Self:
        """A logged run's."""
        goal = Goal.of(spec.settings, spec.higher_is_better)
        return cls(goal, spec.measures or (), tuple(spec.settings["loss_weights"]))

    def row(self, own: Any, measured: Any) -> list[float]:
        """From what the problem `own` measured, with NaN for a measure that is missing."""
        is_number = isinstance(measured, float) or (type(measured) is int and abs(measured) < 2**63)
        if is_number and len(self.names) == 1:
            return [float(measured)]
        row: list[Any] = list(map(by_name(own, measured).get, self.names))
        try:
            row = array("d", row).tolist()
        except (TypeError, ValueError, OverflowError):
            row = [number(value, f"The measure {n!r}") for n, value in zip(self.names, row, strict=True)]
        if self.goal.constraints:
            broken = sum(c.violation(row[self.names.index(c.name)]) for c in self.goal.constraints)
            row[-1] = min(max(broken, _LEAST_VIOLATION), _MOST_VIOLATION) if broken > 0 else 0.0
        return row

    def loss(self, row: list[float]) -> float:
        """As `steps.loss_of` sums it. NaN if a measure is not finite."""
        loss = 0.0
        for term in map(mul, row, self.weights):
            loss += term
        return loss if loss - loss == 0 else math.nan


def by_name(own: Any, measured: Any) -> Mapping[str, Any]:
    """One number is `value` or `score`, and several with no names are the problem's objectives."""
    if type(measured) is dict or isinstance(measured, Mapping):
        return measured
    if (objectives := getattr(own, "objectives", None)) is None:
        return {"score" if getattr(own, "higher_is_better", False) else "value": measured}
    names = [objectives] if isinstance(objectives, str) else list(objectives)
    values = measured if len(names) > 1 else [measured]
    if not hasattr(values, "__len__") or len(values) != len(names):
        raise BadInput(
            f"The problem's measure must return a dict, or a number for each of {', '.join(names)}."
        )
    return dict(zip(names, values, strict=True))
