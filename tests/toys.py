"""Small problems of a user's own, for testing the engine without pixels."""

import os
import time
from pathlib import Path

BITS_DRAWS = 20 * 64


class Bits:
    """Clear every bit. `keep` only makes no-ops, and `swap` only plateaus."""

    operators = ("flip", "swap", "keep", "spoil")
    lane_draws = 8

    def __init__(self, length=200, pause_s=0.0):
        self.length, self._pause_s = length, pause_s

    def seed(self, random):
        return [int(random.random() < 0.9) for _ in range(self.length)]

    def mutate(self, parent, operator, random):
        here, there = random.randrange(self.length), random.randrange(self.length)
        if operator == "flip":
            parent[here] ^= 1
        elif operator == "swap":
            parent[here], parent[there] = parent[there], parent[here]
        return None if operator == "spoil" else parent

    def measure(self, candidate):
        if self._pause_s:
            time.sleep(self._pause_s)
        half = self.length // 2
        return {"left": sum(candidate[:half]), "right": sum(candidate[half:])}


class Fatal(Bits):
    """Kills the first worker that evaluates."""

    def __init__(self, marker):
        super().__init__()
        self.marker = marker

    def evaluate(self, candidate):
        if not Path(self.marker).exists():
            Path(self.marker).touch()
            os._exit(1)
        return sum(candidate)
