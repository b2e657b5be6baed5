"""Keeping keys out of what recorded and imported runs bring."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from evstore.errors import BadInput
from evstore.models.keys import Keys

_SECRET_NAME = re.compile(
    r"((api|access)[_-]?keys?|secret([_-]?key)?|passw(or)?d|authorization|credentials?|(^|[_.-])token)$", re.I
)
_SECRET_VALUE = re.compile(r"\bsk-[\w-]{16,}|\bhf_\w{20,}|(?<=://)[^/@:\s]*:[^/@\s]+(?=@)")
_HIDDEN = "[hidden]"


class Hider:
    """It hides these secrets, the keys in our environment, and whatever has the look of one."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._keys = Keys({**os.environ, **{f"API_KEY_{n}": key for n, key in enumerate(secrets)}})

    def text(self, text: str) -> str:
        return _SECRET_VALUE.sub(_HIDDEN, self._keys.scrub(text))

    def settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """As JSON can hold them: numpy values become numbers, and anything else unknown its name."""
        try:
            encoded = msgspec.json.encode(dict(settings), enc_hook=_plain)
        except (TypeError, ValueError, RecursionError) as error:
            raise BadInput(f"Settings must be a dict, such as vars(args): {error}.") from None
        return dict(self._hidden(msgspec.json.decode(encoded)))

    def _hidden(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {key: self._hidden(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._hidden(item, name) for item in value]
        if isinstance(value, str):
            return _HIDDEN if _SECRET_NAME.search(name) else self.text(value)
        return value


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    # An object's address would give each run settings of its own, and `compare` could group none.
    return getattr(value, "__name__", None) or re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))
