"""Recording a pycma search, from what its strategy is told or from the function that it calls."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from inspect import signature
from typing import Any, NoReturn

import numpy as np

from evstore.errors import BadInput
from evstore.problems.custom.numbers import number
from evstore.recording.adapters.tap import Tap
from evstore.recording.arguments import Candidates
from evstore.recording.recorder import Recorder
from evstore.store.opening import Where

_OPERATOR = "sample"


def record_cma(search: Any, path: Where = "run.duckdb", **options: Any) -> Any:
    """Record each evaluation of a CMA-ES search. Samples have no parents, and a generation is a round.

    Args:
        search: A `CMAEvolutionStrategy`. For `cma.fmin2`, pass the objective function, and minimise what
            the `with` block gives you.
        path: The store.
        options: Those of `evstore.record`. `random_seed` is the strategy's unless given.

    Example:
        with evstore.record_cma(strategy, "run.duckdb", settings={"sigma": 0.5}):
            strategy.optimize(cma.ff.rosen)
        with evstore.record_cma(cma.ff.rosen, "run.duckdb") as rosen:
            cma.fmin2(rosen, 8 * [0], 0.5)
    """
    if hasattr(search, "tell"):
        return _StrategyTap(search, path, options)
    if callable(search):
        return _FunctionTap(search, path, options)
    raise BadInput(f"record_cma takes the strategy or the function, not a {type(search).__name__}.")


class _CmaTap(Tap, ABC):
    """pycma searches under constraints with a penalised value. The true one is recorded, with them."""

    def __init__(self, path: Where, options: dict[str, Any]) -> None:
        super().__init__("pycma", path, options)
        self._fitness: Any = None
        """The `ConstrainedFitnessAL` in use, if any."""
        handlers = import_module("cma.constraints_handler")
        self._hook(handlers.ConstrainedFitnessAL, "__call__", self._constrained)
        self._hook(handlers.AugmentedLagrangian, "__call__", self._penalise)

    @abstractmethod
    def _constrained(self, call: Callable[..., Any], fitness: Any, solution: Any) -> Any:
        """Stands for a call of a `ConstrainedFitnessAL`."""

    def _penalise(self, penalise: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        if self._fitness is None:
            raise BadInput(
                "record_cma cannot see the constraints of this search, and so would not know its best."
                " Use cma.fmin_con2 or cma.ConstrainedFitnessAL."
            )
        return penalise(*arguments, **keywords)

    def _record(
        self, solutions: Any, losses: Any, limits: Any, random_seed: Any = None, round: int | None = None
    ) -> tuple[Recorder, Candidates]:
        columns = () if limits is None else np.array(limits, float).reshape(len(losses), -1).T
        constraints = {f"g{place}": values for place, values in enumerate(columns, 1)}
        with self._mutex:
            run = self._open([False], dict.fromkeys(constraints, "<= 0"), random_seed)
            measures = {self._objectives[0]: losses} | constraints
            return run, run.draw_many(None, _OPERATOR, measures, solutions, round=round)


class _StrategyTap(_CmaTap):
    def __init__(self, strategy: Any, path: Where, options: dict[str, Any]) -> None:
        super().__init__(path, options)
        self._strategy = strategy
        self._true: dict[bytes, tuple[Any, Any]] = {}
        # Where there is a `tell2`, `tell` calls it.
        self._hook(strategy, "tell2" if hasattr(strategy, "tell2") else "tell", self._tell)

    def _constrained(self, call: Callable[..., Any], fitness: Any, solution: Any) -> Any:
        self._fitness, key = fitness, np.array(solution, float).tobytes()
        penalised = call(fitness, solution)
        self._true[key] = fitness.F[-1], fitness.G[-1]
        return penalised

    def _tell(self, tell: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        given, strategy = signature(tell).bind(*arguments, **keywords).arguments, self._strategy
        # Copies, as pycma repairs the solutions and writes the median over a NaN.
        solutions = np.array(given["solutions"], float)
        values, limits = given["function_values"], given.get("constraints_values")
        if self._true and all(solution.tobytes() in self._true for solution in solutions):
            values, limits = zip(*(self._true[solution.tobytes()] for solution in solutions), strict=True)
        self._true.clear()
        losses = np.array([number(value, "A function value") for value in values])
        told = tell(*arguments, **keywords)
        seed = strategy.opts["seed"] if isinstance(strategy.opts["seed"], int | np.integer) else None
        run, drawn = self._record(solutions, losses, limits, seed, strategy.countiter - 1)
        run.admit(drawn.ids[np.sort(strategy.fit.idx[: strategy.sp.weights.mu])])
        return told


class _FunctionTap(_CmaTap):
    def __init__(self, function: Callable[..., Any], path: Where, options: dict[str, Any]) -> None:
        super().__init__(path, options)
        self._function, self._is_inside = function, False
        self._hook(self, "_function", self._evaluate)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def __reduce__(self) -> NoReturn:
        raise BadInput("A recorded function cannot move to another process. Pass record_cma the strategy.")

    def _evaluate(
        self, function: Callable[..., Any], solution: Any, /, *arguments: Any, **keywords: Any
    ) -> Any:
        given = np.array(solution, float)
        value = function(solution, *arguments, **keywords)
        limits = None
        if self._fitness is not None:
            # `fmin_con2` ends by calling the function itself.
            limits = self._fitness.G[-1] if self._is_inside else self._fitness.constraints(given)
        # With `parallel_objective`, one call has a whole generation.
        self._record(np.atleast_2d(given), np.ravel(value), limits)
        return value

    def _constrained(self, call: Callable[..., Any], fitness: Any, solution: Any) -> Any:
        self._fitness, self._is_inside = fitness, True
        try:
            return call(fitness, solution)
        finally:
            self._is_inside = False
