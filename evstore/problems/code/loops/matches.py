"""Games between a candidate and its parent, played only while they can change the outcome."""

from dataclasses import dataclass, field
from itertools import count

from evstore.events.code import Judged, Played
from evstore.problems.code.loops.asking import Asker
from evstore.problems.code.program import Program
from evstore.problems.code.running.outcomes import Job
from evstore.problems.code.running.rig import Rig
from evstore.problems.code.task.definition import Settings
from evstore.rules import gate_games, majority
from evstore.rules.gate import CRASH


def standing(settings: Settings, phase: str, winners: list[str]) -> tuple[str | None, int]:
    """The outcome or else the fewest further games that could settle it. None of those is wasted."""

    def outcome(winners: list[str]) -> str | None:
        if settings.games == "auto":
            return gate_games.outcome_of(phase, winners, settings.repeats)
        wins = winners.count("candidate")
        is_settled = majority.is_settled(phase, wins, len(winners), settings.games)
        return majority.outcome_of(phase, wins, settings.games) if is_settled else None

    return outcome(winners), next(
        more for more in count() if any(outcome(winners + [side] * more) for side in ("candidate", "parent"))
    )


@dataclass
class Match:
    round: int
    id: int
    improvement: str
    phase: str
    outcome: str = CRASH
    detail: str | None = None
    games: list[Played] = field(default_factory=list)

    def won_by(self, winner: str) -> int:
        return sum(game.winner == winner for game in self.games)

    def judged(self) -> Judged:
        return Judged(
            round=self.round,
            id=self.id,
            improvement=self.improvement,
            phase=self.phase,
            outcome=self.outcome,
            games=len(self.games),
            wins=self.won_by("candidate"),
            losses=self.won_by("parent"),
            detail=self.detail,
        )


def play_match(asker: Asker, match: Match, program: Program, parent: Program) -> Match:
    id, phase = match.id, match.phase
    about = {"id": id, "improvement": match.improvement, "phase": phase}  # for the view of pending games
    # Seeds in a row let a task take turns at moving first.
    first_seed = asker.seed(phase) // 2

    def game(plan: tuple[int, int, int]) -> Played | str:
        seed, *steps = plan
        for replayed, step in zip((False, True), steps, strict=True):
            result = asker.run("game", Rig.play, Job(program, parent, seed), step, replayed=replayed, **about)
            if result.winner is not None:
                return Played(
                    round=match.round,
                    id=id,
                    phase=phase,
                    seed=seed,
                    winner=result.winner,
                    replayed=replayed,
                    seconds=result.seconds,
                )
        return f"With seed {seed}, {result.error}"

    while True:
        outcome, needed = standing(asker.search.settings, phase, [game.winner for game in match.games])
        if outcome is not None:
            match.outcome = outcome
            return match
        # The first game goes alone: a candidate that hangs then costs two time-outs, not six.
        seeds = range(len(match.games), len(match.games) + (needed if match.games else 1))
        results = asker.outside.lanes(game, [(first_seed + n, asker.step(), asker.step()) for n in seeds])
        match.games += [result for result in results if isinstance(result, Played)]
        match.detail = next((result for result in results if isinstance(result, str)), None)
        if match.detail is not None:
            return match
