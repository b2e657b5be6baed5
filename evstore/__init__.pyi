"""The public names, for editors and type checkers. A test holds these to `__init__.py`."""

from evstore.api import fork, replay, resume, run
from evstore.errors import BadInput, Damaged, EvstoreError, Halted, StoreBusy
from evstore.frames import Drawing, Store
from evstore.frames import open_store as open
from evstore.keywords import Searching, Starting
from evstore.problems.custom.kind import Problem
from evstore.recording.adapters.cma import record_cma
from evstore.recording.adapters.deap import record_deap
from evstore.recording.adapters.optuna import record_optuna
from evstore.recording.adapters.pymoo import record_pymoo
from evstore.recording.arguments import Candidate, Candidates
from evstore.recording.recorder import Recorder
from evstore.recording.starting import record
from evstore.replay.difference import Difference
from evstore.replay.levels import Verified
from evstore.tidying import Labels, extract, label, remove
from evstore.tracing import trace

__all__ = [
    "BadInput",
    "Candidate",
    "Candidates",
    "Damaged",
    "Difference",
    "Drawing",
    "EvstoreError",
    "Halted",
    "Labels",
    "Problem",
    "Recorder",
    "Searching",
    "Starting",
    "Store",
    "StoreBusy",
    "Verified",
    "extract",
    "fork",
    "label",
    "open",
    "record",
    "record_cma",
    "record_deap",
    "record_optuna",
    "record_pymoo",
    "remove",
    "replay",
    "resume",
    "run",
    "trace",
]
