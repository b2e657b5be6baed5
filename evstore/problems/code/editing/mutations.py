"""Built-in AST mutations. Each replaces one span of a file's text, so comments and layout survive."""

import ast
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from importlib.util import decode_source
from io import BytesIO
from random import Random
from tokenize import detect_encoding
from typing import NamedTuple, TypeVar

from evstore.problems.code.editing.blocks import evolve_blocks
from evstore.problems.code.program import Files, hunks
from evstore.rules.fingerprints import NOT_PYTHON, parse

T = TypeVar("T")

TUNING = ("nudge-number", "scale-number", "swap-operator")
"""The mutations that stand beside a model: it is better than they are at all the rest."""
MUTATIONS = (*TUNING, "swap-name", "flip-condition", "drop-statement", "swap-statements", "crossover")

_FAMILIES = (
    ("+", "-", "*", "/"),
    ("//", "%", "*"),
    ("&", "|", "^"),
    ("<<", ">>"),
    ("+=", "-=", "*="),
    ("<", "<=", ">", ">="),
    ("==", "!="),
    ("and", "or"),
    ("min", "max"),
    ("any", "all"),
    ("True", "False"),
)
_SWAPS = {word: tuple(sorted(set(family) - {word})) for family in reversed(_FAMILIES) for word in family}
_LEFT_ALONE = (ast.JoinedStr, ast.Assert, ast.Raise, ast.arg, ast.expr_context, ast.operator, ast.cmpop)
_LEAVES = (ast.Constant, ast.Name)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Continue, ast.Break)


class _Site(NamedTuple):
    start: int
    end: int
    write: Callable[[Random], str]


def mutate(operator: str, files: Files, seed: int, donor: Files | None = None) -> Files:
    """One changed file, or none if the operator finds nothing to change."""
    dice = Random(seed)
    if operator == "crossover":
        return _crossover(files, donor or files, dice)
    unseen = _open(files)
    while unseen:
        path, data = unseen.pop(int(dice.random() * len(unseen)))
        text, sites = _sites(data)
        if operator in sites:
            site = _pick(dice, sites[operator])
            new = (text[: site.start] + site.write(dice).encode() + text[site.end :]).decode()
            encoding = detect_encoding(BytesIO(data).readline)[0]
            return {path: (new.replace("\n", "\r\n") if b"\r\n" in data else new).encode(encoding)}
    return {}


def usable(operators: tuple[str, ...], files: Files) -> tuple[str, ...]:
    """The operators that find something to change in these files."""
    found: set[str] = set()
    for _, data in _open(files):
        found |= _sites(data)[1].keys()
        if found >= set(operators) - {"crossover"}:
            break
    return tuple(name for name in operators if name in found or (found and name == "crossover"))


def _open(files: Files) -> list[tuple[str, bytes]]:
    """Once any file marks blocks, the files that mark none are fixed."""
    python = [(path, data) for path, data in files.items() if path.endswith(".py")]
    return [(path, data) for path, data in python if b"EVOLVE-BLOCK-START" in data] or python


def _pick(dice: Random, options: Sequence[T]) -> T:
    # Of Random's methods, only `random` is promised to stay the same across Python versions.
    return options[int(dice.random() * len(options))]


def _crossover(files: Files, donor: Files, dice: Random) -> Files:
    differing = [path for path, data in files.items() if donor.get(path, data) != data]
    if not differing:
        return {}
    path = _pick(dice, differing)
    ours, theirs = files[path].splitlines(keepends=True), donor[path].splitlines(keepends=True)
    start, end, put = _pick(dice, hunks(ours, theirs))
    if len(put) == end - start:
        line = int(dice.random() * len(put))
        start, end, put = start + line, start + line + 1, put[line : line + 1]
    return {path: b"".join([*ours[:start], *put, *ours[end:]])}


@lru_cache(maxsize=32)
def _sites(data: bytes) -> tuple[bytes, dict[str, list[_Site]]]:
    """The text as the parser counts it (UTF-8, with \\n), and each operator's places in it."""
    try:
        tree, text = parse(data), decode_source(data)
    except NOT_PYTHON:
        return b"", {}
    finder = _Finder(text)
    lines = text.split("\n")
    spans = [
        (finder.starts[block.start], finder.starts[block.stop])
        for block in evolve_blocks(lines) or [range(len(lines))]
    ]
    sites = defaultdict(list)
    for operator, site in finder.sites(tree):
        if any(start <= site.start and site.end <= end for start, end in spans):
            sites[operator].append(site)
    return finder.text, dict(sites)


class _Finder:
    def __init__(self, text: str) -> None:
        self.text = text.encode()
        self._variables = cache(_variables)
        self.starts = [0]
        for line in self.text.split(b"\n"):
            self.starts.append(self.starts[-1] + len(line) + 1)

    def sites(self, tree: ast.Module) -> Iterator[tuple[str, _Site]]:
        queue: list[tuple[ast.AST, ast.AST | None]] = [(tree, None)]
        for node, function in queue:
            if isinstance(node, _LEFT_ALONE) or _is_main_guard(node):
                continue
            if isinstance(node, _FUNCTIONS):
                function = node
            if not isinstance(node, _LEAVES):
                queue += [(child, function) for child in ast.iter_child_nodes(node)]
            if isinstance(node, ast.stmt) and not isinstance(node, ast.ClassDef):
                yield from self._in_statements(node)
            yield from self._in_node(node, function)

    def _in_node(self, node: ast.AST, function: ast.AST | None) -> Iterator[tuple[str, _Site]]:
        match node:
            case ast.Constant(value=bool()) | ast.Name(id="min" | "max" | "any" | "all", ctx=ast.Load()):
                yield from self._swap(*self._span(node))
            case ast.Constant(value=int(number) | float(number)) if number < 1e300:
                start, end = self._span(node)
                before, after = self.text[max(start - 2, 0) : start].strip(), self.text[end : end + 3].strip()
                bare = not before.endswith((b"-", b"+")) and not after.startswith(b"**")
                yield "nudge-number", _Site(start, end, lambda dice: _written(_nudged(number, dice), bare))
                yield "scale-number", _Site(start, end, lambda dice: _written(_scaled(number, dice), bare))
            case ast.Name(id=name, ctx=ast.Load()) if function is not None:
                names = self._variables(function)
                if name in names and len(names) > 1:
                    yield (
                        "swap-name",
                        _Site(*self._span(node), lambda dice: _pick(dice, sorted(names - {name}))),
                    )
            case (
                ast.BinOp(left=left, right=right)
                | ast.AugAssign(target=left, value=right)
                | ast.Compare(left=left, comparators=[right])
                | ast.BoolOp(values=[left, right])
            ):
                start, end = self._span(left)[1], self._span(right)[0]
                word = self.text[start:end].strip(b"() \t\n\\")
                start = self.text.find(word, start)
                yield from self._swap(start, start + len(word))
            case ast.If(test=test) | ast.IfExp(test=test):
                negated = isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)
                flipped = self._text(test)[3:].strip() if negated else f"not ({self._text(test)})"
                yield "flip-condition", _Site(*self._span(test), lambda _: flipped)

    def _in_statements(self, node: ast.AST) -> Iterator[tuple[str, _Site]]:
        for body in (getattr(node, "body", ()), getattr(node, "orelse", ())):
            simple = [one if isinstance(one, _SIMPLE) and not _is_docstring(one) else None for one in body]
            for one, following in zip(simple, [*simple[1:], None], strict=False):
                if one is not None:
                    yield "drop-statement", _Site(*self._span(one), lambda _: "pass")
                if one is not None and following is not None:
                    yield "swap-statements", self._exchange(one, following)

    def _exchange(self, first: ast.stmt, second: ast.stmt) -> _Site:
        (start, middle), (later, end) = self._span(first), self._span(second)
        swapped = self.text[later:end] + self.text[middle:later] + self.text[start:middle]
        return _Site(start, end, lambda _: swapped.decode())

    def _swap(self, start: int, end: int) -> Iterator[tuple[str, _Site]]:
        if others := _SWAPS.get(self.text[start:end].decode()):
            yield "swap-operator", _Site(start, end, lambda dice: _pick(dice, others))

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return (
            self.starts[node.lineno - 1] + node.col_offset,
            self.starts[node.end_lineno - 1] + node.end_col_offset,
        )

    def _text(self, node: ast.expr) -> str:
        start, end = self._span(node)
        return self.text[start:end].decode()


def _variables(function: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names - {"self", "cls", "_"}


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_main_guard(node: ast.AST) -> bool:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return True
    return False


def _nudged(number: float, dice: Random) -> float:
    """A step of 1% to 50%, small ones as often as large."""
    share = _pick(dice, (0.01, 0.03, 0.1, 0.25)) * (1 + dice.random()) * _pick(dice, (-1, 1))
    if isinstance(number, int):
        return number + (round(number * share) or int(math.copysign(1, share)))
    return float(f"{number + (number or 1.0) * share:.4g}")


def _scaled(number: float, dice: Random) -> float:
    factor = _pick(dice, (0.5, 2, 0.5, 2, 0.25, 4, 0.1, 10, -1, 0))
    scaled = (number or 1) * factor
    return round(scaled) if isinstance(number, int) else float(f"{scaled:.4g}")


def _written(number: float, bare: bool) -> str:
    return repr(number) if bare or number >= 0 else f"({number!r})"
