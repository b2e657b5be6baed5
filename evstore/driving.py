"""Starting, resuming and forking runs."""

import json
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evstore.events import Folded, Forked, Launched, Retuned
from evstore.events.batch import Batch
from evstore.problems import MODULES, UNDRIVEN, WALKED, kind_named, kind_wanted
from evstore.search.ledger import Ledger
from evstore.search.options import Budget, Options, check_request
from evstore.search.rules import Rules
from evstore.search.runner import FINISHED, Runner, Watch, interrupts
from evstore.search.spec import Spec, canonical, now
from evstore.search.walks.settings import LANES
from evstore.search.workers import Workers
from evstore.store.files import spools
from evstore.store.hashes import NOTE, RETUNE
from evstore.store.header import check_header
from evstore.store.writer import Writer

_LIBRARIES = ("evstore", "duckdb", "numpy", "numba", "cairosvg", "pillow")


@dataclass(frozen=True)
class Outcome:
    run: str
    status: str


def start(
    db: Path, options: Options, arms: Sequence[Rules], budget: Budget, name: str | None, watch: Watch | None
) -> list[Outcome]:
    """One run for each set of rules. All input is checked before the store is touched."""
    check_request(options, budget, name)
    options = replace(options, warn=cache(options.warn))  # each arm reads the same input, and says it once
    wanted = kind_wanted(options)
    outcomes: list[Outcome] = []
    with Workers(options.workers, options.cluster) as workers:
        if wanted in WALKED:
            workers.preload(MODULES[wanted], options.lanes or LANES)
        kind = kind_named(wanted)
        specs = [kind.prepare(replace(options, rules=rules)) for rules in arms]
        problems = [kind.problem(spec, replace(options, rules=spec.rules)) for spec in specs]
        versions = {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}
        with _session(db, options, workers, watch) as session:
            for spec, problem in zip(specs, problems, strict=True):
                arm = spec.rules.name
                run = session.name(arm if name is None else name if len(arms) == 1 else f"{name}-{arm}", name)
                spec = replace(spec, about=spec.about | {"versions": versions})
                session.writer.begin(run, spec.opening(now()))
                default = Budget(draws=spec.about.get("default_draws"))
                outcomes.append(session.search(run, spec, spec, problem, budget or default))
                if outcomes[-1].status != FINISHED:
                    break
    return outcomes


def resume(db: Path, run: str | None, options: Options, budget: Budget, watch: Watch | None) -> Outcome:
    """Go on to the run's own budget, or for `budget.time_s` more, or until it has `budget.draws` in all."""
    check_request(options, budget, None)
    check_header(db)
    with (
        Workers(options.workers, options.cluster) as workers,
        _session(db, options, workers, watch) as session,
    ):
        log = session.writer.log
        run = log.run_named(run)
        logged = _drivable(log.spec(run), run)
        spec = _retuned(logged, options, ())
        launches = log.events(Launched, run)
        if budget:
            budget = _from_now(budget, log.elapsed_s(run))
        elif launches:
            budget = Budget(**json.loads(launches[-1].budget)["budget"])
        return session.search(run, logged, spec, _problem(spec, options, workers), budget)


def recover(db: Path, run: str | None, warn: Callable[[str], None]) -> bool:
    """Add what killed recorders left waiting. True if that was all: the run is not one to drive."""
    if not spools(db.resolve(), "records"):
        return False
    with Writer(db, warn) as writer:
        return writer.log.spec(writer.log.run_named(run)).kind in UNDRIVEN


def fork(
    db: Path,
    origin: str | None,
    at: int | None,
    changes: Sequence[str],
    options: Options,
    budget: Budget,
    name: str | None,
    watch: Watch | None,
) -> Outcome:
    """A new run with the origin's rounds before `at`: all of them given a budget, and otherwise none."""
    check_request(options, budget, name)
    check_header(db)
    with (
        Workers(options.workers, options.cluster) as workers,
        _session(db, options, workers, watch) as session,
    ):
        writer = session.writer
        origin = writer.log.run_named(origin)
        rounds = writer.log.table(Folded, origin).num_rows
        at = (rounds if budget else 0) if at is None else at
        last = writer.log.round_start(origin, at)
        logged = _drivable(writer.log.spec(origin, last), origin)
        spec = _retuned(logged, options, changes)
        problem = _problem(spec, options, workers)
        run = session.name(name or f"{origin}-fork", name)
        writer.copy(writer.log, origin, run, last)
        writer.journal(run).append(NOTE, at, Batch(Forked(round=at, origin=origin, at=now())))
        budget = _from_now(budget, writer.log.elapsed_s(run)) or Budget(rounds=rounds)
        return session.search(run, logged, spec, problem, budget)


@dataclass(frozen=True)
class _Session:
    writer: Writer
    workers: Workers
    options: Options
    watch: Watch | None
    interrupted: list[float]

    def name(self, wanted: str, asked: str | None) -> str:
        run = self.writer.free_name(wanted)
        if asked is not None and run != wanted:
            self.options.warn(f"The store already has a run {wanted!r}, so this one is {run!r}.")
        return run

    def search(self, run: str, logged: Spec, spec: Spec, problem: Any, budget: Budget) -> Outcome:
        """Go on from the end of the run's log, which has the settings `logged`, under those of `spec`."""
        kind = kind_named(spec.kind)
        ledger = Ledger(self.writer, run, logged, kind.loop(logged, problem), kind.contents(spec))
        if canonical(spec.settings) != canonical(logged.settings):
            # The checkpoint spares a later resume from folding rounds under settings that they did not have.
            ledger.checkpoint()
            ledger.append(
                RETUNE, Batch(Retuned(round=ledger.position.round, settings=canonical(spec.settings)))
            )
            ledger.spec, ledger.loop = spec, kind.loop(spec, problem)
        limits = {name: limit for name, limit in asdict(budget).items() if limit is not None}
        launched = Launched(workers=self.workers.count, budget=canonical({"budget": limits}), at=now())
        ledger.append(NOTE, Batch(launched))
        self.workers.hold(problem)
        try:
            status = Runner(ledger, self.workers, budget, self.interrupted).run(self.writer, self.watch)
        finally:
            getattr(problem, "close", lambda: None)()
        return Outcome(run, status)


@contextmanager
def _session(db: Path, options: Options, workers: Workers, watch: Watch | None) -> Iterator[_Session]:
    with interrupts() as interrupted, Writer(db, options.warn) as writer:
        yield _Session(writer, workers, options, watch, interrupted)
        # Their memory is free before the last publication needs some.
        workers.close()


def _problem(spec: Spec, options: Options, workers: Workers) -> Any:
    if spec.kind in WALKED:
        workers.preload(MODULES[spec.kind], spec.settings["lanes"])
    return kind_named(spec.kind).problem(spec, replace(options, rules=spec.rules))


def _drivable(spec: Spec, run: str) -> Spec:
    kind_named(spec.kind)
    spec.check_engine(run)
    return spec


def _retuned(spec: Spec, options: Options, changes: Sequence[str]) -> Spec:
    settings = spec.settings | spec.rules.changed(changes).settings()
    if options.max_model_calls is not None:
        settings["max_model_calls"] = options.max_model_calls
    return replace(spec, settings=settings)


def _from_now(budget: Budget, elapsed_s: float) -> Budget:
    return budget if budget.time_s is None else replace(budget, time_s=budget.time_s + elapsed_s)
