"""The admission rule `majority`: a candidate must win more than half of a fixed number of games."""

FITNESS, REGRESSION = "fitness", "regression"
PASS, CLOSE, FAIL = "fitness-pass", "fitness-close", "fitness-fail"
PROMOTE, ROLLBACK = "regression-pass", "regression-rollback"


def outcome_of(phase: str, wins: int, games: int) -> str:
    short = games // 2 + 1 - wins
    if phase == REGRESSION:
        return PROMOTE if short <= 0 else ROLLBACK
    return PASS if short <= 0 else CLOSE if short == 1 else FAIL


def is_settled(phase: str, wins: int, played: int, games: int) -> bool:
    """Whether the games that are left can no longer change the outcome."""
    return outcome_of(phase, wins, games) == outcome_of(phase, wins + games - played, games)
