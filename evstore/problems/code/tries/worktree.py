"""The user's working tree and index: what has changed in them, and the only code that writes to them."""

import os
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from evstore.errors import BadInput
from evstore.problems.code.git import ask, git, joined, parted
from evstore.problems.code.repository import Repository
from evstore.problems.code.tries.memo import replace_file

Versions = Mapping[str, tuple[bytes | None, bytes | None]]
"""By path, a file's content before and after. None is no file."""

_UNFINISHED = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}
_UNFINISHED |= {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_LOCK_WAIT_S = 2.0


class Worktree(Repository):
    """`branch` is None on a detached head, and `head` before the first commit."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        for name, work in _UNFINISHED.items():
            if (self.git_dir / name).exists():
                raise BadInput(f"A git {work} is under way. Finish it, or run `git {work} --abort`.")
        self.branch, self.head = self._place()

    def _place(self) -> tuple[str | None, str | None]:
        head, _, ref = ask(self.folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").partition("\n")
        return ref.removeprefix("refs/heads/") if ref.startswith("refs/") else None, head or None

    def is_at(self, *commits: str | None) -> bool:
        """Whether the same branch is still checked out, at one of these commits."""
        branch, head = self._place()
        return branch == self.branch and head is not None and head in commits

    def uncommitted(self) -> dict[str, bool]:
        """Each path of the folder that differs from the head, and whether git tracks it.

        A folder of which git tracks nothing is one path.
        """
        words = ("status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=all", ".")
        found: dict[str, bool] = {}
        for line in parted(os.fsdecode(git(self.folder, *words))):
            path = line[3:].removeprefix(self.prefix).rstrip("/") or "."
            found[path] = found.get(path, False) or (line[0] not in "?A" and line[1] != "A")
        return found

    def cannot_commit(self, paths: Iterable[str]) -> list[str]:
        """Those that lie in another repository, or behind a link whose target is not among them."""
        places = {path: self.folder / path for path in paths}
        return [
            path
            for path, place in places.items()
            if place.resolve() not in places.values()
            or any((self.folder / above / ".git").exists() for above in Path(path).parents[:-1])
        ]

    def commit_of_edit(self, parent: str, versions: Versions, message: str) -> str:
        """A commit that no branch has yet."""
        return self.commit(self._tree_of(parent, versions), parent, message)

    def _tree_of(self, parent: str, versions: Versions) -> str:
        places = {path: self.folder / path for path in versions}
        own = {path: versions[path][1] for path, place in places.items() if place.resolve() == place}
        return self.tree(parent, own, {path for path in own if os.access(places[path], os.X_OK)})

    def put(self, versions: Versions, commit: str) -> list[str]:
        """Change each file from its first version to its second. Returns those that are neither."""
        others = []
        for path, (found, wanted) in versions.items():
            place = (self.folder / path).resolve()
            content = place.read_bytes() if place.is_file() else None
            if content == wanted:
                continue
            if content != found or place.is_dir():
                others.append(path)
            elif wanted is None:
                place.unlink()
                with suppress(OSError):
                    for above in Path(path).parents[:-1]:
                        (self.folder / above).rmdir()
            elif found is None:
                is_program = ask(self.folder, "ls-tree", commit, "--", path).startswith("100755")
                replace_file(place, wanted, 0o755 if is_program else None)
            else:
                replace_file(place, wanted, stat.S_IMODE(place.stat().st_mode))
        return others

    def advance(self, old: str, new: str, paths: Iterable[str]) -> None:
        """Move the head to its child. A staged version that is in neither commit stays staged."""
        if staged := self._staged(old).intersection(paths := set(paths)):
            paths -= staged & self._staged(new)
        self._stage(new, paths)
        if self.is_at(old):
            self.point("HEAD", new, old, "evstore try")

    def unstage(self, head: str, versions: Versions) -> None:
        """Take an edit out of the index too, where it is staged just as it was judged."""
        if staged := self._staged(head) & versions.keys():
            self._stage(head, staged - self._staged(self._tree_of(head, versions)))

    def begin_branch(self, name: str, commit: str, paths: Iterable[str]) -> None:
        """Check out a new branch at `commit`, whose `paths` the working tree has already."""
        self.point(f"refs/heads/{name}", commit, None, "evstore init")
        why = f"checkout: moving from {self.branch or self.head} to {name}"  # what `git switch -` reads
        git(self.folder, "symbolic-ref", "-m", why, "HEAD", f"refs/heads/{name}")
        self.branch, self.head = name, commit
        self._stage(commit, set(paths))

    def exclude(self, patterns: Iterable[str]) -> None:
        """Have git ignore these, without a change to any file that it tracks."""
        path = self.common_dir / "info" / "exclude"
        text = path.read_bytes() if path.is_file() else b""
        if new := [line for line in map(os.fsencode, patterns) if line not in text.splitlines()]:
            replace_file(path, b"\n".join([*text.splitlines(), *new, b""]))

    def free_locks(self, since_s: float) -> None:
        """Remove the locks of a git that was killed with us: those that it took just after that time."""
        ref = self.common_dir / "refs" / "heads" / f"{self.branch}.lock"
        for lock in (self.git_dir / "index.lock", self.git_dir / "HEAD.lock", ref):
            with suppress(FileNotFoundError):
                if 0 <= lock.stat().st_mtime - since_s < _LOCK_WAIT_S:
                    time.sleep(max(0.0, lock.stat().st_mtime + _LOCK_WAIT_S - time.time()))
                    lock.unlink()

    def _staged(self, tree: str) -> set[str]:
        words = ("diff-index", "--cached", "-z", "--name-only", "--no-renames", "--relative", tree)
        return set(parted(os.fsdecode(git(self.folder, *words))))

    def _stage(self, commit: str, paths: set[str]) -> None:
        """An editor's own git may hold the index for a moment."""
        words = (
            "--literal-pathspecs",
            "reset",
            "-q",
            commit,
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        )
        deadline = time.monotonic() + _LOCK_WAIT_S
        while paths and (self.git_dir / "index.lock").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        if paths:
            git(self.folder, *words, stdin=joined(sorted(paths)))
