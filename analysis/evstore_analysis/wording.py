"""Numbers and names as people read them, for the terminal, the charts and the report alike."""

import html
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from evstore.figures import number


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def turned(self, corner: str) -> "Table":
        header, *rows = zip([corner, *self.header[1:]], *self.rows, strict=True)
        return Table(self.title, header, rows)

    def as_html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row("td", cells) for cells in self.rows)
        return f"<b>{html.escape(self.title)}</b><table>{row('th', self.header)}{body}</table>"

    def as_markdown(self) -> str:
        header, *rows = (
            "| " + " | ".join(map(markdown_text, row)) + " |" for row in (self.header, *self.rows)
        )
        return "\n".join(
            [f"**{markdown_text(self.title)}**", "", header, "|---" * len(self.header) + "|", *rows]
        )


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is. A `_` inside a word is safe, as is a `]` with no link after it."""
    return re.sub(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", text)


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.3g} s" if seconds >= 0.01 else "under 0.01 s"


def dollars(amount: float) -> str:
    return (
        f"${amount:,.2f}"
        if amount >= 0.1 or not amount
        else f"${amount:.{1 - math.floor(math.log10(abs(amount)))}f}"
    )


def within(value: float, margin: float) -> str:
    """A noisy figure, with as many decimals as give its margin two digits."""
    decimals = max(1 - math.floor(math.log10(margin)), 0) if 0 < margin < math.inf else 0
    return f"{value:,.{decimals}f}" if decimals <= 9 and abs(value) < 1e15 else number(value)


def signed(value: float | None) -> str:
    return (
        ""
        if value is None
        else ("+" if value > 0 else "") + number(float(f"{value:.4g}") if abs(value) < 1e4 else value)
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' if count != 1 else ''}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def joined_by_and(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def listed(names: Sequence[str], between: str = ", ", most: int = 6) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(clipped(name, 60) for name in names[:most]) + more


def shortened(text: str, most: int) -> str:
    """One printable line of prose, whose start says most."""
    return clipped(text if len(text) <= most else f"{text[: most - 1].rstrip()}…", most)


def clipped(text: str, most: int) -> str:
    """One printable line. The middle goes, as names often differ only at their ends."""
    if len(text) > most:
        text = f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"
    return "".join(letter if letter.isprintable() else " " for letter in text)
