"""The options of a run that may call a model."""

from dataclasses import dataclass, field

from evstore.search.options import AT_START, SETTING, Options


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    models: tuple[str, ...] = field(default=(), metadata=AT_START)
    base_url: str | None = None
    goal: str | None = field(default=None, metadata=AT_START)
    max_model_calls: int | None = field(default=None, metadata=SETTING)
