"""The gate: whether a candidate beats its parent, as a pure function of the measurements so far.

A trial is a `Gated` event. `Gate.look` fills in its verdict, which is final or names the program to measure
next. While no program has ever measured differently twice, the score is exact and one measurement decides.
"""

import math
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace as changed
from statistics import median

import msgspec
from msgspec.structs import replace

from evstore.events.code import Gated, Measured
from evstore.rules.gate_noise import (
    FAR,
    Gap,
    Link,
    NoiseModel,
    Reading,
    Repeat,
    gap_between,
    noise_of,
    since_jump,
)
from evstore.rules.gate_odds import Belief, Odds
from evstore.rules.pool import mean_score

ADMISSION = "gate"
"""The name of this rule in a run's settings. Any change to what it decides needs a new name."""

KEEP, DISCARD, CRASH = FINAL = ("keep", "discard", "crash")
CANDIDATE, PARENT = "candidate", "parent"
FITNESS, STACK, PRUNE, MIX = "fitness", "stack", "prune", "mix"
"""What a trial is of: a new edit, edits that won elsewhere, a removal, or a change that mixes call for."""
BASELINE, PROOF, HOLDOUT = "baseline", "proof", "holdout"

DEFAULT_REPEATS = 16
_WINDOW, _REPEATS_REMEMBERED, _GAPS_REMEMBERED = 64, 120, 150
_FRESH_TO_KEEP, _FRESH_TO_DISCARD = 16, 32
"""A verdict needs a measurement of the parent among this many of the latest."""
_SLUMP = 4.0
"""Two scores in a row that are this many times the noise below the parent's may be the machine's doing."""
_LEAST_PRICES = {STACK: 0.005, PRUNE: 0.005, MIX: 0.05}
"""In usual gains, the least that an evaluation must be worth for edits that have been judged before."""
_SPENDING = 0.19
"""The share of its further `repeats` that the average trial may use. Past that the price climbs."""
_SAVING, _MOST_SAVED = 0.06, 130
"""The part of that share which is saved for mixes, where an evaluation tells more; and a cap on the sum."""
_REPEATS_TO_LEARN = 12
"""Until there are so many repeats, each also teaches the noise, and so is cheaper."""
_MIXES_A_REPEAT, _MIXES_BEYOND, _MOST_MIXES = 0.25, 1.1, 240
"""Caps on a proof's mixes: a trial's for each further repeat, a trial's beyond its spending, and in all."""
_AFTER_MIXES = 24
"""The evaluations that the rest of a proof is expected to take."""
_HEAD_START, _LEAST_ROOM = 5, 12
"""Evaluations that even the shortest run may use: in its trials beyond their share, and for mixes."""
_OWN_SHARE, _FORESEEN = 0.8, 1.12
"""The candidate's share of the luck in a first gap; how much a repeat narrows when that luck is taken out."""
_PARENT_SHARE = 0.7
"""The parent is measured when it adds more than this share of the candidate's variance to the gap's."""


class Evidence(msgspec.Struct, kw_only=True):
    """All that the gate remembers. It holds no figure but those of events, and does not grow with the run."""

    count: int = 0
    trials: int = 0
    judge: str | None = None
    noisy: bool = False
    readings: list[Reading] = []
    latest: dict[int, Reading] = {}
    failed: list[int] = []
    repeats: list[Repeat] = []
    repeats_seen: int = 0
    links: dict[int, Link] = {}
    luck: dict[int, float] = {}
    """How much of a candidate's first measurement is believed to be noise, until it has a second."""
    gaps: list[tuple[float, float]] = []


class Gate:
    """Judges trials. `repeats` caps the evaluations of the candidate in a trial, and those of its parent.

    Example:
        gate, trial = Gate(), Gated(round=1, id=1, parent=0, phase=FITNESS)
        while (trial := gate.look(trial)).verdict not in FINAL:
            gate.record(measure(wanted(trial)))
    """

    def __init__(self, evidence: Evidence | None = None, repeats: int | None = None) -> None:
        self._known = _copied(evidence or Evidence())
        self.repeats = repeats or DEFAULT_REPEATS
        self._noise: NoiseModel | None = None

    @property
    def count(self) -> int:
        """The measurements that it has seen."""
        return self._known.count

    @property
    def noise(self) -> NoiseModel | None:
        """None while the score seems exact."""
        if self._noise is None and self._known.noisy:
            # Once there are many repeats, the fit is renewed only with every fourth.
            repeats, newest = self._known.repeats, self._known.repeats_seen % 4
            settled = repeats[-_REPEATS_REMEMBERED - newest : len(repeats) - newest]
            self._noise = noise_of(tuple(settled if sum(a != b for a, b, _ in settled) >= 20 else repeats))
        return self._noise

    @property
    def trials(self) -> int:
        """The new edits that it has judged."""
        return self._known.trials

    @property
    def mixes(self) -> int:
        """How many evaluations a proof may spend on mixes of doubtful edits."""
        if not self._known.noisy:
            return 0
        room = max(self._budget + _MIXES_BEYOND * self.trials - self.count - _AFTER_MIXES, _LEAST_ROOM)
        return int(min(_MIXES_A_REPEAT * (self.repeats - 1) * self.trials, room, _MOST_MIXES))

    def odds(self, unit: float) -> Odds:
        """What the edits so far have taught, where the noise is `unit`."""
        return Odds.learnt(tuple(self._known.gaps), unit, self.repeats)

    def latest(self, id: int) -> float | None:
        """The last score of a program. More is better."""
        return self._known.latest[id].value if id in self._known.latest else None

    def is_failing(self, id: int) -> bool:
        """Whether a program's evaluations have failed twice more than they have since succeeded."""
        return self._known.failed.count(id) >= 2

    def saved(self, alive: Collection[int] | None = None) -> Evidence:
        """What a later gate needs. `alive`, if given, are the only programs that it may meet again."""
        known = self._known
        if alive is None:
            return _copied(known)
        recent = {*alive, *(reading.id for reading in known.readings)}
        return replace(
            _copied(known),
            latest={id: reading for id, reading in known.latest.items() if id in alive},
            failed=[id for id in known.failed if id in alive],
            luck={id: luck for id, luck in known.luck.items() if id in alive},
            links={id: link for id, link in known.links.items() if id in recent},
        )

    def record(self, measured: Measured) -> None:
        """Learn from a measurement. One by another evaluator makes it forget all before."""
        if measured.phase in (PROOF, HOLDOUT):
            return
        if measured.judge != self._known.judge:
            self._known = Evidence(count=self.count, trials=self._known.trials, judge=measured.judge)
            self._noise = None
        known = self._known
        known.count += 1
        if measured.loss is None:
            known.failed.append(measured.id)
            return
        reading = Reading(known.count, measured.id, 0.0 - measured.loss)
        if (last := known.latest.get(measured.id)) is not None:
            first = last.value
            # A candidate is measured again because it did well, so its two scores lie too far apart.
            if (luck := known.luck.pop(measured.id, 0.0)) and first != reading.value:
                first = finite(reading.value + _FORESEEN * (first - luck - reading.value))
            repeats = [*known.repeats, Repeat(first, reading.value, reading.number - last.number)]
            known.repeats = repeats[-_REPEATS_REMEMBERED - 3 :]
            known.repeats_seen += 1
            known.noisy, self._noise = any(one.first != one.second for one in known.repeats), None
        if measured.id in known.failed:
            known.failed.remove(measured.id)
        known.latest[measured.id] = reading
        known.readings = [*known.readings[1 - _WINDOW :], reading]

    def look(self, trial: Gated) -> Gated:
        """The trial with a new verdict. Call it first with none, then after each measurement it asks for."""
        ruled = self._ruled(
            replace(
                trial,
                after=self.count,
                evaluations=trial.evaluations + (trial.verdict == CANDIDATE),
                parent_evaluations=trial.parent_evaluations + (trial.verdict == PARENT),
            )
        )
        self.note(ruled)
        return ruled

    def note(self, trial: Gated) -> None:
        """Learn from a verdict."""
        known = self._known
        if trial.id not in known.links:
            known.links[trial.id] = Link(trial.parent, trial.earlier, trial.earlier_error or 0.0)
            known.trials += trial.phase == FITNESS
        if trial.phase != FITNESS:
            return
        if trial.evaluations == 1 and trial.measured is not None and trial.gain is not None:
            known.luck[trial.id] = _OWN_SHARE * (trial.measured - trial.gain)
        if trial.verdict in (KEEP, DISCARD) and trial.measured is not None and trial.error:
            known.gaps = [*known.gaps[1 - _GAPS_REMEMBERED :], (trial.measured, trial.error)]

    def follow(self, measurements: Sequence[Measured], trials: Sequence[Gated]) -> Iterator[Gated]:
        """Record the measurements, and yield each logged verdict at the point where it was reached."""
        waiting = list(reversed(measurements))
        for trial in trials:
            while waiting and self.count < trial.after:
                self.record(waiting.pop())
            yield trial
        while waiting:
            self.record(waiting.pop())

    def _ruled(self, trial: Gated) -> Gated:
        known = self._known
        if trial.id in known.failed:  # a program that works only at times is no result
            return replace(
                trial, verdict=CRASH, loss=None, measured=None, error=None, gain=None, low=None, high=None
            )
        if not trial.evaluations:
            return replace(trial, verdict=CANDIDATE)
        noise = self.noise
        readings = known.readings if noise is None else since_jump(known.readings, noise, trial.parent)
        own, above = ([one for one in readings if one.id == id] for id in (trial.id, trial.parent))
        may_ask = trial.parent_evaluations < (2 if trial.parent in known.failed else self.repeats)
        if trial.parent not in known.latest and not may_ask:  # anything that works beats a parent that cannot
            return replace(trial, verdict=KEEP, loss=0.0 - known.latest[trial.id].value)
        if trial.parent not in known.latest or (noise and not above and may_ask):
            return replace(trial, verdict=PARENT)
        if noise and not own and trial.evaluations < self.repeats:
            return replace(trial, verdict=CANDIDATE)
        latest, parent_latest = known.latest[trial.id], known.latest[trial.parent]
        if noise is None:
            gain = finite(latest.value - parent_latest.value)
            verdict = KEEP if gain > 0 or (gain == 0 and trial.phase == PRUNE) else DISCARD
            figures = {"measured": gain, "error": 0.0, "gain": gain, "low": gain, "high": gain}
            return replace(trial, verdict=verdict, loss=0.0 - latest.value, **figures)

        older = sorted(one for one, seen in ((latest, own), (parent_latest, above)) if not seen)
        gap = gap_between([*older, *readings], known.links, noise, trial.id, trial.parent)
        if abs(gap.size) > FAR / 2:
            gap = changed(gap, size=finite(finite(latest.value - parent_latest.value) / gap.unit))
        values = [one.value for one in own or [latest]]
        middle = median(each / 2 for each in values) * 2
        usual = [each for each in values if abs(each - middle) <= 4 * noise.at(middle)] or values
        # A keep rests on both being measured in turn, unless it has other evidence or too few to spend.
        is_frugal = noise.is_plain and self.repeats <= 3
        age = (self.count - parent_latest.number) / (2 if is_frugal else 1)
        in_turn = (own or [latest])[0].number < parent_latest.number
        may_skip = is_frugal or (noise.is_plain and trial.earlier is not None)
        slump = parent_latest.value - _SLUMP * gap.unit
        stale = {
            KEEP: not (in_turn or (may_skip and age < _FRESH_TO_KEEP)),
            DISCARD: age >= _FRESH_TO_DISCARD or all(one.value < slump for one in known.readings[-2:]),
        }
        return self._weighed(replace(trial, loss=0.0 - mean(usual)), gap, noise, stale, may_ask)

    @property
    def _budget(self) -> float:
        return (1 + _SPENDING * (self.repeats - 1)) * self.trials

    def _price(self, trial: Gated, odds: Odds) -> float:
        if trial.phase != FITNESS:
            return max(odds.price, _LEAST_PRICES[trial.phase] * odds.stake)
        saved = min(_SAVING * (self.repeats - 1) * self.trials, _MOST_SAVED)
        excess = min(max(self.count + saved - self._budget - _HEAD_START, 0) / 6, 5)
        return odds.price * math.exp(excess) * min(self._known.repeats_seen / _REPEATS_TO_LEARN, 1) ** 2

    def _weighed(
        self, trial: Gated, gap: Gap, noise: NoiseModel, stale: dict[str, bool], may_ask: bool
    ) -> Gated:
        unit = gap.unit
        odds = self.odds(unit)
        prior, penalty = _expected(trial, odds)
        belief = prior.given(gap.size, gap.variance, noise.outliers if trial.evaluations == 1 else 0.0)

        left = self.repeats - trial.evaluations
        keeps, unclear = decision(belief, penalty, self._price(trial, odds), left)
        parent_matters = round(gap.variance - (1 + _PARENT_SHARE) * gap.own_variance, 6) > 0
        verdict = KEEP if keeps else DISCARD
        if may_ask and (
            (stale[verdict] and not unclear) or gap.parent_is_off or (unclear and parent_matters)
        ):
            verdict = PARENT
        elif unclear or (keeps and left and trial.evaluations == 1 and trial.earlier is None):
            verdict = CANDIDATE

        size, error = gap.size, math.sqrt(gap.variance)
        gain, deviation = (belief.mean, belief.deviation) if abs(size) < 8 * error else (size, error)
        measured, error = (rounded(each * unit, error * unit) for each in (size, error))
        return replace(
            trial, verdict=verdict, measured=measured, error=error, **believed(gain, deviation, unit)
        )


def _expected(trial: Gated, odds: Odds) -> tuple[Belief, float]:
    """What is believed before a trial's own measurements, and what a keep costs if that does not help."""
    error = trial.earlier_error or 0.0
    if trial.earlier is None:
        return odds.prior, odds.penalty
    if trial.phase == MIX:  # the change is decided already, unless it proves to be far from what it seemed
        return odds.foreseen(trial.earlier, error), -odds.penalty - 2 * error / odds.unit
    if trial.phase == PRUNE:  # to take out an idle edit is to earn its penalty back
        return odds.about(-trial.earlier, error).reversed(), -odds.penalty
    return odds.about(trial.earlier, error), odds.penalty


def believed(gain: float, deviation: float, unit: float) -> dict[str, float]:
    """A gain and its 95% interval in the score's units, as events hold them."""
    sizes = {"gain": gain, "low": gain - 1.96 * deviation, "high": gain + 1.96 * deviation}
    return {name: rounded(size * unit, max(deviation, 0.1) * unit) for name, size in sizes.items()}


def decision(
    belief: Belief, penalty: float, price: float, left: int, variance_of_one: float = 1.6
) -> tuple[bool, bool]:
    """Whether to keep as things stand, and whether one of the `left` evaluations is worth its price.

    `variance_of_one` is that of the gap that one evaluation measures. At times it must go to the parent.
    """
    unclear = left > 0 and round(belief.worth_of_measuring(penalty, left, variance_of_one) - price, 6) > 0
    return round(belief.worth(penalty), 6) > 0, unclear


def wanted(trial: Gated) -> int:
    """The program that an undecided trial needs measured."""
    return trial.id if trial.verdict == CANDIDATE else trial.parent


def finite(value: float) -> float:
    """A difference between the two ends of the floats would not be."""
    return max(min(value, sys.float_info.max), -sys.float_info.max)


def mean(values: Sequence[float]) -> float:
    """Exact for equal values, and safe from overflow."""
    return mean_score(values[0], values)


def rounded(value: float, error: float) -> float:
    """To about a hundredth of its error, so that another processor's last bits change nothing."""
    digits = 2 - math.floor(math.log10(finite(error)) + 0.123) if error > 0 else 300
    return finite(value) if abs(value) > 1e300 else round(value, digits) + 0.0


def _copied(evidence: Evidence) -> Evidence:
    return replace(
        evidence,
        latest=dict(evidence.latest),
        failed=list(evidence.failed),
        links=dict(evidence.links),
        luck=dict(evidence.luck),
    )
