"""A GEPA run folder, or its result as JSON. `gepa_state.bin` is a pickle, and is never opened.

`candidates.json` has the candidates that were accepted, and `run_log.json` the parents. Only `run_log.txt`
has the scores, and the proposals that were turned down.
"""

import glob
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from evstore.errors import BadInput
from evstore.importing import SourceRun
from evstore_analysis.importers.attempts import SourceAttempt, run_of
from evstore_analysis.importers.folders import Count, Folder
from evstore_analysis.importers.reading import stem

SCORE = "valset_score"
_ENTRY = re.compile(r"^Iteration (\d{1,9}): ", re.M)
_NUMBER = r"(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan))"
_SCORED = re.compile(
    rf"(?:Base program full valset score|(?:Full v|V)alset score for new program): {_NUMBER}"
)
_COMPARED = re.compile(
    rf"New subsample score {_NUMBER} is (?:not )?better than old score {_NUMBER}"
    rf"|Accepted candidate \(subsample score {_NUMBER} -> {_NUMBER}\)"
)


class _Result(msgspec.Struct):
    """`GEPAResult.to_dict()`."""

    candidates: list[dict[str, str]]
    parents: list[list[Count | None]]
    val_aggregate_scores: list[float]


class _Task(msgspec.Struct):
    parent_idx: Count
    subsample_scores: list[float] = []
    new_subsample_scores: list[float] = []


class _Step(msgspec.Struct):
    i: Count
    tasks: list[_Task] = []


@dataclass
class _Iteration:
    number: int
    parents: list[str] = field(default_factory=list)
    is_merge: bool = False
    proposed: list[tuple[str, str]] = field(default_factory=list)
    """The name of each component, and its new text."""
    sums: list[tuple[float, float]] = field(default_factory=list)
    """For each proposal, its parent's score and its own, each summed over a minibatch."""
    accepted: list[tuple[str, float | None, tuple[float, float] | None]] = field(default_factory=list)
    score: float | None = None
    error: str | None = None

    def read(self, said: str) -> None:
        if found := re.match(r"Selected program (\d+) score", said):
            self.parents = [found[1]]
        elif found := re.match(r"Merged programs (\d+) and (\d+) via", said):
            self.parents, self.is_merge = [found[1], found[2]], True
        elif found := re.match(r"Proposed new text for (.*?): ", said):
            self.proposed.append((found[1], said[found.end() :]))
        elif found := _COMPARED.match(said):
            self.sums.append((float(found[2] or found[3]), float(found[1] or found[4])))
        elif found := _SCORED.match(said):
            self.score = float(found[1])
        elif found := re.match(r"New program candidate index: (\d+)", said):
            self.accepted.append((found[1], self.score, self.sums.pop() if self.sums else None))
        elif said.startswith("Exception "):
            self.error = said.partition("\n")[0].partition(":")[0]


def recognises(path: Path) -> bool:
    if path.is_dir():
        folder = Folder(path)
        return bool(
            folder.files("gepa_state.bin") or (folder.files("candidates.json") and folder.files("run_log.*"))
        )
    return path.suffix.lower() == ".json" and b'"val_aggregate_scores"' in path.read_bytes()


def read(path: Path) -> SourceRun:
    folder = Folder(path if path.is_dir() else path.resolve().parent)
    missing = Counter[str]()
    if path.is_file():
        attempts = _of_result(folder.document(glob.escape(path.resolve().name), _Result))
    elif _ENTRY.search(log := folder.text("run_log.txt") or ""):
        attempts = _of_log(log, folder, missing)
    else:
        raise BadInput(
            "It has no run_log.txt with GEPA's scores, and gepa_state.bin is a pickle, which is never opened."
            ' Import the file that json.dump(result.to_dict(), open("result.json", "w")) writes.'
        )
    return run_of(
        attempts,
        name=stem(path) if path.is_file() else folder.path.name,
        format="gepa",
        objective=SCORE,
        higher_is_better=True,
        no_op="content",
        suffix=".json",
        missing=missing,
        notes=["GEPA scores only the proposals that it accepts on the validation set."],
    )


def _of_result(result: _Result | None) -> list[SourceAttempt]:
    assert result is not None
    if not len(result.candidates) == len(result.parents) == len(result.val_aggregate_scores):
        raise BadInput("Its candidates, parents and scores differ in number. Save the result again.")
    attempts = []
    for number, parents in enumerate(result.parents):
        attempt = _made(str(number), [str(parent) for parent in parents if parent is not None], number, True)
        attempt.content, attempt.metrics = (
            result.candidates[number],
            {SCORE: result.val_aggregate_scores[number]},
        )
        attempts.append(attempt)
    return attempts


def _made(id: str, parents: list[str], iteration: int, admitted: bool) -> SourceAttempt:
    attempt = SourceAttempt(id, next(iter(parents), None), round=iteration, admitted=admitted)
    if len(parents) > 1:
        attempt.origin, attempt.operator, attempt.donor = "merge", "merge", parents[1]
    elif iteration:
        attempt.origin, attempt.operator, attempt.called = "draw", "reflection", True
    attempt.outcome = "keep" if admitted else "discard"
    return attempt


def _of_log(log: str, folder: Folder, missing: Counter[str]) -> list[SourceAttempt]:
    saved = {
        str(n): texts
        for n, texts in enumerate(folder.document("candidates.json", list[dict[str, str]]) or ())
    }
    tasks = {step.i + 1: step.tasks for step in folder.document("run_log.json", list[_Step]) or ()}
    attempts: list[SourceAttempt] = []
    for iteration in _iterations(log):
        if iteration.number == 0:
            attempts.append(seed := _made("0", [], 0, True))
            seed.metrics = {SCORE: iteration.score}
        elif len(tasks.get(iteration.number, ())) > 1:
            attempts += _of_several(iteration, tasks[iteration.number])
        elif iteration.proposed or iteration.is_merge or iteration.error:
            attempts.append(attempt := _of_one(iteration))
            if not iteration.is_merge:
                _edit(attempt, iteration.proposed)
    known = {attempt.source_id for attempt in attempts}
    missing["accepted candidates that the log does not tell of"] += len(saved.keys() - known)
    attempts += [SourceAttempt(id, origin="draw", admitted=True) for id in saved if id not in known]
    for attempt in attempts:
        changes = attempt.content if isinstance(attempt.content, dict) else None
        made = changes and saved.get(attempt.parent or "", {}) | changes
        attempt.content = saved.get(attempt.source_id, made)
        if attempt.admitted and isinstance(attempt.content, dict):
            saved[attempt.source_id] = attempt.content
    return attempts


def _iterations(log: str) -> list[_Iteration]:
    """A resumed run tells its base score again, and repeats the iteration in which it was stopped."""
    iterations: dict[int, _Iteration] = {}
    _, *parts = _ENTRY.split(log)
    for number, said in zip(map(int, parts[::2]), parts[1::2], strict=True):
        if said.startswith("Base program") and number:
            iterations.pop(number + 1, None)
            continue
        iterations.setdefault(number, _Iteration(number)).read(said.removesuffix("\n"))
    return list(iterations.values())


def _of_one(iteration: _Iteration) -> SourceAttempt:
    rejected = f"iteration-{iteration.number}", None, next(iter(iteration.sums), None)
    id, score, sums = next(iter(iteration.accepted), rejected)
    attempt = _made(id, iteration.parents, iteration.number, bool(iteration.accepted))
    attempt.metrics = {SCORE: score} | _minibatch(sums)
    if iteration.error and not iteration.accepted:
        attempt.failed, attempt.outcome, attempt.detail = True, "crash", iteration.error
    return attempt


def _of_several(iteration: _Iteration, tasks: list[_Task]) -> list[SourceAttempt]:
    """With several proposals at once, the log tells which was accepted only by its minibatch scores."""
    tried = [task for task in tasks if task.new_subsample_scores]
    accepted, attempts = list(iteration.accepted), []
    each, uneven = divmod(len(iteration.proposed), len(tried) or 1)
    for place, task in enumerate(tried):
        sums = sum(task.subsample_scores), sum(task.new_subsample_scores)
        match = next((one for one in accepted if one[2] and _are_close(one[2], sums)), None)
        id, score, _ = match or (f"iteration-{iteration.number}-{place + 1}", None, None)
        attempts.append(attempt := _made(id, [str(task.parent_idx)], iteration.number, match is not None))
        attempt.metrics = {SCORE: score} | _minibatch(sums)
        if match:
            accepted.remove(match)
        if not uneven:
            _edit(attempt, iteration.proposed[place * each : (place + 1) * each])
    return attempts


def _are_close(ours: tuple[float, float], theirs: tuple[float, float]) -> bool:
    return all(map(math.isclose, ours, theirs))


def _minibatch(sums: tuple[float, float] | None) -> dict[str, float]:
    return {} if sums is None else {"parent_minibatch_sum": sums[0], "minibatch_sum": sums[1]}


def _edit(attempt: SourceAttempt, proposed: list[tuple[str, str]]) -> None:
    """For now its content is just the components that it changed."""
    attempt.content = dict(proposed) or None
    attempt.element = ", ".join(dict(proposed)) or None
