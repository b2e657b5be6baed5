"""Stands in for a coding agent: it reads an idea on stdin and edits the bot in the current folder.

Like a real one, it sometimes reports success after changing only a comment, or nothing at all.
"""

import sys
from pathlib import Path
from random import Random

EDITS = {
    "take a winning move": ("attack", "total += 1000 * (board.line(column, me) >= 4)"),
    "block the opponent's winning move": ("defence", "total += 100 * (board.line(column, -me) >= 4)"),
    "prefer the centre": ("position", "total -= 0.5 * abs(column - 3)"),
    "prefer the edges": ("position", "total += 0.5 * abs(column - 3)"),
    "do not play under the opponent's winning square": (
        "foresight",
        "total -= 50 * (board.line(column, -me, above=1) >= 4)",
    ),
    "build lines of three": ("lines", "total += board.line(column, me)"),
}

idea = sys.stdin.readline().strip()
player = Path("bot/player.py")
text = player.read_text()
if idea in EDITS and Random(int(sys.argv[1])).random() > 0.25:
    section, line = EDITS[idea]
    player.write_text(text.replace(f"    # {section}\n", f"    # {section}\n    {line}\n"))
elif idea == "write down a plan":
    Path("bot/NOTES.md").write_text("Win more games.\n")
elif idea != "think harder":
    player.write_text(f"{text}\n# TODO: {idea}\n")
print(f"Done: {idea}.")
