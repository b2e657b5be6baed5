"""What is compared with what: the runs that were chosen, their problems, their groups and the baseline."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import PurePath
from typing import Any

from evstore import BadInput
from evstore.rules.objectives import GOAL_KEY
from evstore_analysis.grouping import (
    RULES,
    Group,
    Run,
    grouped,
    joined,
    seed_of,
    setting_named,
    setting_text,
    split,
    value_of,
    varying,
)
from evstore_analysis.wording import listed

PROBLEM_SETTINGS = (
    "target", "task", "problem", "problem_id", "problem_name", "function", "function_id", "func", "fid",
    "benchmark", "dataset", "instance", "iid", "env", "dim", "dimension", "n_var", GOAL_KEY,
)  # fmt: skip
"""Results under two values of one of these share no scale."""


@dataclass(frozen=True)
class Choices:
    """What the user asked for. `stores` is how a command names them, and `runs` picks some by name."""

    by: tuple[str, ...] = ()
    across: tuple[str, ...] = ()
    baseline: str | None = None
    where: tuple[tuple[str, Any], ...] = ()
    budget: int | None = None
    reference: tuple[float, ...] | None = None
    stores: str = "DB"
    runs: tuple[str, ...] = ()
    with_waste: bool = True
    """Whether to work out the figures of `before_after` too, which is slow for long runs."""

    def command(self, by: Sequence[str], across: Sequence[str]) -> str:
        options = [("--by", name) for name in by] + [("--across", name) for name in across]
        options += [("--where", f"{name}={value}") for name, value in self.where]
        options += [("--budget", str(self.budget))] if self.budget is not None else []
        return f"evstore compare {self.stores} {shlex.join(word for pair in options for word in pair)}"


@dataclass(frozen=True)
class Obstacle:
    """Why a group gets no verdict, and the command that would give one."""

    kind: str
    settings: tuple[str, ...]
    command: str


class Design:
    def __init__(self, runs: Sequence[Run], choices: Choices) -> None:
        self.choices = choices
        self.by = [setting_named(name, runs) for name in choices.by]
        self.across = [setting_named(name, runs) for name in choices.across]
        if both := set(self.by) & set(self.across):
            raise BadInput(f"{min(both)} cannot be given to both --by and --across. Leave out one.")
        self.assumed: list[str] = []
        # Imported runs have the name of their objective for a setting, and two objectives share no scale.
        are_imported = all(run["kind"] == "imported" for run in runs)
        telling = [
            name for name in varying(runs) if _names_problem(name) or (are_imported and name == "objective")
        ]
        # Of settings that split the runs alike, the one that people name their problems by.
        for name in sorted(
            telling,
            key=lambda name: (name == GOAL_KEY, -len(split(runs, [name])), _preference(name)),
        ):
            if name not in self.by and len(split(runs, [*self.across, name])) > len(split(runs, self.across)):
                self.across.append(name)
                self.assumed.append(name)
        parts = split(runs, self.across)
        self.problems = dict(zip(_problem_labels(self.across, parts), parts.values(), strict=True))
        inside = sorted({name for part in parts.values() for name in varying(part)})
        cells = split(runs, [*self.across, *self.by]).values()
        self.serials = [name for name in inside if self.by and _is_serial(name, cells)]
        """Settings that only number a group's runs, as the paths of their outputs do."""
        inside = [name for name in inside if name not in self.serials]
        keys = self._shared(runs, self.by or inside)
        groups = grouped(runs, keys, inside) if self.by else grouped(runs, (), keys)
        baseline = groups[0] if choices.baseline is None else _group_named(groups, choices.baseline)
        self.groups = [baseline, *(group for group in groups if group is not baseline)]
        is_unguided = not self.by and not choices.across and all(run["rules"] is None for run in runs)
        self._crossed = _crossed(groups) if is_unguided and not self.across else None

    def obstacle(self, group: Group, baseline: Group) -> Obstacle | None:
        """Of two groups of one problem."""
        command = self.choices.command
        if self._crossed:
            return Obstacle("crossed", self._crossed, command(self._crossed[:1], self._crossed[1:]))
        sides = (group, baseline)
        if mixed := [name for name in group.settings if any(len(s.settings[name]) > 1 for s in sides)]:
            if split(group.runs, mixed).keys() == split(baseline.runs, mixed).keys():
                return Obstacle("mixed", tuple(mixed), command(self.by, self.across + mixed))
            by = dict.fromkeys([*self.by, *mixed, *apart(group, baseline)])
            return Obstacle("mixed", tuple(mixed), command(list(by), self.across))
        names = apart(group, baseline)
        if all(run["rules"] is None for side in sides for run in side.runs):
            # One algorithm has parameters that another lacks. They are part of it.
            names = [n for n in names if all(side.settings[n] != (None,) for side in sides)] or names
        chosen = {
            *self.by,
            *(RULES if "rules" in self.by else ()),
            *(["rules"] if {*RULES} <= {*self.by} else ()),
        }
        if len(names) > 1 and not chosen.issuperset(names):
            return Obstacle(
                "confounded", tuple(names), command([*dict.fromkeys(self.by + names)], self.across)
            )
        return None

    def _shared(self, runs: Sequence[Run], names: Sequence[str]) -> list[str]:
        """Without those that only follow from the group and the problem, as a population's size may."""
        kept = list(names)
        if len(self.problems) < 2:
            return kept
        cells = len(split(runs, [*self.across, *kept]))
        for name in sorted(names, key=lambda name: -len(split(runs, [name]))):
            rest = [other for other in kept if other != name]
            joins = rest and len(split(runs, rest)) < len(split(runs, kept))
            if joins and len(split(runs, [*self.across, *rest])) == cells:
                kept = rest
        return kept


def chosen(runs: Sequence[Run], where: Sequence[tuple[str, Any]]) -> list[Run]:
    """The runs that have one of the wanted values of each setting."""
    wanted: dict[str, list[Any]] = {}
    for name, value in where:
        wanted.setdefault(setting_named(name, runs), []).append(value)
    for name, values in wanted.items():
        for value in values:
            if not any(_has(run, name, value) for run in runs):
                held = listed([setting_text(key[0]) for key in split(runs, [name])], most=20)
                raise BadInput(f"No chosen run has {name}={value}. They have: {held}.")
        runs = [run for run in runs if any(_has(run, name, value) for value in values)]
    return list(runs)


def apart(group: Group, baseline: Group) -> list[str]:
    """The settings in which they differ. Going from one preset of the rules to the other is one change."""
    names = group.differences(baseline)
    arms = [{run["rules"] for run in each.runs} for each in (group, baseline)]
    if arms in ([{"before"}, {"after"}], [{"after"}, {"before"}]):
        return ["rules", *(name for name in names if name not in RULES)]
    return names


def _names_problem(setting: str) -> bool:
    return _preference(setting) < len(PROBLEM_SETTINGS) and "budget" not in setting


def _preference(setting: str) -> int:
    parts = setting.lower().split(".")
    return next((n for n, name in enumerate(PROBLEM_SETTINGS) if name in parts), len(PROBLEM_SETTINGS))


def _is_serial(name: str, cells: Collection[Sequence[Run]]) -> bool:
    """Whether it is text that changes with the seed in each cell, and in nothing but its digits."""
    for runs in cells:
        texts = {text for run in runs if isinstance(text := value_of(run, name), str)}
        if not len(runs) == len(texts) == len({seed_of(run) for run in runs}):
            return False
        if len({re.sub(r"\d+", "0", text) for text in texts}) > 1:
            return False
    return all(len(runs) > 1 for runs in cells)


def _has(run: Run, name: str, wanted: Any) -> bool:
    value = value_of(run, name)
    if name == "tag" and wanted in (run.get("tags") or ()):
        return True
    if isinstance(value, int | float):
        try:
            return str(value) == str(wanted) or value == float(wanted)
        except (TypeError, ValueError):
            return False
    text = json.dumps(wanted) if isinstance(wanted, bool | list) else str(wanted)
    if value in ("true", "false"):
        text = text.lower()
    return text in (value, setting_text(value), _shown(run, name))


def _shown(run: Run, name: str) -> Any:
    """People know a driven run's target by its file's name, and a goal by its objectives."""
    if name == GOAL_KEY:
        names = " and ".join(map(str, run["objectives"] or [run["objective"]]))
        return f"{names} constrained" if run["constrained"] else names
    is_hash = name in ("target", "task") and run["rules"] is not None and run["target"]
    return PurePath(run["target"]).name if is_hash else value_of(run, name)


def _problem_labels(across: Sequence[str], parts: Mapping[tuple[Any, ...], list[Run]]) -> list[str]:
    labels = [
        joined({name.removeprefix("evstore:"): _shown(runs[0], name) for name in across})
        for runs in parts.values()
    ]
    counts = Counter(labels)
    return [label + (f" ({place})" if counts[label] > 1 else "") for place, label in enumerate(labels, 1)]


def _group_named(groups: Sequence[Group], name: str) -> Group:
    """By its label, or by one of its settings, or by that setting's value alone."""
    found = [group for group in groups if group.label == name] or [
        group
        for group in groups
        for parts in [[*group.label.split(", "), *(joined({n: v[0]}) for n, v in group.settings.items())]]
        if name in parts or name in (part.partition("=")[2] for part in parts)
    ]
    if len(found) != 1:
        labels = listed([group.label for group in found or groups], "; ", 20)
        raise BadInput(f"The baseline {name!r} names {len(found) or 'no'} groups. Give one of: {labels}.")
    return found[0]


def _crossed(groups: Sequence[Group]) -> tuple[str, str] | None:
    """Two settings with two values each that were tried in all four ways. The less varied is first."""
    values = {name: {group.settings[name] for group in groups} for name in groups[0].settings}
    for first, second in combinations(sorted(values, key=lambda name: len(values[name])), 2):
        partners: dict[Any, set[Any]] = {}
        for group in groups:
            partners.setdefault(group.settings[first], set()).add(group.settings[second])
        several = [others for others in partners.values() if len(others) > 1]
        if any(len(one & other) > 1 for one, other in combinations(several, 2)):
            return first, second
    return None
