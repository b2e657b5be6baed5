"""A writer's events since its last publication. Readers see them at once, and they outlive `kill -9`."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import msgspec
import pyarrow as pa

from evstore.events.base import table_name
from evstore.store.appender import Rows, by_kind
from evstore.store.hashes import Chain
from evstore.store.schema import TABLES

_HEAD = struct.Struct("<QI")
_KINDS = {table_name(kind): kind for kind in TABLES}


class SavedBatches(msgspec.Struct):
    """Whole batches, of one run or several."""

    follows: dict[str, Chain]
    """Where the log of each of those runs ended before."""
    tables: dict[str, bytes]

    def rows(self) -> Rows:
        rows = [(_KINDS[name], pa.ipc.open_stream(data).read_all()) for name, data in self.tables.items()]
        for _, table in rows:
            table.validate(full=True)
        return rows


def save_batches(file: BinaryIO, follows: dict[str, Chain], rows: Rows) -> None:
    tables = {}
    for kind, table in by_kind(rows).items():
        with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as stream:
            stream.write_table(table)
        tables[table_name(kind)] = sink.getvalue()
    data = msgspec.msgpack.encode(SavedBatches(follows, tables))
    file.write(_HEAD.pack(len(data), zlib.crc32(data)))
    file.write(data)


def read_batches(file: BinaryIO) -> Iterator[SavedBatches]:
    """Every whole saved. The last may be torn by a crash, or still on its way."""
    end = file.seek(0, io.SEEK_END)
    file.seek(0)
    while file.tell() + _HEAD.size <= end:
        size, checksum = _HEAD.unpack(file.read(_HEAD.size))
        if not 0 < size <= end - file.tell() or zlib.crc32(data := file.read(size)) != checksum:
            return
        yield msgspec.msgpack.decode(data, type=SavedBatches)
