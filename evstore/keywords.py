"""The keywords of `evstore.run`, `resume` and `fork`, for editors to complete.

Each kind of run declares its own options, and a test holds these to those.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from evstore.store.opening import Where


class Searching(TypedDict, total=False):
    """The options that `run`, `resume` and `fork` all take. One that would be ignored is refused."""

    workers: int | None
    """How many processes, or evaluations at once."""
    cluster: str | None
    """The address of a Dask scheduler to run on."""
    lanes: int | None
    """How many lines of search a round has."""
    pool_size: int | None
    """The most candidates that can be parents."""
    patience: int
    """How many checks without a gain end an epoch."""
    seeds: int
    """How many starting points open an epoch."""
    epochs: int | None
    """Stop after this many epochs."""
    sources: Where | Sequence[Where]
    """Drawings to start from, or a program of your own, as `--from`."""
    evaluator: str | None
    """The judge of drawings, or the evaluator's file in an OpenEvolve task."""
    config: Where | None
    """Which config of an OpenEvolve task."""
    python: Where | None
    """The interpreter that has an OpenEvolve task's packages."""
    base_url: str | Sequence[str] | Mapping[str, str] | None
    """The server of all models, or of each by name."""
    key_env: str | Sequence[str] | Mapping[str, str] | None
    """The environment variable that holds the key, for all models or for each by name."""
    max_cost: float | None
    """The most dollars that the whole run may spend on calls."""
    max_model_calls: int | None
    """The most calls in the whole run."""
    warn: Callable[[str], None]
    """It is told what does not stop the run. By default, `warnings.warn`."""


class Starting(Searching, total=False):
    """The options of `run`: those of `Searching`, and those that are fixed once a run has started."""

    random_seed: int
    """Seeds every random choice."""
    models: str | Sequence[str]
    """Models that propose edits or draw starting points."""
    goal: str | None
    """What to tell the model that you are after."""
    settings: Mapping[str, Any]
    """For a problem of your own: what tells this run from others, which `compare` groups by."""
    colours: int | str | Sequence[str] | None
    """How many colours a drawing may have, or which."""
    background: str | None
    """`"none"` leaves a drawing's background out."""
    minimize: str | None
    """The metric of a code task that should fall."""
    maximize: str | None
    """The metric of a code task that should rise."""
    lockstep: bool | None
    """Work in whole rounds, which gives one history on any number of workers."""
