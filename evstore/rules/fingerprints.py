"""Names a Python text by its syntax tree, so that comments, spacing and quote style do not count."""

import ast
import hashlib
import re
import threading
import warnings
from functools import lru_cache
from importlib.util import decode_source

# On Python 3.11, two threads that build syntax trees at once can corrupt the parser's depth count.
_PARSING = threading.Lock()
_DEFINITION = re.compile(r"(?<=\n\n)(?=def |class |@)")
_REMEMBERED_CHARS = 8000
_COSMETIC = {"kind", "type_comment", "type_ignores", "ctx"}
_FIELDS: dict[type, tuple[str, ...]] = {}

NOT_PYTHON = (SyntaxError, ValueError, LookupError, RecursionError, MemoryError)
"""What `parse` raises. The last two are the parser's own limits on nesting."""


def parse(source: str | bytes) -> ast.Module:
    return _parse(_text(source))


def _text(source: str | bytes) -> str:
    return decode_source(source) if isinstance(source, bytes) else source.removeprefix("\ufeff")


def _parse(text: str) -> ast.Module:
    with _PARSING, warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def fingerprint(source: str | bytes) -> str:
    """32 hex digits, equal for two texts just when their trees are. Docstrings count.

    A text that does not decode or parse is compared as it is.
    """
    return examine(source)[0]


def examine(source: str | bytes) -> tuple[str, str | None]:
    """The fingerprint and, if the text is not Python, why."""
    try:
        text = _text(source)
        try:
            # An edit leaves most definitions as they were, and those are not parsed again. A cut that falls
            # inside a string or a statement leaves a piece that does not parse.
            statements = "".join(
                _remembered(piece) if len(piece) < _REMEMBERED_CHARS else _statements(piece)
                for piece in _DEFINITION.split(text)
            )
        except SyntaxError:
            statements = _statements(text)
        return _hash(b"tree", statements), None
    except NOT_PYTHON as error:
        return verbatim(source), f"{type(error).__name__}: {error}"


def _statements(text: str) -> str:
    return "".join(_hash(b"statement", "\0".join(_words(statement))) for statement in _parse(text).body)


_remembered = lru_cache(maxsize=4096)(_statements)


def verbatim(content: str | bytes) -> str:
    """The fingerprint of a file that is not Python."""
    return _hash(b"text", content)


def _hash(kind: bytes, content: str | bytes) -> str:
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.blake2b(data, digest_size=16, person=kind).hexdigest()


def _words(tree: ast.AST) -> list[str]:
    """Unlike `ast.dump`, this needs no recursion, and leaves out the empty fields that newer Pythons add."""
    words = []
    queue: list[object] = [tree]
    for node in queue:
        kind = type(node)
        if not isinstance(node, ast.AST):
            words.append(hex(node) if type(node) is int else ascii(node))
            continue
        words.append(kind.__name__)
        if kind not in _FIELDS:
            _FIELDS[kind] = tuple(field for field in node._fields if field not in _COSMETIC)
        for field in _FIELDS[kind]:
            value = getattr(node, field)
            if type(value) is list:
                if value:
                    words.append(f".{field}*{len(value)}")
                    queue += value
            elif value is not None:
                words.append(f".{field}")
                queue.append(value)
    return words
