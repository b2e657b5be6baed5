"""Recording an Optuna study, a trial at a time."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from numbers import Real
from typing import Any

from evstore.errors import BadInput
from evstore.recording.adapters.tap import Tap, draw_storable
from evstore.store.opening import Where

_VIOLATION = "violation"


def record_optuna(study: Any, path: Where = "run.duckdb", **options: Any) -> Tap:
    """Record each finished trial of a study, with its parameters as content and its sampler as operator.

    Args:
        study: It gives the directions and the constraints. The trials that it already has are recorded too.
        path: The store.
        options: Those of `evstore.record`. `objectives` only names them.

    Example:
        with evstore.record_optuna(study, "run.duckdb", random_seed=1, settings={"sampler": "tpe"}):
            study.optimize(objective, n_trials=100)
    """
    if not hasattr(study, "directions"):
        raise BadInput(f"record_optuna takes the study, not a {type(study).__name__}.")
    return _OptunaTap(study, path, options)


class _OptunaTap(Tap):
    def __init__(self, study: Any, path: Where, options: dict[str, Any]) -> None:
        super().__init__("Optuna", path, options)
        self._study, self._constrained = study, False
        self._seen: set[int] = set()
        self._hook(study, "optimize", self._optimize)
        self._hook(study, "tell", self._tell)

    def _optimize(self, optimize: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        call = signature(optimize).bind(*arguments, **keywords)
        # First, as a callback of the user's may raise.
        call.arguments["callbacks"] = [self._finished, *(call.arguments.get("callbacks") or ())]
        return optimize(*call.args, **call.kwargs)

    def _tell(self, tell: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        trial = tell(*arguments, **keywords)
        self._finished(self._study, trial)
        return trial

    def _finished(self, study: Any, trial: Any) -> None:
        with self._mutex:
            if self._run is not None:
                self._record(trial)
            elif trial.state.name == "COMPLETE":  # Only a whole trial shows whether there are constraints
                self._finish()

    def _finish(self) -> None:
        """Record every finished trial that no call of ours has seen, such as one that raised."""
        trials = [trial for trial in self._study.get_trials(deepcopy=False) if trial.state.is_finished()]
        trials.sort(key=lambda trial: (trial.datetime_complete, trial.number))
        if trials and self._run is None:
            self._constrained = any(map(_constraints, trials))
            rising = [direction.name == "MAXIMIZE" for direction in self._study.directions]
            constraints = {_VIOLATION: (None, 0)} if self._constrained else None
            sampler = {"sampler": type(self._study.sampler).__name__}
            run = self._open(rising, constraints, names=self._study.metric_names, settings=sampler)
            self._seen = {trial.number for trial in trials[: run.count]}
        for trial in trials:
            self._record(trial)

    def _record(self, trial: Any) -> None:
        if trial.number in self._seen or self._run is None:
            return
        constraints, state = _constraints(trial), trial.state.name
        violation = sum(max(value, 0) for value in constraints.values())
        # A pruned trial's value is not its result, and nor is that of one which breaks a late constraint.
        prefix = (
            "pruned_" if state == "PRUNED" else "infeasible_" if violation and not self._constrained else ""
        )
        measures: dict[str, Any] = {
            name: value for name, value in trial.user_attrs.items() if isinstance(value, Real)
        }
        measures = {
            f"user_{n}" if n in (*self._objectives, _VIOLATION, "trial") else n: v
            for n, v in measures.items()
        }
        measures |= {f"constraint_{name}": value for name, value in constraints.items()}
        measures |= dict(zip([prefix + name for name in self._objectives], trial.values or (), strict=False))
        if self._constrained and state == "COMPLETE":
            measures[_VIOLATION] = violation
        told = trial.system_attrs
        operator = "enqueued" if "fixed_params" in told else type(self._study.sampler).__name__
        generation = next((value for key, value in told.items() if key.endswith(":generation")), None)
        draw = partial(self._run.draw, None, operator, measures | {"trial": trial.number}, round=generation)
        draw_storable(draw, trial.params or None)
        self._seen.add(trial.number)


def _constraints(trial: Any) -> dict[str, float]:
    """Before Optuna 5.1 they are only a list among the sampler's attributes."""
    listed = trial.system_attrs.get("constraints") or ()
    return dict(getattr(trial, "constraints", None) or {str(n): value for n, value in enumerate(listed)})
