"""The settings of a code search that say how a model is asked. They are stored with the run."""

import msgspec


class Sampling(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is left as None is the server's to choose."""

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None


class OwnSettings(Sampling, frozen=True, omit_defaults=True):
    """What one model has in place of the run's settings."""

    system_message: str | None = None


class ModelSettings(msgspec.Struct, frozen=True, kw_only=True):
    models: tuple[str, ...] = ()
    max_model_calls: int | None = None
    max_cost: float | None = None
    goal: str | None = None
    system_message: str | None = None
    templates: dict[str, str] = {}
    """The user's own wording of the prompt and its parts, under OpenEvolve's names for them."""
    variations: dict[str, list[str]] = {}
    """Other places in those templates, each with the wordings that fill it in turn."""
    diffs: bool | None = None
    """Whether to ask for SEARCH/REPLACE blocks or for whole files. None: each kind of prompt has its way."""
    artifacts: bool = True
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    per_model: dict[str, OwnSettings] = {}
    screen_languages: bool = False
    """Whether the screen knows comments and layout in languages other than Python."""

    def sampling_of(self, model: str) -> Sampling:
        own = msgspec.to_builtins(self.per_model.get(model, OwnSettings()))
        return Sampling(**{name: own.get(name, getattr(self, name)) for name in Sampling.__struct_fields__})

    def system_message_of(self, model: str) -> str | None:
        return self.per_model.get(model, OwnSettings()).system_message or self.system_message
