"""What `init` and `try` say. An agent reads it at every turn, so it is short."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from evstore.events import Drawn
from evstore.events.batch import Batch
from evstore.events.code import Gated, Measured, Proved
from evstore.problems.code.repository import gain_words, subject
from evstore.problems.code.task.definition import Settings
from evstore.problems.code.tries.memo import Verdict
from evstore.rules.gate import Gate

_ERROR_LINES, _ERROR_CHARS = 12, 1500
_SLOW_S, _FEW_REPEATS = 30, 3


def listed(paths: Sequence[str], most: int = 6) -> str:
    return ", ".join(paths[:most]) + f" and {len(paths) - most:,} more" * (len(paths) > most)


def duration(seconds: float) -> str:
    return f"{seconds:.2g} s" if seconds < 99 else f"{seconds / 60:.0f} min"


def headline(verdict: Verdict) -> str:
    """Its first word is the outcome."""
    parts = [f"try {verdict.id}"]
    if verdict.gain is not None:
        parts.append(f"gain {gain_words(verdict.gain, verdict.low, verdict.high)}")
    if verdict.evaluations:
        parts.append(f"{verdict.evaluations} evaluation{'s' * (verdict.evaluations > 1)}")
    return f"{verdict.outcome}: {', '.join(parts)}"


def of_outcome(
    verdict: Verdict, events: Batch, earlier: Verdict | None, settings: Settings, edited: bool
) -> Iterator[str]:
    if earlier is not None:
        yield f"This edit was try {earlier.id}, so that answer stands. --again measures it anew."
    if verdict.outcome in ("crash", "refused"):
        text = (verdict.detail or "").rpartition("\nleft out: ")[0] or verdict.detail or ""
        cause, *rest = text.splitlines() or [""]
        yield "\n".join([cause[:_ERROR_CHARS], "\n".join(rest[-_ERROR_LINES:])[-_ERROR_CHARS:]]).strip()
    elif verdict.outcome == "no-op":
        yield "Only comments or layout changed." if edited else "No watched file has changed."
    elif (drawn := events.events(Drawn)[0]).loss is not None:
        unclear = (verdict.low or 0) < 0 < (verdict.high or 0)
        odds = "likely" if verdict.outcome == "keep" else "too unlikely"
        doubt = f" That is within the noise, and a gain is {odds}." if unclear else ""
        own, without = settings.as_metric(0.0 - drawn.loss), _without_the_edit(drawn, events, settings)
        yield f"{settings.metric or 'score'} is {own:.6g} with this edit, and {without} without it.{doubt}"


def _without_the_edit(drawn: Drawn, events: Batch, settings: Settings) -> str:
    """The parent's score now, which drift may have moved since it was last shown."""
    (*_, ruling), measured = events.events(Gated), events.events(Measured)
    if fresh := [one.loss for one in measured if one.id == drawn.parent and one.loss is not None]:
        return f"{settings.as_metric(0.0 - median(fresh)):.6g}"
    if ruling.loss is None or ruling.measured is None:
        return "no score"
    return f"{'about ' * bool(ruling.error)}{settings.as_metric(0.0 - ruling.loss - ruling.measured):.6g}"


def protected(paths: Sequence[str]) -> str:
    return (
        f"{listed(paths)} must not change, as edits are judged by {'them' if paths[1:] else 'it'}. Undo "
        "that change. If you own the task and mean it, commit it, and the parent is measured anew."
    )


def commit_message(idea: str, verdict: Verdict, settings: Settings, run: str) -> str:
    lines = [f"Try {verdict.id} of the evstore run {run}."]
    if verdict.gain is not None:
        gain = gain_words(verdict.gain, verdict.low, verdict.high)
        lines.append(f"Gain in {settings.metric or 'score'} over its parent: {gain}.")
    return "\n".join([subject(idea), "", *lines, ""])


def shown(store: Path) -> str:
    return shlex.quote(min(os.path.relpath(store), str(store), key=len))


def export_command(store: Path, run: str, id: int) -> str:
    return f"evstore export {shown(store)} --run {shlex.quote(run)} --id {id} -o FOLDER"


def of_proof(proved: Proved, settings: Settings, store: Path, run: str) -> Iterator[str]:
    name = settings.metric or "score"
    if proved.rejected is not None:
        yield "The branch is not proved: measured afresh, it fails or is no better than where it began."
        yield "The branch is left as it is."
        if proved.id:
            yield f"The latest version that holds is {proved.id}: {export_command(store, run, proved.id)}"
    if proved.id and proved.gain is not None and proved.score is not None and proved.source_score is not None:
        yield (
            f"{name} went from {proved.source_score:.6g} to {proved.score:.6g}: a gain of "
            f"{gain_words(proved.gain, proved.low, proved.high)}, "
            f"from {proved.evaluations} fresh evaluations."
        )
    elif proved.id:
        yield "The first commit can no longer be scored, so the gain is not known."
    elif proved.rejected is None:
        yield "No edit is left in the branch, so there is no gain to prove."
    if proved.holdout_gain is not None:
        yield (
            f"On the holdout it went from {proved.holdout_source_score:.6g} to {proved.holdout_score:.6g}: "
            f"{gain_words(proved.holdout_gain, proved.holdout_low, proved.holdout_high)}, which "
            f"{'confirms' if proved.confirmed else 'does not confirm'} the gain."
        )


def of_changes(gone: Sequence[int], back: Sequence[int], ideas: Mapping[int, str | None]) -> list[str]:
    """The title of the proof's commit, and a line for each try in it."""
    parts = [
        words.format(f"{len(ids)} edit{'s' * (len(ids) > 1)}")
        for words, ids in (
            ("take out {} that earned nothing", gone),
            ("bring back {} that noise had hidden", back),
        )
        if ids
    ]
    lines = (f"  {sign} try {id}: {ideas.get(id)}" for sign, ids in (("-", gone), ("+", back)) for id in ids)
    return [", and ".join(parts).capitalize(), *lines]


def of_noise(gate: Gate, score: float, settings: Settings) -> str:
    start = f"{settings.metric or 'score'} is {settings.as_metric(score):.6g}"
    if gate.noise is None:
        return f"{start}, and was the same in {gate.count} evaluations. So one evaluation will tell any gain."
    deviation = gate.noise.at(score)
    least = 1.96 * deviation * (2 / gate.repeats) ** 0.5
    share = f" ({100 * least / abs(score):.2g}%)" if least < abs(score) else ""
    return (
        f"{start}, with noise of about {deviation:.2g} (one standard deviation, from {gate.count} "
        f"evaluations).\nA gain under {least:.2g}{share} cannot be told apart from that noise, even with all "
        f"{gate.repeats} repeats. A gain of {4 * deviation:.2g} is clear at once."
    )


def of_time(gate: Gate, evaluation_s: float) -> str:
    said = f"An evaluation takes {duration(evaluation_s)}."
    if gate.noise is None or gate.repeats <= _FEW_REPEATS or evaluation_s < _SLOW_S:
        return said
    return (
        f"{said} A try needs 1 for a clear loss, 3 for a clear gain, and up to {2 * gate.repeats} for a "
        f"close call. For more ideas a night, set repeats = {_FEW_REPEATS} in evstore.toml and commit it."
    )


def for_agent(settings: Settings, watched: Sequence[str], usual_try_s: float) -> str:
    goal = f"{'Lower' if settings.minimizes else 'Raise'} {settings.metric or 'score'}"
    files = listed(watched) if len(watched) <= 6 else f"the files that match {', '.join(settings.watch)}"
    wait = f"A call may take {duration(usual_try_s)} or more, so give it time. " * (usual_try_s >= _SLOW_S)
    return (
        f'{goal} by editing {files}. Make one small change at a time, then run `evstore try -m "what you '
        'changed"` and read its answer. It measures the change, commits it if it is a real gain (keep), and '
        "otherwise puts the files back (discard, no-op or crash). If it says refused, undo what it names. Do "
        "not commit, reset or run the benchmark yourself, and do not edit the tests, the benchmark or "
        f"evstore.toml. {wait}If a call is cut short, repeat it. `evstore log` lists what has been tried. "
        "Keep trying new ideas until you are told to stop, and then run `evstore try --final`."
    )
