"""An agent's copy: a git repository whose head is the parent, and what the agent did to it."""

import os
import shutil
import stat
from contextlib import suppress
from typing import NamedTuple

from evstore.problems.code.contents import write_file
from evstore.problems.code.git import NOBODY, GitFailed, Ignored, git, joined
from evstore.problems.code.program import Changes, Files
from evstore.problems.code.running.copy import Copy, stamp
from evstore.problems.code.running.listing import MAX_STORED_MB, NOT_COPIED, read_bytes
from evstore.problems.code.watching import Watch

_MOST_TRACKED_BYTES = 1 << 20
_MOST_LEFT_OUT = 20
_OWN_SETTINGS = NOBODY | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
"""The user's hooks, filters and signing are not for a scratch repository."""


class TooLarge(Exception):
    """A proposer changed more than is stored."""


class AgentEdit(NamedTuple):
    changes: Changes
    left_out: tuple[str, ...]


def prepare(copy: Copy, extra: Files, ignored: set[str]) -> None:
    """Commit what the copy holds, but for large data. Without git, the agent has the files alone."""
    for path, data in extra.items():
        write_file(copy.folder / path, data)
    large = {
        path
        for path, (origin, own) in copy.held.items()
        if own[0] > _MOST_TRACKED_BYTES and not isinstance(origin, bytes)
    }
    tracked = copy.held.keys() - large - ignored
    for _ in range(2):
        with suppress(GitFailed, OSError):
            _commit(copy, tracked, [*large, *extra])
            return
        shutil.rmtree(copy.folder / ".git", ignore_errors=True)  # the last agent may have broken it


def _commit(copy: Copy, tracked: set[str], excluded: list[str]) -> None:
    own = copy.folder / ".git"

    def run(*words: str, stdin: bytes = b"") -> bytes:
        return git(copy.folder, *words, stdin=stdin, variables=_OWN_SETTINGS | {"GIT_DIR": str(own)})

    if not own.is_dir():
        git(copy.folder, "init", "-q", "--template=", variables=_OWN_SETTINGS)
    write_file(own / "info" / "exclude", os.fsencode("".join(f"/{path}\n" for path in excluded)))
    known = set(run("ls-files", "-z").split(b"\0")) - {b""}
    gone = b"".join(path + b"\0" for path in known if os.fsdecode(path) not in tracked)
    if gone:
        run("update-index", "--force-remove", "-z", "--stdin", stdin=gone)
    run("update-index", "--add", "-z", "--stdin", stdin=joined(sorted(tracked)))
    commit = run("commit-tree", "-m", "The program to improve", run("write-tree").decode().strip())
    run("update-ref", "HEAD", commit.decode().strip())


def read_edit(copy: Copy, watch: Watch, ignored: Ignored, extra: Files) -> AgentEdit:
    """The watched files that changed since the copy was reset, and the others that did."""
    entries = copy.entries(NOT_COPIED)
    files = {path: status for path, status in entries if stat.S_ISREG(status.st_mode) and path not in extra}
    touched = {path for path in files if path not in copy.held or stamp(files[path]) != copy.held[path][1]}
    touched |= copy.held.keys() - files.keys()
    stored = {path for path in touched if isinstance(copy.held.get(path, (None,))[0], bytes)}
    touched -= ignored.among(touched - stored)
    counted = sorted(filter(watch, touched))
    if sum(files[path].st_size for path in counted if path in files) > MAX_STORED_MB * 2**20:
        raise TooLarge(f"The edit changes more than {MAX_STORED_MB} MB.")
    changes = {path: read_bytes(f"{copy.folder}/{path}") if path in files else None for path in counted}
    others = sorted(touched - changes.keys(), key=lambda path: (path not in copy.held, path))
    return AgentEdit(changes, tuple(path for path in others if path.isprintable())[:_MOST_LEFT_OUT])
