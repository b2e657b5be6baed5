"""Large data, of which a run makes one copy for all its commands. So no write reaches the user's own."""

import shutil
from pathlib import Path

from evstore.errors import Halted
from evstore.problems.code.running.guard import stamp_at
from evstore.problems.code.running.listing import Tree


class SharedData:
    """`folder` holds `tree.shared`. What an earlier process left there is used if it is up to date."""

    def __init__(self, task: Path, tree: Tree, folder: Path) -> None:
        self._task, self.folder = task, folder
        for path, users in tree.shared.items():
            held = stamp_at(folder / path)
            if held is None or held[:2] != (users.st_size, users.st_mtime_ns):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).unlink(missing_ok=True)
                shutil.copy2(task / path, folder / path)
        self._stamps = {path: stamp_at(folder / path) for path in tree.shared}

    def check(self) -> None:
        """Raise `Halted` if a command has written to it, as other evaluations would read that."""
        for path, before in self._stamps.items():
            if stamp_at(self.folder / path) != before:
                raise Halted(
                    f"A command wrote to {path}, which is so large that all evaluations share one copy of "
                    f"it. Your own {self._task / path} is unchanged. Move it out of the task folder, so that "
                    "each evaluation writes its own, and go on."
                )
