"""Finds values that a text gives under a secret's name: `KEY=...`, `"password": "..."`, `user:...@host`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evstore.secrets.names import certainty, is_placeholder, is_random, is_secret

HINTS = ("key", "secret", "pass", "token", "auth", "credential", "pwd", "sig=")
"""Each secret's name that is looked for in a text holds one of these."""

_HINT = re.compile("|".join(HINTS).encode())
_NAME_START = re.compile(rb"(?:api )?[\w.-]*\Z", re.IGNORECASE)
_ASSIGNED = re.compile(
    rb"""(?P<name>[\w.-]{1,60}+)(?:\ provided|:\ ?str)?\\?["']?\]?
    (?P<sign>[ \t]{0,40}+(?:=>|:=|=(?!=)|:)[ \t]{0,40}+|\ )
    (?:\\?"(?:Bearer\ |Basic\ )?(?P<double>[^"\\\n]{1,4000}+)\\?"
      |'(?:Bearer\ |Basic\ )?(?P<single>[^'\n]{1,4000}+)'
      |(?:Bearer\ |Basic\ )?(?P<bare>[^\s"'`,;&()\[\]{}<>\\]{1,4000}+)(?![(\[])(?!(?<=\b[fbr])["']))""",
    re.VERBOSE,
)
_IN_ADDRESS = re.compile(rb"://(?:([^/@:\s\"']{0,200}+):(?!\d*[?#]))?([^/\s\"'\[\]]{1,500})@")
_BEARER = re.compile(rb"Bearer ([\w.+/=~-]{16,4000}+)")
_NUMBER = re.compile(r"0[xXbB][\da-fA-F_]+\w{0,4}|[\d._eE+-]+\w{0,3}")
_LONG_PIECE = re.compile(r"[A-Za-z0-9]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Assignment(NamedTuple):
    name: str
    start: int
    end: int
    plain: bool
    """It is a secret even if the text is a program or prose. The others are so only in a file of settings."""
    literal: bool = True
    """It is quoted, or written as in a command line, and so is no word of a sentence."""


def assignments_in(data: bytes) -> Iterator[Assignment]:
    """`data` is a text with one ASCII byte for each character."""
    if b"://" in data:
        for match in _IN_ADDRESS.finditer(data):
            user, word = match[1], match[2].decode()
            if _is_long_and_random(word) if user is None else user != match[2] and not is_placeholder(word):
                yield Assignment("the password in an address", *match.span(2), True)
    if b"Bearer " in data:
        for match in _BEARER.finditer(data):
            if is_random(match[1].decode()):
                yield Assignment("a bearer token", *match.span(1), True)
    lowered = data.lower()
    if any(word.encode() in lowered for word in HINTS):
        yield from _named(data, lowered)


def _named(data: bytes, lowered: bytes) -> Iterator[Assignment]:
    read_until = 0
    for hint in _HINT.finditer(lowered):
        match = _ASSIGNED.match(data, hint.start()) if hint.start() >= read_until else None
        if match is None or (
            match["sign"] == b" " and b"--" not in data[max(0, hint.start() - 40) : hint.start()]
        ):
            continue
        head = _NAME_START.search(data, max(0, hint.start() - 40), hint.start())
        assert head is not None
        name, group = (head[0] + match["name"]).decode(), match.lastgroup or 0
        value = match[group].decode()
        # A short value may hold a name of its own. To read a long one again for each would be quadratic.
        read_until = match.end() if len(value) > 100 and " " not in value else match.start(group)
        if (match["sign"] != b" " or name.startswith("--")) and is_secret(name, value):
            in_query = (
                data[max(0, head.start() - 1) : head.start()] in (b"?", b"&", b";") and match["sign"] == b"="
            )
            literal = group != "bare" or in_query or (match["sign"] == b"=" and name.isupper())
            plain = _is_plain(name, value, literal=literal, in_query=in_query)
            tight = match["sign"] in (b"=", b" ")
            if plain or ((literal or "." not in value) and not value.startswith("0x")):
                yield Assignment(f"the value of {name}", *match.span(group), plain, literal or tight)


def _is_plain(name: str, value: str, *, literal: bool, in_query: bool) -> bool:
    """Programs are full of `key = 0x9E3779B97F4A7C15` and `password = args.password`."""
    if (
        " " in value
        or _NUMBER.fullmatch(value)
        or (name.lower() in ("key", "keys", "tokens") and not in_query)
    ):
        return False
    if literal and certainty(name) == "sure":
        return len(value) >= 8 and is_random(value)
    return _is_long_and_random(value) and (literal or not value.replace("_", "").isalpha())


def _is_long_and_random(value: str) -> bool:
    return any(map(is_random, _LONG_PIECE.findall(value)))


def is_plain_secret(name: str, value: str) -> bool:
    """Whether a content's string `value`, under the key `name`, is a secret and not data."""
    return is_secret(name, value) and _is_plain(name, value, literal=True, in_query=False)
