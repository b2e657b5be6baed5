"""The public names, and their docstrings as Markdown."""

import ast
import inspect
import re
from itertools import pairwise
from textwrap import dedent
from types import UnionType

import evstore
import evstore_analysis
from evstore_analysis import charts

MODULES = (evstore, evstore_analysis, charts)
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n", re.M)
_HEADINGS = {"Args": "argument", "Attributes": "attribute", "Raises": "error"}


def public():
    """Each name as users write it, with its object. A class is followed by its methods and properties."""
    for module in MODULES:
        for name in module.__all__:
            if isinstance(found := getattr(module, name), UnionType):
                continue  # A type's alias has Python's docstring, and none of its own.
            yield f"{module.__name__}.{name}", found
            members = vars(found).items() if inspect.isclass(found) else ()
            for member, value in members:
                if member[0] != "_" and (inspect.isfunction(value) or isinstance(value, property)):
                    yield f"{name}.{member}", value


def arguments(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def markdown(name, found):
    yield f"{'##' if name.startswith('evstore') else '###'} {name}"
    if inspect.isfunction(found):
        yield f"```text\n{_call(name, found)}\n```"
    text, *sections = _SECTION.split(inspect.getdoc(found) or "")
    yield text.strip()
    for title, body in zip(sections[::2], map(dedent, sections[1::2]), strict=True):
        if title in _HEADINGS:
            yield _table(_HEADINGS[title], re.findall(r"^(\S[^:\n]*): (.*(?:\n +.*)*)", body, re.M))
        elif title == "Returns":
            yield f"It returns {body[0].lower()}{body[1:].strip()}"
        else:
            yield f"```{'pycon' if '>>>' in body else 'python skip'}\n{body.strip()}\n```"
    if inspect.isclass(found) and "Attributes" not in sections and (fields := _fields(found)):
        yield _table("field", fields)


def _call(name, function):
    signature = inspect.signature(function)
    plain = [
        parameter.replace(annotation=parameter.empty, default=_shown(parameter.default))
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(plain)}"


class _Elided:
    def __repr__(self):
        return "..."


def _shown(default):
    return _Elided() if callable(default) and default is not inspect.Parameter.empty else default


def _fields(kind):
    """With the string that follows each, or else its type."""
    body = [*ast.parse(dedent(inspect.getsource(kind))).body[0].body, None]
    return [
        (
            node.target.id,
            after.value.value if isinstance(after, ast.Expr) else f"`{ast.unparse(node.annotation)}`",
        )
        for node, after in pairwise(body)
        if isinstance(node, ast.AnnAssign) and node.target.id[0] != "_"
    ]


def _table(heading, rows):
    cells = ((name, " ".join(text.split()).replace("|", r"\|")) for name, text in rows)
    return f"| {heading} | meaning |\n|---|---|" + "".join(f"\n| `{name}` | {text} |" for name, text in cells)
