"""Games between a candidate and its parent, played only while they can change the outcome."""

from dataclasses import dataclass, field
from itertools import count

from evstore.events.code import Judged, Played
from evstore.problems.code.loops.drafting import CRASH, Lane
from evstore.problems.code.program import Program
from evstore.problems.code.running.rig import Job, Rig

FITNESS, REGRESSION = "fitness", "regression"
PASS, CLOSE, FAIL = "fitness-pass", "fitness-close", "fitness-fail"
PROMOTE, ROLLBACK = "regression-pass", "regression-rollback"


def outcome_of(phase: str, wins: int, games: int) -> str:
    short = games // 2 + 1 - wins
    if phase == REGRESSION:
        return PROMOTE if short <= 0 else ROLLBACK
    return PASS if short <= 0 else CLOSE if short == 1 else FAIL


def games_needed(phase: str, wins: int, played: int, games: int) -> int:
    """The fewest further games that could settle the outcome. They can run at once, and none is wasted."""

    def settled(wins: int, played: int) -> bool:
        return outcome_of(phase, wins, games) == outcome_of(phase, wins + games - played, games)

    return next(
        more for more in count() if settled(wins + more, played + more) or settled(wins, played + more)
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


def play_match(lane: Lane, match: Match, program: Program, parent: Program, games: int) -> Match:
    id, phase = match.id, match.phase
    about = {"id": id, "improvement": match.improvement, "phase": phase}  # for the view of pending games
    # Seeds in a row let a task take turns at moving first.
    first_seed = lane.seed(phase) // 2

    def game(plan: tuple[int, int, int]) -> Played | str:
        seed, *steps = plan
        for replayed, step in zip((False, True), steps, strict=True):
            result = lane.run("game", Rig.play, Job(program, parent, seed), step, replayed=replayed, **about)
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

    while needed := games_needed(phase, match.won_by("candidate"), len(match.games), games):
        # The first game goes alone: a candidate that hangs then costs two time-outs, not six.
        seeds = range(len(match.games), len(match.games) + (needed if match.games else 1))
        results = lane.outside.lanes(game, [(first_seed + n, lane.step(), lane.step()) for n in seeds])
        match.games += [result for result in results if isinstance(result, Played)]
        match.detail = next((result for result in results if isinstance(result, str)), None)
        if match.detail is not None:
            return match
    match.outcome = outcome_of(phase, match.won_by("candidate"), games)
    return match
