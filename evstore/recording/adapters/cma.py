"""Recording a pycma search, from what its strategy is told or from the function that it calls."""

from collections.abc import Callable
from inspect import signature
from typing import Any, NoReturn

import numpy as np

from evstore.errors import BadInput
from evstore.problems.custom.numbers import number
from evstore.recording.adapters.tap import Tap, Where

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


class _StrategyTap(Tap):
    def __init__(self, strategy: Any, path: Where, options: dict[str, Any]) -> None:
        super().__init__("pycma", path, options)
        self._strategy = strategy
        # Where there is a `tell2`, `tell` calls it.
        self._hook(strategy, "tell2" if hasattr(strategy, "tell2") else "tell", self._tell)

    def _tell(self, tell: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        given, strategy = signature(tell).bind(*arguments, **keywords).arguments, self._strategy
        # Copies, as pycma repairs the solutions and writes the median over a NaN.
        solutions = np.array(given["solutions"], float)
        losses = np.array([number(value, "A function value") for value in given["function_values"]])
        told = tell(*arguments, **keywords)
        limits = given.get("constraints_values")
        columns = () if limits is None else np.array(limits, float).reshape(len(losses), -1).T
        constraints = {f"g{place}": values for place, values in enumerate(columns, 1)}
        seed = strategy.opts["seed"]
        with self._mutex:
            bounds = dict.fromkeys(constraints, "<= 0")
            run = self._open([False], bounds, seed if isinstance(seed, int | np.integer) else None)
            measures = {self._objectives[0]: losses} | constraints
            drawn = run.draw_many(None, _OPERATOR, measures, solutions, round=strategy.countiter - 1)
            run.admit(drawn.ids[np.sort(strategy.fit.idx[: strategy.sp.weights.mu])])
        return told


class _FunctionTap(Tap):
    def __init__(self, function: Callable[..., Any], path: Where, options: dict[str, Any]) -> None:
        super().__init__("pycma", path, options)
        self._function = function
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
        with self._mutex:
            # With `parallel_objective`, one call has a whole generation.
            self._open([False]).draw_many(None, _OPERATOR, np.ravel(value), np.atleast_2d(given))
        return value
