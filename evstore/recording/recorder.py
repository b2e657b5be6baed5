"""`evstore.record`: one call for each candidate of a loop of your own."""

import atexit

# For closing at exit: pyarrow then imports pandas, which needs this module, and it cannot load that late.
import concurrent.futures.thread  # noqa: F401
import math
import os
import sys
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from operator import index
from pathlib import Path
from threading import Lock
from typing import Any, NoReturn, Self, SupportsIndex
from uuid import uuid4

import msgspec
import numpy as np

from evstore.errors import BadInput
from evstore.events.spec import check_run_name, now
from evstore.models.keys import Keys
from evstore.problems import plain
from evstore.recording.hiding import Hider
from evstore.recording.measures import RISING, Packer, number
from evstore.recording.outbox import Outbox
from evstore.recording.tally import Tally
from evstore.rules.history import History, mark_of
from evstore.rules.screen import CHANGED
from evstore.store.reader import Reader
from evstore.store.recorded import records

_open: "set[Recorder]" = set()


class Candidate(msgspec.Struct, frozen=True, gc=False):
    """It can stand wherever its id can."""

    id: int
    verdict: str
    """`changed`, `no-op`, or `invalid` when it has neither a measure nor content. A seed is `changed`."""

    def __index__(self) -> int:
        return self.id


class Recorder:
    """One run. Threads may share it, and each process opens its own. A call that has returned is safe."""

    def __init__(
        self, path: Path, opening: records.Opening, objective: str | None, round_draws: int, directed: bool
    ) -> None:
        self._outbox = Outbox(path, opening)
        self._history = History(opening.higher_is_better)
        self._packer = Packer(objective, self._name)
        self._tally = Tally(opening.spec(), self._history)
        self._round_draws, self._directed = round_draws, directed
        self._draws = self._round = self._checks = 0
        self._keys = Keys()
        self._mutex = Lock()
        _open.add(self)

    def draw(
        self,
        parent: SupportsIndex | None = None,
        operator: str | None = None,
        measures: Mapping[str, Any] | None = None,
        content: Any = None,
        *,
        parents: Sequence[SupportsIndex] | None = None,
        donor: SupportsIndex | None = None,
        element: str | None = None,
        edit: str | None = None,
        round: int | None = None,
    ) -> Candidate:
        """Record a candidate: a seed if it has no parent. Of two `parents`, the second is the donor.

        A measure that is None, NaN or infinite is stored as NULL. With content, a no-op is a candidate
        with its parent's content (for Python, its AST), and otherwise one with its parent's measures.
        """
        if parents is not None and len(parents):
            parent, donor = _one_or_two(parents)
        details = None
        if content is not None or donor is not None or element is not None or edit is not None:
            details = self._details(donor, element, edit, content)
        if type(operator) is not str:
            operator = ("seed" if parent is None else None) if operator is None else str(operator)
        with self._mutex:
            tally = self._tally
            id = len(tally.operators)
            if parent is not None and not (type(parent) is int and 0 <= parent < id):
                parent = self._known(parent)
            if round is None:
                round = self._draws // self._round_draws
                round = round if round > self._round else self._round
            else:
                round = self._next_round(round)
            packed, mark = self._packer.pack(measures), None if details is None else details.fingerprint
            try:
                verdict, parent_loss = self._history.add(parent, packed, mark)
                self._outbox.put(
                    records.Draw(id, round, parent, operator, packed, verdict, parent_loss, details)
                )
            except BaseException:
                self._history.truncate(id)
                raise
            tally.operators.append(None if parent is None else operator)
            tally.rounds.append(round)
            self._draws += parent is not None
            self._round = round
        return Candidate(id, verdict or CHANGED)

    def is_no_op(self, parent: SupportsIndex, content: Any) -> bool:
        """Whether this content is its parent's, so that you need not pay to measure it."""
        return self._history.same_content(self._known(parent), mark_of(content, plain.encode(content)))

    def admit(self, id: SupportsIndex) -> None:
        """The candidate lives on, and its operator earns its gain. Admitting it again changes nothing."""
        with self._mutex:
            if (id := self._known(id)) not in self._tally.admitted:
                losses = self._history.losses[id], self._history.parent_losses[id]
                self._outbox.put(records.Admission(id, self._round, *losses))
                self._tally.admitted[id] = None

    def evict(self, id: SupportsIndex) -> None:
        with self._mutex:
            self._outbox.put(records.Eviction(self._known(id), self._round))

    def score(self, id: SupportsIndex, score: float | None) -> None:
        """What a slower, truer evaluator made of a candidate. The best mean score is the run's result."""
        with self._mutex:
            value = number(score, "A score")
            finite = value if math.isfinite(value) else None
            self._outbox.put(records.Score(self._known(id), self._round, self._checks, finite))
            self._checks += 1

    def weights(self, round: int | None = None) -> dict[str, float]:
        """The charged policy's weight for each operator, in the round of the next draw."""
        with self._mutex:
            round = max(self._round, self._draws // self._round_draws) if round is None else round
            return self._tally.weights(round)

    def close(self, status: str = "finished") -> None:
        """Put the run into the store."""
        with self._mutex:
            if self not in _open:
                return
            _open.discard(self)
            self._outbox.end(status)
        self._outbox.deliver()
        if len(names := self._packer.names) > 1 and not any(map(math.isfinite, self._history.losses)):
            warnings.warn(
                f"No candidate has a value for the objective {names[0]!r}, so the run has no gains."
                f" Its measures are: {', '.join(names)}.",
                stacklevel=2,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(_status(error))

    def __reduce__(self) -> NoReturn:
        raise BadInput(
            "A recorder cannot move to another process. Call evstore.record there, on the same path."
        )

    def _name(self, position: int, name: str) -> None:
        if position == 1 and not self._directed and name.lower() in RISING:
            warnings.warn(
                f"A lower {name!r} counts as better. Pass higher_is_better=True or False to evstore.record.",
                stacklevel=5,
            )
        self._outbox.put(records.Name(position, name))

    def _next_round(self, round: SupportsIndex) -> int:
        with suppress(TypeError):
            if self._round <= (given := index(round)) < 2**31:
                return given
        raise BadInput(f"Rounds count up from 0, so round {round!r} cannot follow round {self._round}.")

    def _known(self, id: SupportsIndex) -> int:
        with suppress(TypeError):
            if 0 <= (given := index(id)) < len(self._tally.operators):
                return given
        raise BadInput(f"This run has no candidate {id!r}. Pass the id that `draw` returned.")

    def _details(self, donor: Any, element: Any, edit: Any, content: Any) -> records.Details:
        data = None if content is None else plain.encode(content)
        return records.Details(
            None if donor is None else self._known(donor),
            None if element is None else self._keys.scrub(str(element)),
            None if edit is None else self._keys.scrub(str(edit)),
            None if data is None else mark_of(content, data),
            data if data is None or isinstance(content, np.ndarray) else self._keys.scrub_bytes(data),
        )


def record(
    path: str | os.PathLike[str] = "run.duckdb",
    name: str = "recorded",
    random_seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    objective: str | None = None,
    higher_is_better: bool | Collection[str] | None = None,
    operators: Sequence[str] = (),
    round_draws: int = 100,
    suffix: str = ".txt",
) -> Recorder:
    """Start recording a run into the store at `path`. A name that is taken there gets a number.

    Gains are in the `objective`: by default the measure called `loss`, or else the first. `higher_is_better`
    is a flag for the objective and the scores, or the names of the measures that should rise, the first of
    which is then the default objective. `operators` gives the policy those not yet drawn. A round is
    `round_draws` draws unless `draw` is told the round. `suffix` names the files that `export` writes.
    """
    store = Path(path).expanduser().resolve()
    if not store.parent.is_dir():
        raise BadInput(f"Cannot record into {path}: there is no folder {store.parent}.")
    if store.exists() and store.stat().st_size:
        Reader([store]).close()
    check_run_name(name)
    if round_draws < 1:
        raise BadInput(f"round_draws must be above 0, not {round_draws}.")
    if random_seed is not None and abs(random_seed := index(random_seed)) >= 2**63:
        raise BadInput(f"random_seed must fit in 64 signed bits, and {random_seed} does not.")
    objective, rises = _aim(objective, higher_is_better)
    stored, about = Hider().settings(settings or {}), {"token": uuid4().hex, "suffix": suffix}
    opening = records.Opening(name, random_seed, stored, tuple(map(str, operators)), rises, about, now())
    try:
        return Recorder(store, opening, objective, round_draws, directed=higher_is_better is not None)
    except OSError as error:
        raise BadInput(f"Cannot record beside {path}: {error.strerror}.") from None


def _aim(objective: str | None, higher_is_better: bool | Collection[str] | None) -> tuple[str | None, bool]:
    """The objective, if it is named, and whether it should rise."""
    if not isinstance(higher_is_better, Collection):
        return objective, bool(higher_is_better)
    rising = [higher_is_better] if isinstance(higher_is_better, str) else list(higher_is_better)
    if isinstance(higher_is_better, set | frozenset):
        rising.sort()
    objective = objective or next(iter(rising), None)
    return objective, objective in rising


def _one_or_two(parents: Sequence[SupportsIndex]) -> tuple[SupportsIndex, SupportsIndex | None]:
    if len(parents) > 2:
        raise BadInput(
            f"A candidate has a parent and at most one donor, so pass two of these {len(parents)}."
        )
    return parents[0], parents[1] if len(parents) > 1 else None


def _status(error: type[BaseException] | None) -> str:
    return "finished" if error is None else "interrupted" if error is KeyboardInterrupt else "halted"


@atexit.register
def _close_all() -> None:
    # Python keeps the error that ended a script. At a prompt it is only the last slip.
    error = None if hasattr(sys, "ps1") else getattr(sys, "last_type", None)
    for recorder in list(_open):
        recorder.close(_status(error))


def _disown() -> None:
    for recorder in _open:
        recorder._mutex = Lock()
        recorder._outbox.shut(
            "This recorder belongs to the parent process. Call evstore.record here, on the same path."
        )
    _open.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
