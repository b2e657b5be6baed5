"""The events that decide a candidate of a search by score, and those that follow for the pool."""

from msgspec.structs import replace

from evstore.events import Chosen, Evicted
from evstore.events.batch import Batch
from evstore.events.code import Gated, Judged, Reviewed
from evstore.problems.code.editing import history
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.loops.asking import SOURCE, Search
from evstore.problems.code.loops.board import ScoreBoard, ScoreState, Work
from evstore.problems.code.loops.combining import CONFLICT, add_steps
from evstore.problems.code.loops.drafting import NO_REPLY, REPEAT, USER, add_draw
from evstore.problems.code.loops.ideas import ACTIVE, EVICTED, PROMOTED
from evstore.problems.code.loops.jobs import Made
from evstore.problems.code.loops.trials import admission, measures_of, outcome_of
from evstore.rules.gate import FITNESS, KEEP, STACK, finite
from evstore.rules.pool import survivors
from evstore.search.outside import Outside


def concluded(search: Search, state: ScoreState, work: Work, made: Made, outside: Outside) -> Batch:
    """For work whose draft has a `stop`, or whose trial has its final verdict."""
    events, round = Batch(), outside.round
    assigned, draft = work.assigned, made.draft
    ruling = None if draft.stop else work.trial
    outcome, detail = draft.stop or "", None if draft.stop == REPEAT else draft.detail
    if ruling is not None and work.telling is not None:
        outcome, detail = outcome_of(ruling, work.telling)
    loss, gain = (ruling.loss, ruling.gain) if ruling else _as_before(state, work, made)
    measures = measures_of(search, loss, work.telling, state.names, events)
    figures = {"loss": loss, "gain": gain, "measures": measures}
    judged = Judged(
        round=round,
        id=assigned.id,
        improvement=None,
        phase=FITNESS,
        outcome=outcome,
        detail=draft.told(detail),
    )
    if assigned.operator == STACK:
        add_steps(search, events, made.steps, STACK, round, assigned.id, assigned.parent, **figures)
        if outcome != CONFLICT:
            events.add(replace(judged, phase=STACK))
        unfit = {edit.id for edit, step in made.steps if step.error is not None}
        events.add(*(_again(search, idea, round) for idea in state.ideas if idea.id in unfit))
    else:
        place = {"lane": assigned.lane, "parent": assigned.parent, "donor": assigned.donor}
        add_draw(search, events, draft, round=round, id=assigned.id, **place, **figures)
        idea = None if assigned.idea is None else state.ideas[assigned.idea]
        program, diff = draft.proposal.program, None
        if program is not None and (draft.operator not in MUTATIONS or outcome == KEEP):
            diff = history.diff(search.source, outside.contents[assigned.parent], program) or None
        summary = "Your own candidate." if draft.operator == USER else draft.proposal.summary
        events.add(replace(judged, improvement=idea and idea.improvement, summary=summary, diff=diff))
        if idea is not None:
            tried = replace(
                idea, round=round, id=assigned.id, status=PROMOTED if outcome == KEEP else EVICTED
            )
            events.add(_again(search, tried, round) if outcome == NO_REPLY else tried)
    if ruling is not None:
        same = bool(draft.proposal.same_as_parent)
        events.add(*admission(search, ruling, is_draw=assigned.lane is not None, same_as_parent=same))
    return events


def settled(search: Search, board: ScoreBoard, round: int) -> Batch:
    """Choose the best, and evict what fails or no longer fits."""
    state, events = board.state, Batch()
    working = [member for member in board.ranked if not board.gate.is_failing(member.id)] or board.ranked
    best = state.members[state.best]
    if best not in working or working[0].score > best.score:
        best = working[0]
        events.add(Chosen(round=round, id=best.id, score=search.settings.as_metric(best.score), root=SOURCE))
    # A source that is back because all else has failed was evicted once, and cannot be again.
    spared = {best.id, *([SOURCE] if state.source_left else [])}
    kept = survivors({member.id: member.score for member in working}, search.settings.pool_size, spared)
    for id in state.pool:
        if id not in kept:
            reason = "failed a check" if board.gate.is_failing(id) else "crowded out"
            events.add(Evicted(round=round, id=id, reason=reason))
    return events


def with_bar(board: ScoreBoard, trial: Gated) -> Gated:
    """A step down may lead off a local peak, if it is still above the pool's worst."""
    worst = board.state.members[board.state.pool[-1]]
    return replace(trial, bar=0.0 - worst.score if trial.phase == FITNESS else None)


def _as_before(state: ScoreState, work: Work, made: Made) -> tuple[float | None, float | None]:
    """The loss and gain of a program that was tried before."""
    fingerprint = made.draft.proposal.fingerprint
    if made.draft.stop != REPEAT or fingerprint is None or fingerprint not in state.seen:
        return None, None
    loss = state.seen[fingerprint][1]
    return loss, None if loss is None else finite(0.0 - loss - state.members[work.assigned.parent].score)


def _again(search: Search, idea: Reviewed, round: int) -> Reviewed:
    """An idea that came to nothing through no fault of its own waits for another draw."""
    retries = idea.retry_count + 1
    status = ACTIVE if retries < search.settings.retry_limit else EVICTED
    return replace(idea, round=round, retry_count=retries, status=status)
