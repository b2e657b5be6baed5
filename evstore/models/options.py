"""The options of a run that may call a model."""

import math
from dataclasses import dataclass, field

from evstore.errors import BadInput
from evstore.models.addresses import Given, flags, key_names
from evstore.search.options import AT_START, SETTING, Options


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    models: tuple[str, ...] = field(default=(), metadata=AT_START)
    base_url: Given = None
    key_env: Given = None
    goal: str | None = field(default=None, metadata=AT_START)
    max_model_calls: int | None = field(default=None, metadata=SETTING)
    max_cost: float | None = field(default=None, metadata=SETTING)

    def __post_init__(self) -> None:
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise BadInput(f"--max-cost must be a number of dollars, such as 2.50, not {self.max_cost}.")

    def as_words(self) -> list[str]:
        """--base-url and --key-env as they can be typed again, but for an address that holds a secret."""
        return flags("--base-url", self.base_url) + flags("--key-env", self.key_env)

    @property
    def key_names(self) -> tuple[str, ...]:
        """The variables that --key-env names, which no candidate may see."""
        return key_names(self.key_env)
