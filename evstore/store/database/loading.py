"""Bringing stores into a reader's connection: each one's published file, and what waits beside it."""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb

from evstore.errors import BadInput, Damaged, StoreBusy
from evstore.events.base import columns
from evstore.store.database.attach import attach, check_tables, confine, reading
from evstore.store.database.union import Union
from evstore.store.database.upkeep import Upkeep, upkeep_notes
from evstore.store.disk import files
from evstore.store.disk.access import SMALL_BYTES, between_writes
from evstore.store.header import check_header
from evstore.store.schema import TABLES
from evstore.store.waiting.gathering import Waiting
from evstore.store.waiting.leftovers import Leftovers
from evstore.store.waiting.pending import PendingEvents

if sys.platform != "win32":
    import resource

_FEW_STORES, _AT_ONCE = 3, 16
_ROW_BYTES, _ATTACHED_BYTES = 200, 5 * 2**20
"""About how much memory a short row takes, and a store that is attached."""
_PLAIN_TABLES = [kind for kind in TABLES if not any(column.packed for column in columns(kind))]


class Loader:
    """A wide union is slow to plan, and each attached file takes memory and a descriptor.

    So of several small stores the tables without contents are copied into memory, and of many, all tables.
    """

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, scratch: Path, warn: Callable[[str], None]
    ) -> None:
        self._connection, self._scratch, self._warn = connection, scratch, warn
        self._listing = cache(files.hidden_names)
        self.union = Union(connection)
        self.live: set[str] = set()
        """The runs whose process is alive, by the names that they are shown under."""
        self._runs: dict[tuple[str, str], bool] = {}

    def load(self, paths: Sequence[Path], waiting: bool, growing: bool) -> None:
        stores = {f"store{number}": path for number, path in enumerate(paths)}
        confine(self._connection, [path.resolve() for path in paths], self._scratch)
        aliases, spare = list(stores), _spare_descriptors() if len(paths) > _AT_ONCE else len(paths)
        for first in range(0, len(aliases), _AT_ONCE):
            group = {alias: stores[alias] for alias in aliases[first : first + _AT_ONCE]}
            waitings = {alias: self._attach(alias, path, waiting) for alias, path in group.items()}
            self.union.add_stores(check_tables(self._connection, group))
            for alias, path in group.items():
                with reading(path):
                    self._add_runs(alias, path, waitings.pop(alias), growing)
            small = self._small(group) if len(paths) > _FEW_STORES else []
            with reading(", ".join(map(str, group.values()))):
                if len(paths) > _AT_ONCE:
                    kept = [alias for alias in group if alias not in small][:spare]
                    spare -= len(kept)
                    self.union.hold(leaving := [alias for alias in group if alias not in kept])
                    for alias in leaving:
                        self._connection.execute(f"detach {alias}")
                elif len(paths) > _FEW_STORES:
                    self.union.hold(small, _PLAIN_TABLES)
        self._name_runs(stores)

    def _small(self, group: dict[str, Path]) -> list[str]:
        """The stores that take no more memory as a copy than attached. Their files' sizes do not tell."""
        notes, small = upkeep_notes(self._connection), []
        for alias, path in group.items():
            rows, comment = notes[alias]
            bulky_bytes = Upkeep.decoded(comment, (files.stamp(path) or (0, 0))[1]).bulky_bytes
            small += [alias] * (rows * _ROW_BYTES + bulky_bytes <= _ATTACHED_BYTES)
        return small

    def _attach(self, alias: str, path: Path, wanted: bool) -> Waiting | None:
        store = path.resolve()
        folder = files.side_folder(store, check_header(path), self._listing)
        try:
            waiting = Waiting(folder, Leftovers(store, self._listing), for_reader=True) if wanted else None
            with between_writes(store):
                try:
                    attach(self._connection, store, alias, "read_only", path)
                except (StoreBusy, Damaged) as error:
                    if isinstance(error, Damaged) and not files.write_ahead_log(store).exists():
                        raise
                    # A plain `duckdb run.duckdb` left open locks others out of the file, but not of a copy.
                    copy = shutil.copyfile(store, self._scratch / f"{alias}.duckdb")
                    attach(self._connection, copy, alias, "read_only", path)
                    with suppress(OSError):
                        copy.unlink()
        except OSError as error:
            raise BadInput(f"Cannot read {error.filename or path}: {error.strerror}.") from None
        return waiting

    def _add_runs(self, alias: str, path: Path, waiting: Waiting | None, growing: bool) -> None:
        if waiting is None or not (waiting or waiting.is_written or waiting.folder.exists()):
            runs = self._connection.execute(f"select run from {alias}.main.log_started").fetchall()
            self._runs |= {(alias, run): False for (run,) in runs}
            return
        pending, is_orphaned = PendingEvents(lambda: self._connection, alias), False
        for left_by_crash in waiting.add_to(pending, growing):
            is_orphaned |= left_by_crash
            if pending.bytes > SMALL_BYTES:
                self.union.add_rows(alias, pending.take())
        self.union.add_rows(alias, pending.take())
        live = waiting.live_runs(pending)
        self._runs |= {(alias, run): run in live for run in pending.heads}
        if is_orphaned:
            self._warn(
                f"Newer events are waiting beside {path}, and are shown too."
                f" `evstore resume {path}` adds them."
            )

    def _name_runs(self, stores: dict[str, Path]) -> None:
        """A run whose name is in several of the stores is called `<store>:<name>`."""
        counts = Counter(run for _, run in self._runs)
        renames: dict[str, dict[str, str]] = {}
        taken = set()
        for (alias, run), is_live in self._runs.items():
            shown = run
            while counts[shown] > (shown == run) or shown in taken:
                shown = f"{str(stores[alias]).removesuffix('.duckdb')}:{shown}"
            taken.add(shown)
            if shown != run:
                renames.setdefault(alias, {})[run] = shown
            if is_live:
                self.live.add(shown)
        self.union.rename(renames)


def _spare_descriptors() -> int:
    """How many large stores may stay attached."""
    if sys.platform == "win32":
        return 256
    return max(0, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2 - _AT_ONCE)
