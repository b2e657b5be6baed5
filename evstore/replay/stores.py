"""`replay`: verifying every run of some stores, each by what its kind allows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from evstore.events.spec import ENGINE, Spec
from evstore.problems import MODULES, kind_named
from evstore.replay.playing import Rederiver
from evstore.replay.recorded import RecordedDeriver
from evstore.replay.seals import Deriver, Verified, check_strays, verify
from evstore.search.workers import Workers
from evstore.store.log import Logged
from evstore.store.opening import Where, open_reader


class SealsOnly:
    def __init__(self, why: str) -> None:
        self.derived: list[str] = []
        self.taken = [f"every decision ({why})"]

    def check(self, logged: Logged, occasion: str) -> None:
        """The seal is checked for every run, and here there is no more to derive."""


def verify_stores(paths: Sequence[Where], execute: bool, warn: Callable[[str], None]) -> Iterator[Verified]:
    """Raises `Difference` or `Damaged` at the first fault."""
    with open_reader(paths, warn, memory_limit="500MB") as reader, ExitStack() as stack:
        workers = stack.enter_context(Workers()) if execute else None
        check_strays(reader)
        for run in reader.runs():
            yield verify(reader, run, partial(_deriver, run, workers, warn))


def _deriver(run: str, workers: Workers | None, warn: Callable[[str], None], spec: Spec) -> Deriver:
    if workers is not None and spec.kind in MODULES:
        spec.check_engine(run)
    if spec.engine != ENGINE:
        return SealsOnly(f"engine {spec.engine} made it, and this is engine {ENGINE}")
    if spec.kind == "recorded":
        return RecordedDeriver(run, spec)
    if spec.kind not in MODULES:
        return SealsOnly("another program made them")
    kind = kind_named(spec.kind)
    if workers is not None and not kind.EXECUTES:
        warn(f"Run {run!r} is replayed without --execute, which would have to run its code.")
    return Rederiver(run, spec, kind, workers if kind.EXECUTES else None)
