"""Recording a DEAP search, from the calls that go through its toolbox."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any
from uuid import uuid4

from evstore.errors import BadInput
from evstore.recording.adapters.tap import Hook, Tap, draw_storable
from evstore.store.opening import Where

_MARK = "_evstore"
"""An individual's attribute: the run's token, ids, and the operators used since those were evaluated.

DEAP's clones copy it, and it pickles without evstore.
"""
_VARIATIONS = ("mate", "mutat", "cross", "cx", "mut")


def record_deap(toolbox: Any, path: Where = "run.duckdb", **options: Any) -> Tap:
    """Record each evaluation of a DEAP search, with its parents and operators.

    Args:
        toolbox: One that has `evaluate`. Its `mate`, `mutate`, `select` and `map` are followed too.
        path: The store.
        options: Those of `evstore.record`. The fitness's weights give the directions, and `objectives`
            only names them.

    Example:
        with evstore.record_deap(toolbox, "run.duckdb", random_seed=1, settings={"cxpb": 0.5}):
            algorithms.eaSimple(population, toolbox, cxpb=0.5, mutpb=0.2, ngen=40)
    """
    if not hasattr(toolbox, "evaluate"):
        raise BadInput('Call toolbox.register("evaluate", ...) before record_deap.')
    return _DeapTap(toolbox, path, options)


class _DeapTap(Tap):
    def __init__(self, toolbox: Any, path: Where, options: dict[str, Any]) -> None:
        super().__init__("DEAP", path, options)
        self._token, self._generation_ended = uuid4().hex, True
        self._round: int | None = None
        self._hook(toolbox, "evaluate", self._evaluate)
        self._hook(toolbox, "map", self._map)
        for alias, tool in list(vars(toolbox).items()):
            if alias.startswith(_VARIATIONS) and callable(tool):
                self._hook(toolbox, alias, partial(self._vary, _name(tool, alias)))
            elif alias.startswith("select") or alias == "update":
                self._hook(toolbox, alias, self._select)

    def _evaluate(self, evaluate: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        values = evaluate(*arguments, **keywords)
        for individual in [given for given in (*arguments, *keywords.values()) if _is_individual(given)][:1]:
            self._record(individual, values)
        return values

    def _map(self, map: Callable[..., Any], function: Any, /, *iterables: Any, **keywords: Any) -> Any:
        """The evaluations may run in other processes, so their results are recorded as they come back."""
        if not (isinstance(function, Hook) and function.through == self._evaluate and iterables):
            return map(function, *iterables, **keywords)
        individuals = list(iterables[0])
        return list(
            self._recorded(individuals, map(function.original, individuals, *iterables[1:], **keywords))
        )

    def _recorded(self, individuals: list[Any], results: Iterable[Any]) -> Iterator[Any]:
        for individual, values in zip(individuals, results, strict=False):
            if _is_individual(individual):
                self._record(individual, values)
            yield values

    def _vary(self, name: str, vary: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        given = [argument for argument in arguments if _is_individual(argument)]
        marks = [self._mark(individual) for individual in given]
        made = vary(*arguments, **keywords)
        listed = [made] if _is_individual(made) else made if isinstance(made, tuple | list) else ()
        for place, child in enumerate([child for child in listed if _is_individual(child)] or given):
            if marks:
                ids, operators = marks[place % len(marks)]
                parents = tuple(dict.fromkeys([*ids, *(id for others, _ in marks for id in others)]))
                setattr(child, _MARK, (self._token, parents, tuple(dict.fromkeys([*operators, name]))))
        return made

    def _select(self, select: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        chosen = select(*arguments, **keywords)
        self._generation_ended = True
        if self._run is not None and isinstance(chosen, list):
            self._run.admit([ids[0] for ids, operators in map(self._mark, chosen) if ids and not operators])
        return chosen

    def _record(self, individual: Any, values: Any) -> None:
        with self._mutex:
            run = self._open([weight > 0 for weight in individual.fitness.weights])
            if self._generation_ended:
                last = self._round if self._round is not None else run.round if run.count else -1
                self._round, self._generation_ended = last + 1, False
            parents, operators = self._mark(individual)
            unseen = "vary" if parents else "generate" if self._round else "initial"
            draw = partial(
                run.draw, None, "+".join(operators) or unseen, values, parents=parents, round=self._round
            )
            setattr(individual, _MARK, (self._token, (draw_storable(draw, _content(individual)).id,), ()))

    def _mark(self, individual: Any) -> tuple[tuple[int, ...], tuple[str, ...]]:
        token, ids, operators = getattr(individual, _MARK, (None, (), ()))
        return (ids, operators) if token == self._token else ((), ())


def _is_individual(value: Any) -> bool:
    return hasattr(getattr(value, "fitness", None), "weights")


def _name(tool: Any, alias: str) -> str:
    """The function's, unless it has none or is a decorator's inner one."""
    function = getattr(tool, "func", tool)
    name = getattr(function, "__name__", "")
    is_inner = getattr(function, "__closure__", None) and not hasattr(function, "__wrapped__")
    return name if name.isidentifier() and not is_inner else alias


def _content(individual: Any) -> Any:
    """A tree of genetic programming is stored as its expression."""
    return str(individual) if hasattr(individual, "searchSubtree") else individual
