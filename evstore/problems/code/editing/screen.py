"""Names a file by what it means, so that an edit of comments or layout is known to change nothing.

Python is named by its syntax tree. Other languages are named by their text, less the comments and spaces
that cannot matter. Whatever is in doubt stays in, so a real change is never taken for none.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from evstore.rules.fingerprints import examine, verbatim

if TYPE_CHECKING:
    from pygments.lexer import Lexer

MOST_LEXED_BYTES, MOST_LINE_CHARS = 500_000, 5000
"""A larger file, or one with a longer line, is compared as it is."""


class Language(NamedTuple):
    lexer: str
    layout: Literal["free", "lines", "fixed"]
    """What counts of it: nothing, line ends that may end a statement, or all but blank lines."""
    preprocessed: bool = False


_SUFFIXES = {
    Language("c", "free", True): "c",
    Language("cpp", "free", True): "h cc cpp cxx c++ hh hpp hxx inl ino cl metal hip",
    Language("cuda", "free", True): "cu cuh",
    Language("glsl", "free", True): "glsl vert frag comp",
    Language("csharp", "free", True): "cs",
    Language("rust", "free"): "rs",
    Language("java", "free"): "java",
    Language("zig", "lines"): "zig",
    Language("dart", "free"): "dart",
    Language("solidity", "free"): "sol",
    Language("go", "lines"): "go",
    Language("javascript", "lines"): "js mjs cjs jsx",
    Language("typescript", "lines"): "ts mts cts tsx",
    Language("kotlin", "lines"): "kt kts",
    Language("swift", "fixed"): "swift",
    Language("scala", "fixed"): "scala",
}
LANGUAGES = {f".{suffix}": language for language, names in _SUFFIXES.items() for suffix in names.split()}

_DIRECTIVE = re.compile(
    r"""\A(//|/\*+)(?:[ \t]*(?:[#!$]\w|\+build|@(?!param|return|brief|author|throws|see|note|file|todo))
        |!|/\ *<ref)
    |\A//(?:[a-z0-9]+:\w|export\ |extern\ |line\ |sys\ |nolint|>\ using\ |DEPS\ |JAVA)
    |\A/\*line\ |\A//\ *(?:Unordered\ o|O)utput:
    |@(?:ts-|jsx|flow|deprecated|__|vite-|jest-|vitest-)|__PURE__|webpack[A-Z]|EVOLVE-BLOCK|SPDX-|swift-tools-version
    |@(?:type|typedef|satisfies)\b|clang-format\ o|prettier-ignore|IWYU\ pragma|tslint:|lint:ignore|NOSONAR
    |cppcheck-suppress|CHECKSTYLE|NOPMD|NOLINT|eslint|biome-ignore|(?:istanbul|[cv]8)\ ignore
    |\A\W*(?i:fall(?:s|\ |-|s\ )?thr(?:ough|u))\W*\Z
    |\\u|\\\s*\n|\\\s*\Z|\?\?/|./\*""",
    re.VERBOSE,
)
"""Comments that a tool reads, and those that may not end where they seem to."""
_READS_ITSELF = re.compile(
    r'__LINE__|\b(line|column)!|source_location|runtime\.Caller|(import|\n)[ \t(]*"C"|[\r\u2028\u2029\0]'
)
_QUOTES_ITSELF = re.compile(r"#\s*define\b(?:.|\\\n)*?(?<!#)#(?!#)\s*\w|stringify!")
_MARKUP = re.compile(r"</[\w>]|/>")
_FUSED = re.compile(
    r"[\w\"'`$@#\\]{2}|\d\.|\.\d|\+\+|--|&&|\|\||<<|>>|\*\*|\?[?.:]|[-=]>|<[-:%]|::|\.[.*]|/[/*]|\*/|!!|&\^"
)
"""Two characters that mean something else with a space between them."""


def examine_file(path: str, data: bytes, languages: bool) -> tuple[str, str | None]:
    """A file's fingerprint, and its syntax error if it is Python and has one.

    Without `languages`, as in the runs of earlier releases, a file that is not Python is compared as it is.
    """
    if path.endswith(".py"):
        return examine(data)
    text = _essence(path, data) if languages else None
    return verbatim(data) if text is None else verbatim(f"essence\0{text}"), None


def _essence(path: str, data: bytes) -> str | None:
    """The text without the comments and layout that cannot matter, or None if that is in doubt."""
    language = LANGUAGES.get(PurePosixPath(path).suffix.lower())
    if language is None or len(data) > MOST_LEXED_BYTES:
        return None
    text = data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n") + "\n"
    if max(map(len, text.split("\n"))) > MOST_LINE_CHARS or _READS_ITSELF.search(text):
        return None
    pieces = list(_pieces(language, text))
    if "".join(piece for _, piece in pieces) != text or any(kind == "error" for kind, _ in pieces):
        return None
    if language.lexer.endswith("script") and _MARKUP.search(
        "".join(p for kind, p in pieces if kind != "text")
    ):
        return None  # JSX, whose text may look like a comment
    if _QUOTES_ITSELF.search(text):
        language = language._replace(layout="fixed")
    return "".join(_without_gaps(language, pieces))


Kind = Literal["code", "text", "space", "comment", "error"]


def _tokens(language: Language, text: str) -> Iterator[tuple[Kind, str]]:
    """`text` is the kind of strings, and of documentation that the compiler sees."""
    from pygments.token import Comment, Error, String

    comment = ""  # some lexers give one in pieces
    lexed: Iterable[tuple[int, Any, str]] = _lexer(language.lexer).get_tokens_unprocessed(text)
    for _, token, value in lexed:
        is_comment = token in Comment and token not in Comment.Preproc
        if comment and (not is_comment or comment.endswith("\n" if comment[1] == "/" else "*/")):
            yield "comment", comment
            comment = ""
        if is_comment and (comment or value.startswith(("//", "/*"))):
            comment += value
        elif token in String:
            yield "text", value
        elif value:
            yield "error" if token in Error else "code" if value.strip(" \t\n") else "space", value
    if comment:
        yield "comment", comment


@cache
def _lexer(name: str) -> "Lexer":
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(name)


def _pieces(language: Language, text: str) -> Iterator[tuple[Kind, str]]:
    """Tokens, with the lexer's blind spots kept as they are up to the end of their line."""
    at, kept_until, last = 0, 0, ""
    for kind, value in _tokens(language, text):
        start, at = at, at + len(value)
        if kind == "comment" and language.preprocessed and last.count('"') % 2:
            kept_until = text.find("\n", start)  # a string in a macro
        elif value == "/" and last in (")", "}") and language.lexer.endswith("script") and text[at] != " ":
            end = text.find("\n", at)  # a division, or a regular expression
            kept_until = end if "/" in text[at:end] else kept_until
        if start < kept_until:
            kind = "error" if at > kept_until + 1 else "code"
        elif kind == "comment" and (_DIRECTIVE.search(value) or (value[1] == "*" and value[-2:] != "*/")):
            kind = "code"
        if (
            kind == "code"
            and start >= kept_until
            and not value.count('"') % 2
            and value.strip(" \t\n") != value
        ):
            head, core, tail = value.partition(value.strip(" \t\n"))
            yield from (("space", head), ("code", core), ("space", tail))
        else:
            yield kind, value
        if kind != "space":
            last = (
                "" if kind == "text" else last + value if last.count('"') % 2 and "\n" not in value else value
            )


def _without_gaps(language: Language, pieces: list[tuple[Kind, str]]) -> Iterator[str]:
    before, gap, in_directive = "", "\n", False
    for kind, piece in pieces:
        if kind == "space":
            gap += piece
        elif kind == "comment":
            ends_line = piece.endswith("\n") or ("\n" in piece and not language.preprocessed)
            gap += "\n" if ends_line else " "
        elif piece:
            opens = language.preprocessed and "\n" in gap and piece.startswith("#")
            if before and gap:
                yield _gap(language, before, gap, piece, in_directive or opens)
            yield piece
            ended = piece.endswith("\n") or (
                "\n" in gap and not (before.endswith("\\") and gap.count("\n") == 1)
            )
            before, gap, in_directive = (
                piece,
                "\n" * piece.endswith("\n"),
                opens or (in_directive and not ended),
            )


def _gap(language: Language, before: str, gap: str, after: str, in_directive: bool) -> str:
    """What counts of the spaces and comments between two tokens."""
    last, first = before[-1], after[0]
    if last == "\\":
        return gap
    if "\n" in gap:
        if language.layout == "fixed":
            return gap[gap.rindex("\n") :]
        ends_nothing = language.layout == "free" or last in "{([,;" or first == "}"
        if in_directive or before.startswith("//") or not ends_nothing:
            return "\n"
    if in_directive or language.layout == "fixed":
        return " "
    assigns = first == "=" and last in "+-*/%&|^<>=!:?~"
    return " " if assigns or _FUSED.fullmatch(last + first) else ""
