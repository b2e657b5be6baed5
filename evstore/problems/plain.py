"""Contents that are stored whole: those of users' own problems, and of recorded and imported runs.

An encoding is one byte for the type, and then the content. Nothing is pickled.
"""

import ast
import io
import json
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

import msgspec
import numpy as np
from numpy.typing import NDArray

from evstore.errors import BadInput
from evstore.events.spec import Spec
from evstore.rules.fingerprints import NOT_PYTHON, fingerprint, parse

_TEXT, _BYTES, _ARRAY, _TUPLE, _JSON, _TYPED = b"t", b"b", b"a", b"u", b"j", b"x"
_SMALL_ARRAY_BYTES = 2**16
_BINARY = (bytes, bytearray)
_BRACE = ord("{")
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "complex": (complex, complex),
    "decimal": (Decimal, Decimal),
    "fraction": (Fraction, Fraction),
    "datetime": (datetime, datetime.fromisoformat),
    "date": (date, date.fromisoformat),
    "time": (time, time.fromisoformat),
    "uuid": (UUID, UUID),
    "path": (PurePath, Path),
}
_RESTORERS: dict[str, Callable[[Any], Any]] = {name: restore for name, (_, restore) in _AS_TEXT.items()} | {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "bytes": bytes.fromhex,
    "array": lambda text: decode(bytes.fromhex(text)),
}


class Unstorable(BadInput):
    """A content is of a kind that could not be given back."""


def encode(content: Any) -> bytes:
    """So that `decode` gives back an equal value. A subclass or a dataclass comes back as a built-in."""
    if isinstance(content, str):
        return _TEXT + content.encode(errors="surrogatepass")
    if isinstance(content, _BINARY):
        return _BYTES + content
    if isinstance(content, np.ndarray) and not content.dtype.hasobject:
        if content.nbytes > _SMALL_ARRAY_BYTES:
            return _saved(np.asarray(content, order="C"))
        return _array_header(content.dtype, content.shape) + content.tobytes()
    try:
        body = _encode_json(content)
        if type(content) is list and body.translate(None, b"0123456789.,-+e") == b"[]":
            return _JSON + body  # Only numbers, so there is no need to read it back
        if isinstance(content, tuple):
            if tuple(_decode_json(body)) == content:
                return _TUPLE + body
        elif _decode_json(body) == content:
            return _JSON + body
    except (TypeError, ValueError, RecursionError):
        pass
    try:
        return _TYPED + _dumped(_typed(content))
    except (TypeError, ValueError, RecursionError) as error:
        raise Unstorable(
            f"Content must be text, bytes, numbers, numpy arrays, or containers of these: {error}."
        ) from None


def decode(data: bytes) -> Any:
    """A new copy of what was encoded."""
    tag = data[:1]
    if tag == _JSON:
        return _decode_json(data[1:])
    if tag == _ARRAY:
        if len(data) > _SMALL_ARRAY_BYTES:
            return np.load(io.BytesIO(data[1:]), allow_pickle=False)
        start = data.index(b"\n", 11) + 1
        dtype, shape = _array_layout(data[:start])
        return np.ndarray(shape, dtype, data, start).copy()
    if tag == _TUPLE:
        return tuple(_decode_json(data[1:]))
    if tag == _TYPED:
        return json.loads(data[1:].decode(errors="surrogatepass"), object_hook=_restored)
    return data[1:].decode(errors="surrogatepass") if tag == _TEXT else data[1:]


def exported(data: bytes) -> bytes:
    """The file for an encoded content. Containers become the JSON that is nearest to them."""
    return _dumped(nearest_json(decode(data))) if data[:1] == _TYPED else data[1:]


def size(data: bytes) -> int:
    """The length of what `exported` gives."""
    return len(exported(data)) if data[:1] == _TYPED else len(data) - 1


def is_flat(data: bytes) -> bool:
    """Whether it decodes to something whose own `copy` shares nothing that can change."""
    return data[:1] == _ARRAY or (data[:2] == b"j[" and data.count(b"[") == 1 and _BRACE not in data)


def mark_of(content: Any, encoded: bytes) -> int:
    """A content's `Drawn.fingerprint`: of its AST if it is a Python program, and otherwise of its value."""
    if isinstance(content, str) and is_python(content):
        return hashed(fingerprint(content).encode())
    return value_mark(encoded)


def value_mark(encoded: bytes) -> int:
    """A fingerprint that the order of a dict's keys does not change."""
    if _BRACE in encoded and (tag := encoded[:1]) in (_JSON, _TUPLE, _TYPED):
        if tag == _TYPED:
            return hashed(tag + _dumped(_typed(decode(encoded), ordered=True)))
        return hashed(tag + _encode_sorted(_decode_json(encoded[1:])))
    return hashed(encoded)


def hashed(data: bytes) -> int:
    """As a `Drawn.fingerprint`."""
    hasher = _new_hasher()
    hasher.update(data)
    return int.from_bytes(hasher.digest(), "little", signed=True)


def is_python(text: str) -> bool:
    """Prose, numbers and JSON often parse too, but only as bare values."""
    if not any(sign in text for sign in ("=", "(", "import", "class")):
        return False
    try:
        body = parse(text).body
    except NOT_PYTHON:
        return False
    return any(not isinstance(node, ast.Expr) or isinstance(node.value, ast.Call) for node in body)


def is_svg(text: str) -> bool:
    """Whether it begins as a drawing does."""
    return text.lstrip().startswith(("<svg", "<?xml", "<!--")) and "<svg" in text


def _saved(array: NDArray[Any]) -> bytes:
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return _ARRAY + buffer.getvalue()


@lru_cache(maxsize=256)
def _array_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    """numpy takes ten times as long over a header as over a small array's data."""
    saved = _saved(array := np.zeros(shape, dtype))
    return saved[: len(saved) - array.nbytes]


@lru_cache(maxsize=256)
def _array_layout(header: bytes) -> tuple[np.dtype[Any], tuple[int, ...]]:
    room = bytes(_SMALL_ARRAY_BYTES)
    array = np.load(io.BytesIO(header[1:] + room), allow_pickle=False)
    return array.dtype, array.shape


def _number(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_) and type(item := value.item()) is not type(value):
        return item
    raise TypeError


_new_hasher = blake2b(digest_size=8).copy
"""A copy is quicker to make than a new one."""
_encode_json = msgspec.json.Encoder(enc_hook=_number).encode
_encode_sorted = msgspec.json.Encoder(order="deterministic").encode
_decode_json = msgspec.json.Decoder().decode


def _dumped(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")


def _typed(value: Any, ordered: bool = False) -> Any:
    """As JSON in which every object is `{type: value}`."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        items = [_typed(item, ordered) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, Mapping):
        pairs = [[_typed(key, ordered), _typed(item, ordered)] for key, item in value.items()]
        return {"dict": sorted(pairs, key=_dumped) if ordered else pairs}
    if isinstance(value, set | frozenset):
        items = sorted((_typed(item, ordered) for item in value), key=_dumped)
        return {"set" if isinstance(value, set) else "frozenset": items}
    if isinstance(value, bytes | bytearray):
        return {"bytes": value.hex()}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"array": encode(value).hex()}
    for name, (kind, _) in _AS_TEXT.items():
        if isinstance(value, kind):
            return {name: str(value)}
    if hasattr(value, "tolist") and not isinstance(value, type):
        return _typed(value.tolist(), ordered)
    return _typed(
        msgspec.to_builtins(value, enc_hook=_listed, builtin_types=(bytes, date, datetime)), ordered
    )


def _listed(value: Any) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is none of these")


def _restored(node: dict[str, Any]) -> Any:
    ((name, value),) = node.items()
    return _RESTORERS[name](value)


def nearest_json(value: Any) -> Any:
    """A decoded content in the types that JSON has."""
    if isinstance(value, dict):
        return {str(key): nearest_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [nearest_json(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(nearest_json, value), key=_dumped)
    if isinstance(value, np.ndarray):
        return nearest_json(value.tolist())
    if isinstance(value, bytes):
        return msgspec.to_builtins(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


class PlainContents:
    """A content is its encoding. `Spec.about["suffix"]` may say what its files are called."""

    def __init__(self, spec: Spec) -> None:
        suffix = str(spec.about.get("suffix"))
        self.suffix = suffix if re.fullmatch(r"\.[a-z]{1,5}", suffix) else ".txt"

    def dump(self, content: bytes) -> bytes:
        return content

    def load(self, data: bytes) -> bytes:
        return data

    def apply(self, parent: bytes, element: str | None, edit: str | None, donor: bytes | None) -> Any:
        return None

    def value(self, content: bytes) -> Any:
        return decode(content)

    def write(self, content: bytes, path: Path) -> None:
        path.write_bytes(exported(content))
