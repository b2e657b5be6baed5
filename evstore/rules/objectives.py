"""What a run tries to reach, and the losses, gains and rewards that follow from it.

The methods take measures as rows by columns. The first columns are `Goal.names`, and NaN is a missing value.
"""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from evstore.errors import BadInput
from evstore.rules.rewards import reward
from evstore.rules.switches import Rules

GOAL_KEY = "evstore:goal"
"""The setting that holds a goal. A run with one objective and no constraint does not have it."""

Floats = NDArray[np.float64]
Objectives = str | Iterable[str] | Mapping[str, str]
"""Names of measures to minimise, or a dict such as `{"cost": "min", "accuracy": "max"}`."""
Constraints = str | Iterable[str] | Mapping[str, Any]
"""Names of measures that must be at most 0, or a dict such as `{"mass": "<= 10", "size": (1, 5)}`."""

_RISES = dict.fromkeys(("min", "minimize", "minimise"), False)
_RISES |= dict.fromkeys(("max", "maximize", "maximise"), True)
_BOUND = re.compile(r"(.*?)\s*([<>=]=|[<>=])\s*(\S+)\s*")
_RULES = Rules()


class Objective(msgspec.Struct, frozen=True):
    """A measure to improve. With no name it is the run's first measure."""

    name: str | None
    higher_is_better: bool = False


class Constraint(msgspec.Struct, frozen=True):
    """A measure that must be from `low` to `high`, both included. None is no bound."""

    name: str
    low: float | None
    high: float | None

    def violation(self, value: float) -> float:
        """How far one value is outside the bounds."""
        if self.low is not None and value < self.low:
            return self.low - value
        return value - self.high if self.high is not None and value > self.high else 0.0


class Goal(msgspec.Struct, frozen=True, dict=True):
    """A run's objectives and constraints.

    A feasible candidate beats one that is not, and of two that are not, the smaller violation wins.
    """

    objectives: tuple[Objective, ...] = (Objective(None),)
    constraints: tuple[Constraint, ...] = ()

    @classmethod
    def single(cls, higher_is_better: bool) -> Self:
        """One objective, which is the first measure."""
        return cls((Objective(None, higher_is_better),))

    @classmethod
    def declared(cls, objectives: Objectives | None, constraints: Constraints | None = None) -> Self:
        """From the forms in which users give them."""
        aims = tuple(_objective(name, way) for name, way in _entries(objectives, "objectives", "min"))
        limits = tuple(_constraint(name, bound) for name, bound in _entries(constraints, "constraints", None))
        if len({aim.name for aim in aims}) < len(aims):
            raise BadInput(f"An objective is named twice in {objectives!r}.")
        return cls(aims or (Objective(None),), limits)

    @classmethod
    def of(cls, settings: Mapping[str, Any], higher_is_better: bool) -> Self:
        """A logged run's."""
        if GOAL_KEY in settings:
            return msgspec.convert(settings[GOAL_KEY], cls)
        return cls.single(higher_is_better)

    def settings(self) -> dict[str, Any]:
        """What to add to a run's settings."""
        return {} if self.is_plain else {GOAL_KEY: msgspec.json.decode(msgspec.json.encode(self))}

    @property
    def is_plain(self) -> bool:
        """Whether it is one objective and no constraint."""
        return len(self.objectives) == 1 and not self.constraints

    @property
    def higher_is_better(self) -> bool:
        """The direction of the first objective, which is the run's."""
        return self.objectives[0].higher_is_better

    @cached_property
    def names(self) -> tuple[str | None, ...]:
        """The measures that it looks at, the objectives first."""
        return tuple(dict.fromkeys([*(o.name for o in self.objectives), *(c.name for c in self.constraints)]))

    def points(self, measures: Floats) -> Floats:
        """The objectives, with those that should rise negated."""
        return np.asarray(measures[:, : len(self.objectives)] * self._signs)

    def violations(self, measures: Floats) -> Floats:
        """How far each row is outside the bounds, summed: 0 if it is feasible, and NaN if that is unknown."""
        total = np.zeros(len(measures))
        with np.errstate(over="ignore", invalid="ignore"):
            for constraint in self.constraints:
                values = measures[:, self.names.index(constraint.name)]
                if constraint.low is not None:
                    total += np.maximum(constraint.low - values, 0)
                if constraint.high is not None:
                    total += np.maximum(values - constraint.high, 0)
        return finite(total)

    def losses(self, measures: Floats) -> Floats:
        """The one number by which rows can be ranked. NaN if infeasible, or with several objectives."""
        if len(self.objectives) > 1:
            return np.full(len(measures), np.nan)
        losses = self.points(measures)[:, 0]
        return np.where(self.violations(measures) == 0, losses, np.nan) if self.constraints else losses

    def gains(self, measures: Floats, parents: Floats) -> Floats:
        """Each row's largest improvement on its parent, or the fall in violation if either is infeasible."""
        return finite(self._improvements(measures, parents)[0].max(axis=1))

    def rewards(self, measures: Floats, parents: Floats) -> NDArray[np.int64]:
        """What admitting each row would earn: its largest improvement as a share of the parent's value."""
        gains, scales = self._improvements(measures, parents)
        known = np.isfinite(gains).all(axis=1, keepdims=True)
        return np.asarray(reward(_RULES, np.where(known, gains, 0), scales).max(axis=1))

    @cached_property
    def _signs(self) -> Floats:
        return np.array([-1.0 if objective.higher_is_better else 1.0 for objective in self.objectives])

    def _improvements(self, measures: Floats, parents: Floats) -> tuple[Floats, Floats]:
        ours, theirs = self.points(measures), self.points(parents)
        if self.constraints:
            own, parent = self.violations(measures)[:, None], self.violations(parents)[:, None]
            feasible = (own == 0) & (parent == 0)
            ours, theirs = np.where(feasible | np.isnan(ours), ours, own), np.where(feasible, theirs, parent)
        with np.errstate(over="ignore", invalid="ignore"):
            return theirs - ours, theirs


def finite(values: Floats) -> Floats:
    """With NaN for infinity, as a store holds neither."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def _entries(given: Any, what: str, default: Any) -> list[tuple[str, Any]]:
    if given is None:
        return []
    names = [given] if isinstance(given, str) else list(given) if isinstance(given, Iterable) else [None]
    if not all(isinstance(name, str) and name.strip() and name.isprintable() for name in names):
        raise BadInput(f"The {what} must be names of measures, in a list or a dict, not {given!r}.")
    if isinstance(given, set | frozenset):
        names.sort(key=str)
    return [(str(name), given[name] if isinstance(given, Mapping) else default) for name in names]


def _objective(name: str, way: Any) -> Objective:
    if (rises := _RISES.get(str(getattr(way, "name", way)).lower())) is None:
        raise BadInput(f'The objective {name!r} must be "min" or "max", not {way!r}.')
    return Objective(name, rises)


def _constraint(name: str, bound: Any) -> Constraint:
    if bound is None:
        written = _BOUND.fullmatch(name)
        name, bound = (written[1], written[2] + written[3]) if written else (name, "<= 0")
    try:
        low, high = _bounds(bound)
    except (TypeError, ValueError):
        low = high = math.nan
    if not name or not low <= high or low == math.inf or high == -math.inf:
        raise BadInput(
            f'The constraint on {name!r} must be such as "<= 10", ">= 0.9", "== 0" or (low, high),'
            f" not {bound!r}."
        )
    return Constraint(name, low if low > -math.inf else None, high if high < math.inf else None)


def _bounds(bound: Any) -> tuple[float, float]:
    if not isinstance(bound, str):
        low, high = bound
        return -math.inf if low is None else float(low), math.inf if high is None else float(high)
    if not (written := _BOUND.fullmatch(bound)) or written[1].strip():
        raise ValueError(bound)
    sign, value = written[2], float(written[3])
    if sign in ("<", ">"):
        value = math.nextafter(value, -math.inf if sign == "<" else math.inf)
    return -math.inf if sign[0] == "<" else value, math.inf if sign[0] == ">" else value
