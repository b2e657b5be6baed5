"""Settings of any kind as the plain values of JSON, in which secrets can be looked for."""

import math
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from evstore.secrets.names import is_secret_name, words_of

_NAMES_NEXT = re.compile(r"--[\w-]+|(?i:authorization|x-[\w-]+)")
"""In a command line or a list of headers, an item that names the one after it."""
_VARIABLE = re.compile(r"[A-Z][A-Z_\d]+")
_LOGINS = ("auth", "basic auth", "http auth", "credentials", "login")


def named_values(value: dict[str, Any] | list[Any], name: str) -> list[tuple[str, Any]]:
    """The items of the setting `name`, each with the name that it stands under."""
    if isinstance(value, dict):
        # As Kubernetes and others give a variable: {"name": ..., "value": ...}.
        given = value.get("name")
        return [(given if key == "value" and isinstance(given, str) else key, value[key]) for key in value]
    if len(value) == 2 and isinstance(value[0], str):
        if words_of(name) in _LOGINS and not str(value[1]).isalpha():
            return [("user", value[0]), ("password", value[1])]
        if _VARIABLE.fullmatch(value[0]) and not is_secret_name(name):
            return [(name, value[0]), (value[0], value[1])]
    flags = (item if isinstance(item, str) and _NAMES_NEXT.fullmatch(item) else name for item in value)
    return list(zip((name, *flags), value, strict=False))


def as_json(value: Any) -> Any:
    """Equal settings give equal values, and settings that differ stay different."""
    if isinstance(value, Mapping):
        return {_name(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(
            map(as_json, value), key=lambda item: (0, item) if type(item) is int else (1, repr(item))
        )
    if type(value) is float:
        return value if math.isfinite(value) else str(value)
    if value is None or type(value) in (str, int, bool):
        return value
    return as_json(msgspec.to_builtins(value, enc_hook=_described))


def _name(key: Any) -> str:
    plain = as_json(key)
    return plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()


def _described(value: Any) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    # An object's address would give each run settings of its own, and `compare` could group none.
    return getattr(value, "__name__", None) or re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))
