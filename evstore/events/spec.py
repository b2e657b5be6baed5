"""Everything that decides a run's history, as it is written at the start of its log."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, NamedTuple

from evstore.errors import BadInput
from evstore.events import Given, Named, Retuned, Started, Upgraded
from evstore.events.batch import Batch

UNDRIVEN = ("recorded", "imported")
"""The kinds of run whose choices were another program's."""


class Versions(NamedTuple):
    """What made a driven run. Each is raised when equal settings and answers would give another history."""

    strategy: int = 0
    """Of its loop, which chooses parents, evictions and checks."""
    problem: int = 0
    """Of its operators and measures."""


@dataclass(frozen=True, kw_only=True)
class Spec:
    kind: str
    random_seed: int | None
    settings: dict[str, Any]
    """Flat JSON with the rules by name and every constant. It is digested: no path, address or key."""
    operators: tuple[str, ...]
    measures: tuple[str, ...] | None
    """The measures that feed decisions. A loop names others as they appear. None: all of them do."""
    higher_is_better: bool = False
    policy_window: int = 8
    policy_floor: float = 0.03
    inputs: tuple[Given, ...] = ()
    about: dict[str, Any] = field(default_factory=dict)
    """Not digested, and never trusted when read back: the target's path, library versions.

    `default_draws`, if present, is the budget of a run that is given none.
    """
    versions: Versions = field(default_factory=Versions)

    def input(self, name: str) -> bytes:
        return {item.name: item.data for item in self.inputs}[name]

    def rule(self, name: str) -> str | None:
        """The value that a driven run gives a named rule. Other runs' settings are their authors' own."""
        return None if self.kind in UNDRIVEN else self.settings.get(name)

    def after(self, changes: Batch) -> "Spec":
        """As it is once these changes of settings and versions are made."""
        spec = self
        for retuned in changes.events(Retuned)[-1:]:
            spec = replace(spec, settings=json.loads(retuned.settings))
        for upgraded in changes.events(Upgraded)[-1:]:
            versions = Versions(upgraded.strategy, upgraded.problem)
            spec = replace(spec, versions=versions, operators=tuple(upgraded.operators))
        return spec

    def opening(self, at: datetime | None) -> Batch:
        started = Started(
            kind=self.kind,
            random_seed=self.random_seed,
            settings=canonical(self.settings),
            operators=list(self.operators),
            higher_is_better=self.higher_is_better,
            deciding_measures=None if self.measures is None else len(self.measures),
            policy_window=self.policy_window,
            policy_floor=self.policy_floor,
            engine=self.versions.strategy,
            problem_version=self.versions.problem or None,
            about=canonical(self.about),
            at=at,
        )
        names = (Named(position=place, name=name) for place, name in enumerate(self.measures or (), 1))
        return Batch(started, *self.inputs, *names)

    @classmethod
    def of(cls, opening: Batch) -> "Spec":
        (started,) = opening.events(Started)
        names = tuple(named.name for named in opening.events(Named))
        return cls(
            kind=started.kind,
            random_seed=started.random_seed,
            settings=json.loads(started.settings),
            operators=tuple(started.operators),
            measures=None if started.deciding_measures is None else names,
            higher_is_better=started.higher_is_better,
            policy_window=started.policy_window,
            policy_floor=started.policy_floor,
            inputs=tuple(opening.events(Given)),
            about=json.loads(started.about),
            versions=Versions(started.engine, started.problem_version or started.engine),
        )


def check_run_name(name: object) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise BadInput(f"{name!r} cannot be a run's name. Use printable text.")


def given(name: str, data: bytes, meaning: bytes | None = None) -> Given:
    """An input under a name that holds no path. `meaning` is for equal inputs that differ in bytes."""
    return Given(name=name, data=data, identity=sha256(data if meaning is None else meaning).hexdigest())


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, allow_nan=False)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
