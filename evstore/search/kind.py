"""What a kind of run supplies. `evstore.problems` maps `Spec.kind` to a module with these functions."""

from pathlib import Path
from typing import Any, Protocol, TypeVar

from evstore.events.spec import Spec, Versions
from evstore.rules.switches import Rules
from evstore.search.loop import Loop
from evstore.search.options import Options, Request

G = TypeVar("G")


class Contents(Protocol[G]):
    """Rebuilds and writes candidates. It reads strangers' stores, so it runs nothing and trusts no path."""

    suffix: str
    """Of an exported candidate: `.svg`, or nothing for a folder."""

    def dump(self, content: G) -> bytes: ...

    def load(self, data: bytes) -> G:
        """Exactly what was dumped."""

    def apply(self, parent: G, element: str | None, edit: str | None, donor: G | None) -> G:
        """A candidate that has no `Kept` event, from its row. It leaves its arguments as they were."""

    def value(self, content: G) -> Any:
        """What the Python API hands out: text for a drawing, a dict of path to text for code."""

    def write(self, content: G, path: Path) -> None:
        """Write `Drawn.size` bytes as a file or a new folder; code is a patch if `path` ends in .patch."""


class Kind(Protocol):
    """It may also have these:

    - `preload()`, which a new worker calls before it is given a problem;
    - `retuned(spec, options) -> Spec`, the settings under which a run goes on when it is resumed or forked;
    - `rejudged(spec, options, log, run, forking) -> Spec`, which notices that its evaluator has changed.
    """

    WHAT: str
    """What messages call it, such as `a code search`."""
    OPTIONS: type[Options]
    RULES: type[Rules]

    def prepare(self, options: Any) -> Spec:
        """Read and check the user's input. Nothing has been written or spent yet."""

    def problem(self, spec: Spec, options: Any) -> Any:
        """The picklable object that workers hold. Commands and addresses come from `options` alone.

        It may have `warm`, which each worker calls before the clock starts, and `close`, called when the
        run stops. `replay --execute` passes bare options, and only for a kind whose `EXECUTES` is true.
        """

    def loop(self, spec: Spec, problem: Any | None) -> Loop[Any]:
        """Replay passes no problem: every answer is then in the log."""

    def contents(self, spec: Spec) -> Contents[Any]: ...

    EXECUTES: bool
    """Whether its edits and measures can be redone without running anything that a store holds."""


class Kinds(Protocol):
    """The table of kinds, which is the module `evstore.problems`. The core is handed it, and imports none."""

    def versions_of(self, name: str) -> Versions: ...

    def walked_module(self, name: str) -> str | None: ...

    def kind_named(self, name: str) -> Kind: ...

    def kind_wanted(self, request: Request) -> str: ...
