"""The first level of replay: a driven run's rules, checked from its log alone, whichever release wrote it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from evstore import events
from evstore.errors import BadInput
from evstore.events.spec import Spec
from evstore.replay.choices import Shown, Weights
from evstore.replay.columns import Columns
from evstore.replay.difference import forbid
from evstore.replay.facts import Facts, Rounds, require_unjudged
from evstore.replay.gate import GateGamesRule, GateRule
from evstore.replay.lanes import LaneRule
from evstore.replay.programs import MajorityRule, PoolRule
from evstore.store import hashes
from evstore.store.stretches import Logged, Stretch

DERIVED = (
    "verdicts",
    "losses",
    "gains",
    "charges",
    "rewards",
    "policy weights",
    "operator choices",
    "admissions",
)


class AdmissionRule(Protocol):
    def check(self, rounds: Rounds, spec: Spec) -> None:
        """Raise a `Difference` unless these rounds follow from those before. `Facts` already has them."""

    def close(self, stretch: Stretch, spec: Spec) -> None:
        """The same for one closing batch, which is no part of the history and which `Facts` never sees."""


ADMISSIONS: dict[str, Callable[[Facts, Weights], AdmissionRule]] = {
    "lane": LaneRule,
    "pool": PoolRule,
    "majority": MajorityRule,
    "gate": GateRule,
    "gate-games": GateGamesRule,
}
"""By the value of a run's setting `admission`. Stores name these, so none may change: add another instead."""

_UNNAMED = {"svg": "lane", "custom": "lane", "scores": "pool", "games": "majority"}
_MAY_HOLD: dict[str, set[type[events.Event]]] = {
    hashes.START: {events.Started, events.Given, events.Named},
    hashes.RETUNE: {events.Retuned, events.Upgraded},
    hashes.NOTE: {events.Launched, events.Forked, events.Ended, *events.labels.EVENTS},
    hashes.ANSWER: {events.Answered},
    hashes.CHECKPOINT: {events.Kept, events.Checkpointed},
}
_MAY_HOLD[hashes.ROUND] = _MAY_HOLD[hashes.CLOSING] = {*events.KINDS} - {
    events.Started, events.Given, events.Answered, events.Checkpointed,
    *_MAY_HOLD[hashes.RETUNE], *_MAY_HOLD[hashes.NOTE],
}  # fmt: skip


def admission_of(spec: Spec) -> str:
    return spec.rule("admission") or _UNNAMED.get(spec.kind, "")


class RuleChecker:
    def __init__(self, shown: Shown) -> None:
        self._facts, self._weights = Facts(), Weights(shown)
        self._rules: dict[str, AdmissionRule] = {}

    def check(self, stretch: Stretch, spec: Spec) -> None:
        """The settings may change only with its last batch."""
        name = admission_of(spec)
        if name not in ADMISSIONS:
            raise BadInput(f"This evstore knows no admission rule {name!r}. Upgrade evstore.")
        if name not in self._rules:
            self._rules[name] = ADMISSIONS[name](self._facts, self._weights)
        if stretch.seals[0] is not None and stretch.seals[0].occasion == hashes.CLOSING:
            self._rules[name].close(stretch, spec)
            require_unjudged(made := Columns(stretch, events.Drawn), np.ones(len(made), bool))
            return
        if not stretch.seqs.keys() - _MAY_HOLD[hashes.NOTE]:
            return
        rounds = Rounds(stretch)
        self._facts.add(rounds)
        self._weights.check(rounds, spec)
        self._rules[name].check(rounds, spec)


def check_occasion(run: str, logged: Logged, occasion: str) -> None:
    """A decision in a batch that the digest leaves out would change a history without changing its name."""
    forbid(run, logged, logged.seqs.keys() - _MAY_HOLD.get(occasion, set()))
