"""Runs in groups of equal settings, and the settings that tell the groups apart."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from evstore import BadInput, Store
from evstore_analysis import sql
from evstore_analysis.wording import clipped

Run = dict[str, Any]
"""A row of `queries/run_figures.sql`."""

RULES = ("screen", "reward", "colour", "move", "normalize", "keep")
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


def runs_named(store: Store, names: str | Sequence[str] | None = None) -> list[Run]:
    """These runs, or all from the oldest on."""
    runs = {run["run"]: run for run in sql.query(store, "run_figures").to_dicts()}
    if not runs:
        raise BadInput("The store holds no run.")
    names = [names] if isinstance(names, str) else names or list(runs)
    for name in names:
        if name not in runs:
            nearest = ", ".join(get_close_matches(name, runs, 10, 0))
            raise BadInput(f"There is no run {name!r}. The runs include: {nearest}.")
    return [runs[name] for name in dict.fromkeys(names)]


def grouped(runs: Sequence[Run], by: Sequence[str] = ()) -> list[Group]:
    """The first is the baseline: the group nearest to all the others, such as the whole in an ablation."""
    settings = {run["run"]: _settings(run) for run in runs}
    names = sorted({name for own in settings.values() for name in own})
    varying = [name for name in names if len({own.get(name) for own in settings.values()}) > 1]
    by = [_known(name, [*names, "rules", "run"]) for name in by]
    members: defaultdict[tuple[Any, ...], list[Run]] = defaultdict(list)
    for run in runs:
        own = {"rules": run["rules"], "run": run["run"]} | settings[run["run"]]
        members[tuple(own.get(name) for name in by or varying)].append(run)

    def values(runs: list[Run], name: str) -> tuple[Any, ...]:
        return tuple(sorted({settings[run["run"]].get(name) for run in runs}, key=_order))

    keys = sorted(members, key=lambda key: tuple(map(_order, key)))
    groups = {key: Group("", members[key], {n: values(members[key], n) for n in varying}) for key in keys}
    if not groups:
        return []
    sharing: defaultdict[tuple[str, tuple[Any, ...]], int] = defaultdict(int)
    for group in groups.values():
        for setting in group.settings.items():
            sharing[setting] += 1
    first = max(keys, key=lambda key: sum(sharing[setting] for setting in groups[key].settings.items()))
    keys = [first, *(key for key in keys if key != first)]
    labels = [
        _joined(dict(zip(by, key, strict=True))) if by else _label(groups[key], groups[first]) for key in keys
    ]
    if len(set(labels)) < len(labels) or max(map(len, labels)) > _LABEL_CHARS:
        labels = [_name(groups[key], place) for place, key in enumerate(keys, 1)]
    return [Group(label, members[key], groups[key].settings) for label, key in zip(labels, keys, strict=True)]


def setting_text(value: Any) -> str:
    return "-" if value is None else clipped(str(value), 60)


def _settings(run: Run) -> dict[str, Any]:
    stored = json.loads(run["settings"])
    own = {
        name: value
        for name, value in _flattened(stored if isinstance(stored, dict) else {})
        # People often pass all their arguments as settings, the random seed among them.
        if not (name.rpartition(".")[2] in _SEED_NAMES and value == run["random_seed"])
    }
    return {"kind": run["kind"], "forked_at": run["forked_at"]} | own


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield (
                prefix + name,
                json.dumps(value, ensure_ascii=False) if isinstance(value, list | bool) else value,
            )


def _known(name: str, names: list[str]) -> str:
    for spelling in (name, name.lstrip("-").replace("-", "_")):
        if spelling in names:
            return spelling
    near = "".join(f" Did you mean {match}?" for match in get_close_matches(name, names, 1))
    raise BadInput(f"No run has a setting {name!r}.{near} They have: {', '.join(names)}.")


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
        return _joined({name: value for name, value in own.items() if value is not None} or own)
    others = {name: value for name, value in own.items() if name not in RULES and value is not None}
    if rules != "custom":
        return _joined({"rules": rules} | others)
    arm = "before" if baseline.runs[0]["rules"] == "before" else "after"
    return _joined({name: own[name] for name in RULES if own.get(name, arm) != arm} | others)


def _joined(settings: dict[str, Any]) -> str:
    return ", ".join(f"{clipped(name, 60)}={setting_text(value)}" for name, value in settings.items())


def _name(group: Group, place: int) -> str:
    more = f" +{len(group.runs) - 1}" * (len(group.runs) > 1)
    return f"{place}: {clipped(group.runs[0]['run'], 28)}{more}"
