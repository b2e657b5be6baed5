"""Tells a whole program from a piece of one, by what it defines and what it uses."""

import ast
import builtins
import re
from collections import Counter
from pathlib import PurePosixPath

from evstore.problems.code.editing.blocks import evolve_blocks
from evstore.problems.code.editing.replies.texts import BadReply, filled, is_prose, refuse_stand_ins
from evstore.rules.fingerprints import NOT_PYTHON, parse

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINES = re.compile(
    r"(?:\w+ ){0,4}?(?:def|class|fn|func|function|struct|interface) (\w+)"
    r"|(?!return|else|typedef|func\b|impl)[A-Za-z_][\w:<>,*& ]{0,200}[ *&](\w+) ?\([^;]*(?:$|\{)"
)
_NOT_CODE = re.compile(r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_STRINGS = re.compile(
    r"""("(?:\\.|[^"\\])*+"?)|//[^\n]*+|/\*.*?(?:\*/|\Z)|'(?:\\.|[^'\\\n]){0,100}+'""", re.DOTALL
)
_HEAD = re.compile(r"""([\w"'][\w"' .$-]{0,80}+) ?(=|<-|:|\()""")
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
    strings = _STRINGS.findall(text) if path.endswith(_BRACED) else []
    in_a_string = bool(strings) and strings[-1].endswith("\n")
    return in_a_string or text.count("/*") > text.count("*/") or _depth(text) > 0


def defined(lines: list[str]) -> set[str]:
    """The names of the functions and types that begin at the margin, in most languages."""
    return {match[1] or match[2] for line in lines if (match := _DEFINES.match(line[:300]))}


def completed(path: str, old: list[str], new: list[str], given: list[str]) -> list[str]:
    """`new` if it is a whole file. Python definitions alone take the places of those of their names.

    `given` is the block that `new` was made from, with any lines that it had outside the markers.
    """
    refuse_stand_ins(path, old, new)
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
    if not is_prose(path) and not (path.endswith(_BRACED) and defined(new)):
        _refuse_lost(path, _heads_left_out(old, new))
    return new


def _heads_left_out(old: list[str], new: list[str]) -> set[str]:
    """What is missing, if `new` only sets a few of the old file's names anew, in a language of any kind."""
    had, has = (
        [(match[1].strip(), match[2]) for line in lines if (match := _HEAD.match(line))]
        for lines in (old, new)
    )
    if not has or 2 * len(filled(new)) > len(filled(old)) or not set(has) < set(had):
        return set()
    ends_with_the_same_call = has[-1] == had[-1] and has[-1][1] == "("
    return set() if ends_with_the_same_call else {name for name, _ in set(had) - set(has)}


def _completed_python(path: str, old: list[str], new: list[str], given: list[str]) -> list[str]:
    before, after = _tree(old), _tree(new)
    if before is None:
        return new
    if after is None:  # the syntax check refuses it, with the parser's words, unless it is plainly a piece
        _refuse_lost(path, set() if defined(old) & defined(new) else defined(old))
        return new
    stem = PurePosixPath(path).stem
    if stem in _modules(after) - _modules(before) and not defined(old) & defined(new):  # it shows the use
        _refuse_lost(path, defined(old))
    lacking = _lacking(before, after, _tree(given)) or (set() if defined(new) else _heads_left_out(old, new))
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
    if methods := _lacking_methods(before, after):
        return methods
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


def _lacking_methods(before: ast.Module, after: ast.Module) -> set[str]:
    """Those that a class has lost and that are still called, or that only another file can have called."""
    had, has = _methods(before), _methods(after)
    called, was_called = _attributes(after, ast.Load), _attributes(before, ast.Load)
    bound = _bound(after) | _attributes(after, ast.Store)
    lacking = set()
    for name in had.keys() & has.keys():
        lost = had[name] - has[name]
        entries = {method for method in lost - was_called if not method.startswith("_")}
        if len(entries) < len(has[name] - was_called):
            entries = set()
        lacking |= {f"{name}.{method}" for method in entries | (lost & called) - bound}
    return lacking


def _methods(tree: ast.Module) -> dict[str, set[str]]:
    classes = (node for node in tree.body if isinstance(node, ast.ClassDef))
    return {one.name: {node.name for node in one.body if isinstance(node, _DEFINITIONS)} for one in classes}


def _attributes(tree: ast.Module, use: type[ast.expr_context]) -> set[str]:
    """The names that are read from `self`, or those that are set on it."""
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute) and isinstance(node.ctx, use))
    return {node.attr for node in nodes if isinstance(node.value, ast.Name) and node.value.id == "self"}


def _modules(tree: ast.Module) -> set[str]:
    whole = {alias.name for node in tree.body if isinstance(node, ast.Import) for alias in node.names}
    return whole | {node.module or "" for node in tree.body if isinstance(node, ast.ImportFrom)}


def _spliced(old: list[str], before: ast.Module, new: list[str], after: ast.Module) -> list[str] | None:
    """The old file with the new definitions, and what else is new just before the first of them."""
    names = Counter(map(_name, before.body))
    places = {name: _span(node) for node in before.body if (name := _name(node)) and names[name] == 1}
    changes: dict[tuple[int, int], list[str]] = {}
    added: list[str] = []
    for node in after.body:
        lines = new[slice(*_span(node))]
        if (name := _name(node)) in places:
            changes[places[name]] = lines
        elif isinstance(node, _IMPORTS) or (isinstance(node, _DEFINITIONS) and name not in names):
            added += [] if len(lines) == 1 and lines[0] in old else [*lines, "", ""]
        else:
            return None
    shared = Counter(line for node in before.body for line in range(*_span(node)))  # as in `a = 1; b = 2`
    if not changes or any(shared[line] > 1 for span in changes for line in range(*span)):
        return None
    changes[min(changes)][:0] = added
    spliced = list(old)
    for (start, end), lines in sorted(changes.items(), reverse=True):
        spliced[start:end] = lines
    return spliced


def _name(node: ast.stmt) -> str:
    """What a statement defines or sets, if that is one name."""
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return node.name if isinstance(node, _DEFINITIONS) else ""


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
