"""Contents and files as a recorder stores them, which is without their secrets."""

from pathlib import Path
from typing import Any

import numpy as np

from evstore.errors import BadInput
from evstore.events.spec import now
from evstore.models.keys import Keys
from evstore.problems import plain
from evstore.recording.hiding import Hider
from evstore.store.recorded import records

LARGEST_BYTES = 2**30


class Secrets(Keys):
    hide, hide_bytes = Keys.scrub, Keys.scrub_bytes

    def hide_settings(self, settings: Any) -> Any:
        return Hider().settings(settings)


def hidden(content: Any, secrets: Secrets) -> tuple[Any, bytes]:
    """A content as it may be stored, and its encoding."""
    data = plain.encode(content)
    return content, data if isinstance(content, np.ndarray) else secrets.hide_bytes(data)


def attachment(path: Path, name: str | None, secrets: Secrets) -> records.Attachment:
    """The file at `path`."""
    name = path.name if name is None else name
    if not (isinstance(name, str) and name and name.isprintable()):
        raise BadInput(f"{name!r} cannot be an attachment's name. Pass printable text as name=.")
    try:
        if (path := path.expanduser()).stat().st_size > LARGEST_BYTES:
            raise BadInput(f"Cannot attach {path}: it is over 1 GB. Put its path in the settings instead.")
        return records.Attachment(name, secrets.hide_bytes(path.read_bytes()), now())
    except OSError as error:
        raise BadInput(f"Cannot attach {path}: {error.strerror}.") from None
