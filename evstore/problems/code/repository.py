"""Writes commits into a user's repository without going through its working tree or its index."""

import os
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from evstore.errors import BadInput
from evstore.problems.code.contents import write_file
from evstore.problems.code.git import NOBODY, GitFailed, ask, git, joined, parted


class Repository:
    """The repository that holds `folder`. Paths are given from that folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            found = git(
                folder,
                "rev-parse",
                "--absolute-git-dir",
                "--git-common-dir",
                "--show-toplevel",
                "--show-prefix",
            )
        except GitFailed as error:
            if "not a git repository" not in str(error):
                raise
            raise BadInput(f"{folder} is not in a git repository. Run `git init` and commit it.") from None
        own, common, top, self.prefix = os.fsdecode(found).split("\n")[:4]
        self.git_dir, self.common_dir, self.top = Path(own), (folder / common).resolve(), Path(top)

    def commit_of(self, name: str) -> str | None:
        return ask(self.folder, "rev-parse", "-q", "--verify", f"{name}^{{commit}}") or None

    def check_new_branch(self, name: str) -> None:
        if ask(self.folder, "check-ref-format", "--branch", name) != name:
            raise BadInput(f"{name!r} cannot be the name of a git branch. Choose another.")
        if self.commit_of(f"refs/heads/{name}") or ask(self.folder, "branch", "--show-current") == name:
            raise BadInput(f"{self.top} has a branch {name} already. Choose another name, or delete it.")

    def tree(
        self, base: str | None, changes: Mapping[str, bytes | None], programs: Container[str] = ()
    ) -> str:
        """That of the commit `base`, with these files. git's filters apply, as in `git add`.

        A file keeps its mode. A new one is executable if it is among `programs`, or begins with `#!`.
        """
        with TemporaryDirectory(prefix="evstore-") as scratch:
            top = Path(scratch, "files")
            top.mkdir()
            places = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": top, "GIT_INDEX_FILE": Path(scratch, "index")}

            def run(*words: str, stdin: bytes = b"") -> str:
                variables = {name: str(place) for name, place in places.items()}
                own = ("-c", "core.fsmonitor=false", "-c", "core.sparseCheckout=false")
                return os.fsdecode(git(top, *own, *words, stdin=stdin, variables=variables)).strip("\n")

            run("read-tree", base or "--empty")
            modes = {line.partition("\t")[2]: line[:6] for line in parted(run("ls-files", "-sz"))}
            for path, data in changes.items():
                if data is not None:
                    write_file(top / self.prefix / path, data)
                    if mode := modes.get(self.prefix + path, "100755" * (path in programs)):
                        (top / self.prefix / path).chmod(0o755 if mode == "100755" else 0o644)
            paths = joined(self.prefix + path for path in changes)
            run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
            return run("write-tree")

    def commit(self, tree: str, parent: str | None, message: str) -> str:
        """By the user or, where git knows no identity, by evstore. No hook runs."""
        words = ("commit-tree", tree, *(("-p", parent) if parent else ()))
        known = all(ask(self.folder, "var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER"))
        text = message.replace("\0", "").encode(errors="replace")
        return git(self.folder, *words, stdin=text, variables={} if known else NOBODY).decode().strip()

    def differing(self, one: str, other: str) -> list[str]:
        """The files of the folder that differ between two commits or trees."""
        words = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", one, other)
        return parted(os.fsdecode(git(self.folder, *words)))

    def point(self, ref: str, commit: str, was: str | None, why: str) -> None:
        """Move a ref, unless it has moved from `was` meanwhile."""
        git(self.folder, "update-ref", "-m", why, ref, commit, was or "")

    def read(self, commit: str, paths: Iterable[str]) -> dict[str, bytes | None]:
        """Each file as a checkout of the commit would write it, or None if it has none."""
        found: dict[str, bytes | None] = dict.fromkeys(paths)
        if found:
            for path in found.keys() & parted(
                os.fsdecode(git(self.folder, "ls-tree", "-rz", "--name-only", commit))
            ):
                found[path] = git(self.folder, "cat-file", "--filters", f"{commit}:{self.prefix}{path}")
        return found


def subject(idea: str) -> str:
    """The start of a commit's message: a short first line, then the whole idea if that cut it."""
    lines = idea.strip().splitlines() or ["Edit"]
    first = lines[0] if len(lines[0]) <= 72 else f"{lines[0][:69].rstrip()}..."
    return first if [first] == lines else f"{first}\n\n{idea.strip()}"


def gain_words(gain: float, low: float | None, high: float | None) -> str:
    """A gain with its interval, unless it is exact."""
    exact = low is None or high is None or low == high
    return f"{gain:+.6g}" if exact else f"{gain:+.3g} (95% interval {low:+.3g} to {high:+.3g})"
