"""Packs items into bins as they arrive. Each goes into the bin with the highest priority."""


# EVOLVE-BLOCK-START
def priority(item: float, room: float) -> float:
    """Sizes are shares of a bin. An empty bin, with a room of 1, is always on offer."""
    left = room - item
    value = 0.5 * left
    if left < 0.02:
        value += 0.1
    if left > 0.1 and left < 0.3:
        value -= 0.2
    if room == 1:
        value -= 0.3
    return value


# EVOLVE-BLOCK-END
