"""Reading recorders' spools.

A spool is a lock, held while its recorder lives, and numbered segments. A segment starts with five words:
the count and size of its whole records, whether it is finished, the size of the opening that comes before the
records, the number of the segment that it follows, and where its newest strip ends.

A strip is a `Draws` record that grows by a row at a time. It is counted among the whole records, and says its
own length, only once it is closed.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from mmap import mmap
from pathlib import Path

import msgspec

from evstore.store.disk.files import in_folder
from evstore.store.disk.locks import Lock
from evstore.store.recorded.records import AnyRecord, Draws, Preamble

HEAD = struct.Struct("qqqqq")
MARK, FINISHED, OPENING_SIZE, FOLLOWS, STRIP_END = range(5)
STRIP_HEAD_BYTES = 15
ONE_RECORD = 1 << 40
_PREFIX = "records-"
_decode = msgspec.msgpack.Decoder(list[AnyRecord]).decode


def file_name(token: str, part: int | str) -> str:
    return f"{_PREFIX}{token}.{part:0>8}" if isinstance(part, int) else f"{_PREFIX}{token}.{part}"


@cache
def strip_head(width: int, name_bytes: int) -> bytes:
    """A `Draws` in MessagePack, up to its rows. The last four bytes are for their length."""
    return struct.pack(">BBBHBIBI", 0x94, Draws.__struct_config__.tag, 0xCD, width, 0xCE, name_bytes, 0xC6, 0)


def write_strip_length(data: bytearray | mmap, start: int, end: int) -> None:
    rows = start + STRIP_HEAD_BYTES
    data[rows - 4 : rows] = (end - rows).to_bytes(4, "big")


@dataclass
class Segment:
    """As it stood when its head was read."""

    path: Path
    count: int
    size: int
    is_finished: bool
    follows: int
    opening_size: int
    open_strip_size: int
    """It is part of `size`, and the last of `count`."""
    data: bytearray | None = None

    @property
    def number(self) -> int:
        return int(self.path.suffix[1:])

    def opening(self) -> Preamble:
        return msgspec.msgpack.decode(self._bytes(self.opening_size)[HEAD.size :], type=Preamble)

    def records(self) -> list[AnyRecord]:
        """The opening, and all that follow it."""
        data = self._bytes(self.opening_size + self.size)
        if self.open_strip_size:
            write_strip_length(data, len(data) - self.open_strip_size, len(data))
        # The header of a MessagePack array, so that one call decodes all the records.
        data[HEAD.size - 5 : HEAD.size] = b"\xdd" + (self.count + 1).to_bytes(4, "big")
        return _decode(memoryview(data)[HEAD.size - 5 :])

    def load(self) -> None:
        """Keep it in memory, as its file may be deleted at any time."""
        self.data = self._bytes(self.opening_size + self.size)

    def _bytes(self, size: int) -> bytearray:
        """The head, and so many bytes after it."""
        if self.data is not None:
            return self.data[: HEAD.size + size]
        data = bytearray(HEAD.size + size)
        with self.path.open("rb") as file:
            del data[file.readinto(data) :]
        return data


@dataclass
class Spool:
    token: str
    is_live: bool
    segments: list[Segment] = field(default_factory=list)

    def settled(self) -> list[Segment]:
        """The segments that will not grow. Only the last can, even if a kill left others unfinished."""
        return self.segments[:-1] if self.is_live and not self.segments[-1].is_finished else self.segments


def spools_in(folder: Path, load: bool = False) -> list[Spool]:
    spools: dict[str, Spool] = {}
    for token, path in segment_files(folder):
        if token not in spools:
            # Asked first: what a dead recorder wrote is all there by then.
            spools[token] = Spool(token, Lock(folder / file_name(token, "lock")).is_held())
        with suppress(FileNotFoundError):
            segment = _segment(path)
            if load:
                segment.load()
            spools[token].segments.append(segment)
    return [spool for spool in spools.values() if spool.segments]


def segment_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each one's token and path, in order."""
    paths = in_folder(folder, _PREFIX)
    return ((path.stem.removeprefix(_PREFIX), path) for path in paths if path.suffix[1:].isdecimal())


def live_tokens(folder: Path) -> set[str]:
    locks = (path for path in in_folder(folder, _PREFIX) if path.suffix == ".lock")
    return {path.stem.removeprefix(_PREFIX) for path in locks if Lock(path).is_held()}


def _segment(path: Path) -> Segment:
    with path.open("rb", buffering=0) as file:
        # The flag is set after the last record, and a strip is closed after its last row.
        # So the count is read again once those are known.
        earlier = HEAD.unpack(file.read(HEAD.size).ljust(HEAD.size, b"\0"))
        file.seek(0)
        mark, _, opening_size, follows, _ = HEAD.unpack(file.read(HEAD.size).ljust(HEAD.size, b"\0"))
    count, size = divmod(mark, ONE_RECORD)
    strip = max(earlier[STRIP_END] - HEAD.size - opening_size - size, 0)
    return Segment(
        path, count + bool(strip), size + strip, bool(earlier[FINISHED]), follows, opening_size, strip
    )
