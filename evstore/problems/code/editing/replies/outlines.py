"""Tells a whole program from a piece of one, by what it defines and what it uses."""

import ast
import builtins
import re

from evstore.problems.code.editing.blocks import evolve_blocks
from evstore.problems.code.editing.replies.texts import BadReply, refuse_elisions
from evstore.rules.fingerprints import NOT_PYTHON, parse

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINES = re.compile(
    r"(?:\w+ ){0,4}?(?:def|class|fn|func|function|struct|interface) (\w+)"
    r"|(?!return|else|typedef|func\b|impl)[A-Za-z_][\w:<>,*& ]{0,200}[ *&](\w+) ?\([^;]*(?:$|\{)"
)
_NOT_CODE = re.compile(r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_BRACED = (
    ".c",
    ".h",
    ".cc",
    ".cpp",
    ".cxx",
    ".hpp",
    ".cu",
    ".rs",
    ".go",
    ".java",
    ".js",
    ".ts",
    ".cs",
    ".kt",
)


def is_cut(path: str, text: str) -> bool:
    """Whether the text stops inside a string, a comment or a pair of braces."""
    if path.endswith(".py"):
        return text.count('"""') % 2 == 1 or text.count("'''") % 2 == 1
    return text.count("/*") > text.count("*/") or _depth(text) > 0


def defined(lines: list[str]) -> set[str]:
    """The names of the functions and types that begin at the margin, in most languages."""
    return {match[1] or match[2] for line in lines if (match := _DEFINES.match(line[:300]))}


def completed(path: str, old: list[str], new: list[str], given: list[str]) -> list[str]:
    """`new` if it is a whole file. Python definitions alone take the places of those of their names.

    `given` is the block that `new` was made from, with any lines that it had outside the markers.
    """
    refuse_elisions(path, old, new)
    if path.endswith(".py"):
        return _completed_python(path, old, new, given)
    if path.endswith(_BRACED):
        before, after = ("\n".join(lines) for lines in (old, new))
        if (
            _depth(after)
            and not _depth(before)
            and not re.search(r'`|"""|[Rr]#*"|\.(test|replace)\(|#\s*if', after)
        ):
            raise BadReply(f"The braces of the new {path} do not match. Give the whole file.")
        code, had = _NOT_CODE.sub(" ", after), defined(old)
        outer = set(re.findall(r"\w+", "\n".join(line for line in code.split("\n") if line[:1].strip())))
        lost = (had - outer) & {"main", *re.findall(r"(?<![\w.>:])(\w++)\(", code)}
        _refuse_lost(path, lost or (set() if had & outer else had))
    return new


def _completed_python(path: str, old: list[str], new: list[str], given: list[str]) -> list[str]:
    before, after = _tree(old), _tree(new)
    if before is None:
        return new
    if after is None:  # the syntax check refuses it, with the parser's words, unless it is plainly a piece
        _refuse_lost(path, set() if defined(old) & defined(new) else defined(old))
        return new
    lacking = _lacking(before, after, _tree(given))
    if lacking and not evolve_blocks(old):
        spliced = _spliced(old, before, new, after)
    elif lacking and (piece := _tree(given)):
        spliced = _spliced(old, before, given, piece)
    else:
        spliced = None
    if spliced and (tree := _tree(spliced)) and not _lacking(before, tree, None):
        return spliced
    _refuse_lost(path, lacking)
    return new


def _lacking(before: ast.Module, after: ast.Module, given: ast.Module | None) -> set[str]:
    """The names that the new program uses and has lost, or else the entry points that it lost."""
    had = _bound(before) | (_bound(given) if given else set())
    bound = _bound(after)
    if "*" not in bound and (dangling := (_used(after) & had) - bound - set(dir(builtins))):
        return dangling
    definitions = [node for node in before.body if isinstance(node, _DEFINITIONS)]
    helpers = {name for node in definitions for name in _used(node) - {node.name}}
    entries = {node.name for node in definitions if not node.name.startswith("_")} - helpers
    runs = any(not isinstance(node, (*_DEFINITIONS, *_IMPORTS, ast.Assign)) for node in after.body[1:])
    imports = any(isinstance(node, _IMPORTS) for node in before.body) and any(
        isinstance(node, _IMPORTS) for node in after.body
    )
    if runs or (entries & bound and (imports or len(entries & bound) > len(entries - bound))):
        return set()
    return entries - bound


def _spliced(old: list[str], before: ast.Module, new: list[str], after: ast.Module) -> list[str] | None:
    """The old file with the new definitions, and what else is new just before the first of them."""
    places = {node.name: _span(node) for node in before.body if isinstance(node, _DEFINITIONS)}
    changes: dict[tuple[int, int], list[str]] = {}
    added: list[str] = []
    for node in after.body:
        lines = new[slice(*_span(node))]
        if isinstance(node, _DEFINITIONS) and node.name in places:
            changes[places[node.name]] = lines
        elif isinstance(node, (*_DEFINITIONS, *_IMPORTS)):
            added += [] if len(lines) == 1 and lines[0] in old else [*lines, "", ""]
        else:
            return None
    if not changes:
        return None
    changes[min(changes)][:0] = added
    spliced = list(old)
    for (start, end), lines in sorted(changes.items(), reverse=True):
        spliced[start:end] = lines
    return spliced


def _refuse_lost(path: str, names: set[str]) -> None:
    if names:
        raise BadReply(
            f"The code block is not all of {path}: it would lack {', '.join(sorted(names)[:10])}. Give the "
            "whole file, with your changes inside any markers, or give SEARCH/REPLACE blocks."
        )


def _tree(lines: list[str]) -> ast.Module | None:
    try:
        return parse("\n".join(lines))
    except NOT_PYTHON:
        return None


def _span(node: ast.stmt) -> tuple[int, int]:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return first - 1, node.end_lineno or node.lineno


def _bound(tree: ast.AST) -> set[str]:
    """Every name that is bound anywhere in it, in whatever scope."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            names |= set() if isinstance(node.ctx, ast.Load) else {node.id}
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            names.add(name)
    return names


def _used(tree: ast.AST) -> set[str]:
    return {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def _depth(text: str) -> int:
    code = _NOT_CODE.sub(" ", text)
    return code.count("{") - code.count("}")
