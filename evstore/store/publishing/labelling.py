"""Adding a label to a run, by oneself or through the process that is writing the store."""

from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import msgspec

from evstore.events.base import table_name
from evstore.events.batch import Batch
from evstore.events.labels import Labelled
from evstore.store.disk.files import in_folder
from evstore.store.disk.site import Site
from evstore.store.hashes import NOTE
from evstore.store.schema import TABLES
from evstore.store.waiting.pending import PendingEvents

if TYPE_CHECKING:
    import duckdb

_REQUEST = "label-"


def add_label(pending: PendingEvents, run: str, label: Labelled) -> None:
    pending.appender(run).append(NOTE, 0, Batch(label))


def rename(connection: "duckdb.DuckDBPyConnection", old: str, new: str) -> None:
    """Change a run's name in every table of the database in use. Neither hash covers it."""
    for kind in TABLES:
        connection.execute(f"update {table_name(kind)} set run = ? where run = ?", [new, old])


def request_label(site: Site, run: str, label: Labelled) -> Path:
    """Leave a label for the store's writer, which deletes the file once it has the label."""
    name = uuid4().hex
    with site.open(name, "wb") as file:
        file.write(msgspec.json.encode((run, label)))
    return (site.folder / name).replace(site.folder / f"{_REQUEST}{name}")


def add_requested(site: Site, pending: PendingEvents) -> list[Path]:
    """Append the labels that were left. It returns their files, to be deleted once the labels are safe."""
    taken = []
    for path in in_folder(site.folder, _REQUEST):
        try:
            run, label = msgspec.json.decode(path.read_bytes(), type=tuple[str, Labelled])
        except (OSError, msgspec.DecodeError):
            continue
        if run in pending.heads:
            add_label(pending, run, label)
            taken.append(path)
    return taken
