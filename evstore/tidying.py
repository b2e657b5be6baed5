"""Labelling runs, removing them, and giving one away."""

import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evstore.errors import BadInput, StoreBusy
from evstore.events.labels import Labelled
from evstore.events.spec import check_run_name, now
from evstore.replay.seals import check_seals, check_strays
from evstore.secrets import Secrets
from evstore.store.disk import files, others
from evstore.store.disk.access import is_open_for_writing
from evstore.store.disk.site import Site
from evstore.store.header import check_header, identity_of
from evstore.store.opening import Where
from evstore.store.publishing import labelling
from evstore.store.reader import Reader, in_least_memory
from evstore.store.recorded.segments import live_tokens
from evstore.store.waiting.gathering import MISFIT
from evstore.store.writer import Writer

Warn = Callable[[str], None]
_WAIT_S = 10.0


@dataclass(frozen=True)
class Labels:
    """What a run is called, and what has been said about it."""

    run: str
    tags: tuple[str, ...] = ()
    note: str | None = None
    excluded: bool = False


def label(
    db: Where,
    run: str,
    *,
    name: str | None = None,
    tags: str | Iterable[str] = (),
    untag: str | Iterable[str] = (),
    note: str | None = None,
    excluded: bool | None = None,
    warn: Warn = warnings.warn,
) -> Labels:
    """Rename, tag, annotate or exclude a run, and return its labels. This changes no digest.

    Args:
        db: The store. It may be in use by a search, except for a new name.
        run: The run's name.
        name: Its new name.
        tags: Tags to add.
        untag: Tags to take off.
        note: A note in place of the one that it has. An empty one clears it.
        excluded: Whether `compare`, `audit` and `report` are to leave it out.
        warn: Takes each warning.

    Example:
        evstore.label("run.duckdb", "hill-2", name="hill-fast", tags=["paper"], note="The run in figure 3.")
    """
    path, secrets = Path(db).expanduser(), Secrets(warn=warn)
    added, dropped = _tags(tags), _tags(untag)
    if both := set(added) & set(dropped):
        raise BadInput(f"The tag {both.pop()!r} cannot be both added and taken off.")
    with Reader([path]) as reader:
        run = reader.run_named(run)
        rows = reader.query("labels_now", run=run)
    before = Labels(run, tuple(rows[0][0]), *rows[0][1:]) if rows else Labels(run)
    if absent := [tag for tag in dropped if tag not in before.tags]:
        raise BadInput(
            f"Run {run!r} has no tag {absent[0]!r}. Its tags are: {', '.join(before.tags) or 'none'}."
        )
    if name is not None:
        check_run_name(name)
    after = Labels(
        run if name is None else name.strip(),
        tuple(tag for tag in dict.fromkeys([*before.tags, *map(secrets.hide, added)]) if tag not in dropped),
        before.note if note is None else secrets.hide(_text(note)) or None,
        before.excluded if excluded is None else bool(excluded),
    )
    event = Labelled(
        former_name=None if after.run == run else run,
        tags=list(after.tags),
        note=after.note,
        excluded=after.excluded,
        at=now(),
    )
    if after.run != run:
        _rename(path, run, after.run, event, warn)
    elif after != before:
        _add_label(path, run, event, warn)
    return after


def remove(db: Where, *runs: str, warn: Warn = warnings.warn) -> None:
    """Remove runs for good, all or none. The store is written anew, so that their bytes are gone.

    Their forks, your own tables and the file's mode stay. It raises `StoreBusy` while anything writes.

    Args:
        db: The store.
        runs: The runs' names.
        warn: Takes each warning.

    Example:
        evstore.remove("run.duckdb", "trial-1", "trial-2")
    """
    path = Path(db).expanduser()
    describe(path, runs)
    with Writer(path, warn) as writer:
        site = writer.site
        if live_tokens(site.folder):
            raise StoreBusy(f"A recorder is writing to {path}. Remove the run once it has closed.")
        if others.superseded(site) or is_open_for_writing(site.path):
            raise StoreBusy(f"{path} is open for writing in another DuckDB connection. Close that one first.")
        marks = in_least_memory(partial(_rewrite_without, runs, writer))
        for misfit in files.in_folder(site.folder, MISFIT):
            if any(mark in misfit.read_bytes() for mark in marks):
                misfit.unlink()
    for other in files.in_folder(site.path.parent, f"{site.path.stem}.edited-"):
        if identity_of(other) == site.identity:
            warn(f"{other} is an earlier version of this store, and may still hold what was removed.")


def describe(db: Where, runs: Sequence[str]) -> list[tuple[str, str, int]]:
    """The name, status and draws of each of these runs, which must be in the store."""
    if not runs:
        raise BadInput("Name at least one run.")
    if wrong := [run for run in runs if not isinstance(run, str)]:
        raise BadInput(f"{wrong[0]!r} is no run's name. Pass each name as an argument of its own.")
    with Reader([Path(db).expanduser()]) as reader:
        return reader.query("sizes_of_runs", runs=list(map(reader.run_named, runs)))


def extract(db: Where, output: Where, *, run: str | None = None, warn: Warn = warnings.warn) -> str:
    """Write one run as a store of its own, with its digest and labels, and return the run's name.

    Args:
        db: The store that has the run.
        output: The new store. No file is replaced.
        run: The run's name. By default it is the newest.
        warn: Takes each warning.

    Example:
        evstore.extract("run.duckdb", "one.duckdb", run="hill")
    """
    return in_least_memory(partial(_extract, Path(db).expanduser(), Path(output).expanduser(), run, warn))


def _rewrite_without(runs: Sequence[str], writer: Writer, memory_limit: str | None) -> list[bytes]:
    """It returns what marks each of the runs in the files beside the store."""
    with Reader([writer.site.shown], memory_limit, waiting=False) as source:
        check_strays(source)
        removed = set(map(source.run_named, runs))
        marks = [str(source.spec(run).about.get("token", run)).encode() for run in removed]
        writer.rewrite(source, [run for run in source.runs() if run not in removed])
    return marks


def _extract(path: Path, new: Path, run: str | None, warn: Warn, memory_limit: str | None) -> str:
    with Reader([path], memory_limit, warn) as source:
        run = source.run_named(run)
        check_seals(source, run)
        try:
            new.touch(path.stat().st_mode & 0o666 | 0o600, exist_ok=False)
        except FileExistsError:
            raise BadInput(
                f"{new} exists. Choose another name, or add the run to a store with `evstore import`."
            ) from None
        except OSError as error:
            raise BadInput(f"Cannot write {new}: {error.strerror}.") from None
        try:
            with Writer(new, warn) as writer:
                writer.copy(source, run, run)
        except BaseException:
            new.unlink(missing_ok=True)
            raise
    return run


def _rename(path: Path, run: str, name: str, event: Labelled, warn: Warn) -> None:
    check_header(path)
    with Writer(path, warn, _WAIT_S / 2) as writer:
        writer.log.run_named(run)
        if writer.free_name(name) != name:
            raise BadInput(f"{path} already has a run {name!r}. Choose another name.")
        labelling.add_label(writer.pending, run, event)
        writer.publish(partial(labelling.rename, old=run, new=name))


def _add_label(path: Path, run: str, event: Labelled, warn: Warn) -> None:
    """Whoever writes the store next takes the label: a search that is running, or else this process."""
    site = Site(path, warn)
    try:
        request = labelling.request_label(site, run, event)
    except OSError as error:
        raise BadInput(f"Cannot write beside {path}: {error.strerror}.") from None
    deadline = time.monotonic() + _WAIT_S
    try:
        while request.exists() and time.monotonic() < deadline:
            with suppress(StoreBusy), Writer(path, warn, wait_s=0.1):
                pass
        if request.exists():
            raise StoreBusy(f"{path} is busy, so the run was not labelled. Try again later.")
    finally:
        request.unlink(missing_ok=True)
        site.leave()


def _tags(given: str | Iterable[str]) -> list[str]:
    tags = [given] if isinstance(given, str) else list(given)
    for tag in tags:
        if not (isinstance(tag, str) and tag.strip() and tag.isprintable()):
            raise BadInput(f"{tag!r} cannot be a tag. Use printable text.")
    return [tag.strip() for tag in tags]


def _text(note: object) -> str:
    with suppress(UnicodeError):
        if isinstance(note, str):
            return note.encode().decode()
    raise BadInput(f"{note!r} cannot be a note. Use text.")
