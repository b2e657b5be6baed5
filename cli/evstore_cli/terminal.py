"""Printing. Text from a store or a file stays text: it never reaches the terminal as markup or escapes."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import click

CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_UNPRINTABLE = re.compile(f"{CONTROLS}|[\ud800-\udfff]")
_NUMERIC = re.compile(r"[-+$\d.,e%]+( (.?B|s|min|h|d|tokens|±[\d.,]+))?|NULL")


def inert(text: str) -> str:
    return _UNPRINTABLE.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def show(text: str = "") -> None:
    """A result, on stdout."""
    click.echo(inert(text))


def show_json(value: Any) -> None:
    """One line of JSON, in which a number that is not finite is null."""
    import msgspec

    click.echo(json.dumps(msgspec.json.decode(msgspec.json.encode(value))))


def say(text: str) -> None:
    """Progress, a warning or an error, on stderr."""
    click.echo(inert(text), err=True)


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return "NULL" if value is None else inert(str(value)).replace("\n", "\\n").replace("\t", "\\t")


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]], skipped: int = 0) -> None:
    """Aligned and plain, the same on a terminal and in a pipe. Nothing is cut or wrapped.

    The first `skipped` lines are on the screen already.
    """
    from rich.cells import cell_len

    lines = [[cell(value) for value in row] for row in (header, *rows)]
    columns = list(zip(*lines, strict=True))
    widths = [min(max(map(cell_len, column)), 80) for column in columns]
    filled = [[text for text in column[1:] if text not in ("", "-")] for column in columns]
    numeric = [bool(column) and all(map(_NUMERIC.fullmatch, column)) for column in filled]
    lines.insert(1, ["-" * width for width in widths])

    def padded(text: str, width: int, right: bool) -> str:
        room = " " * (width - cell_len(text))
        return room + text if right else text + room

    click.echo("\n".join("  ".join(map(padded, line, widths, numeric)).rstrip() for line in lines[skipped:]))
