"""Contents that are stored whole: those of users' own problems, and of recorded and imported runs."""

import io
import re
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from evstore.errors import BadInput
from evstore.events.spec import Spec

_TEXT, _BYTES, _ARRAY, _TUPLE, _JSON = b"t", b"b", b"a", b"u", b"j"


def encode(content: Any) -> bytes:
    """One byte for the type, then what `export` writes. Nothing is pickled."""
    if isinstance(content, str):
        return _TEXT + content.encode(errors="backslashreplace")
    if isinstance(content, bytes | bytearray):
        return _BYTES + content
    if isinstance(content, np.ndarray) and not content.dtype.hasobject:
        np.save(buffer := io.BytesIO(), np.ascontiguousarray(content), allow_pickle=False)
        return _ARRAY + buffer.getvalue()
    try:
        return (_TUPLE if isinstance(content, tuple) else _JSON) + _ENCODER.encode(content)
    except (TypeError, UnicodeError, RecursionError) as error:
        raise BadInput(
            f"Content must be text, bytes, a numpy array or what JSON can hold: {error}."
        ) from None


def decode(data: bytes) -> Any:
    tag, body = data[:1], data[1:]
    if tag == _TEXT:
        return body.decode()
    if tag == _ARRAY:
        return np.load(io.BytesIO(body), allow_pickle=False)
    if tag == _TUPLE:
        return tuple(msgspec.json.decode(body))
    return msgspec.json.decode(body) if tag == _JSON else body


def is_svg(text: str) -> bool:
    return text.lstrip().startswith(("<svg", "<?xml", "<!--")) and "<svg" in text


def hashed(data: bytes) -> int:
    """As a `Drawn.fingerprint`."""
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "little", signed=True)


def _builtin(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is none of these")


_ENCODER = msgspec.json.Encoder(enc_hook=_builtin, order="deterministic")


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
        path.write_bytes(content[1:])
