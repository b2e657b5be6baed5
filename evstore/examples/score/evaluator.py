"""Scores a packing rule by how full it leaves the bins, over fixed streams of items."""

import runpy
from collections.abc import Callable
from random import Random

BIN, STREAMS, ITEMS = 100, 4, 120


def bins_after(priority: Callable[[float, float], float], items: list[int]) -> list[int]:
    rooms: list[int] = []
    for item in items:
        fitting = sorted({room for room in rooms if room >= item} | {BIN})
        room = max(fitting, key=lambda room: priority(item / BIN, room / BIN))
        if room != BIN:
            rooms.remove(room)
        rooms.append(room - item)
    return rooms


def evaluate(program_path: str) -> dict[str, float]:
    priority = runpy.run_path(program_path)["priority"]
    dice = Random(0)
    streams = [[15 + int(45 * dice.random()) for _ in range(ITEMS)] for _ in range(STREAMS)]
    rooms = [room for items in streams for room in bins_after(priority, items)]
    filled = sum((BIN - room) ** 2 for room in rooms) / (len(rooms) * BIN**2)
    return {"combined_score": filled, "bins": len(rooms)}
