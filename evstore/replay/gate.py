"""The admission rules `gate` and `gate-games` of a code search, from the log alone."""

import json
from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from evstore.events import Admitted, Answered, Chosen, Drawn, Event, Folded
from evstore.events.batch import Batch
from evstore.events.code import Assigned, Gated, Judged, Measured, Proved
from evstore.events.spec import Spec
from evstore.replay.choices import Weights
from evstore.replay.difference import Difference, compare
from evstore.replay.facts import NEVER, Facts, Rounds
from evstore.replay.programs import MajorityRule
from evstore.rules import dice, gate_games
from evstore.rules.gate import BASELINE, CRASH, FINAL, FITNESS, PROOF, STACK, Gate, mean
from evstore.rules.gate_intervals import fresh_gain
from evstore.rules.gate_rewards import earned
from evstore.rules.rewards import charged
from evstore.rules.screen import CHANGED, INVALID, NO_OP
from evstore.rules.switches import Rules
from evstore.store.hashes import ROUND
from evstore.store.stretches import Logged, Stretch

_UNMEASURED = ("repeat", "stack-conflict")


class GateRule:
    """Takes every logged measurement through the gate again, and compares each verdict with the log's."""

    def __init__(self, facts: Facts, weights: Weights) -> None:
        self._facts, self._weights = facts, weights
        self._gate = Gate()
        self._assigned: dict[int, Assigned] = {}
        self._trials: dict[int, Gated] = {}
        self._fingerprints: dict[int, int | None] = {}
        self._answers: defaultdict[int, list[float | None]] = defaultdict(list)
        """By seed, the losses that evaluations came back with."""

    def check(self, rounds: Rounds, spec: Spec) -> None:
        self._gate = Gate(self._gate.saved(), spec.settings.get("repeats"))
        for logged in rounds.stretch.batches():
            for answer in logged.batch.events(Answered):
                if answer.kind in ("score", "holdout"):
                    score = json.loads(answer.answer).get("score")
                    self._answers[json.loads(answer.request)["seed"]].append(score and 0.0 - score)
            if logged.seal is not None and logged.seal.occasion == ROUND:
                batch = _Checked(rounds.stretch.run, logged)
                self._check_assignments(batch, spec)
                rulings = self._rulings(batch, self._gate, self._trials)
                self._check_candidates(batch, rulings, spec)

    def close(self, stretch: Stretch, spec: Spec) -> None:
        for logged in stretch.batches():
            batch = _Checked(stretch.run, logged)
            compare(stretch.run, logged, Batch(), tuple(logged.seqs.keys() & {Admitted, Assigned, Folded}))
            rulings = self._rulings(batch, Gate(self._gate.saved(), spec.settings.get("repeats")), {})
            made = {row.id for row in logged.batch.events(Drawn)}
            for row, judged in enumerate(logged.batch.events(Judged)):
                batch.expect(
                    judged, row, "outcome", rulings[judged.id].verdict if judged.id in rulings else None
                )
            _check_proof(batch)
            results = [proved.id for proved in logged.batch.events(Proved)]
            for row, chosen in enumerate(logged.batch.events(Chosen)):
                is_known = chosen.id in made or 0 <= chosen.id < self._facts.count
                batch.expect(chosen, row, "id", results[0] if results and is_known else "a proved candidate")

    def _check_assignments(self, batch: "_Checked", spec: Spec) -> None:
        facts = self._facts
        for row, one in enumerate(batch.events.events(Assigned)):
            self._assigned[one.id] = one
            if one.lane is not None:
                weights = self._weights.by_round[one.round]
                chosen = dice.choose_operators(weights, spec.random_seed or 0, one.round, one.lane)[0]
                batch.expect(one, row, "operator", spec.operators[int(chosen)])
            # A search that has stalled may start again from the source.
            admitted, evicted = (
                facts[name][one.parent] if 0 <= one.parent < facts.count else NEVER
                for name in ("admitted", "evicted")
            )
            if one.parent and not admitted <= one.round <= evicted:
                batch.expect(one, row, "parent", "a candidate that is alive")

    def _rulings(self, batch: "_Checked", gate: Gate, trials: dict[int, Gated]) -> dict[int, Gated]:
        """The final verdicts of a batch, once every measurement and look is found right."""
        measurements = batch.events.events(Measured)
        for row, one in enumerate(measurements):
            if one.loss not in (given := self._answers.get(one.seed, ["an evaluation's answer"])):
                batch.expect(one, row, "loss", given[-1])
        if any(one.phase == BASELINE for one in measurements):
            trials.clear()
        final: dict[int, Gated] = {}
        for row, logged in enumerate(gate.follow(measurements, batch.events.events(Gated))):
            facts = {
                name: getattr(logged, name) for name in ("id", "parent", "phase", "earlier", "earlier_error")
            }
            before = trials.pop(logged.id, None) or Gated(round=logged.round, **facts)
            derived = gate.look(replace(before, round=logged.round, bar=logged.bar))
            for name in Gated.__struct_fields__:
                batch.expect(logged, row, name, getattr(derived, name))
            (final if derived.verdict in FINAL else trials)[derived.id] = derived
        return final

    def _check_candidates(self, batch: "_Checked", rulings: dict[int, Gated], spec: Spec) -> None:
        rules, drawn = Rules.of(spec.settings), batch.events.events(Drawn)
        results = {one.id: (row, one) for row, one in enumerate(batch.events.events(Judged))}
        self._fingerprints |= {one.id: one.fingerprint for one in drawn}
        rewards: dict[int, int | None] = {}
        for row, one in enumerate(drawn):
            ruling, assigned = rulings.get(one.id), self._assigned.pop(one.id, None)
            outcome = results[one.id][1].outcome if one.id in results else None
            if one.parent is None or (one.origin == "seed" and assigned is None):  # it was not judged
                losses = [each.loss or 0.0 for each in batch.events.events(Measured) if each.id == one.id]
                batch.expect(one, row, "loss", mean(losses) if losses else "the mean of its measurements")
                rewards[one.id] = 0
                continue
            if one.origin == "draw":
                self._check_draw(batch, row, one, assigned, ruling is not None or outcome == "repeat", rules)
            if outcome not in _UNMEASURED:
                batch.expect(one, row, "loss", ruling and ruling.loss)
                batch.expect(one, row, "gain", ruling and ruling.gain)
            if ruling is not None:
                place, judged = results[one.id]
                batch.expect(judged, place, "phase", STACK if one.origin == "merge" else FITNESS)
                if (outcome, ruling.verdict) != ("refused", CRASH):
                    batch.expect(judged, place, "outcome", ruling.verdict)
                same = bool(one.same_as_parent)
                rewards[one.id] = earned(rules, ruling, is_draw=one.origin == "draw", same_as_parent=same)
        for row, admitted in enumerate(batch.events.events(Admitted)):
            if rewards.get(admitted.id) is None:
                batch.expect(admitted, row, "id", None)
            batch.expect(admitted, row, "reward", rewards.pop(admitted.id))
        for row, one in enumerate(drawn):
            if rewards.get(one.id) is not None:
                raise Difference(batch.run, batch.seq(one, row), "admission.id", None, one.id)

    def _check_draw(
        self, batch: "_Checked", row: int, draw: Drawn, assigned: Assigned | None, passed: bool, rules: Rules
    ) -> None:
        for name in ("operator", "lane", "parent"):
            batch.expect(draw, row, name, getattr(assigned, name, "what was assigned"))
        # A parent from before an upgrade has its fingerprint in rounds that another rule has checked.
        same = self._fingerprints.get(draw.parent or 0, draw.fingerprint if draw.same_as_parent else None)
        same = draw.fingerprint is not None and draw.fingerprint == same
        batch.expect(draw, row, "same_as_parent", same)
        is_screened = same and rules.screen == "after"
        verdict = NO_OP if is_screened else CHANGED if passed else INVALID
        batch.expect(draw, row, "verdict", verdict)
        batch.expect(draw, row, "charged", bool(charged(rules, verdict == CHANGED)))


def _check_proof(batch: "_Checked") -> None:
    """The gain that is reported must be that of the last fresh measurements."""
    fresh = [one for one in batch.events.events(Measured) if one.phase == PROOF]
    for row, proved in enumerate(batch.events.events(Proved)):
        gain: float | None = 0.0
        if proved.id:
            last = fresh[-proved.evaluations :]
            source, result = (
                [one.loss and -one.loss for one in last if one.id == id] for id in (0, proved.id)
            )
            gain = fresh_gain(source, result, exact=True).gain if 0 < len(source) == len(result) else None
        batch.expect(proved, row, "gain", gain)


class GateGamesRule(MajorityRule):
    """As the majority rule, but the gate says when a match is played out, and how it ended."""

    def _outcome(self, spec: Spec, phase: str, winners: list[str]) -> str | None:
        return gate_games.outcome_of(phase, winners, spec.settings.get("repeats"))


class _Checked:
    def __init__(self, run: str, logged: Logged) -> None:
        self.run, self.events, self._seqs = run, logged.batch, logged.seqs

    def seq(self, event: Event, row: int) -> int:
        return int(self._seqs[type(event)][row])

    def expect(self, event: Event, row: int, name: str, derived: Any) -> None:
        if (logged := getattr(event, name)) != derived:
            raise Difference(self.run, self.seq(event, row), f"{event.label}.{name}", logged, derived)
