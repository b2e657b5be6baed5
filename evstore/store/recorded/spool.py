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
from evstore.store.recorded import segments
from evstore.store.recorded.columns import RowLayout
from evstore.store.recorded.records import AnyRecord, Preamble
from evstore.store.recorded.segments import HEAD, ONE_RECORD, file_name, segment_files

_SMALLEST_BYTES, _LARGEST_BYTES = 2**20, 2**23
_LOOK_INTERVAL_S = 1.0
_LOCK_WAIT_S = 1.0
_encode = msgspec.msgpack.Encoder().encode


class RecordSpool:
    """A segment's first word is written after each record, so no record is ever torn.

    To add a row to an open strip, write it into `map` at `end`, and move `end` and the word `STRIP_END` past
    it. That is allowed up to `strip_limit`, and until the time `due`.

    Between records it calls `look_up` about once a second, and whenever a segment is full.
    """

    def __init__(self, site: Site, opening: Preamble, look_up: Callable[[], None]) -> None:
        self._site, self._opening, self._look_up = site, opening, look_up
        self._token = opening.about["token"]
        self._lock = site.lock(file_name(self._token, "lock"), _LOCK_WAIT_S)
        self.map: mmap.mmap
        self.words: memoryview
        self.end = self.strip_limit = 0
        self._start = self._whole_end = self._limit = 0
        """Where the open segment's records start, the whole ones end, and its room ends. 0 without one."""
        self._number = self._follows = -1
        self._cut_bytes = 0
        self.due = monotonic() + _LOOK_INTERVAL_S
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
        if self.strip_limit:
            self._close_strip()
        if self.end + len(data) > self._limit or monotonic() >= self.due:
            self._make_room(len(data))
        end = self.end + len(data)
        self.map[self.end : end] = data
        self.words[segments.MARK] += ONE_RECORD + end - self.end
        self.end = self._whole_end = end

    def open_strip(self, layout: RowLayout) -> None:
        """With room for at least one row."""
        self._close_strip()
        head = segments.strip_head(layout.width, layout.name_bytes)
        if self.end + (size := len(head) + layout.row.size) > self._limit or monotonic() >= self.due:
            self._make_room(size)
        rows = self.end + len(head)
        self.map[self.end : rows] = head
        self.end, self.strip_limit = rows, self._limit

    @property
    def saved_bytes(self) -> int:
        return self._cut_bytes + self.end - self._start

    def cut(self) -> None:
        """Finish the segment, so that it can be published. The next record opens another."""
        if self._limit:
            self._close_strip()
            self._follows = self._number if self.end > self._start else self._follows
            self._cut_bytes = self.saved_bytes
            self._start = self._whole_end = self._limit = self.end = 0
            self.words[segments.FINISHED] = 1
            self.words.release()
            self.map.close()

    def shut(self, why: str) -> None:
        """Refuse every later record. An open strip is left open, for it may be a parent process's."""
        self.refusal, self.due = why, -math.inf

    def close(self) -> None:
        self.cut()
        self._lock.release()

    def is_waiting(self) -> bool:
        return any(token == self._token for token, _ in segment_files(self._site.folder))

    def _close_strip(self) -> None:
        if self.end > self._whole_end + segments.STRIP_HEAD_BYTES and self.refusal is None:
            segments.write_strip_length(self.map, self._whole_end, self.end)
            self.words[segments.MARK] += ONE_RECORD + self.end - self._whole_end
            self._whole_end = self.end
        self.end, self.strip_limit = self._whole_end, 0

    def _make_room(self, size: int) -> None:
        if self.refusal is not None:
            raise BadInput(self.refusal)
        is_full = 0 < self._limit < self.end + size
        try:
            self._look_up()
            self.due = monotonic() + _LOOK_INTERVAL_S
            if self.end + size > self._limit:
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
            self.map = mmap.mmap(file.fileno(), 0)
        start = HEAD.size + len(opening)
        self.map[HEAD.size : start] = opening
        self.words = memoryview(self.map)[: HEAD.size].cast("q")
        self.words[segments.FOLLOWS], self.words[segments.OPENING_SIZE] = self._follows, len(opening)
        self._start, self._whole_end, self.end, self._limit = start, start, start, start + room

    def _broken(self, error: OSError) -> EvstoreError:
        failure = cannot_write(self._site.shown, error)
        self.shut(str(failure))
        return failure
