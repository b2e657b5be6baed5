"""The `git` program, and what it says a task ignores."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from evstore.errors import BadInput

NOBODY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "evstore"), ("EMAIL", "evstore@localhost"))
}
"""The identity of commits where git knows none."""

_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class GitFailed(BadInput):
    """git is missing, or refused."""


def without_repository(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment less what a hook sets to point git at one repository, whatever its folder."""
    return {name: value for name, value in environment.items() if name not in _PLACES}


def git(folder: Path, *words: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
    """What `git *words` prints in `folder`, with `variables` added to its environment."""
    environment = without_repository(os.environ) | {
        "GIT_OPTIONAL_LOCKS": "0",
        "LANGUAGE": "en",
        **(variables or {}),
    }
    try:
        done = subprocess.run(["git", *words], cwd=folder, input=stdin, capture_output=True, env=environment)
    except OSError as error:
        raise GitFailed(f"git cannot be run in {folder}: {error.strerror}. Is it installed?") from None
    if done.returncode:
        raise GitFailed(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def ask(folder: Path, *words: str, stdin: bytes = b"") -> str:
    """The answer of a command that fails to say no. It is empty then, and where there is no repository."""
    with suppress(GitFailed):
        return os.fsdecode(git(folder, *words, stdin=stdin)).removesuffix("\n")
    return ""


def joined(paths: Iterable[str]) -> bytes:
    """Paths as `-z` wants them."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def parted(paths: str) -> list[str]:
    """Paths as `-z` gives them."""
    return [path for path in paths.split("\0") if path]


def twins(folder: Path) -> tuple[Path, ...]:
    """The same folder in the main work tree, if this is another work tree of its repository."""
    found = ask(folder, "rev-parse", "--git-dir", "--git-common-dir", "--show-prefix").split("\n")
    if len(found) != 3 or (folder / found[0]).resolve() == (folder / found[1]).resolve():
        return ()
    return ((folder / found[1]).resolve().parent / found[2],)


class Ignored:
    """The git-ignored paths of a task. It has none outside a repository, or if its source is ignored whole.

    `named` are paths that count whatever git says.
    """

    def __init__(self, task: Path, source: str, named: Iterable[str] = ()) -> None:
        self._task = task
        self._known: dict[str, bool] = {}
        inside = f"{source}/evstore" if (task / source).is_dir() else source
        self._applies = not ask(task, "check-ignore", "--", inside)
        listed = ask(task, "ls-files", "-zoi", "--exclude-standard", "--directory") if self._applies else ""
        wanted = [f"{path}/" for name in named for path in (name, f"{source}/{name}")] + [f"{source}/"]
        roots = (path.rstrip("/") for path in parted(listed))
        self.roots = {root for root in roots if not any(path.startswith(f"{root}/") for path in wanted)}
        """The ignored files and folders that are there now."""

    def among(self, paths: Iterable[str]) -> set[str]:
        """Those that would be ignored, be they there or not. A folder's path ends in a slash."""
        paths = set(paths) if self._applies else set()
        if new := paths - self._known.keys():
            found = set(parted(ask(self._task, "check-ignore", "-z", "--stdin", stdin=joined(new))))
            self._known |= {path: path in found for path in new}
        return {path for path in paths if self._known[path]}
