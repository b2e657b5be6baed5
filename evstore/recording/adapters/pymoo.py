"""Recording a pymoo search, from the evaluations of its problem."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from evstore.errors import BadInput
from evstore.recording.adapters.tap import Hook, Tap, draw_storable
from evstore.store.opening import Where

_MARK = "evstore_parents"
_EQUALITY_TOLERANCE = 1e-4
"""Within it, pymoo counts an equality constraint as met."""


def record_pymoo(search: Any, path: Where = "run.duckdb", **options: Any) -> Tap:
    """Record each evaluation of a pymoo problem, with its parents, operators and survival.

    Args:
        search: The problem that you pass to `minimize`, each call of which becomes a run. For `ask` and
            `tell`, pass the algorithm after its `setup`.
        path: The store.
        options: Those of `evstore.record`. `random_seed` is the algorithm's unless given, and `objectives`
            only names them.

    Example:
        with evstore.record_pymoo(problem, "run.duckdb", settings={"algorithm": "nsga2"}):
            result = minimize(problem, NSGA2(pop_size=100), ("n_gen", 200), seed=1)
    """
    if hasattr(search, "n_obj"):
        return _PymooTap(search, None, path, options)
    if hasattr(getattr(search, "problem", None), "n_obj"):
        return _PymooTap(search.problem, search, path, options)
    raise BadInput(
        f"record_pymoo takes the problem, or an algorithm after setup, not this {type(search).__name__}."
    )


class _PymooTap(Tap):
    """pymoo copies individuals freely, so they are known by their variables."""

    def __init__(self, problem: Any, algorithm: Any, path: Where, options: dict[str, Any]) -> None:
        super().__init__("pymoo", path, options)
        self._problem = problem
        self._algorithm: Any = None
        self._generation: int | None = None
        self._ids: dict[Any, int] = {}
        self._living: set[int] = set()
        self._offspring: dict[Any, list[int]] = {}
        self._bounds: dict[str, Any] = {
            "G": {f"g{n + 1}": (None, 0) for n in range(problem.n_ieq_constr)},
            "H": {
                f"h{n + 1}": (-_EQUALITY_TOLERANCE, _EQUALITY_TOLERANCE) for n in range(problem.n_eq_constr)
            },
        }
        self._hook(problem, "evaluate", self._evaluate)
        self._hook(problem, "callback", self._evaluated)
        if algorithm is not None:
            self._follow(algorithm)

    def _evaluate(self, evaluate: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """`minimize` runs a copy of the algorithm, which is first seen here."""
        algorithm = keywords.get("algorithm")
        if algorithm is not None and algorithm is not self._algorithm:
            if self._run is not None and self._algorithm is not None and not self._algorithm.has_next():
                self._finish()
                self._run.close()
                self._run, self._generation, self._ids, self._living = None, None, {}, set()
            self._follow(algorithm)
        return evaluate(*arguments, **keywords)

    def _follow(self, algorithm: Any) -> None:
        self._algorithm = algorithm
        mating: Any = getattr(algorithm, "mating", None)
        if hasattr(mating, "do") and not isinstance(mating.do, Hook):
            self._hook(mating, "do", self._mate)
            if hasattr(getattr(mating, "crossover", None), "n_parents"):
                self._hook(mating.crossover, "do", self._cross)

    def _cross(
        self, cross: Callable[..., Any], problem: Any, pop: Any, /, *more: Any, **keywords: Any
    ) -> Any:
        children = cross(problem, pop, *more, **keywords)
        places = more[0] if more else keywords.get("parents")
        matings = pop if places is None else [pop[mating] for mating in places]
        parents = [[self._ids.get(_key(parent.X)) for parent in mating] for mating in matings]
        # The first child of every mating comes first, then the second, which takes after the second parent.
        for row, child in enumerate(children):
            own = parents[row % len(parents)]
            first = row // len(parents) % len(own)
            child.data[_MARK] = [id for id in own[first:] + own[:first] if id is not None]
        return children

    def _mate(self, mate: Callable[..., Any], problem: Any, pop: Any, /, *more: Any, **keywords: Any) -> Any:
        children = mate(problem, pop, *more, **keywords)
        # Differential evolution makes a trial for each member in turn, and keeps its other parents to itself.
        in_turn = hasattr(self._algorithm.mating, "n_diffs") and len(children) == len(pop)
        for row, child in enumerate(children):
            target = self._ids.get(_key(pop[row].X)) if in_turn else None
            self._offspring[_key(child.X)] = child.data.pop(_MARK, []) if target is None else [target]
        return children

    def _evaluated(self, callback: Any, variables: Any, out: dict[str, Any]) -> None:
        if callback is not None:
            callback(variables, out)
        if out.get("F") is not None:
            with self._mutex:
                self._record(variables if isinstance(variables, list | np.ndarray) else [variables], out)

    def _record(self, variables: Any, out: dict[str, Any]) -> None:
        constraints, seed = self._bounds["G"] | self._bounds["H"], getattr(self._algorithm, "seed", None)
        settings = {"problem": type(self._problem).__name__, "n_var": self._problem.n_var}
        settings |= {} if self._algorithm is None else {"algorithm": type(self._algorithm).__name__}
        run = self._open([False] * self._problem.n_obj, constraints, seed, settings=settings)
        keys, generation = [_key(row) for row in variables], getattr(self._algorithm, "n_iter", None)
        parents = [self._offspring.pop(key, []) for key in keys]
        if generation != self._generation:
            self._finish()
            self._generation = generation
        measures: dict[str, Any] = {}
        for part, names in ({"F": self._objectives} | self._bounds).items():
            if names and out.get(part) is not None:
                measures |= dict(zip(names, np.reshape(out[part], (len(keys), -1)).T, strict=True))
        operators = [self._operator(bool(own)) for own in parents]
        round = None if generation is None else generation - 1
        drawn = draw_storable(partial(run.draw_many, parents, operators, measures, round=round), variables)
        self._ids = dict(zip(keys, drawn.ids.tolist(), strict=True)) | self._ids if self._algorithm else {}

    def _finish(self) -> None:
        """Admit those that survived the last generation, and evict those that did not."""
        if self._run is not None and getattr(self._algorithm, "pop", None) is not None:
            keys = (_key(member.X) for member in self._algorithm.pop)
            self._ids = {key: self._ids[key] for key in keys if key in self._ids}
            before, self._living = self._living, set(self._ids.values())
            self._run.admit(sorted(self._living - before))
            self._run.evict(sorted(before - self._living))
            self._offspring.clear()

    def _operator(self, has_parents: bool) -> str:
        if self._algorithm is None:
            return "evaluate"
        if not self._algorithm.is_initialized:
            return "initial"
        tools = [
            getattr(getattr(self._algorithm, "mating", None), n, None) for n in ("crossover", "mutation")
        ]
        if has_parents and hasattr(tools[0], "n_parents"):
            return "+".join(type(tool).__name__ for tool in tools if tool is not None)
        return type(self._algorithm).__name__


def _key(variables: Any) -> Any:
    if isinstance(variables, np.ndarray) and not variables.dtype.hasobject:
        return (
            variables.astype(float, copy=False).tobytes()
            if variables.dtype.kind in "biu"
            else variables.tobytes()
        )
    return repr(variables)
