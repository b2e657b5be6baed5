"""A user's own problem, adapted to the walking loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol, TypeVar

import numpy as np

from evstore.errors import BadInput
from evstore.events.spec import Spec
from evstore.problems import plain
from evstore.rules.screen import survives
from evstore.rules.switches import Rules
from evstore.search.outside import Outside
from evstore.search.walks.loop import WalkLoop
from evstore.search.walks.settings import WalkOptions, walk_settings
from evstore.search.walks.steps import loss_of
from evstore.search.walks.walker import Judged, Lane, Measured, Seed, Seeding, Walk

G = TypeVar("G")


@dataclass(frozen=True, kw_only=True)
class ProblemOptions(WalkOptions):
    problem: Any = None


WHAT, OPTIONS, RULES = "a search of your own problem", ProblemOptions, Rules
EXECUTES = False
contents = plain.PlainContents


class Problem(Protocol[G]):
    """What `evstore.run` searches. Take all randomness from `random`, and one seed gives one history.

    A candidate is text, bytes, a numpy array or what JSON can hold. A problem may also have:

    - `dump(candidate) -> bytes` and `load(data)`, for any other kind of candidate;
    - `evaluate(candidate) -> float`, a slower and truer judge of the front;
    - `higher_is_better = True`, for measures and scores that should rise;
    - `weights`, a dict of how much each measure counts (1 unless given);
    - `lane_draws`, the draws that a lane makes in a round (16).
    """

    @property
    def operators(self) -> Sequence[str]: ...

    def seed(self, random: Random) -> G: ...

    def mutate(self, parent: G, operator: str, random: Random) -> G | None:
        """None when the operator has nothing to do. `parent` is a copy, and may be changed in place."""

    def measure(self, candidate: G) -> Mapping[str, float] | float: ...


def prepare(options: ProblemOptions) -> Spec:
    own = _own(options)
    higher_is_better = bool(getattr(own, "higher_is_better", False))
    seed = own.seed(Random(options.random_seed))
    encoded = _encode(own, seed)
    back = _decode(own, encoded)
    if not hasattr(own, "dump") and type(back) is not type(seed):
        raise BadInput(f"A {type(seed).__name__} cannot be stored as it is. Give the problem dump and load.")
    names = tuple(_by_name(own, own.measure(back)))
    weights = getattr(own, "weights", {})
    if unknown := weights.keys() - set(names):
        raise BadInput(f"The problem has a weight for {unknown.pop()!r}, but measures {', '.join(names)}.")
    settings = walk_settings(
        options,
        loss_weights=tuple(float(weights.get(name, 1)) * (-1 if higher_is_better else 1) for name in names),
        lane_draws=getattr(own, "lane_draws", 16),
        merges=False,
        least_parents=2,
        least_gain=1e-6,
        near_tie=0.0,
    )
    return Spec(
        kind="custom",
        random_seed=options.random_seed,
        settings=settings | {"problem": type(own).__name__},
        operators=tuple(own.operators),
        measures=names,
        higher_is_better=higher_is_better,
        about={"suffix": {b"b": ".bin", b"a": ".npy", b"t": ".txt"}.get(encoded[:1], ".json")},
    )


def problem(spec: Spec, options: ProblemOptions) -> "Adapter":
    own = _own(options)
    if tuple(own.operators) != spec.operators:
        raise BadInput(f"This is not the run's problem: that had the operators {', '.join(spec.operators)}.")
    return Adapter(
        own, spec.operators, spec.measures or (), spec.settings["loss_weights"], spec.higher_is_better
    )


def loop(spec: Spec, problem: "Adapter | None") -> WalkLoop:
    return WalkLoop(spec, problem)


@dataclass(frozen=True)
class Adapter:
    """Holds candidates encoded, so that a resumed run sees exactly what an unbroken one does."""

    own: Any
    operators: Sequence[str]
    names: Sequence[str]
    weights: Sequence[float]
    higher_is_better: bool

    def seeds(self, seeding: Seeding[bytes], outside: Outside) -> list[Seed[bytes]]:
        random = Random(seeding.random_seed)
        return [Seed(content=_encode(self.own, self.own.seed(random))) for _ in range(seeding.count)]

    def dump(self, content: bytes) -> bytes:
        return content

    def load(self, data: bytes) -> bytes:
        return data

    def measure(self, content: bytes) -> Measured:
        measures = self._measures(content)
        if not np.isfinite(measures).all():
            raise BadInput(
                f"A seed has no finite measures: {dict(zip(self.names, measures.tolist(), strict=True))}."
            )
        return Measured(measures=measures.tolist(), size=len(content) - 1, fingerprint=plain.hashed(content))

    def walk(self, lane: Lane[bytes]) -> Walk[bytes]:
        random, head, head_step = Random(lane.random_seed), lane.parent, -1
        at_head = np.array(lane.measures)
        made: list[bytes | None] = []
        rows, same = (
            np.full((len(lane.operators), len(self.names)), np.nan),
            np.zeros(len(lane.operators), bool),
        )
        for step, operator in enumerate(lane.operators):
            child = self.own.mutate(_decode(self.own, head), self.operators[operator], random)
            made.append(data := None if child is None else _encode(self.own, child))
            if data is None:
                continue
            same[step] = data == head
            rows[step] = at_head if same[step] else self._measures(data)
            passed = np.isfinite(rows[step]).all() and not same[step]
            if survives(passed, loss_of(rows[step], self.weights), loss_of(at_head, self.weights)):
                head, head_step, at_head = data, step, rows[step]
        return Walk(
            element=[None] * len(made),
            edit=[None] * len(made),
            measures=rows,
            valid=np.isfinite(rows).all(axis=1),
            same_bytes=same,
            used_donor=np.zeros_like(same),
            size=np.array([len(data or b"") - 1 for data in made]),
            head=head,
            head_step=head_step,
            fingerprint=np.array([plain.hashed(data or b"") for data in made]),
            contents=made,
        )

    def merge(self, parent: bytes, heads: Sequence[bytes]) -> Walk[bytes]:
        raise TypeError("A user's problem runs with merges off.")

    def evaluate(self, content: bytes) -> Judged:
        if hasattr(self.own, "evaluate"):
            score = float(self.own.evaluate(_decode(self.own, content)))
        else:
            score = float(loss_of(self._measures(content), self.weights)) * (
                -1 if self.higher_is_better else 1
            )
        if not np.isfinite(score):
            raise BadInput(f"The problem's evaluate returned {score}, and must return a finite number.")
        return Judged(score=score)

    def _measures(self, content: bytes) -> Any:
        measured = _by_name(self.own, self.own.measure(_decode(self.own, content)))
        return np.array([measured.get(name) for name in self.names], float)


def _own(options: ProblemOptions) -> Any:
    own = options.problem
    if own is None:
        raise BadInput("This run searched a problem of your own. Pass it again: evstore.resume(db, problem).")
    for name in ("operators", "seed", "mutate", "measure"):
        if not hasattr(own, name):
            raise BadInput(
                f"A problem needs `{name}`, and {type(own).__name__} has none. See evstore.Problem."
            )
    if not own.operators or len(set(own.operators)) < len(own.operators):
        raise BadInput("A problem needs at least one operator, each with a name of its own.")
    return own


def _by_name(own: Any, measured: Any) -> Mapping[str, Any]:
    if isinstance(measured, Mapping):
        return measured
    return {"score" if getattr(own, "higher_is_better", False) else "value": measured}


def _encode(own: Any, candidate: Any) -> bytes:
    return plain.encode(own.dump(candidate) if hasattr(own, "dump") else candidate)


def _decode(own: Any, data: bytes) -> Any:
    return own.load(plain.decode(data)) if hasattr(own, "dump") else plain.decode(data)
