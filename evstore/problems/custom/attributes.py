"""A problem's public attributes as settings, so that runs of differing problems are told apart."""

import os
from collections.abc import Mapping
from enum import Enum
from hashlib import sha256
from inspect import getattr_static, isroutine
from pathlib import Path
from random import Random
from types import MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from evstore.problems import plain
from evstore.rules.objectives import GOAL_KEY
from evstore.rules.switches import Rules
from evstore.search.walks.settings import WalkSettings

_LONGEST_BYTES = 400
_DEEPEST = 3
_READ_ELSEWHERE = {"operators", "objectives", "constraints", "weights", "higher_is_better", "lane_draws"}
_RESERVED = {*WalkSettings.__struct_fields__, *Rules().settings(), GOAL_KEY}
_RESERVED |= {"admission", "budget", "crossover", "most_lane_draws", "policy", "problem"}


def attributes_of(problem: Any) -> dict[str, Any]:
    """Those of the instance and its class. A large value is given as a hash."""
    return {
        name: _setting(value, 1) for name, value in _public(problem).items() if name not in _READ_ELSEWHERE
    }


def unreserved(settings: Mapping[str, Any], *but: str) -> dict[str, Any]:
    """With `problem.` before each name that evstore uses for a setting of its own."""
    return {f"problem.{k}" if k in _RESERVED and k not in but else k: v for k, v in settings.items()}


def _public(thing: Any) -> dict[str, Any]:
    """Without methods and properties, and without dice, whose state is no setting."""
    found = {}
    for name in dir(thing):
        value = None if name.startswith("_") else getattr_static(thing, name, None)
        if isinstance(value, MemberDescriptorType):
            value = getattr(thing, name, None)
        elif name.startswith("_") or (
            name not in getattr(thing, "__dict__", ()) and hasattr(value, "__get__")
        ):
            continue
        if not isinstance(value, Random | np.random.Generator | np.random.RandomState):
            found[name] = value
    return found


def _setting(value: Any, depth: int) -> Any:
    if isinstance(value, os.PathLike):
        return Path(value).name
    if isinstance(value, Enum):
        return value.name
    if isroutine(value) or isinstance(value, type | ModuleType):
        return getattr(value, "__name__", type(value).__name__)
    try:
        data = plain.encode(np.asarray(value) if hasattr(value, "columns") else value)
    except plain.Unstorable:
        return _described(value, depth) if depth < _DEEPEST else type(value).__name__
    if len(data) > _LONGEST_BYTES:
        return f"{type(value).__name__} {sha256(data).hexdigest()[:12]}"
    return plain.nearest_json(plain.decode(data))


def _described(value: Any, depth: int) -> Any:
    """An object by its class and its own attributes, and a container of objects item by item."""
    if isinstance(value, Mapping | list | tuple):
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        return _setting({str(key): _setting(item, depth + 1) for key, item in items}, depth)
    parts = {name: _setting(item, depth + 1) for name, item in _public(value).items()}
    return _setting({"type": type(value).__name__} | parts, depth)
