"""EVOLVE-BLOCK markers. Where a file has them, only the lines between them may change."""

import re
from collections.abc import Sequence

_MARKER = re.compile(r"(?:^\W*|# *)EVOLVE-BLOCK-(START|END)\b")


def markers(lines: Sequence[str]) -> list[str]:
    """`START` or `END` for each marker, in order."""
    return [marker[1] for line in lines if "EVOLVE-BLOCK-" in line and (marker := _MARKER.search(line))]


def evolve_blocks(lines: Sequence[str]) -> list[range]:
    """The indices of the lines inside each block. One that is never closed runs to the end."""
    blocks = []
    start = None
    for index, line in enumerate(lines):
        marker = _MARKER.search(line) if "EVOLVE-BLOCK-" in line else None
        if marker and marker[1] == "START" and start is None:
            start = index + 1
        elif marker and marker[1] == "END" and start is not None:
            blocks.append(range(start, index))
            start = None
    return blocks if start is None else [*blocks, range(start, len(lines))]


def confined(old: Sequence[str], new: Sequence[str]) -> list[str] | None:
    """The old file with the new one's blocks, or None if the two have different numbers of blocks."""
    old_blocks, new_blocks = evolve_blocks(old), evolve_blocks(new)
    if not old_blocks:
        return list(new)
    if len(old_blocks) != len(new_blocks):
        return None
    lines = list(old)
    for ours, theirs in zip(reversed(old_blocks), reversed(new_blocks), strict=True):
        lines[ours.start : ours.stop] = new[theirs.start : theirs.stop]
    return lines
