"""Filling in templates. Every value from a store is escaped, and a chart reaches a page as JSON."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import jinja2
from altair.utils.schemapi import debug_mode
from markupsafe import Markup, escape

from evstore.figures import figure, number
from evstore_analysis import sql, wording
from evstore_analysis.browsing import attempts, diffs, glossary, runs
from evstore_analysis.browsing.candidate import call_summary
from evstore_analysis.charts import Chart

_LINE_CHARS, _MARKUP_BYTES = 400, 48


@dataclass(frozen=True)
class Links:
    """The addresses of the live page, each with its token. A report has no token, and so no links."""

    token: str | None = None

    def __call__(self, screen: str, /, **asked: Any) -> str | None:
        given = {name: value for name, value in asked.items() if value not in (None, "")}
        return self.token and f"/{screen}?{urlencode(given | {'token': self.token}, doseq=True)}"


@dataclass(frozen=True)
class Plot:
    title: str
    spec: dict[str, Any]
    query: str | None


@debug_mode(False)  # Altair would check each part of each chart against its schema, which is slow.
def plot(make: Callable[..., Chart], *arguments: Any, query: str | None = None) -> Plot | None:
    """A chart with the last query that it asked, or None if it has no data."""
    with sql.noting() as asked:
        spec = make(*arguments).to_dict(validate=False)
    title = spec["title"]["text"]
    return Plot(title, spec, query or next(reversed(asked), None)) if any(spec["datasets"].values()) else None


def render(template: str, link: Links, **values: Any) -> Markup:
    return Markup(_environment().get_template(f"{template}.html").render(link=link, **values))


def compile_templates() -> None:
    """All at once, so that no screen waits for its own."""
    for name in _environment().list_templates():
        _environment().get_template(name)


def static(name: str) -> str:
    return (files("evstore_analysis.pages") / "static" / name).read_text("utf-8")


def bounded(lines: Iterable[diffs.Line], most_bytes: int) -> Iterator[tuple[str, diffs.Parts]]:
    """As many lines as fit, each with the part that changed."""
    for kind, parts in diffs.marked(lines):
        start, changed, end = (wording.clipped(part.expandtabs(4), _LINE_CHARS) for part in parts)
        if (most_bytes := most_bytes - len(html.escape(start + changed + end).encode()) - _MARKUP_BYTES) < 0:
            yield "hunk", ("… and more, which evstore show --full prints.", "", "")
            return
        yield kind, (start, changed, end)


def _prose(text: str) -> Markup:
    """Our sentences put commands and names in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _clipped_lines(text: str, most: int) -> str:
    shown = (
        text
        if len(text) <= most
        else f"{text[: most // 2]}\n[{len(text) - most:,} more]\n{text[-most // 2 :]}"
    )
    return re.sub(r"\x1b\[[\d;]*m", "", shown)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evstore_analysis.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    words = (
        wording.clipped,
        wording.counted,
        wording.dollars,
        wording.duration,
        wording.signed,
        wording.shortened,
        number,
    )
    environment.filters |= {word.__name__: word for word in words} | {"prose": _prose, "bounded": bounded}
    environment.filters |= {"clipped_lines": _clipped_lines, "capitalised": wording.capitalised}
    environment.globals |= {"about_runs": runs, "about_attempts": attempts, "glossary": glossary}
    environment.globals |= {"figure": figure, "call_summary": call_summary}
    return environment
