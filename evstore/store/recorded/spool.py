"""A recorder's calls on their way into a store, in memory-mapped files that outlive `kill -9`."""

import math
import mmap
import os
import sys
from collections.abc import Callable
from time import monotonic

import msgspec

from evstore.errors import BadInput, EvstoreError
from evstore.store.disk.site import Site, cannot_write
from evstore.store.recorded.records import AnyRecord, Opening
from evstore.store.recorded.segments import HEAD, ONE_RECORD, file_name, segment_files

_SMALLEST_BYTES, _LARGEST_BYTES = 2**20, 2**23
_LOOK_INTERVAL_S = 1.0
_LOCK_WAIT_S = 1.0
_encode = msgspec.msgpack.Encoder().encode


class RecordSpool:
    """A segment's first word is written after each record, so no record is ever torn.

    Between records it calls `look_up` about once a second, and whenever a segment is full.
    """

    def __init__(self, site: Site, opening: Opening, look_up: Callable[[], None]) -> None:
        self._site, self._opening, self._look_up = site, opening, look_up
        self._token = opening.about["token"]
        self._lock = site.lock(file_name(self._token, "lock"), _LOCK_WAIT_S)
        self._map: mmap.mmap | None = None
        self._number = self._follows = -1
        self._room = self._mark = self._cut_bytes = 0
        self._due = monotonic() + _LOOK_INTERVAL_S
        self.refusal: str | None = None

    def start(self, follows: int) -> None:
        """Open the first segment, after the last one that the run has."""
        numbers = (
            int(path.suffix[1:]) for token, path in segment_files(self._site.folder) if token == self._token
        )
        self._follows, self._number = follows, max([follows, *numbers])
        self._open_segment(_SMALLEST_BYTES)

    def save(self, record: AnyRecord) -> None:
        """Once it returns the record is safe, and if it raises the record is not saved."""
        try:
            data = _encode(record)
        except UnicodeError as error:
            raise BadInput(f"This text cannot be stored: {error}.") from None
        size = len(data)
        if size > self._room or monotonic() >= self._due:
            self._make_room(size)
        self._write(data)
        self._room -= size
        self._words[0] = self._mark = self._mark + ONE_RECORD + size

    @property
    def saved_bytes(self) -> int:
        return self._cut_bytes + self._mark % ONE_RECORD

    def cut(self) -> None:
        """Finish the segment, so that it can be published. The next record opens another."""
        if self._map is not None:
            self._words[1] = 1
            self._words.release()
            self._map.close()
            self._follows = self._number if self._mark else self._follows
        self._map, self._room, self._mark, self._cut_bytes = None, 0, 0, self.saved_bytes

    def shut(self, why: str) -> None:
        """Refuse every later record."""
        self.refusal, self._due = why, -math.inf

    def close(self) -> None:
        self.cut()
        self._lock.release()

    def is_waiting(self) -> bool:
        return any(token == self._token for token, _ in segment_files(self._site.folder))

    def _make_room(self, size: int) -> None:
        if self.refusal is not None:
            raise BadInput(self.refusal)
        is_full = size > self._room and self._map is not None
        try:
            self._look_up()
            self._due = monotonic() + _LOOK_INTERVAL_S
            if size > self._room:
                self._open_segment(max(size, _LARGEST_BYTES if is_full else _SMALLEST_BYTES))
        except OSError as error:
            raise self._broken(error) from None

    def _open_segment(self, room: int) -> None:
        self.cut()
        opening = _encode(self._opening)
        self._number += 1
        with self._site.open(file_name(self._token, self._number), "w+b") as file:
            # The room is claimed now, as a full disk would otherwise show as a crash when a page is touched.
            if sys.platform == "linux":
                os.posix_fallocate(file.fileno(), 0, HEAD.size + len(opening) + room)
            else:
                file.write(bytes(HEAD.size + len(opening) + room))
                file.flush()
            self._map = mmap.mmap(file.fileno(), 0)
        self._map.seek(HEAD.size)
        self._map.write(opening)
        self._write, self._words = self._map.write, memoryview(self._map)[: HEAD.size].cast("q")
        self._words[3], self._words[2], self._room = self._follows, len(opening), room

    def _broken(self, error: OSError) -> EvstoreError:
        failure = cannot_write(self._site.shown, error)
        self.shut(str(failure))
        return failure
