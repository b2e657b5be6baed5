"""A recorder's calls on their way into a store, in memory-mapped files that outlive `kill -9`.

A spool is a lock file, held while its recorder lives, and numbered segments. A segment's first word
says how many whole records follow and where they end, and is written last, so no record is ever torn.
"""

import mmap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from evstore.store.files import beside, spools
from evstore.store.recorded.records import AnyRecord, Opening, Record

_WORD = 8
_ONE_RECORD = 1 << 40
_SMALLEST_BYTES, _LARGEST_BYTES = 2**16, 2**23
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[AnyRecord]).decode


class RecordSpool:
    def __init__(self, store: Path, opening: Opening) -> None:
        self._stem, self._opening = beside(store, f"records-{opening.about['token']}"), opening
        self._lock = FileLock(_part(self._stem, "lock"), thread_local=False)
        self._lock.acquire()
        self._segments = self._room = self._mark = 0
        self._map: mmap.mmap | None = None
        self._open_segment(0)

    def save(self, record: Record) -> None:
        data = _encode(record)
        size = len(data)
        if size > self._room:
            self._open_segment(size)
        self._write(data)
        self._room -= size
        self._mark += _ONE_RECORD + size
        self._words[0] = self._mark

    def cut(self) -> None:
        """End the segment, so that it can be drained. The next record opens another."""
        if self._map is not None:
            self._words.release()
            self._map.close()
        self._map, self._room = None, 0

    def close(self) -> None:
        self.cut()
        self._lock.release()

    def waiting(self) -> bool:
        return bool(segments(self._stem))

    def _open_segment(self, size: int) -> None:
        self.cut()
        room = max(min(_SMALLEST_BYTES << min(3 * self._segments, 9), _LARGEST_BYTES), size)
        room += len(_encode(self._opening))
        with _part(self._stem, f"{self._segments:08d}").open("w+b") as file:
            # Written out, as a full disk would otherwise show as a crash when a page is first touched.
            file.write(bytes(_WORD + room))
            file.flush()
            self._map = mmap.mmap(file.fileno(), 0)
        self._map.seek(_WORD)
        self._write, self._words = self._map.write, memoryview(self._map)[:_WORD].cast("Q")
        self._segments, self._room, self._mark = self._segments + 1, room, 0
        self.save(self._opening)


def stems(store: Path) -> list[Path]:
    """One for each spool that has a segment. Its lock was taken before that was made."""
    return sorted({path.with_suffix("") for path in spools(store, "records") if path.suffix[1:].isdecimal()})


def segments(stem: Path) -> list[Path]:
    return sorted(p for p in stem.parent.iterdir() if p.stem == stem.name and p.suffix[1:].isdecimal())


def read_segments(stem: Path) -> Iterator[tuple[Path, int, list[AnyRecord]]]:
    for path in segments(stem):
        data = path.read_bytes()
        count, size = divmod(memoryview(data[:_WORD].ljust(_WORD, b"\0")).cast("Q")[0], _ONE_RECORD)
        # The header of a MessagePack array, so that one call decodes all the records.
        as_array = b"\xdd" + count.to_bytes(4, "big") + data[_WORD : _WORD + size]
        yield path, int(path.suffix[1:]), _decode(as_array)


def is_live(stem: Path) -> bool:
    """Whether its recorder is still going."""
    if not _part(stem, "lock").exists():
        return False
    try:
        with FileLock(_part(stem, "lock"), timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False


def remove_lock(stem: Path) -> None:
    with suppress(OSError):
        _part(stem, "lock").unlink()


def _part(stem: Path, suffix: str) -> Path:
    return stem.with_name(f"{stem.name}.{suffix}")
