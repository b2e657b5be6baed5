"""Running, resuming, forking and replaying from Python."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from evstore import problems
from evstore.frames import Store, open_store
from evstore.keywords import Searching, Starting
from evstore.problems.custom.kind import Problem
from evstore.replay.levels import Verified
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
    rules: str | Mapping[str, str] | None = None,
    **options: Unpack[Starting],
) -> Store:
    """Search a problem of your own, an image or a task folder.

    Ctrl-C and SIGTERM stop the search, save it, and are then raised. `resume` goes on with it.

    Args:
        problem: An object that follows `evstore.Problem`, or the path of an image or of a task folder.
        db: The store. One that exists gains a run.
        name: The run's name. By default it is named after `problem`.
        draws: Stop after the round in which the run reaches this many candidates.
        time_s: Start no round after this many seconds. With no budget, a run stops when it no longer gains.
        rules: `"before"` (the flawed control), `"after"` (the default), or such as `{"screen": "before"}`.
        **options: The options of `evstore run`, such as `random_seed` and `workers`. `Starting` lists them.

    Returns:
        The store, showing this run alone.

    Example:
        >>> class Parabola:
        ...     operators = ["step"]
        ...
        ...     def seed(self, random):
        ...         return random.uniform(-5, 5)
        ...
        ...     def mutate(self, x, operator, random):
        ...         return x + random.gauss(0, 0.3)
        ...
        ...     def measure(self, x):
        ...         return (x - 2) ** 2
        >>> round(evstore.run(Parabola(), "parabola.duckdb", draws=2000).content(), 1)
        2.0
    """
    arms, changes = ([rules], []) if isinstance(rules, str) else ([], _assignments(rules))
    budget = Budget(draws=draws, time_s=time_s)
    (ending,) = launch.start(
        problems, Path(db), _request(problem, options), arms, changes, budget, name, None
    )
    return open_store(db, run=ending.run)


def resume(
    db: Where,
    problem: Target | None = None,
    *,
    run: str | None = None,
    draws: int | None = None,
    time_s: float | None = None,
    **options: Unpack[Searching],
) -> Store:
    """Go on with a run that was stopped, or extend a finished one. It may be from an earlier release.

    Args:
        db: The store.
        problem: Your own problem or the task folder again, as no code is taken from a store.
            A drawing needs none.
        run: Which run. By default, the newest.
        draws: How many candidates the run should have in all.
        time_s: How many more seconds to search. With neither, the run keeps its own budget.
        **options: The options of `evstore resume`. `Searching` lists them.

    Returns:
        The store, showing this run alone.
    """
    budget = Budget(draws=draws, time_s=time_s)
    ending = launch.resume(problems, Path(db), run, _request(problem, options), budget, None)
    return open_store(db, run=ending.run)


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
    **options: Unpack[Searching],
) -> Store:
    """Start a new run in the same store from a moment of another. It pays for no answer that its origin has.

    Args:
        db: The store.
        problem: As for `resume`.
        at: Keep the rounds before this one. By default none, or all of them if a budget is given.
        rules: The rules to change, such as `{"screen": "before"}`.
        run: The origin. By default, the newest run.
        name: The new run's name.
        draws: How many candidates the new run should have in all.
        time_s: How many seconds to search. With neither, it runs to its origin's last round.
        **options: The options of `evstore fork`, such as `lanes`. `Searching` lists them.

    Returns:
        The store, showing the new run alone.
    """
    asked, budget = _request(problem, options), Budget(draws=draws, time_s=time_s)
    ending = launch.fork(problems, Path(db), run, at, _assignments(rules), asked, budget, name, None)
    return open_store(db, run=ending.run)


def replay(*dbs: Where, execute: bool = False) -> list[Verified]:
    """Verify every run of these stores from its log alone.

    Args:
        *dbs: Paths or globs.
        execute: Also make every edit and measure of a drawing again.

    Returns:
        For each run, what was derived and what could only be read.

    Raises:
        Difference: The log is not what its own rules give. It names the run, the event and both values.
        Damaged: The file is cut off or corrupt.

    Example:
        >>> with evstore.record("checked.duckdb") as run:
        ...     first = run.draw(measures={"loss": 1.0})
        >>> evstore.replay("checked.duckdb")[0].levels["rules"]
        'checked'
    """
    return verify_stores(problems, dbs, execute, warnings.warn)


def _request(problem: Target | None, options: Mapping[str, Any]) -> Request:
    given = dict(options)
    warn = given.pop("warn", warnings.warn)
    for key in ("sources", "models"):
        values = given.get(key) or ()
        given[key] = (values,) if isinstance(values, str | PathLike) else tuple(values)
    given["sources"] = tuple(map(Path, given["sources"]))
    given |= {key: Path(given[key]) for key in ("config", "python") if given.get(key) is not None}
    if isinstance(problem, str | PathLike):
        return Request(given | {"target": Path(problem)}, warn)
    return Request(given | {"problem": problem}, warn)


def _assignments(rules: Mapping[str, str] | None) -> list[str]:
    return [f"{name}={arm}" for name, arm in (rules or {}).items()]
