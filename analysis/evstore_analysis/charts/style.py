"""What the charts share: colours, axes, legends and size."""

import math
from typing import Any

import altair as alt
import polars as pl

from evstore_analysis.browsing import glossary
from evstore_analysis.wording import clipped

Chart = alt.Chart | alt.LayerChart | alt.ConcatChart

_WIDTH, HEIGHT = 380, 270
MOST_ROWS = 4000
PLAIN = ",.9~g"
"""A format for ticks. Without a precision, Vega writes 60 as 6e+1."""
INK, MUTED, _LINE = "#1c2430", "#5b6675", "#e3e7ec"
BLUE, GREEN, RED = "#2f6fde", "#23966b", "#d1453b"
COLOURS = (
    BLUE, "#f08c2e", GREEN, RED, "#8d63c9", "#8a5a44", "#e377c2", "#6b7684", "#b5b52a", "#1fb3c7",
    "#a9c5f2", "#fcc790", "#93d8b6", "#f4a6a0", "#cdb8ea", "#c9a794",
    "#f6c4e3", "#c3c9d1", "#e0e08c", "#a1e0e8",
)  # fmt: skip
_SHADES = {
    glossary.GOOD: (GREEN, "#7fd1ab"),
    glossary.NOTED: (BLUE, "#8d63c9", "#1fb3c7"),
    glossary.PLAIN: ("#9aa4b1", "#a9c5f2", "#6b7684", "#cdb8ea", "#8a5a44"),
    glossary.IDLE: ("#f0a43a", "#b5b52a", "#c9a794", "#d96d1f"),
    glossary.BAD: (RED, "#e377c2", "#f4a6a0"),
}
_SHADE_OF = {
    "regression-pass": 1, "merge": 1, "copy": 2, "same": 1, "fitness-close": 1, "regression-rollback": 2,
    "measured": 1, "unmeasured": 3, "stack-conflict": 3, "infeasible": 4, "repeat": 1, "invalid": 2,
    "no-op, admitted": 3, "refused": 1, "no-reply": 2,
}  # fmt: skip
_INHERITED = r"^(__\w+__|constructor|to\w*String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable)$"
"""Vega groups rows in a plain object, which has these keys already. A space after one makes it harmless."""
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_CONFIG: dict[str, Any] = {
    "font": _FONT,
    "view": {"stroke": None},
    "title": {"anchor": "start", "color": INK, "fontSize": 14, "subtitleColor": MUTED, "offset": 14},
    "axis": {
        "labelColor": MUTED, "titleColor": MUTED, "titleFontWeight": "normal", "gridColor": _LINE,
        "domainColor": _LINE, "tickColor": _LINE, "labelFontSize": 11, "labelLimit": 150,
    },
    "legend": {"orient": "bottom", "labelColor": INK, "labelFontSize": 11, "title": None, "offset": 8},
    "range": {"category": list(COLOURS)},
}  # fmt: skip


def along(field: str, title: str | None = None) -> alt.X:
    axis = alt.Axis(format=",d", tickCount=4, tickMinStep=1, grid=False, labelOverlap=True)
    return alt.X(f"{field}:Q", title=title or field, axis=axis, scale=alt.Scale(nice=False))


def upward(field: str, values: pl.Series) -> alt.Y:
    scale, axis = fitted(values)
    return alt.Y(f"{field}:Q", title=None, scale=scale, axis=axis)


def fitted(values: pl.Series) -> tuple[alt.Scale, alt.Axis]:
    """Logarithmic for values that span more than a factor of 30. A 0 among them lies on the axis' end."""
    known = values.drop_nulls().to_numpy()
    positive = known[known > 0]
    if len(positive) and known.min() >= 0 and 30 * positive.min() < positive.max():
        low, high = float(positive.min()) / (1.5 if known.min() else 10), float(positive.max()) * 1.5
        return alt.Scale(type="log", domain=[low, high], clamp=True, nice=False), decades(low, high)
    return alt.Scale(zero=False), alt.Axis(
        tickCount=4, format="~s" if len(known) and known.min() >= 1e4 else PLAIN
    )


def decades(low: float, high: float) -> alt.Axis:
    """Up to five powers of ten, and where there are few, three times each too."""
    powers = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
    ticks = [10.0**power for power in powers[::-1][:: len(powers) // 6 + 1]]
    if len(powers) < 3:
        ticks += [tick for n in (powers.start - 1, *powers) if low <= (tick := 3 * 10.0**n) <= high]
    return alt.Axis(values=ticks, format="~s" if low > 1e3 else ",~f" if low > 1e-4 and high < 1e6 else "~e")


def labelled(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    names = pl.Series(column, [clipped(name, 40) for name in rows[column]], pl.String)
    return rows.with_columns(names.str.replace(_INHERITED, "${0} "))


def outcome_colours(words: pl.Series) -> dict[str, str]:
    """In the glossary's order. A word has its colour in every chart."""
    known = [word for word in glossary.OUTCOMES if word in words]
    ordered = [*known, *sorted(set(words) - set(known))]
    return {word: _SHADES[glossary.outcome(word).tone][_SHADE_OF.get(word, 0)] for word in ordered}


def outcomes(field: str, words: pl.Series) -> alt.Color:
    colours = outcome_colours(words)
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color(f"{field}:N", scale=scale, legend=legend(words))


def legend(names: pl.Series) -> alt.Legend:
    return alt.Legend(columns=_legend_columns(names), labelLimit=280, symbolOpacity=1, symbolLimit=0)


def legend_height(names: pl.Series) -> int:
    return 14 * (names.n_unique() // _legend_columns(names))


def rows_height(names: pl.Series) -> int:
    return 125 + 16 * max(names.n_unique(), 3)


def direction(rises: bool) -> str:
    return f"{'Higher' if rises else 'Lower'} is better"


def styled(chart: Chart, title: str, subtitle: str | list[str], height: int = HEIGHT) -> Chart:
    fit = alt.AutoSizeParams(type="fit", contains="padding")
    return titled(chart.properties(width=_WIDTH, height=height, autosize=fit), title, subtitle)


def titled(chart: Chart, title: str, subtitle: str | list[str]) -> Chart:
    whole: Chart = chart.properties(title=alt.Title(title, subtitle=subtitle, frame="bounds")).configure(
        **_CONFIG
    )
    return whole


def _legend_columns(names: pl.Series) -> int:
    return max(1, min(4, 300 // (24 + 6 * max(map(len, names), default=0))))
