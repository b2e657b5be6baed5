"""Takes secrets out of texts, contents and settings, and says so."""

import json
import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from evstore.errors import BadInput
from evstore.secrets import files
from evstore.secrets.assignments import HINTS, assignments_in, is_plain_secret, keys_in_address
from evstore.secrets.names import certainty, is_distinctive, is_secret, is_secret_name, is_secret_within
from evstore.secrets.settings import as_json, named_values
from evstore.secrets.shapes import between_blobs, keys_in

HIDDEN = "[hidden]"
"""The same for every secret, so that no guess can be tested against it."""

_SHORTEST, _BRIEF = 8, 200
_ANY_SIGN = re.compile("|".join((*HINTS, "://", "bearer ", r"(?<![^ ])[^ ]{20}")).encode())
"""A brief text with none of these, as most of a recorder's are, needs no closer look."""
_TEXT = bytes(range(128)) + b"?" * 128
_BINARY = bytes(byte if 32 <= byte < 127 or byte in b"\t\r" else ord("\n") for byte in range(256))
_SCALARS = frozenset({int, float, bool, type(None)})
_Found = tuple[int, int, str]


class Secrets:
    """Finds and hides secrets. It is safe to share among threads.

    Args:
        known: Values to hide wherever they stand, beside those of the environment.
        folder: A task's folder, whose `.env` and other small files are searched for more.
        warn: Is told, once for each, what was hidden.

    >>> Secrets(warn=lambda _: None).hide("postgres://me:hunter2@db")
    'postgres://me:[hidden]@db'
    """

    def __init__(
        self,
        known: Iterable[str] = (),
        folder: Path | None = None,
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        self._warn = warn
        self._said: set[str] = set()
        self._values: dict[bytes, str] = {}
        """What each is, in words. It is replaced and never changed, as other threads may be reading it."""
        self._short: set[bytes] = set()
        """Too like a word to be hidden anywhere but under a secret's name."""
        self._remember((value, "a key") for value in known)
        for name, value in os.environ.items():
            if is_secret(name, value):
                self._remember([(value.strip().removeprefix("Bearer "), f"the value of {name}")])
            self._learn_address(name, value)
            self.learn(value, name, settings=False)
        for name, text in files.texts_in(folder) if folder else ():
            self.learn(text, name, settings=files.holds_settings(name))
            self._remember((value, f"the key in {name}") for value in files.unnamed_secrets(name, text))

    def __reduce__(self) -> tuple[Any, ...]:
        """No secret travels to another process, which finds its own."""
        return Secrets, ()

    def learn(self, text: str, where: str = "", *, settings: bool = True) -> None:
        """Remember the secrets that `text` names, so as to hide them wherever else they stand.

        `where` names the text in messages. Give `settings=False` if it may be a program.
        """
        self._remember(
            (text[found.start : found.end], f"{found.name} in {where}".removesuffix(" in "))
            for found in assignments_in(_ascii(text))
            if settings or found.plain
        )

    def find(self, text: str | bytes, but: str | bytes = "") -> str | None:
        """Words for a secret that `text` holds and `but` does not, such as "the value of PGPASSWORD"."""
        data, old = _encoded(text), _encoded(but)
        return next((what for start, end, what in self._found(data) if data[start:end] not in old), None)

    def hide(self, text: str) -> str:
        """The text with `[hidden]` for each secret. One that has none is given back itself."""
        if len(text) < _SHORTEST:
            return text
        hidden = self.hide_bytes(data := text.encode(errors="surrogatepass"))
        return text if hidden is data else hidden.decode(errors="surrogatepass")

    def hide_bytes(self, data: bytes) -> bytes:
        """As `hide`, for a text in any encoding that extends ASCII, or for binary data."""
        if not (found := self._found(data)):
            return data
        parts, done = [], 0
        for start, end, what in sorted(found, key=lambda place: (place[0], -place[1])):
            if start >= done:
                parts += [data[done:start], self._hidden(what).encode()]
            done = max(done, end)
        return b"".join([*parts, data[done:]])

    def hide_value(self, value: Any, name: str = "") -> Any:
        """A content with the secrets hidden at any depth. One that has none is given back itself."""
        if isinstance(value, str):
            hidden = self.hide(value)
            return self._hidden(f"the value of {name}") if name and is_plain_secret(name, value) else hidden
        if isinstance(value, bytes | bytearray):
            return value if (cleared := self.hide_bytes(data := bytes(value))) is data else cleared
        if is_dataclass(value) and not isinstance(value, type):
            named = {field.name: getattr(value, field.name) for field in fields(value)}
            return value if (without := self.hide_value(named)) is named else without
        if isinstance(value, Mapping):
            pairs = [
                (self.hide_value(key), self.hide_value(item, key if isinstance(key, str) else ""))
                for key, item in value.items()
            ]
            same = all(a is c and b is d for (a, b), (c, d) in zip(pairs, value.items(), strict=True))
            return value if same else dict(pairs)
        if isinstance(value, list | tuple | set | frozenset) and not _SCALARS.issuperset(map(type, value)):
            items = [self.hide_value(item, name) for item in value]
            if any(new is not old for new, old in zip(items, value, strict=True)):
                return next(kind for kind in (list, tuple, set, frozenset) if isinstance(value, kind))(items)
        return value

    def hide_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Settings without their secrets, as JSON can hold them: an unknown object becomes its name."""
        try:
            plain = as_json(dict(settings))
        except (TypeError, ValueError, RecursionError) as error:
            raise BadInput(f"Settings must be a dict, such as vars(args): {error}.") from None
        # The first pass learns what the second hides under other names.
        return dict(self.hide_value(self._without_named(plain, "", "")))

    def _without_named(self, value: Any, name: str, above: str) -> Any:
        """`above` is the nearest secret's name further out, as `api_keys` in `api_keys.openai`."""
        if isinstance(value, dict | list):
            above = name if is_secret_name(name) else above
            items = [self._without_named(item, its, above) for its, item in named_values(value, name)]
            return items if isinstance(value, list) else dict(zip(value, items, strict=True))
        if isinstance(value, str):
            secret = is_secret(name, value) or is_secret_within(above, name, value)
            given = (found for found in assignments_in(_ascii(value)) if found.literal)
            self._remember((value[found.start : found.end], found.name) for found in given)
            self._learn_address(name, value)
            self._learn_address(*value.partition("=")[::2])
        else:
            secret = type(value) is int and value > 99_999 and certainty(name) == "sure"
        if not secret:
            return value
        what = f"the value of {name if is_secret_name(name) else above}"
        self._remember([(str(value).strip().removeprefix("Bearer "), what)])
        return self._hidden(what)

    def _learn_address(self, name: str, value: str) -> None:
        self._remember((key, f"the key in {name}") for key in keys_in_address(name, value))

    def _remember(self, found: Iterable[tuple[str, str]]) -> None:
        if new := {spelling: what for value, what in found for spelling in _spellings(value)}:
            self._short |= {_encoded(value) for value in new if not is_distinctive(value)}
            self._values = {
                _encoded(value): what for value, what in new.items() if is_distinctive(value)
            } | self._values

    def _found(self, data: bytes) -> list[_Found]:
        found: list[_Found] = []
        for value, what in self._values.items():
            if value in data:
                found += [(*match.span(), what) for match in re.finditer(re.escape(value), data)]
        if len(data) < _BRIEF and not _ANY_SIGN.search(data.lower()):
            return found
        for at, part in between_blobs(_as_ascii(data)):
            found += [(at + start, at + end, "a key of a known shape") for start, end in keys_in(part)]
            for name, start, end, plain, _ in assignments_in(part):
                if plain or data[at + start : at + end] in self._short:
                    found.append((at + start, at + end, name))
        return found

    def _hidden(self, what: str) -> str:
        if what not in self._said:
            self._said.add(what)
            self._warn(f"A secret is stored as {HIDDEN}: {what}.")
        return HIDDEN


def _spellings(value: str) -> set[str]:
    """As it stands, and as JSON, Python and an address write it."""
    if value.isalnum() and value.isascii():
        return {value}
    quoted = (how(value, safe="", errors="replace") for how in (quote, quote_plus))
    return {value, json.dumps(value)[1:-1], repr(value)[1:-1], unquote(value), *quoted}


def _ascii(text: str) -> bytes:
    """One byte for each character, so that places carry over."""
    return text.encode("ascii", "replace")


def _as_ascii(data: bytes) -> bytes:
    """Of the same length. In binary data only ASCII counts, or passwords would be found by chance."""
    if data.isascii():
        return data
    try:
        data.decode(errors="surrogatepass")
    except UnicodeError:
        return data.translate(_BINARY)
    return data.translate(_TEXT)


def _encoded(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
