"""The calls with which a loop of your own records its candidates."""

import atexit

# For closing at exit: pyarrow then imports pandas, which needs this module, and it cannot load that late.
import concurrent.futures.thread  # noqa: F401
import math
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from threading import RLock
from typing import Any, NoReturn, Self, SupportsIndex

import numpy as np

from evstore.errors import BadInput
from evstore.problems import plain
from evstore.problems.custom.numbers import number
from evstore.recording import arguments
from evstore.recording.arguments import SEED_OPERATOR, Candidate, Candidates, known_id, known_ids
from evstore.recording.attaching import attachment
from evstore.recording.recorded_run import RecordedRun
from evstore.rules.history import NO_PARENT
from evstore.rules.screen import VERDICTS
from evstore.secrets import Secrets
from evstore.store.recorded import records

_VERDICTS = np.array(VERDICTS)
_open: "set[Recorder]" = set()


class Recorder:
    """One run, as `evstore.record` opens it. A call that has returned is safe, even from `kill -9`.

    Threads may share a recorder, and each process opens its own.
    """

    def __init__(self, run: RecordedRun, secrets: Secrets) -> None:
        self._run, self._packer, self._secrets = run, run.packer, secrets
        self._operators: set[str] = set()
        self._mutex = RLock()
        _open.add(self)

    @property
    def count(self) -> int:
        """The candidates so far, which is also the next id. It includes those before a resume."""
        return self._run.count

    @property
    def round(self) -> int:
        """The round of the next draw, unless `draw` is told another."""
        return self._run.round

    def draw(
        self,
        parent: SupportsIndex | None = None,
        operator: str | None = None,
        measures: Any = None,
        content: Any = None,
        *,
        parents: Iterable[SupportsIndex] | None = None,
        donor: SupportsIndex | None = None,
        element: str | None = None,
        edit: str | None = None,
        round: int | None = None,
    ) -> Candidate:
        """Record a candidate, and return its `id` and `verdict`.

        Args:
            parent: What it was made from. With neither a parent nor an operator, it is a seed.
            operator: The name of what made it.
            measures: A dict of numbers, or just the objectives in order. None, NaN and infinity become NULL.
            content: The candidate itself. With it, a no-op is a candidate with its parent's content (for
                Python, its AST). Without it, a no-op is one with its parent's measures.
            parents: Any number of parents, in place of `parent` and `donor`. Gains are against the first.
            donor: A second parent, which lent it parts.
            element: The part that changed.
            edit: How it changed.
            round: Its round, such as your generation. It may be one that has passed.

        Example:
            child = run.draw(parent.id, "nudge", {"loss": 0.3, "size": 12}, content=[1.5, 2.0])
        """
        run, mutex = self._run, self._mutex
        is_bare = content is None and element is None and edit is None
        if is_bare and parents is None and donor is None and type(measures) is dict:
            try:
                mutex.acquire()  # `with` takes twice as long
                if (usual := run.shortcut(parent, operator, measures, round)) is not None:
                    return usual
            finally:
                mutex.release()
        others: Sequence[int] = ()
        if parents is not None or donor is not None:
            parent, others = self._parents(parent, donor, parents)
        if parent is None:
            parent = NO_PARENT
        elif not (type(parent) is int and 0 <= parent < run.count):
            parent = known_id(parent, run.count)
        if not (type(operator) is str and operator in self._operators):
            operator = self._operator(operator, parent)
        details = None if is_bare else self._details(content, element, edit)
        if round is not None and not (type(round) is int and 0 <= round < 2**31):
            round = arguments.round_number(round)
        with self._mutex:
            id = run.count
            verdict = run.add(parent, operator, self._packer.pack(measures), round, others, details)
        return Candidate(id, VERDICTS[verdict])

    def draw_many(
        self,
        parents: Any = None,
        operator: str | Iterable[str | None] | None = None,
        measures: Any = None,
        contents: Any = None,
        *,
        round: int | None = None,
    ) -> Candidates:
        """Record a population in one call, as `draw` would row by row. Return its `ids` and `verdicts`.

        Args:
            parents: One id for each row, a list of ids for each row, one id for all, or None.
                In a row, None or -1 stands for no parent.
            operator: One name for all rows, or one for each.
            measures: A dict of arrays, a data frame, or an array with a column for each objective.
            contents: One candidate for each row, such as the rows of an array.
            round: The round of all rows.

        Example:
            children = run.draw_many(ids, "mutate", {"loss": losses})
            run.admit(children.ids[losses < parent_losses])
        """
        parents, operator, contents = map(arguments.sized, (parents, operator, contents))
        named = self._packer.columns(measures)
        lengths = {f"the measure {name!r}": values for name, values in named.items()}
        count = arguments.row_count(parents=parents, operator=operator, contents=contents, **lengths)
        details = [] if contents is None else [self._details(content) for content in contents]
        round = None if round is None else arguments.round_number(round)
        with self._mutex:
            first, verdicts = self._run.count, np.empty(0, np.int8)
            if count:
                table = arguments.parent_table(parents, count, first)
                verdicts = self._run.extend(
                    table, operator, self._packer.matrix(named, count), round, details
                )
        return Candidates(np.arange(first, first + count), _VERDICTS.take(verdicts))

    def is_no_op(self, parent: SupportsIndex, content: Any) -> bool:
        """Whether `content` is that of `parent`, so that you need not pay to measure it."""
        mark = self._details(content).fingerprint
        with self._mutex:
            return mark is not None and self._run.history.same_content(known_id(parent, self.count), mark)

    def admit(self, id: SupportsIndex | Iterable[SupportsIndex] | Candidates) -> None:
        """Say that the candidate `id`, or each of many, lives on. Its operator earns its gain, once."""
        with self._mutex:
            self._run.admit(known_ids(id, self.count))

    def evict(self, id: SupportsIndex | Iterable[SupportsIndex] | Candidates) -> None:
        """Say that the candidate `id`, or each of many, no longer lives on."""
        with self._mutex:
            if ids := known_ids(id, self.count):
                self._run.outbox.put(records.Evictions(self._run.latest_round, ids))

    def score(self, id: SupportsIndex, score: float | None) -> None:
        """Record the `score` that a slower, truer evaluator gave to `id`. The best mean score wins."""
        run, value = self._run, number(score, "A score")
        finite = value if math.isfinite(value) else None
        with self._mutex:
            run.outbox.put(records.Score(known_id(id, self.count), run.latest_round, run.checks, finite))
            run.checks += 1

    def attach(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        """Store the file at `path` with the run, under `name` or its own. The view `attachments` has it.

        Example:
            run.attach("config.yaml")
        """
        record = attachment(Path(path), name, self._secrets)
        with self._mutex:
            self._run.outbox.put(record)

    def weights(self, round: int | None = None) -> dict[str, float]:
        """The charged policy's weight for each operator in `round`, by default that of the next draw."""
        with self._mutex:
            return self._run.tally.weights(self.round if round is None else arguments.round_number(round))

    def close(self, status: str = "finished") -> None:
        """Put the run into the store, with this `status`."""
        with self._mutex:
            if self not in _open:
                return
            _open.discard(self)
            self._run.outbox.end(status)
        self._run.outbox.deliver()
        names = self._packer.names
        for place in self._run.history.unmeasured() if len(names) > 1 else ():
            role = "objective" if place < len(self._run.history.goal.objectives) else "constraint"
            warnings.warn(
                f"No candidate has a value for the {role} {names[place]!r}, so the run has no best."
                f" Its measures are: {', '.join(names)}.",
                stacklevel=2,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(status_after(error))

    def __reduce__(self) -> NoReturn:
        raise BadInput(
            "A recorder cannot move to another process. Call evstore.record there, on the same path."
        )

    def _parents(self, parent: Any, donor: Any, parents: Any) -> tuple[Any, Sequence[int]]:
        listed = [] if parents is None else [known_id(id, self.count) for id in parents if id is not None]
        if listed:
            return listed[0], listed[1:]
        return parent, () if donor is None else (known_id(donor, self.count),)

    def _operator(self, operator: Any, parent: int) -> str | None:
        if (name := arguments.operator_name(operator)) is None:
            return SEED_OPERATOR if parent == NO_PARENT else None
        self._operators.add(name)
        return name

    def _details(self, content: Any, element: Any = None, edit: Any = None) -> records.Details:
        element, edit = (None if text is None else self._secrets.hide(str(text)) for text in (element, edit))
        if content is None:
            return records.Details(element, edit, None, None, None)
        data = plain.encode(content := self._secrets.hide_value(content))
        return records.Details(element, edit, plain.mark_of(content, data), plain.size(data), data)


def status_after(error: type[BaseException] | None) -> str:
    """That of a run which this error ended."""
    return "finished" if error is None else "interrupted" if error is KeyboardInterrupt else "halted"


@atexit.register
def _close_all() -> None:
    # Python keeps the error that ended a script. At a prompt it is only the last slip.
    error = None if hasattr(sys, "ps1") else getattr(sys, "last_type", None)
    for recorder in list(_open):
        recorder.close(status_after(error))


def _disown() -> None:
    for recorder in _open:
        recorder._mutex = RLock()
        recorder._run.outbox.shut(
            "This recorder belongs to the parent process. Call evstore.record here, on the same path."
        )
    _open.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
