"""Files as a recorder stores them, which is without their secrets."""

from pathlib import Path

from evstore.errors import BadInput
from evstore.events.spec import now
from evstore.secrets import Secrets
from evstore.secrets.files import holds_settings
from evstore.store.recorded import records

LARGEST_BYTES = 2**30


def attachment(path: Path, name: str | None, secrets: Secrets) -> records.Attachment:
    """The file at `path`, under `name` or its own."""
    name = path.name if name is None else name
    if not (isinstance(name, str) and name and name.isprintable()):
        raise BadInput(f"{name!r} cannot be an attachment's name. Pass printable text as name=.")
    try:
        if (path := path.expanduser()).stat().st_size > LARGEST_BYTES:
            raise BadInput(f"Cannot attach {path}: it is over 1 GB. Put its path in the settings instead.")
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot attach {path}: {error.strerror}.") from None
    if holds_settings(path.name):
        secrets.learn(data.decode(errors="replace"), path.name)
    return records.Attachment(name, secrets.hide_bytes(data), now())
