"""Runs in groups of equal settings, and the settings that tell the groups apart."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from evstore import BadInput
from evstore.errors import did_you_mean
from evstore.rules.objectives import GOAL_KEY
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.wording import clipped

if TYPE_CHECKING:
    from evstore import Store

Run = dict[str, Any]
"""A row of `queries/run_figures.sql`."""

RULES = ("screen", "reward", "colour", "move", "normalize", "keep")
LABELS = ("rules", "run", "name", "tag")
"""Runs can be chosen and grouped by these, though they are no settings."""
_SEED_NAMES = ("seed", "random_seed", "rng_seed", "random_state")
_LABEL_CHARS = 48


@dataclass(frozen=True)
class Group:
    label: str
    runs: list[Run]
    settings: dict[str, tuple[Any, ...]]
    """For each setting that is not the same in all runs, its values here. None stands for unset."""

    def differences(self, other: "Group") -> list[str]:
        return [name for name, values in self.settings.items() if values != other.settings[name]]


def runs_named(store: "Store | Reader", names: str | Sequence[str] | None = None) -> list[Run]:
    """These runs, or all from the oldest on."""
    reader = store if isinstance(store, Reader) else store.reader
    runs = {run["run"]: run for run in sql.rows(reader, "run_figures")}
    if not runs:
        raise BadInput("The store holds no run.")
    names = [names] if isinstance(names, str) else names or list(runs)
    for name in names:
        if name not in runs:
            nearest = ", ".join(get_close_matches(name, runs, 10, 0))
            raise BadInput(f"There is no run {name!r}. The runs include: {nearest}.")
    return [runs[name] for name in dict.fromkeys(names)]


def settings_of(run: Run) -> dict[str, Any]:
    """Flat, and without the random seed, which people often pass among their settings."""
    if "flat_settings" not in run:
        stored = json.loads(run["settings"])
        own = dict(_flattened(stored if isinstance(stored, dict) else {}))
        seeds = {n: v for n, v in own.items() if n.rpartition(".")[2] in _SEED_NAMES and type(v) is int}
        seed = next(iter(seeds.values()), None) if run["random_seed"] is None else run["random_seed"]
        known = {"kind": run["kind"], "forked_at": run["forked_at"], "task": run["task"]}
        run["flat_settings"] = known | {n: v for n, v in own.items() if n not in seeds or v != seed}
        run["seed"] = seed
    settings: dict[str, Any] = run["flat_settings"]
    return settings


def seed_of(run: Run) -> int | None:
    settings_of(run)
    seed: int | None = run["seed"]
    return seed


def value_of(run: Run, name: str) -> Any:
    """A setting, or one of `LABELS`. `name` is the run's name without its numbers."""
    if name in settings_of(run) or name not in LABELS:
        return settings_of(run).get(name)
    if name == "name":
        return re.sub(r"[\W_]*\d+", "", run["run"].rpartition(":")[2]).strip("-_ ")
    return ", ".join(sorted(run.get("tags") or ())) or None if name == "tag" else run[name]


def varying(runs: Sequence[Run]) -> list[str]:
    """The settings that are not the same in all these runs."""
    every = [settings_of(run) for run in runs]
    names = sorted({name for own in every for name in own})
    return [name for name in names if len({own.get(name) for own in every}) > 1]


def split(runs: Iterable[Run], names: Sequence[str]) -> dict[tuple[Any, ...], list[Run]]:
    """The runs that have each combination of values, in the order of the values."""
    members: defaultdict[tuple[Any, ...], list[Run]] = defaultdict(list)
    for run in runs:
        members[tuple(value_of(run, name) for name in names)].append(run)
    return {key: members[key] for key in sorted(members, key=lambda key: tuple(map(_order, key)))}


def group_of(label: str, runs: list[Run], names: Sequence[str]) -> Group:
    values = {name: {settings_of(run).get(name) for run in runs} for name in names}
    return Group(label, runs, {name: tuple(sorted(own, key=_order)) for name, own in values.items()})


def grouped(runs: Sequence[Run], by: Sequence[str] = (), names: Sequence[str] | None = None) -> list[Group]:
    """By the settings `by`, or else by `names`, which are by default all that vary.

    The first is the group nearest to all the others, such as the whole in an ablation.
    """
    names = varying(runs) if names is None else names
    groups = {key: group_of("", members, names) for key, members in split(runs, by or names).items()}
    if not groups:
        return []
    sharing = Counter(setting for group in groups.values() for setting in group.settings.items())
    first = max(groups, key=lambda key: sum(sharing[setting] for setting in groups[key].settings.items()))
    keys = [first, *(key for key in groups if key != first)]
    labels = [
        joined(dict(zip(by, key, strict=True))) if by else _label(groups[key], groups[first]) for key in keys
    ]
    if len(set(labels)) < len(labels) or max(map(len, labels)) > _LABEL_CHARS:
        labels = [_name(groups[key], place) for place, key in enumerate(keys, 1)]
    return [Group(label, groups[k].runs, groups[k].settings) for label, k in zip(labels, keys, strict=True)]


def setting_named(name: str, runs: Sequence[Run]) -> str:
    """The setting that the user means, who may have typed it as an option."""
    names = [*sorted({own for run in runs for own, v in settings_of(run).items() if v is not None}), *LABELS]
    for spelling in (name, name.lstrip("-").replace("-", "_")):
        if spelling in names:
            return spelling
    near = did_you_mean(name, names)
    raise BadInput(f"No run has a setting {name!r}.{near} They have: {', '.join(names)}.")


def setting_text(value: Any) -> str:
    return "-" if value is None else clipped(str(value), 60)


def joined(settings: dict[str, Any]) -> str:
    given = {name: value for name, value in settings.items() if value is not None} or settings
    return ", ".join(f"{clipped(name, 60)}={setting_text(value)}" for name, value in given.items())


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict) and name != GOAL_KEY:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield (
                prefix + name,
                json.dumps(value, ensure_ascii=False) if isinstance(value, list | bool | dict) else value,
            )


def _order(value: Any) -> tuple[int, float, str]:
    if value is None or isinstance(value, str):
        return (0, 0, "") if value is None else (2, value != "before", value)
    return 1, value, ""


def _label(group: Group, baseline: Group) -> str:
    if not group.settings:
        return "all runs"
    own = {name: values[0] for name, values in group.settings.items()}
    rules = group.runs[0]["rules"]
    if rules is None or sum(name in own for name in RULES) < 2:
        return joined(own)
    others = {name: value for name, value in own.items() if name not in RULES}
    if rules != "custom":
        return joined({"rules": rules} | others)
    arm = "before" if baseline.runs[0]["rules"] == "before" else "after"
    return joined({name: own[name] for name in RULES if own.get(name, arm) != arm} | others)


def _name(group: Group, place: int) -> str:
    more = f" +{len(group.runs) - 1}" if len(group.runs) > 1 else ""
    return f"{place}: {clipped(group.runs[0]['run'], 28)}{more}"
