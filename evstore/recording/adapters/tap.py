"""What the adapters share: listening in on a library's calls for the length of a `with` block."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature
from threading import RLock
from typing import Any, Self

from evstore.errors import BadInput
from evstore.problems.plain import Unstorable
from evstore.recording.recorder import Recorder, status_after
from evstore.recording.starting import record
from evstore.rules.objectives import Goal
from evstore.store.opening import Where

_ABSENT = object()


class Hook:
    """Stands for `original`, and calls `through(original, ...)`. It pickles as the original."""

    def __init__(self, original: Any, through: Callable[..., Any]) -> None:
        self.original = original
        self.through: Callable[..., Any] | None = through

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if self.through is not None:
            return self.through(self.original, *arguments, **keywords)
        return None if self.original is None else self.original(*arguments, **keywords)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """In a class it is a method."""
        return self if instance is None else partial(self, instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def __reduce__(self) -> tuple[Any, ...]:
        # Built-ins only, so that a checkpoint or a worker does not need evstore.
        return list.pop, ([self.original],)

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Tap:
    """A run that is recorded from a library's own calls. Leaving its `with` block ends both.

    The run opens with the first result, as only then do some libraries say what their objectives are.
    """

    def __init__(self, library: str, path: Where, options: Mapping[str, Any]) -> None:
        if taken := options.keys() & {"objective", "higher_is_better", "constraints"}:
            raise BadInput(f"{library} says what is better and feasible, so leave out {taken.pop()}=.")
        signature(record).bind(path, **options)
        self._library, self._path, self._options = library, path, dict(options)
        self._run: Recorder | None = None
        self._hooks: list[tuple[Any, str, Any, Hook]] = []
        self._attachments: list[tuple[Where, str | None]] = []
        self._objectives: list[str] = []
        self._mutex = RLock()

    def attach(self, path: Where, name: str | None = None) -> None:
        """Store the file at `path` with the run, as `Recorder.attach` does."""
        with self._mutex:
            if self._run is None:
                self._attachments.append((path, name))
            else:
                self._run.attach(path, name)

    def close(self, status: str = "finished") -> None:
        """Leave the library as it was, and put the run into the store with this `status`."""
        with self._mutex:
            hooks, self._hooks = self._hooks, []
            for owner, name, own, hook in reversed(hooks):
                hook.through = None
                if vars(owner).get(name) is hook:
                    delattr(owner, name) if own is _ABSENT else setattr(owner, name, own)
            try:
                if hooks:
                    self._finish()
            finally:
                if self._run is not None:
                    self._run.close(status)
            if hooks and self._run is None and status == "finished":
                warnings.warn(
                    f"Nothing was recorded, as {self._library} evaluated nothing through the object that"
                    " evstore was given, in this process.",
                    stacklevel=3,
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(status_after(error))

    def _hook(self, owner: Any, name: str, through: Callable[..., Any]) -> None:
        hook = Hook(getattr(owner, name), through)
        self._hooks.append((owner, name, vars(owner).get(name, _ABSENT), hook))
        setattr(owner, name, hook)

    def _open(
        self,
        rising: Sequence[bool],
        constraints: Mapping[str, Any] | None = None,
        random_seed: Any = None,
        names: Sequence[str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Recorder:
        """The run, opened with what the library says if it is not yet."""
        if self._run is None:
            said = {"name": self._library.lower(), "random_seed": random_seed, "settings": settings}
            options: dict[str, Any] = said | self._options
            self._objectives = self._named(rising, options.get("objectives") or names)
            ways = ("max" if rises else "min" for rises in rising)
            options["objectives"] = dict(zip(self._objectives, ways, strict=True))
            self._run = record(self._path, constraints=constraints, **options)
            for path, name in self._attachments:
                self._run.attach(path, name)
        return self._run

    def _finish(self) -> None:
        """Record what is left to say."""

    def _named(self, rising: Sequence[bool], given: Any) -> list[str]:
        if given is None and len(rising) == 1:
            return ["fitness" if rising[0] else "loss"]
        if given is None:
            return [f"f{number}" for number in range(1, len(rising) + 1)]
        names = [str(objective.name) for objective in Goal.declared(given).objectives]
        if isinstance(given, Mapping) or len(names) != len(rising):
            raise BadInput(
                f"Give objectives= as a list of {len(rising)} names. {self._library} has the rest."
            )
        return names


def draw_storable(draw: Callable[[Any], Any], content: Any) -> Any:
    """`draw(content)`, or `draw(None)` for an object of the user's class, which must not stop a search."""
    try:
        return draw(content)
    except Unstorable:
        return draw(None)
