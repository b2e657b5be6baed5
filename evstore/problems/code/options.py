"""The options of a code search."""

from dataclasses import dataclass, field
from pathlib import Path

from evstore.errors import BadInput
from evstore.models.options import ModelOptions
from evstore.search.options import AT_START


@dataclass(frozen=True, kw_only=True)
class CodeOptions(ModelOptions):
    sources: tuple[Path, ...] = ()
    evaluator: str | None = None
    config: Path | None = None
    python: Path | None = None
    minimize: str | None = field(default=None, metadata=AT_START)
    maximize: str | None = field(default=None, metadata=AT_START)
    lockstep: bool | None = field(default=None, metadata=AT_START)

    def metric(self) -> tuple[str, bool] | None:
        """The metric that the flags name, and whether it is minimised."""
        return chosen_metric(self.minimize, self.maximize)


def chosen_metric(minimize: str | None, maximize: str | None, where: str = "") -> tuple[str, bool] | None:
    """The metric that one of the two names, and whether it is minimised."""
    if minimize is not None and maximize is not None:
        raise BadInput(f"{where}One metric decides, so give minimize or maximize, not both.")
    name = maximize if minimize is None else minimize
    if name is not None and not name.strip():
        raise BadInput(f"{where}The metric's name is empty. Give it as the task prints it, such as val_loss.")
    return None if name is None else (name.strip(), minimize is not None)
