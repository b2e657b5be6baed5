"""Plays one game of Connect Four between two copies of the bot: play.py CANDIDATE PARENT SEED."""

import sys
from collections.abc import Callable
from pathlib import Path
from random import Random

COLUMNS, ROWS = 7, 6


class Board:
    """Players are 1 and -1. Each column is a list, from the bottom up."""

    def __init__(self) -> None:
        self.columns: list[list[int]] = [[] for _ in range(COLUMNS)]

    def open_columns(self) -> list[int]:
        return [index for index, column in enumerate(self.columns) if len(column) < ROWS]

    def at(self, x: int, y: int) -> int:
        return self.columns[x][y] if 0 <= x < COLUMNS and 0 <= y < len(self.columns[x]) else 0

    def line(self, column: int, player: int, above: int = 0) -> int:
        """The longest line that a disc would make in this column, or that many rows above its top."""
        row = len(self.columns[column]) + above
        longest = 0
        for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1)) if row < ROWS else ():
            length = 1
            for way in (1, -1):
                step = way
                while self.at(column + dx * step, row + dy * step) == player:
                    length, step = length + 1, step + way
            longest = max(longest, length)
        return longest


Player = Callable[[Board, int, Random], int]


def load(copy: str) -> Player:
    """By path, not by `import bot`, so that each side gets its own copy's code."""
    path = Path(copy, "bot", "player.py")
    names: dict[str, Player] = {}
    exec(compile(path.read_bytes(), path, "exec"), names)
    return names["choose"]


def winner(candidate: Player, parent: Player, seed: int) -> str:
    board, dice = Board(), Random(seed)
    player = 1 if seed % 2 else -1
    while board.open_columns():
        column = (candidate if player == 1 else parent)(board, player, dice)
        if board.line(column, player) >= 4:
            return "candidate" if player == 1 else "parent"
        board.columns[column].append(player)
        player = -player
    return "draw"


if __name__ == "__main__":
    print(f'{{"winner": "{winner(load(sys.argv[1]), load(sys.argv[2]), int(sys.argv[3]))}"}}')
