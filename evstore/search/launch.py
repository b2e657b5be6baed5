"""Starting, resuming and forking runs."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from evstore.errors import BadInput
from evstore.events import Folded, Forked, Launched, Retuned, Upgraded
from evstore.events.batch import Batch
from evstore.events.spec import UNDRIVEN, Spec, canonical, check_run_name, now
from evstore.rules import policy
from evstore.search.kind import Kinds
from evstore.search.live_run import LiveRun
from evstore.search.options import Budget, Request
from evstore.search.provenance import provenance
from evstore.search.restoring import restore
from evstore.search.runner import FINISHED, Runner, Watch
from evstore.search.signals import held_back
from evstore.search.walks.settings import LANES
from evstore.search.workers import Workers
from evstore.secrets import Secrets
from evstore.store.disk.files import spools
from evstore.store.disk.site import check_place
from evstore.store.hashes import NOTE, RETUNE
from evstore.store.header import check_header
from evstore.store.writer import Writer


@dataclass(frozen=True)
class Ending:
    run: str
    status: str


def start(
    kinds: Kinds,
    db: Path,
    request: Request,
    arms: Sequence[str],
    changes: Sequence[str],
    budget: Budget,
    name: str | None,
    watch: Watch | None,
) -> list[Ending]:
    """One run for each preset of rules in `arms`, or with none a single run that is named after its target.

    All input is checked before the store is touched.
    """
    if name is not None:
        check_run_name(name)
    check_place(db)
    request = replace(request, warn=cache(request.warn))  # each arm reads the same input, and says it once
    wanted = kinds.kind_wanted(request)
    endings: list[Ending] = []
    with _workers(request) as workers:
        if module := kinds.walked_module(wanted):
            workers.preload(module, request.given.get("lanes", LANES))
        kind = kinds.kind_named(wanted)
        rules = [kind.RULES.preset(arm).changed(changes) for arm in arms or ["after"]]
        options = [request.options(kind.OPTIONS, kind.WHAT, each) for each in rules]
        specs = [_named(kind.prepare(each), kinds) for each in options]
        problems = [kind.problem(spec, each) for spec, each in zip(specs, options, strict=True)]
        came_from = provenance(Secrets(warn=request.warn))
        with _session(kinds, db, request, workers, watch) as session:
            for spec, problem in zip(specs, problems, strict=True):
                arm = kind.RULES.of(spec.settings).name
                unnamed = arm if arms else _target_name(request)
                run = session.name(unnamed if name is None else f"{name}-{arm}" if arms[1:] else name, name)
                spec = replace(spec, about=came_from | spec.about)
                session.writer.begin(run, spec.opening(now()))
                default = Budget(draws=spec.about.get("default_draws"))
                endings.append(session.search(run, spec, spec, problem, budget or default))
                if endings[-1].status != FINISHED or session.interrupted:
                    break
    return endings


def resume(
    kinds: Kinds, db: Path, run: str | None, request: Request, budget: Budget, watch: Watch | None
) -> Ending:
    """Go on to the run's own budget, or for `budget.time_s` more, or until it has `budget.draws` in all."""
    check_header(db)
    with (
        _workers(request) as workers,
        _session(kinds, db, request, workers, watch) as session,
    ):
        log = session.writer.log
        run = log.run_named(run)
        logged = _drivable(log.spec(run))
        if not session.writer.site.had_folder and log.query("is_unended", run=run)[0][0]:
            request.warn(
                f"Run {run!r} was killed or copied as it ran, and no hidden folder of newer events is beside"
                f" {db}. If one stayed where the store came from, stop now and move it here, or its answers"
                " will be paid for again."
            )
        spec, problem = session.going_on(run, logged, (), forking=False)
        launches = log.events(Launched, run)
        if budget:
            budget = _from_now(budget, log.elapsed_s(run))
        elif launches:
            budget = Budget(**json.loads(launches[-1].budget)["budget"])
        return session.search(run, logged, spec, problem, budget)


def recover(db: Path, run: str | None, warn: Callable[[str], None]) -> bool:
    """Add what killed recorders left waiting. True if that was all: the run is not one to drive."""
    if not spools(db.resolve(), "records"):
        return False
    with Writer(db, warn) as writer:
        return writer.log.spec(writer.log.run_named(run)).kind in UNDRIVEN


def fork(
    kinds: Kinds,
    db: Path,
    origin: str | None,
    at: int | None,
    changes: Sequence[str],
    request: Request,
    budget: Budget,
    name: str | None,
    watch: Watch | None,
) -> Ending:
    """A new run with the origin's rounds before `at`: all of them given a budget, and otherwise none."""
    if name is not None:
        check_run_name(name)
    check_header(db)
    with (
        _workers(request) as workers,
        _session(kinds, db, request, workers, watch) as session,
    ):
        writer = session.writer
        origin = writer.log.run_named(origin)
        rounds = writer.log.table(Folded, origin).num_rows
        at = (rounds if budget else 0) if at is None else at
        last = writer.log.round_start(origin, at)
        logged = _drivable(writer.log.spec(origin, last))
        spec, problem = session.going_on(origin, logged, changes, forking=True)
        run = session.name(name or f"{origin}-fork", name)
        writer.copy(writer.log, origin, run, last)
        writer.appender(run).append(NOTE, at, Batch(Forked(round=at, origin=origin, at=now())))
        budget = _from_now(budget, writer.log.elapsed_s(run)) or Budget(rounds=rounds)
        return session.search(run, logged, spec, problem, budget)


@dataclass(frozen=True)
class _Session:
    kinds: Kinds
    writer: Writer
    workers: Workers
    request: Request
    watch: Watch | None
    interrupted: list[float]

    def name(self, wanted: str, asked: str | None) -> str:
        run = self.writer.free_name(wanted)
        if asked is not None and run != wanted:
            self.request.warn(f"The store already has a run {wanted!r}, so this one is {run!r}.")
        return run

    def going_on(self, run: str, logged: Spec, changes: Sequence[str], *, forking: bool) -> tuple[Spec, Any]:
        """The settings and the problem with which a run that has started goes on."""
        kind = self.kinds.kind_named(logged.kind)
        rules = kind.RULES.of(logged.settings).changed(changes)
        options = self.request.options(kind.OPTIONS, kind.WHAT, rules, started=True)
        settings = logged.settings | rules.settings() | self.request.settings(kind.OPTIONS)
        spec = replace(logged, settings=settings, versions=self.kinds.versions_of(logged.kind))
        if logged.versions > spec.versions:
            raise BadInput(f"Run {run!r} was made by a newer evstore. Upgrade evstore to go on with it.")
        if hasattr(kind, "rejudged"):
            spec = kind.rejudged(spec, options, self.writer.log, run, forking)
        if hasattr(kind, "retuned"):
            spec = kind.retuned(spec, options)
        if module := self.kinds.walked_module(spec.kind):
            self.workers.preload(module, spec.settings["lanes"])
        return spec, kind.problem(spec, options)

    def search(self, run: str, logged: Spec, spec: Spec, problem: Any, budget: Budget) -> Ending:
        """Go on from the end of the run's log, which has the settings `logged`, under those of `spec`."""
        kind = self.kinds.kind_named(spec.kind)
        self._log_changes(run, logged, spec)
        restored = restore(self.writer.log, run, partial(kind.loop, problem=None))
        live_run = LiveRun(self.writer, run, spec, kind.loop(spec, problem), kind.contents(spec), restored)
        limits = {name: limit for name, limit in asdict(budget).items() if limit is not None}
        launched = Launched(workers=self.workers.count, budget=canonical({"budget": limits}), at=now())
        live_run.append(NOTE, Batch(launched))
        self.workers.hold(problem)
        try:
            status = Runner(live_run, self.workers, budget, self.interrupted).run(self.writer, self.watch)
        finally:
            getattr(problem, "close", lambda: None)()
        return Ending(run, status)

    def _log_changes(self, run: str, logged: Spec, spec: Spec) -> None:
        if (logged.versions, logged.operators, canonical(logged.settings)) == (
            spec.versions,
            spec.operators,
            canonical(spec.settings),
        ):
            return
        round, (strategy, problem) = self.writer.log.table(Folded, run).num_rows, spec.versions
        changes = Batch(Retuned(round=round, settings=canonical(spec.settings)))
        if (logged.versions, logged.operators) != (spec.versions, spec.operators):
            changes.add(
                Upgraded(round=round, strategy=strategy, problem=problem, operators=list(spec.operators))
            )
            self.request.warn(
                f"An earlier evstore began run {run!r}. It goes on from its pool with today's search."
            )
        self.writer.appender(run).append(RETUNE, round, changes)


@contextmanager
def _session(
    kinds: Kinds, db: Path, request: Request, workers: Workers, watch: Watch | None
) -> Iterator[_Session]:
    # The command ends with the run, and says how it ended. A program must hear that it was stopped.
    with held_back(passed_on=watch is None) as interrupted, Writer(db, request.warn) as writer:
        yield _Session(kinds, writer, workers, request, watch, interrupted)
        # Their memory is free before the last publication needs some.
        workers.close()


def _named(spec: Spec, kinds: Kinds) -> Spec:
    """With the policy that it draws by, and the versions of what runs it."""
    settings = spec.settings | {"policy": policy.DEFAULT}
    return replace(spec, settings=settings, versions=kinds.versions_of(spec.kind))


def _target_name(request: Request) -> str:
    """`logo` for logo.png, a task's folder, or the class of a user's own problem."""
    if request.target is None:
        return type(request.given["problem"]).__name__.lower()
    target = Path(os.path.normpath(request.target.absolute()))
    name = target.name if target.is_dir() else target.parent.name if target.suffix == ".toml" else target.stem
    return "".join(filter(str.isprintable, name)).strip() or "run"


def _workers(request: Request) -> Workers:
    given = request.given
    return Workers(given.get("workers"), given.get("cluster"), request.warn, lazy="problem" in given)


def _drivable(spec: Spec) -> Spec:
    if spec.kind in UNDRIVEN:
        raise BadInput(
            f"This run was {spec.kind}, so evstore cannot drive it. Go on in the loop that made it."
        )
    return spec


def _from_now(budget: Budget, elapsed_s: float) -> Budget:
    return budget if budget.time_s is None else replace(budget, time_s=budget.time_s + elapsed_s)
