"""A user's own problem, as a kind of run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from random import Random
from typing import Any, Protocol, TypeVar

from evstore.errors import BadInput
from evstore.events.spec import Spec
from evstore.problems import plain
from evstore.problems.custom.attributes import attributes_of, unreserved
from evstore.problems.custom.loop import MOST_LANE_DRAWS, ProblemLoop
from evstore.problems.custom.scoring import Scoring, by_name
from evstore.problems.custom.walker import CROSSOVER, ProblemWalker, codec_of
from evstore.rules.switches import Rules
from evstore.search.options import AT_START
from evstore.search.walks.settings import WalkOptions, walk_settings
from evstore.secrets import Secrets

G = TypeVar("G")


@dataclass(frozen=True, kw_only=True)
class ProblemOptions(WalkOptions):
    """The options of `evstore.run` for a problem of your own."""

    problem: Any = None
    settings: Mapping[str, Any] | None = field(default=None, metadata=AT_START)
    """What `compare` groups runs by, beside the problem's attributes."""


WHAT, OPTIONS, RULES = "a search of your own problem", ProblemOptions, Rules
EXECUTES = False
contents, loop = plain.PlainContents, ProblemLoop


class Problem(Protocol[G]):
    """What `evstore.run` searches. Take all randomness from `random`, and one seed gives one history.

    A candidate is text, bytes, numbers, a numpy array or a container of these. Its public attributes are
    stored as the run's settings. A problem may also have:

    - `crossover(parent, donor, random)`, which becomes one more operator;
    - `objectives` and `constraints`, as `evstore.record` takes them;
    - `higher_is_better = True`, for measures and scores that should rise;
    - `weights`, a dict of how much each measure counts in the loss (1 unless given);
    - `evaluate(candidate) -> float`, a slower and truer judge of the front;
    - `lane_draws`, the draws that a lane makes in a round (16, and more as the run grows);
    - `dump(candidate) -> bytes` and `load(data)`, for any other kind of candidate.
    """

    @property
    def operators(self) -> Sequence[str]:
        """The names that `mutate` is given."""

    def seed(self, random: Random) -> G:
        """A candidate to start from, made with `random`."""

    def mutate(self, parent: G, operator: str, random: Random) -> G | None:
        """What `operator` makes of `parent` with `random`, or None if it has nothing to do.

        `parent` is a copy, and may be changed in place.
        """

    def measure(self, candidate: G) -> Mapping[str, float] | float:
        """The measures of `candidate` by name, or its one number."""


def prepare(options: ProblemOptions) -> Spec:
    """Try the problem on one seed, to learn its measures."""
    own, secrets = _own(options), Secrets(warn=options.warn)
    attributes = unreserved(secrets.hide_settings(attributes_of(own)))
    given = unreserved(secrets.hide_settings({} if options.settings is None else options.settings), "problem")
    encode, decode = codec_of(own)
    encoded = encode(seed := own.seed(Random(options.random_seed)))
    back = decode(encoded)
    if not hasattr(own, "dump") and type(back) is not type(seed) and not hasattr(seed, "item"):
        raise BadInput(f"A {type(seed).__name__} cannot be stored as it is. Give the problem dump and load.")
    scoring = Scoring.declared(own, by_name(own, own.measure(back)))
    settings = walk_settings(
        options,
        loss_weights=scoring.weights,
        lane_draws=getattr(own, "lane_draws", 16),
        merges=False,
        least_parents=2,
        least_gain=1e-6,
        near_tie=0.0,
    )
    settings |= {"problem": type(own).__name__} | scoring.goal.settings()
    if not hasattr(own, "lane_draws"):
        settings["most_lane_draws"] = MOST_LANE_DRAWS
    if crosses := _crosses(own):
        settings[CROSSOVER] = True
    return Spec(
        kind="custom",
        random_seed=options.random_seed,
        settings=settings | attributes | given,
        operators=_operators(own, crosses),
        measures=scoring.names,
        higher_is_better=scoring.goal.higher_is_better,
        about={
            "suffix": {b"b": ".bin", b"a": ".npy", b"t": ".txt"}.get(encoded[:1], ".json"),
            "attributes": sorted(attributes.keys() - given.keys()),
        },
    )


def retuned(spec: Spec, options: ProblemOptions) -> Spec:
    """With the attributes that the problem has now, so that the log says what each round ran under."""
    attributes = unreserved(Secrets(warn=options.warn).hide_settings(attributes_of(_own(options))))
    logged = spec.about.get("attributes", ())
    changed = {
        name: value for name, value in attributes.items() if name in logged and value != spec.settings[name]
    }
    if changed:
        options.warn(f"The problem's {', '.join(changed)} changed. The measures so far stay as they were.")
    return replace(spec, settings=spec.settings | changed)


def problem(spec: Spec, options: ProblemOptions) -> ProblemWalker:
    """The user's problem, as workers hold it."""
    own, crosses = _own(options), spec.settings.get(CROSSOVER) is True
    if _operators(own, crosses and _crosses(own)) != spec.operators:
        raise BadInput(f"This is not the run's problem: that had the operators {', '.join(spec.operators)}.")
    return ProblemWalker(own, spec.operators, crosses, Scoring.of(spec))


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


def _operators(own: Any, crosses: bool) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*own.operators, *[CROSSOVER] * crosses]))


def _crosses(own: Any) -> bool:
    if not callable(getattr(own, CROSSOVER, None)):
        return False
    try:
        signature(own.crossover).bind("parent", "donor", "random")
    except TypeError:
        raise BadInput(
            "A problem's crossover is called as crossover(parent, donor, random). Change or rename it."
        ) from None
    return True
