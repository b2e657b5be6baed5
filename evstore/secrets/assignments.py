"""Finds values that a text gives under a secret's name: `KEY=...`, `"password": "..."`, `user:...@host`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evstore.secrets.names import (
    certainty,
    is_long_and_random,
    is_placeholder,
    is_random,
    is_secret,
    long_random_pieces,
    words_of,
)

HINTS = ("key", "secret", "pass", "token", "auth", "credential", "pw", "sig=")
"""Each secret's name that is looked for in a text holds one of these."""

_HINTS = [re.compile(word.encode()) for word in HINTS]
"""One by one they are found many times faster than as alternatives."""
_NAME_START = re.compile(rb"(?:api )?[\w.-]*\Z", re.IGNORECASE)
_ASSIGNED = re.compile(
    rb"""(?P<name>[\w.-]{1,60}+)(?:\ provided|:\ ?str)?\\?["']?\]?
    (?P<sign>[ \t]{0,40}+(?:=>|:=|=(?!=)|:)[ \t]{0,40}+|\ )
    (?:\\?"(?:Bearer\ |Basic\ )?(?P<double>[^"\\\n]{1,4000}+)\\?"
      |'(?:Bearer\ |Basic\ )?(?P<single>[^'\n]{1,4000}+)'
      |(?:Bearer\ |Basic\ )?(?P<bare>[^\s"'`,;&()\[\]{}<>\\]{1,4000}+)(?![(\[])(?!(?<=\b[fbr])["']))""",
    re.VERBOSE,
)
_IN_ADDRESS = re.compile(
    rb"://(?<=\w\w://)(?:([^/@:\s\"']{0,200}+):(?!\d*[?#]))?([^/\s\"'\[\]]{1,500})@(?=[\w/\[({$%<])"
)
_BEARER = re.compile(rb"Bearer ([\w.+/=~-]{16,4000}+)")
_NUMBER = re.compile(r"0[xXbB][\da-fA-F_]+\w{0,4}|[\d._eE+-]+\w{0,3}")
_IN_CONNECTION = re.compile(rb"(?i);pwd=([^;\s\"']{1,500}+)")
_SERVER_NAME = re.compile(r"\b(base url|api base|endpoint|webhook|dsn)( url)?$")
_SERVER = re.compile(r"\w+://(?:[^:/@]*:(?!\d+/)(?P<password>\S+)@)?[^/?]*(?P<rest>\S*)")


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
            if is_long_and_random(word) if user is None else user != match[2] and not is_placeholder(word):
                yield Assignment("the password in an address", *match.span(2), True)
    if b"Bearer " in data:
        for match in _BEARER.finditer(data):
            if is_random(match[1].decode()):
                yield Assignment("a bearer token", *match.span(1), True)
    lowered = data.lower()
    if b";pwd=" in lowered:
        for match in _IN_CONNECTION.finditer(data):
            if not is_placeholder(word := match[1].decode()) and word[0] not in "$`/":
                yield Assignment("the password in a connection string", *match.span(1), True)
    yield from _named(data, lowered)


def _named(data: bytes, lowered: bytes) -> Iterator[Assignment]:
    read_until = 0
    for hint in sorted(found.start() for word in _HINTS for found in word.finditer(lowered)):
        match = _ASSIGNED.match(data, hint) if hint >= read_until else None
        if match is None or (match["sign"] == b" " and b"--" not in data[max(0, hint - 40) : hint]):
            continue
        head = _NAME_START.search(data, max(0, hint - 40), hint)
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
    return is_long_and_random(value) and (literal or not value.replace("_", "").isalpha())


def keys_in_address(name: str, value: str) -> list[str]:
    """A server's address, under a name such as `--base-url`, may hold a key anywhere after the host."""
    if "://" not in value or not (_SERVER_NAME.search(words_of(name)) and (match := _SERVER.match(value))):
        return []
    password = match["password"] or ""
    return [password] * (not is_placeholder(password)) + long_random_pieces(match["rest"])


def is_plain_secret(name: str, value: str) -> bool:
    """Whether a content's string `value`, under the key `name`, is a secret and not data."""
    return is_secret(name, value) and _is_plain(name, value, literal=True, in_query=False)
