"""A comparison's tables as LaTeX, for the packages booktabs and graphicx."""

import re
from collections.abc import Collection

from evstore_analysis.wording import Table

_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "…": r"\ldots{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)
_NUMBER = r"-?(?:inf|\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)"
_RESULT = re.compile(rf"({_NUMBER})(?: \[({_NUMBER}), ({_NUMBER})\])?(?: \(([-+=])\))?")
_NO_WIDER_THAN_THE_TEXT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def as_latex(table: Table, bold: Collection[tuple[int, int]] = ()) -> str:
    """`bold` has the row and column of each result to stress."""
    rows = [
        [_text(name), *(_cell(cell, (row, column) in bold) for column, cell in enumerate(cells, 1))]
        for row, (name, *cells) in enumerate(table.rows)
    ]
    header, *body = (" & ".join(cells) + r" \\" for cells in (map(_text, table.header), *rows))
    caption = re.sub(r"\(([-+=])\)", r"$(\1)$", _text(table.title))
    if bold:
        caption += ". The best is in bold"
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}.}}",
            r"\smallskip",
            _NO_WIDER_THAN_THE_TEXT,
            rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
            r"\toprule",
            header,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    )


def _text(text: str) -> str:
    return text.translate(_ESCAPES)


def _cell(cell: str, is_bold: bool) -> str:
    if not (result := _RESULT.fullmatch(cell)):
        return _text(cell)
    median, low, high, mark = result.groups()
    parts = [rf"{{\boldmath${_number(median)}$}}" if is_bold else f"${_number(median)}$"]
    if low:
        parts.append(rf"{{\scriptsize$[{_number(low)}, {_number(high)}]$}}")
    return " ".join([*parts, f"$({mark})$"] if mark else parts)


def _number(text: str) -> str:
    digits, _, power = text.replace(",", "{,}").partition("e")
    return digits.replace("inf", r"\infty") + (rf"{{\times}}10^{{{int(power)}}}" if power else "")
