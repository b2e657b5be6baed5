"""Proving the result of a search by games: it plays the source afresh, and again by the holdout."""

from msgspec.structs import replace

from evstore.events import Chosen
from evstore.events.batch import Batch
from evstore.problems.code.loops.asking import PROOFS, SOURCE, Asker, Search
from evstore.problems.code.program import Program
from evstore.problems.code.running.live import Step
from evstore.problems.code.running.outcomes import Job
from evstore.problems.code.running.rig import Rig
from evstore.rules.gate import HOLDOUT, PROOF
from evstore.rules.gate_games import DEFAULT_GAMES
from evstore.rules.gate_intervals import Fresh, fresh_share
from evstore.search.outside import Outside


def prove_by_games(search: Search, outside: Outside, best: int) -> Batch:
    """A score is a share of the games, with a draw as half. A fixed number of `games` asks for no proof."""
    settings, asker = search.settings, Asker(search, outside, PROOFS)
    if best == SOURCE or not (settings.games == "auto" or settings.holds_out):
        return Batch()
    games = (settings.repeats or DEFAULT_GAMES) if settings.games == "auto" else settings.games

    def played(phase: str, action: Step) -> Fresh:
        first_seed = asker.seed(phase) // 2

        def game(plan: tuple[int, int]) -> str | None:
            job = Job(outside.contents[best], Program(), first_seed + plan[0], fresh=True)
            return asker.run(phase, action, job, plan[1]).winner

        return fresh_share(outside.lanes(game, [(number, asker.step()) for number in range(games)]))

    fresh = played(PROOF, Rig.play)
    holdout = played(HOLDOUT, Rig.holdout) if settings.holds_out else None
    lost = next((one for one in (fresh, holdout) if one is not None and (one.high or 0.0) < 0), None)
    if lost is None:
        return Batch(fresh.as_proof(outside.round, best, holdout))
    games_of = "the holdout's games" if lost is holdout else "fresh games"
    search.warn(
        f"Candidate {best} won {lost.score:.0%} of {games_of} against the source, so it is not the result."
    )
    even = Fresh.of_source(0.5, games)
    return Batch(
        replace(even.as_proof(outside.round, SOURCE, holdout and even), rejected=best),
        Chosen(round=outside.round, id=SOURCE, score=0.0, root=SOURCE),
    )
