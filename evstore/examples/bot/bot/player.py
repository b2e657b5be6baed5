"""A Connect Four player. It gives each open column a value, and plays the highest."""

from random import Random
from typing import Any


def value(board: Any, column: int, me: int, dice: Random) -> float:
    total = 0

    # attack

    # defence

    # position

    # foresight

    # lines

    return total + dice.random()


def choose(board: Any, me: int, dice: Random) -> int:
    columns: list[int] = board.open_columns()
    return max(columns, key=lambda column: value(board, column, me, dice))
