"""The admission rules `pool` and `majority` of a code search, from the log alone."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from evstore.events import Answered, Chosen, Drawn, Event, Evicted, Scored
from evstore.events.batch import Batch
from evstore.events.code import Judged, Played, Proved, Reviewed
from evstore.events.spec import Spec
from evstore.replay.choices import Weights
from evstore.replay.difference import Difference, compare
from evstore.replay.facts import DRAW, Facts, Rounds
from evstore.replay.lanes import expect_admissions
from evstore.rules import majority, pool
from evstore.rules.rewards import charged, reward
from evstore.rules.screen import CHANGED, INVALID, NO_OP
from evstore.rules.switches import Rules
from evstore.store.hashes import RETUNE, ROUND
from evstore.store.stretches import Logged, Stretch

_REPEAT, _CONFLICT = "repeat", "stack-conflict"


@dataclass(frozen=True)
class _Round:
    run: str
    logged: Logged
    spec: Spec
    rules: Rules

    def expect(self, event: Event, row: int, name: str, derived: Any) -> None:
        if (logged := getattr(event, name)) != derived:
            seq = int(self.logged.seqs[type(event)][row])
            raise Difference(self.run, seq, f"{event.label}.{name}", logged, derived)


class _ProgramRule:
    """What both rules share: the screen, the charge, and the evaluations that were paid for."""

    def __init__(self, facts: Facts, weights: Weights) -> None:
        self._facts, self._weights = facts, weights
        self._fingerprints: dict[int, int | None] = {}
        self._paid: defaultdict[tuple[int, int], list[Answered]] = defaultdict(list)
        self._retuned: set[tuple[int, int]] = set()
        """Lanes that were paid for under other settings, so that their answers may have gone unused."""

    def check(self, rounds: Rounds, spec: Spec) -> None:
        admissions: dict[int, int] = {}
        for logged in rounds.stretch.batches():
            for answer in logged.batch.events(Answered):
                if answer.kind in ("score", "game"):
                    self._paid[answer.round, answer.lane].append(answer)
            if logged.seal is not None and logged.seal.occasion == RETUNE:
                self._retuned = set(self._paid)
            if logged.seal is not None and logged.seal.occasion == ROUND:
                self._fingerprints |= {row.id: row.fingerprint for row in logged.batch.events(Drawn)}
                admissions |= self._admissions(
                    _Round(rounds.stretch.run, logged, spec, Rules.of(spec.settings))
                )
                for place in [place for place in self._paid if place[0] <= logged.seal.round]:
                    del self._paid[place]
        by_dice = (rounds.origins == DRAW) & ~np.isin(rounds.drawn["id"], self._repeated_operators())
        rounds.drawn.expect_codes(
            "operator", spec.operators, self._weights.drawn_operators(rounds, spec), by_dice
        )
        expect_admissions(
            rounds, *(np.array(list(part), np.int64) for part in (admissions, admissions.values()))
        )
        self._facts.require_living_parents(rounds.drawn, rounds.origins == DRAW)

    def close(self, stretch: Stretch, spec: Spec) -> None:
        for logged in stretch.batches():
            compare(stretch.run, logged, Batch(), tuple(logged.seqs.keys() - {Scored, Chosen, Proved}))
        self._facts.check_chosen(stretch)

    def _admissions(self, round: _Round) -> dict[int, int]:
        """Check a round's rows, and return the reward of each candidate that it should admit."""
        raise NotImplementedError

    def _repeated_operators(self) -> list[int]:
        """The draws whose operator the rule fixes, and not the dice."""
        return []

    def _draws(self, round: _Round, repeats: set[int]) -> Iterator[tuple[int, Drawn, list[Answered]]]:
        """Each draw with its row and evaluations, once its verdict and charge are found right."""
        for row, draw in enumerate(round.logged.batch.events(Drawn)):
            if draw.origin != "draw":
                continue
            place = draw.round, draw.lane or 0
            same = draw.fingerprint is not None and draw.fingerprint == self._fingerprints[draw.parent or 0]
            round.expect(draw, row, "same_as_parent", same)
            unused = place in self._retuned and draw.verdict == INVALID
            answers = [] if unused else self._paid.get(place, [])
            verdict = CHANGED if answers or draw.id in repeats else INVALID
            verdict = NO_OP if same and round.rules.screen == "after" else verdict
            round.expect(draw, row, "verdict", verdict)
            round.expect(draw, row, "charged", bool(charged(round.rules, verdict == CHANGED)))
            yield row, draw, answers if verdict == CHANGED else []


class PoolRule(_ProgramRule):
    def __init__(self, facts: Facts, weights: Weights) -> None:
        super().__init__(facts, weights)
        self._members: dict[int, tuple[float, list[float]]] = {}
        self._scores: dict[int | None, float | None] = {}
        """Of each program that was paid for, by its fingerprint."""
        self._best, self._record, self._noisy = 0, -np.inf, False

    def _admissions(self, round: _Round) -> dict[int, int]:
        batch = round.logged.batch
        seeds = [row for row in batch.events(Drawn) if row.origin == "seed"]
        if seeds:
            scores = [check.score or 0.0 for check in batch.events(Scored)]
            round.expect(seeds[0], 0, "loss", 0.0 - pool.mean_score(0.0, scores))
            self._scores[seeds[0].fingerprint], self._noisy = (
                pool.mean_score(0.0, scores),
                len(set(scores)) > 1,
            )
        admissions = {seeds[0].id: 0} if seeds else self._admitted_draws(round)
        self._fold(batch, admissions)
        return admissions

    def _admitted_draws(self, round: _Round) -> dict[int, int]:
        alive = {id: pool.mean_score(*member) for id, member in self._members.items()}
        repeats = {row.id for row in round.logged.batch.events(Judged) if row.outcome == _REPEAT}
        hopefuls, gains = {}, {}
        for row, draw, answers in self._draws(round, repeats):
            score = None if draw.loss is None else 0.0 - draw.loss
            given = [json.loads(answer.answer).get("score") for answer in answers] or [None]
            given = [self._scores[draw.fingerprint]] if draw.id in repeats else given
            if score not in given:
                round.expect(draw, row, "loss", None if given[-1] is None else 0.0 - given[-1])
            parent = alive[draw.parent or 0]
            round.expect(draw, row, "gain", None if score is None else pool.gain_over(parent, score))
            if draw.verdict == CHANGED and draw.id not in repeats:
                self._scores.setdefault(draw.fingerprint, score)
                if score is not None and (score >= parent or score > min(alive.values())):
                    hopefuls[draw.id] = score
                    gains[draw.id] = (0.0 if draw.same_as_parent else pool.gain_over(parent, score), parent)
        top = max(hopefuls, key=hopefuls.__getitem__, default=None)
        best = top if top is not None and not self._noisy and hopefuls[top] > self._record else self._best
        spared = {best, 0} if self._noisy else {best}
        kept = pool.survivors(alive | hopefuls, round.spec.settings["pool_size"], spared)
        return {id: int(reward(round.rules, *won)) for id, won in gains.items() if id in kept or won[0] > 0}

    def _fold(self, batch: Batch, admissions: dict[int, int]) -> None:
        self._members |= {id: (0.0 - float(self._facts["loss"][id]), []) for id in admissions}
        for check in batch.events(Scored):
            if check.score is not None:
                self._members[check.id][1].append(check.score)
        for evicted in batch.events(Evicted):
            self._members.pop(evicted.id, None)
        for chosen in batch.events(Chosen)[:1]:
            self._best, self._record = chosen.id, max(self._record, chosen.score or 0.0)


class MajorityRule(_ProgramRule):
    def __init__(self, facts: Facts, weights: Weights) -> None:
        super().__init__(facts, weights)
        self._mutations: dict[int, str | None] = {}
        """By idea: a built-in mutation that comes back is the same mutation."""
        self._repeated: list[int] = []

    def _repeated_operators(self) -> list[int]:
        return self._repeated

    def _admissions(self, round: _Round) -> dict[int, int]:
        batch = round.logged.batch
        results = self._results(round)
        conflicts = {result.id for result in results if result.outcome == _CONFLICT}
        stacked = {result.id for result in results if result.outcome == majority.PASS} - conflicts
        promoted = {result.id for result in results if result.outcome == majority.PROMOTE}
        ideas = {idea.id: idea.number for idea in batch.events(Reviewed)}
        rewards = {row.id: 0 for row in batch.events(Drawn) if row.origin == "seed" or row.id in promoted}
        for row, draw, _ in self._draws(round, set()):
            gain = float(not draw.same_as_parent) if promoted and draw.id in stacked else None
            round.expect(draw, row, "gain", gain)
            round.expect(draw, row, "loss", None)
            if gain is not None:
                rewards[draw.id] = int(reward(round.rules, gain, 1.0))
            if ideas[draw.id] in self._mutations:
                round.expect(draw, row, "operator", self._mutations[ideas[draw.id]])
                self._repeated.append(draw.id)
            elif round.spec.settings["proposer"] == "mutation":
                self._mutations[ideas[draw.id]] = draw.operator
        return dict(sorted(rewards.items()))

    def _results(self, round: _Round) -> list[Judged]:
        """The round's results, once each game is found among the answers and each outcome in its games."""
        batch = round.logged.batch
        winners: defaultdict[tuple[Any, ...], list[str | None]] = defaultdict(list)
        for answer in (answer for answers in self._paid.values() for answer in answers):
            asked = json.loads(answer.request)
            winners[asked["id"], asked["phase"], asked["seed"]].append(
                json.loads(answer.answer).get("winner")
            )
        games = batch.events(Played)
        for row, game in enumerate(games):
            if game.winner not in (told := winners[game.id, game.phase, game.seed]):
                round.expect(game, row, "winner", told[-1] if told else None)
        results = batch.events(Judged)
        for row, result in enumerate(results):
            played = [game.winner for game in games if (game.id, game.phase) == (result.id, result.phase)]
            round.expect(result, row, "wins", played.count("candidate"))
            if outcome := self._outcome(round.spec, result.phase, played):
                round.expect(result, row, "outcome", outcome)
            elif result.outcome in (majority.PASS, majority.PROMOTE):
                round.expect(result, row, "outcome", "a match that was not played out")
        return results

    def _outcome(self, spec: Spec, phase: str, winners: list[str]) -> str | None:
        """None while the match is not played out."""
        wins, most = winners.count("candidate"), spec.settings["games"]
        settled = winners and majority.is_settled(phase, wins, len(winners), most)
        return majority.outcome_of(phase, wins, most) if settled else None
