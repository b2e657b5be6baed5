"""Each attempt's code, from the git repository that its log lies in.

The repository may be a stranger's, so only commands that read objects are run. Those start no hook, filter
or diff program, and here they fetch nothing.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path, PurePosixPath

from evstore.errors import BadInput
from evstore_analysis.importers.attempts import SourceAttempt

_HASH = re.compile(r"[0-9a-f]{6,64}")
_LOOPS_OWN = re.compile(r"(^|/)(\.auto/|autoresearch\.(jsonl|md|ideas\.md)$)|\.log$")
_MOST_FILES, _MOST_FILE_BYTES = 200, 2**20
_DIFF = ("diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv")


class _Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self._environment |= {
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_ALLOW_PROTOCOL": "",
            "GIT_LITERAL_PATHSPECS": "1",
        }

    def git(self, *words: str, lines: Sequence[str] = ()) -> bytes:
        return subprocess.run(
            ["git", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *words],
            cwd=self._folder,
            env=self._environment,
            input=os.fsencode("".join(f"{line}\n" for line in lines)),
            capture_output=True,
            check=True,
        ).stdout

    def commits(self, names: Sequence[str]) -> list[str | None]:
        """The full hash of each, or None if it is not there."""
        found = self.git("cat-file", "--batch-check", lines=[f"{name}^{{commit}}" for name in names])
        return [
            words[0] if words[1] == "commit" else None
            for words in map(str.split, found.decode().splitlines())
        ]

    def changed(self, old: str, new: str) -> list[str]:
        paths = self.git(*_DIFF, "--name-only", "-z", old, new).decode(errors="replace").split("\0")
        return [path for path in paths if path.isprintable() and path and not _LOOPS_OWN.search(path)]

    def texts(self, commit: str, paths: Sequence[str]) -> dict[str, str]:
        """Those of the files that the commit has, and that are small texts."""
        heads = self.git("cat-file", "--batch-check", lines=[f"{commit}:{path}" for path in paths])
        blobs = {
            path: words[0].decode()
            for path, words in zip(paths, map(bytes.split, heads.splitlines()), strict=True)
            if words[1] == b"blob" and words[-1].isdigit() and int(words[-1]) <= _MOST_FILE_BYTES
        }
        stream, texts = BytesIO(self.git("cat-file", "--batch", lines=list(blobs.values()))), {}
        for path in blobs:
            data = stream.read(int(stream.readline().split()[-1]) + 1)[:-1]
            if b"\0" not in data:
                texts[path] = data.decode(errors="replace")
        return texts


def add_code(attempts: Sequence[SourceAttempt], named: Sequence[str | None], log: Path) -> str:
    """Give attempts their `content`, `element` and `edit`, and return a note on how that went."""
    if shutil.which("git") is None:
        return "git is not installed, so no attempt has its code."
    try:
        top = _Repository(log.resolve().parent).git("rev-parse", "--show-toplevel")
    except subprocess.CalledProcessError:
        return "To get each attempt's code and diff, import the log from inside its git repository."
    repository = _Repository(Path(os.fsdecode(top.removesuffix(b"\n"))))
    try:
        _add_files(repository, attempts, _commits(repository, attempts, named), log.name)
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BadInput(
            f"git cannot read the log's repository: {said}. To do without code, copy the log out of it."
        ) from None
    count = sum(attempt.content is not None for attempt in attempts)
    return f"The git repository has the code of {count:,} of {len(attempts):,} attempts."


def _commits(
    repository: _Repository, attempts: Sequence[SourceAttempt], named: Sequence[str | None]
) -> dict[str, str]:
    """An attempt that names an earlier one's commit was not committed, so its own code is not known."""
    hashes = {
        attempt.source_id: name.lower()
        for attempt, name in zip(attempts, named, strict=True)
        if name and _HASH.fullmatch(name.lower())
    }
    firsts: dict[str | None, str] = {}
    for id, commit in zip(hashes, repository.commits(list(hashes.values())), strict=True):
        firsts.setdefault(commit, id)
    commits = {id: commit for commit, id in firsts.items() if commit}
    # A baseline often has no hash in the log. It is the commit that the first attempt was made on.
    seed = next((attempt.source_id for attempt in attempts if attempt.origin == "seed"), "")
    child = next((a.source_id for a in attempts if a.parent == seed and a.source_id in commits), None)
    if seed not in hashes and child and (before := repository.commits([f"{commits[child]}^"])[0]):
        commits[seed] = before
    return commits


def _add_files(
    repository: _Repository, attempts: Sequence[SourceAttempt], commits: dict[str, str], log: str
) -> None:
    """A content holds the files that the attempt and its ancestors changed."""
    paths: dict[str | None, list[str]] = {}
    by_id = {attempt.source_id: attempt for attempt in attempts}
    for attempt in attempts:
        id, parent = attempt.source_id, attempt.parent
        paths[id] = paths.get(parent, [])
        if id not in commits:
            continue
        if parent in commits:
            old, new = commits[parent], commits[id]
            changed = [path for path in repository.changed(old, new) if PurePosixPath(path).name != log]
            if len(changed) > _MOST_FILES:
                continue
            before, after = repository.texts(old, changed), repository.texts(new, changed)
            if changed and not (before or after):
                # Only a binary or a large file changed, and its texts alone would make it a no-op.
                continue
            if edited := sorted({*before, *after}):
                attempt.element = ", ".join(edited)
                attempt.edit = repository.git(*_DIFF, "-p", old, new, "--", *edited).decode(errors="replace")
            if by_id[parent].origin == "seed" and not paths[parent]:
                by_id[parent].content, paths[parent] = before or None, edited
            paths[id] = sorted({*paths[parent], *edited})
        attempt.content = repository.texts(commits[id], paths[id]) or None
