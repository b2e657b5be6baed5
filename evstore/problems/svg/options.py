"""The options and switches of a drawing search."""

from dataclasses import dataclass, field
from pathlib import Path

from evstore.models.options import ModelOptions
from evstore.rules.switches import Arm, Rules
from evstore.search.options import AT_START
from evstore.search.walks.settings import WalkOptions


class DrawingRules(Rules, frozen=True, kw_only=True):
    colour: Arm = "after"
    move: Arm = "after"
    normalize: Arm = "after"


@dataclass(frozen=True, kw_only=True)
class DrawingOptions(WalkOptions, ModelOptions):
    sources: tuple[Path, ...] = field(default=(), metadata=AT_START)
    evaluator: str | None = None
