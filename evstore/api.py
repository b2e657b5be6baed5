"""Running, resuming, forking and replaying from Python."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from evstore import problems
from evstore.frames import Store, open_store
from evstore.problems.custom.kind import Problem
from evstore.replay.seals import Verified
from evstore.replay.stores import verify_stores
from evstore.search import launch
from evstore.search.options import Budget, Request
from evstore.store.opening import Where

Target = Problem[Any] | Where


def run(
    problem: Target,
    db: Where = "run.duckdb",
    *,
    name: str | None = None,
    draws: int | None = None,
    time_s: float | None = None,
    random_seed: int = 0,
    workers: int | None = None,
    rules: str | Mapping[str, str] = "after",
    **options: Any,
) -> Store:
    """Search a problem of your own, an image or a task folder, and return the store showing that run.

    `rules` is `before`, `after`, or a dict such as `{"screen": "before"}`. The other keywords are the
    fields of `evstore.search.options.Options`, such as `lanes`, `pool_size`, `sources` and `cluster`.
    """
    arm, changes = (rules, []) if isinstance(rules, str) else ("after", _assignments(rules))
    asked = _options(problem, random_seed=random_seed, workers=workers, **options)
    (outcome,) = launch.start(
        problems, Path(db), asked, [arm], changes, Budget(draws=draws, time_s=time_s), name, None
    )
    return open_store(db, run=outcome.run)


def resume(
    db: Where,
    problem: Target | None = None,
    *,
    run: str | None = None,
    draws: int | None = None,
    time_s: float | None = None,
    **options: Any,
) -> Store:
    """Go on until the run has `draws` in all, or for `time_s` more, or else to its own budget."""
    outcome = launch.resume(
        problems, Path(db), run, _options(problem, **options), Budget(draws=draws, time_s=time_s), None
    )
    return open_store(db, run=outcome.run)


def fork(
    db: Where,
    problem: Target | None = None,
    *,
    at: int | None = None,
    rules: Mapping[str, str] | None = None,
    run: str | None = None,
    name: str | None = None,
    draws: int | None = None,
    time_s: float | None = None,
    **options: Any,
) -> Store:
    """Start a new run from the rounds before `at`, with these `rules` changed."""
    asked, budget = _options(problem, **options), Budget(draws=draws, time_s=time_s)
    outcome = launch.fork(problems, Path(db), run, at, _assignments(rules or {}), asked, budget, name, None)
    return open_store(db, run=outcome.run)


def replay(*dbs: Where, execute: bool = False) -> list[Verified]:
    """Verify every run. A log that is not what it should be raises `Difference`."""
    return list(verify_stores(dbs, execute, warnings.warn))


def _options(problem: Target | None, **options: Any) -> Request:
    warn = options.pop("warn", warnings.warn)
    for key in ("sources", "models"):
        given = options.get(key, ())
        options[key] = (given,) if isinstance(given, str | PathLike) else tuple(given)
    options["sources"] = tuple(map(Path, options["sources"]))
    options |= {key: Path(options[key]) for key in ("config", "python") if options.get(key) is not None}
    if isinstance(problem, str | PathLike):
        return Request(options | {"target": Path(problem)}, warn)
    return Request(options | {"problem": problem}, warn)


def _assignments(rules: Mapping[str, str]) -> list[str]:
    return [f"{name}={arm}" for name, arm in rules.items()]
