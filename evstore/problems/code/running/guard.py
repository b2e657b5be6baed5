"""Notices a change to the files of the real task folder that an edit or a score depends on."""

import os
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from evstore.errors import Halted
from evstore.problems.code.running.copy import Stamp, stamp

_MOST_READ_BYTES = 64 << 20


def mark(place: str) -> str | None:
    """Equal for equal content, or None if there is no file. A huge one goes by its size and time."""
    try:
        with open(place, "rb", buffering=0) as file:  # noqa: PTH123
            status = os.fstat(file.fileno())
            if status.st_size > _MOST_READ_BYTES:
                return f"{status.st_size}:{status.st_mtime_ns}"
            return sha256(file.read()).hexdigest()[:16]
    except OSError:
        return None


class Guard:
    """`paths` are read from `task`. A file that is only touched has not changed."""

    def __init__(self, task: Path, paths: Iterable[str]) -> None:
        places = {path: os.path.join(task, path) for path in paths}  # noqa: PTH118
        self._stamps = {place: stamp_at(place) for place in places.values()}
        self._marks = {place: mark(place) for place in places.values()}

    def check(self) -> None:
        changed = []
        for place, before in self._stamps.items():
            if (now := stamp_at(place)) != before:
                if mark(place) == self._marks[place]:
                    self._stamps[place] = now
                else:
                    changed.append(place)
        if changed:
            names = ", ".join(sorted(changed)[:5]) + f" and {len(changed) - 5} more" * (len(changed) > 5)
            raise Halted(
                f"{names} changed during the run. A proposer or a candidate may have written into the task "
                "folder, so no score since then was kept. Put back what was there, and go on."
            )


def stamp_at(place: str | Path) -> Stamp | None:
    """None if there is no file."""
    try:
        return stamp(os.stat(place))  # noqa: PTH116
    except OSError:
        return None
