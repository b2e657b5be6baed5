"""The options and switches of a drawing search."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evstore.errors import BadInput
from evstore.models.options import ModelOptions
from evstore.rules.switches import Arm, Rules
from evstore.search.options import AT_START
from evstore.search.walks.settings import WalkOptions


class DrawingRules(Rules, frozen=True, kw_only=True):
    colour: Arm = "after"
    move: Arm = "after"
    normalize: Arm = "after"


MOST_COLOURS = 32
Colours = int | str | Sequence[str]


@dataclass(frozen=True)
class Colouring:
    """What the user asks of a drawing's colours. It is false if they ask nothing."""

    colours: int | tuple[str, ...] | None = None
    """The most that it may have, or the only ones, as hex."""
    clears_background: bool = False

    def __bool__(self) -> bool:
        return self.colours is not None or self.clears_background

    @classmethod
    def of(cls, colours: Colours | None, background: str | None) -> "Colouring":
        if background not in (None, "none"):
            raise BadInput(f"The background can only be none, which removes it, not {background!r}.")
        return cls(None if colours is None else _read_colours(colours), background is not None)


def _read_colours(colours: Colours) -> int | tuple[str, ...]:
    from evstore.problems.svg.markup.colours import parse

    text = ",".join(map(str, colours)) if isinstance(colours, list | tuple) else str(colours).strip()
    if re.fullmatch(r"-?[0-9]{1,5}", text):
        listed, count = [], int(text)
    else:
        listed = re.findall(r"[^\s,(]+(?:\([^)]*\))?", text)
        count = len(listed)
    if not 1 <= count <= MOST_COLOURS:
        raise BadInput(f"Give from 1 to {MOST_COLOURS} colours, as a number or a list, not {text!r}.")
    found = []
    for word in listed:
        colour = parse(word) or (parse(f"#{word}") if len(word) == 6 else None)
        if colour is None or colour.alpha < 1:
            raise BadInput(f"{word!r} is not an opaque colour. Write colours as in CSS: navy,#ffcc00")
        found.append(colour.hex)
    return tuple(dict.fromkeys(found)) or count


@dataclass(frozen=True, kw_only=True)
class DrawingOptions(WalkOptions, ModelOptions):
    sources: tuple[Path, ...] = field(default=(), metadata=AT_START)
    colours: Colours | None = field(default=None, metadata=AT_START)
    background: str | None = field(default=None, metadata=AT_START)
    evaluator: str | None = None
