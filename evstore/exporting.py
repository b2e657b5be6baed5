"""Writing candidates and views out as files."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.parquet as pq

from evstore.errors import BadInput
from evstore.problems import contents_of
from evstore.search.rebuild import rebuild
from evstore.store import views
from evstore.store.header import check_not_store
from evstore.store.reader import Reader

PATCH_SUFFIXES = (".patch", ".diff")


class Exporter:
    """The candidates of one run."""

    def __init__(self, reader: Reader, run: str | None) -> None:
        self._reader = reader
        self.run = reader.run_named(run)
        self.contents = contents_of(reader.spec(self.run))

    def best(self) -> int:
        for (id,) in self._reader.query("best", run=self.run):
            return int(id)
        raise BadInput(f"Run {self.run!r} has no best: no candidate of it has a score or a loss. Give --id.")

    def content(self, id: int) -> Any:
        for _, content in rebuild(self._reader, self.run, self.contents, [id] if abs(id) < 2**63 else []):
            if content is None:
                raise BadInput(
                    f"Candidate {id} of run {self.run!r} has no content: none was made or recorded."
                )
            return content
        raise BadInput(f"Run {self.run!r} has no candidate {id}. The view `candidates` lists them.")

    def values(self, ids: Iterable[int]) -> dict[int, Any]:
        made = rebuild(self._reader, self.run, self.contents, ids)
        return {id: self.contents.value(content) for id, content in made if content is not None}

    def free_path(self, folder: Path, stem: str) -> Path:
        """One that does not exist. A run's name may come from a stranger, so it is made harmless."""
        stem = re.sub(r"[^\w-]+", "_", stem)[:100]
        paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}{self.contents.suffix}" for n in count(1))
        return next(path for path in paths if not path.exists() and not path.is_symlink())

    def takes_as_folder(self, path: Path) -> bool:
        """Whether candidates, being files, would go inside `path`."""
        return bool(self.contents.suffix) and (path.is_dir() or not (path.suffix or path.exists()))

    def write(self, id: int, path: Path) -> Path:
        """A file is replaced whole or not at all. Given a folder for a file, it goes inside."""
        content = self.content(id)
        if self.takes_as_folder(path):
            path /= self._name(id)
        check_destination(path, not self.contents.suffix, self._reader.paths)
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_char_device() or path.is_fifo():
                self.contents.write(content, path)
                return path
            with TemporaryDirectory(dir=path.resolve().parent, prefix=".evstore-") as scratch:
                self.contents.write(content, made := Path(scratch, path.resolve().name))
                made.replace(path.resolve())
        return path

    def write_keepers(self, folder: Path) -> int:
        ids = [id for (id,) in self._reader.query("keeper_ids", run=self.run)] or [self.best()]
        written = 0
        with writing(folder):
            for id, content in rebuild(self._reader, self.run, self.contents, ids):
                if content is not None:
                    folder.mkdir(parents=True, exist_ok=True)
                    check_destination(folder / self._name(id), not self.contents.suffix, ())
                    self.contents.write(content, folder / self._name(id))
                    written += 1
        if not written:
            raise BadInput(f"Run {self.run!r} holds no content, so there is nothing to write. Try --parquet.")
        return written

    def write_branch(self, name: str, task: Path | None = None) -> tuple[Path, int]:
        """Make the git branch `name`, with a commit for each kept edit. Returns its repository and length.

        `task` is the task's folder, if it has moved. No working tree or index is touched.
        """
        from evstore.problems.code.branching import write_branch
        from evstore.problems.code.contents import ProgramContents

        if not isinstance(self.contents, ProgramContents):
            raise BadInput(f"Run {self.run!r} is no code search, so it has no edits to commit. Give -o.")
        return write_branch(self._reader, self.run, self.best(), name, task)

    def _name(self, id: int) -> str:
        return f"{id:08d}{self.contents.suffix}"


def check_destination(path: Path, is_code: bool, inputs: Iterable[Path]) -> None:
    """Refuse a place where a result would destroy something other than an earlier result."""
    for given in inputs:
        if path.resolve() == given.resolve():
            raise BadInput(f"-o {path} would replace an input. Choose another name.")
    check_not_store(path)
    if any(parent.exists() and not parent.is_dir() for parent in path.parents):
        raise BadInput(f"Cannot write {path}: part of its path is a file.")
    as_folder = is_code and path.suffix not in PATCH_SUFFIXES
    if as_folder and path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise BadInput(
            f"{path} exists, and code goes into a new or empty folder. Choose another, or a .patch."
        )


def write_parquet(reader: Reader, folder: Path) -> list[Path]:
    paths = [folder / f"{name}.parquet" for name in views.NAMES]
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            with (
                reader.stream(f"from {path.stem}") as rows,
                pq.ParquetWriter(path, rows.schema, compression="zstd") as file,
            ):
                for batch in rows:
                    file.write_batch(batch)
    return paths


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Say what an error of the system means for this file."""
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror or error}.") from None
