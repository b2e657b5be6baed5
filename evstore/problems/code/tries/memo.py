"""What ties a git branch to its run. It is kept in the repository's own folder, where no commit reaches."""

import os
import secrets
from pathlib import Path
from urllib.parse import quote

import msgspec

from evstore.errors import BadInput
from evstore.problems.code.repository import Repository
from evstore.problems.code.running.outcomes import Outcome

_LAST_BRANCH = "evstore-branch"


class Verdict(msgspec.Struct, frozen=True):
    """What `evstore try` answers. A gain is positive when the edit is better, in the metric's units."""

    id: int
    outcome: str
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    evaluations: int = 0
    detail: str | None = None


class Pending(msgspec.Struct, frozen=True):
    """What is left to do in the working tree once a decision is in the store. Doing it twice does no harm."""

    round: int
    parent: int
    found: int
    """The candidate that the working tree held."""
    wanted: int
    """The one that it is to hold."""
    commit: str | None = None
    verdict: Verdict | None = None
    """None for a proof."""


class Bookmark(msgspec.Struct, frozen=True):
    """Where a run stood when its log had this seal. It spares the next call reading the last rounds."""

    seal: str
    checkpointed: int
    position: str


class Memo(msgspec.Struct, kw_only=True):
    branch: str
    run: str
    opening: str = ""
    """The run's first seal, by which it is known under a new name."""
    store: str
    """From the repository's own folder, so that both can move together."""
    commit: str
    parent: int | None = 0
    """The candidate that `commit` holds. None if it must be measured before the next edit is judged."""
    first: Outcome | None = None
    """How the parent gave its result."""
    others: list[str] = []
    """A mark of each file that git does not track, as it was when the parent was measured."""
    uncommitted: dict[str, str | None] = {}
    """The user's own uncommitted files and folders when the loop began, with a mark of each."""
    scratch: str = msgspec.field(default_factory=lambda: secrets.token_hex(6))
    pending: Pending | None = None
    bookmark: Bookmark | None = None

    def store_in(self, repository: Repository) -> Path:
        return Path(os.path.normpath(repository.common_dir / self.store))

    def save(self, repository: Repository) -> None:
        replace_file(path_of(repository, self.branch), msgspec.json.encode(self))
        replace_file(repository.git_dir / _LAST_BRANCH, self.branch.encode())


def path_of(repository: Repository, branch: str) -> Path:
    return repository.common_dir / "evstore" / f"{quote(repository.prefix + branch, safe='')}.json"


def memo_of(repository: Repository, branch: str | None) -> Memo:
    """That of the branch or, on a detached head, of the last one that this working tree tried on."""
    last = repository.git_dir / _LAST_BRANCH
    last_branch = last.read_text(encoding="utf-8") if last.is_file() else None
    try:
        return msgspec.json.decode(path_of(repository, branch or last_branch or "").read_bytes(), type=Memo)
    except (FileNotFoundError, msgspec.DecodeError):
        back = (
            f" To go on with the last one: git switch {last_branch}"
            if last_branch not in (None, branch)
            else ""
        )
        raise BadInput(
            f"No loop runs on {branch or 'this commit'}. `evstore init` starts one.{back}"
        ) from None


def replace_file(path: Path, data: bytes, mode: int | None = None) -> None:
    """A kill leaves the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name[:200]}.evstore-new")
    unfinished.write_bytes(data)
    if mode is not None:
        unfinished.chmod(mode)
    unfinished.replace(path)
