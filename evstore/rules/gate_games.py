"""The gate for games. A game is one measurement of the gap between two programs: +1, 0 or -1."""

from collections.abc import Sequence
from functools import cache

from evstore.rules.gate import decision
from evstore.rules.gate_odds import Belief
from evstore.rules.majority import FAIL, PASS, PROMOTE, REGRESSION, ROLLBACK

ADMISSION = "gate-games"
DEFAULT_GAMES = 40
_LEAST_GAMES = 3
_PENALTY = 0.1
"""What promoting an idea that does not help is taken to cost, as wins less losses in a game."""
_PRICE = 0.01
"""A game must be worth this much, divided by the most that a match may have."""
_USUAL = [(0.0, 0.01), (0.25, 0.01), (-0.3, 0.01), (-0.7, 0.01), (0.0, 0.01), (0.6, 0.01)]
"""Gaps such as edits to a player make. They stand in for what a search by score learns."""
_PASSED = (0.3, 0.06)
"""The size and variance of the gap that a stack is known to have made, one idea at a time."""


def outcome_of(phase: str, winners: Sequence[str], repeats: int | None) -> str | None:
    """The outcome of a match, or None while another game is worth playing."""
    tally = (winners.count(side) for side in ("candidate", "parent"))
    keeps = _keeps(phase == REGRESSION, *tally, len(winners), repeats or DEFAULT_GAMES)
    passed, failed = (PROMOTE, ROLLBACK) if phase == REGRESSION else (PASS, FAIL)
    return None if keeps is None else passed if keeps else failed


@cache
def _keeps(has_passed: bool, wins: int, losses: int, games: int, most: int) -> bool | None:
    if games < min(_LEAST_GAMES, most):
        return None
    # Draws make a game say less, and its noise smaller.
    noise = ((wins + losses + 1) / (games + 1)) ** 0.5
    prior = Belief.learnt([(size / noise, variance / noise**2) for size, variance in _USUAL]).within(
        1.5 / noise
    )
    if has_passed:
        prior = prior.carried(_PASSED[0] / noise, _PASSED[1] / noise**2)
    belief = prior.given((wins - losses) / games / noise, 1 / games)
    keeps, unclear = decision(
        belief, _PENALTY / noise, _PRICE / most / noise, most - games, variance_of_one=1
    )
    return None if unclear else keeps and wins > losses
