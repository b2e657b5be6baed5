"""A user's settings as JSON that is safe to store."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

_SECRET_NAME = re.compile(
    r"(api_?key|access_?key|secret|password|passwd|authorization|credentials?|(^|[_.-])token)$", re.I
)
_SECRET_VALUE = re.compile(r"\bsk-[\w-]{16,}|\bhf_\w{20,}|(?<=://)[^/@\s]+:[^/@\s]+(?=@)")
_HIDDEN = "[hidden]"


def storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """numpy values become numbers, anything else unknown becomes its name, and keys are hidden."""
    return dict(_hidden(msgspec.json.decode(msgspec.json.encode(dict(settings), enc_hook=_plain))))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else getattr(value, "__name__", None) or str(value)


def _hidden(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            k: _HIDDEN if isinstance(v, str) and _SECRET_NAME.search(k) else _hidden(v)
            for k, v in value.items()
        }
    if isinstance(value, list):
        return [_hidden(item) for item in value]
    return _SECRET_VALUE.sub(_HIDDEN, value) if isinstance(value, str) else value
