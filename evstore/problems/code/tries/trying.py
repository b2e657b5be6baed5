"""`evstore try`: judge the working tree's edit, prove the branch, or bring an edit back."""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from evstore.errors import BadInput
from evstore.events import Drawn
from evstore.events.batch import Batch
from evstore.events.code import Gated, Judged, Measured, Proved
from evstore.problems.code.editing.merging import Conflict, stack
from evstore.problems.code.editing.proposing import Proposal
from evstore.problems.code.loops.asking import SOURCE
from evstore.problems.code.loops.drafting import NULL, REFUSED, REPEAT
from evstore.problems.code.tries import settling, wording
from evstore.problems.code.tries.loop import Handed, TryState
from evstore.problems.code.tries.memo import Pending, Verdict
from evstore.problems.code.tries.sitting import Sitting, Warn, sitting_in
from evstore.rules.gate import KEEP, PRUNE, STACK

_MOST_NAMED = 20


def try_edit(
    folder: Path, idea: str, answer: Callable[[Verdict], None], warn: Warn, *, again: bool = False
) -> None:
    """Judge the uncommitted edit of the task at or above `folder`, then commit it or take it back.

    Args:
        idea: What the edit does, for the log and the commit.
        answer: Is given the verdict. If the process is killed before that, the next call gives it.
        again: Measure even an edit that was tried before.
    """
    with sitting_in(folder, warn) as sitting:
        answer(settling.recover(sitting) or _judged(sitting, idea, again))
        settling.finish(sitting)


def _judged(sitting: Sitting, idea: str, again: bool) -> Verdict:
    book, worktree = sitting.book, sitting.worktree
    before, proposal = book.position.round, _proposal(sitting, idea)
    round, parent, id = book.position.round, book.state.parent, book.state.next_id
    again |= round > before  # something has changed, and with it perhaps the answer
    rows = (
        []
        if again
        else sitting.log.query("tried", run=book.run, parent=parent, fingerprint=proposal.fingerprint)
    )
    earlier = Verdict(*rows[0]) if rows and not proposal.same_as_parent else None
    sitting.let_go()
    events = book.play(Handed("edit", proposal, tried=earlier.id if earlier else None))
    verdict, pending = _verdict(events, earlier), None
    versions = (
        {} if proposal.program is None else book.source.between(book.programs[parent], proposal.program)
    )
    said = [*wording.of_outcome(verdict, events, earlier, book.settings, bool(versions))]
    if verdict.outcome == KEEP:
        message = wording.commit_message(proposal.summary or "", verdict, book.settings, book.run)
        commit = worktree.commit_of_edit(sitting.memo.commit, versions, message)
        said.append(f"Committed as {commit[:7]}{' on a detached head' * (worktree.branch is None)}.")
        pending = Pending(round, parent, id, id, commit)
    elif verdict.outcome == REFUSED:
        said.append("Your files are as you left them.")
    elif versions:
        said.append(f"The watched files are put back. To get the edit again: evstore try --restore {id}")
        pending = Pending(round, parent, id, parent)
    if proposal.left_out:
        said.append(f"Left out, as it is not watched: {wording.listed(proposal.left_out)}.")
    verdict = replace(verdict, detail="\n".join(said))
    notes = settling.decide(sitting, pending and replace(pending, verdict=verdict))
    return replace(verdict, detail="\n".join([*said, *notes]))


def _proposal(sitting: Sitting, idea: str) -> Proposal:
    book, others = sitting.book, settling.begin(sitting)
    if others.objection is not None:
        return sitting.refusal(idea, others.objection)
    program = sitting.program(sitting.files())
    if strangers := sitting.worktree.cannot_commit(book.source.between(book.parent, program)):
        why = f"{', '.join(strangers)} is behind a link or in a submodule, so no commit here can hold it."
        return sitting.refusal(idea, why)
    return sitting.proposal(idea, program, others.left_out[:_MOST_NAMED])


def _verdict(events: Batch, earlier: Verdict | None) -> Verdict:
    (judged,) = events.events(Judged)
    if judged.outcome == REPEAT and earlier is not None:
        return replace(earlier, id=judged.id, evaluations=0)
    verdict = Verdict(judged.id, "no-op" if judged.outcome == NULL else judged.outcome, detail=judged.detail)
    for ruling in events.events(Gated)[-1:]:
        figures = {name: getattr(ruling, name) for name in ("gain", "low", "high")}
        verdict = replace(verdict, evaluations=len(events.events(Measured)), **figures)
    return verdict


def prove_branch(folder: Path, answer: Callable[[dict[str, object], list[str]], None], warn: Warn) -> None:
    """Weigh the doubtful edits again, and measure the branch afresh beside where it began.

    `answer` is given the proof's figures, and the same in words.
    """
    with sitting_in(folder, warn) as sitting:
        book, memo = sitting.book, sitting.memo
        if settling.recover(sitting):
            settling.finish(sitting)
        if sitting.has_an_edit():
            raise BadInput("The watched files have an edit. Have it judged first: evstore try -m IDEA")
        proof = next(reversed(sitting.log.events(Proved, book.run)), None)
        is_proved = proof and proof.round == book.position.round and sitting.worktree.head == memo.commit
        if not is_proved and (objection := settling.begin(sitting).objection):
            raise BadInput(objection)
        proof, notes = (proof, []) if proof and proof.round == book.position.round else _proved(sitting)
        lines = [*wording.of_proof(proof, book.settings, sitting.store, book.run), *notes]
        figures = {name: value for name, value in msgspec.structs.asdict(proof).items() if name != "round"}
        answer(figures, lines)
        settling.finish(sitting)
        sitting.closing.close()
        sitting.drop_copy()


def _proved(sitting: Sitting) -> tuple[Proved, list[str]]:
    book, parent = sitting.book, sitting.book.state.parent
    book.load(sitting.log, [SOURCE, *book.loop().alive(book.state)])
    ideas = dict(sitting.log.query("try_ideas", run=book.run))
    sitting.let_go()
    events = book.prove()
    (proved,), pending, notes = events.events(Proved), None, []
    versions = book.source.between(book.parent, book.programs[proved.id])
    # What a refuted result falls back to may lack a person's commits, so that never changes the branch.
    if versions and proved.rejected is None:
        gone, back = _reconsidered(book.state, events, proved.id)
        title, *listed = wording.of_changes(gone, back, ideas)
        message = "\n".join([title, "", *listed, ""])
        commit = sitting.worktree.commit_of_edit(sitting.memo.commit, versions, message)
        pending = Pending(book.position.round, parent, parent, proved.id, commit)
        notes = [f"{commit[:7]}: {title}", *listed]
    return proved, notes + settling.decide(sitting, pending)


def _reconsidered(state: TryState, events: Batch, result: int) -> tuple[list[int], list[int]]:
    """The tries that the proof took out on its way to `result`, and those that it brought back."""
    if result == SOURCE:
        return [edit.id for edit in state.edits], []
    made, steps = {one.id: one for one in events.events(Drawn)}, []
    while result in made:
        steps.append(made[result])
        result = made[result].parent or SOURCE
    gone, back = ({one.donor or 0 for one in steps if one.operator == step} for step in (PRUNE, STACK))
    return sorted(gone - back), sorted(back - gone)


def restore_edit(folder: Path, id: int, warn: Warn) -> list[str]:
    """Make try `id`'s edit again in the working tree, on top of what is there. Returns the files."""
    with sitting_in(folder, warn) as sitting:
        book = sitting.book
        if settling.recover(sitting):
            settling.finish(sitting)
        rows = sitting.log.query("try_parent", run=book.run, id=min(max(id, -1), 2**62))
        book.load(sitting.log, [id, rows[0][0]] if rows else [])
        if not rows or id not in book.programs:
            raise BadInput(f"Run {book.run!r} holds no edit {id}. `evstore log` lists the tries.")
        now = sitting.program(sitting.files())
        try:
            wanted = stack(book.source, book.programs[rows[0][0]], now, book.programs[id])
        except Conflict as path:
            export = wording.export_command(sitting.store, book.run, id)
            raise BadInput(
                f"The lines of {path} that try {id} edited have changed since. For its whole files: {export}"
            ) from None
        versions = book.source.between(now, wanted)
        return sorted(versions.keys() - sitting.worktree.put(versions, sitting.memo.commit))
