"""Reading recorders' spools.

A spool is a lock, held while its recorder lives, and numbered segments. A segment starts with four words:
the count and size of its whole records, whether it is finished, the size of the opening that comes before the
records, and the number of the segment that it follows.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from evstore.store.disk.files import in_folder
from evstore.store.disk.locks import Lock
from evstore.store.recorded.records import AnyRecord, Opening

HEAD = struct.Struct("qqqq")
ONE_RECORD = 1 << 40
_PREFIX = "records-"
_decode = msgspec.msgpack.Decoder(list[AnyRecord]).decode


def file_name(token: str, part: int | str) -> str:
    return f"{_PREFIX}{token}.{part:0>8}" if isinstance(part, int) else f"{_PREFIX}{token}.{part}"


@dataclass
class Segment:
    """As it stood when its head was read."""

    path: Path
    count: int
    size: int
    is_finished: bool
    follows: int
    opening_size: int
    data: bytes | None = None

    @property
    def number(self) -> int:
        return int(self.path.suffix[1:])

    def opening(self) -> Opening:
        return msgspec.msgpack.decode(self._bytes(self.opening_size), type=Opening)

    def records(self) -> list[AnyRecord]:
        """The opening, and all that follow it."""
        # The header of a MessagePack array, so that one call decodes all the records.
        return _decode(
            b"\xdd" + (self.count + 1).to_bytes(4, "big") + self._bytes(self.opening_size + self.size)
        )

    def load(self) -> None:
        """Keep it in memory, as its file may be deleted at any time."""
        self.data = self._bytes(self.opening_size + self.size)

    def _bytes(self, size: int) -> bytes:
        if self.data is not None:
            return self.data[:size]
        with self.path.open("rb") as file:
            file.seek(HEAD.size)
            return file.read(size)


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
        # The flag is set after the last record, so the count is read again once the flag is known.
        is_finished = HEAD.unpack(file.read(HEAD.size).ljust(HEAD.size, b"\0"))[1]
        file.seek(0)
        mark, _, opening_size, follows = HEAD.unpack(file.read(HEAD.size).ljust(HEAD.size, b"\0"))
    return Segment(path, *divmod(mark, ONE_RECORD), bool(is_finished), follows, opening_size)
