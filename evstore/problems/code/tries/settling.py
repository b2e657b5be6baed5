"""Bringing the working tree and the run into step: before a try, and after its decision."""

from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from evstore.errors import BadInput
from evstore.problems.code.editing.proposing import Proposal
from evstore.problems.code.git import ask
from evstore.problems.code.program import Program
from evstore.problems.code.running.listing import NOT_COPIED, Tree, within
from evstore.problems.code.running.outcomes import Form, Outcome
from evstore.problems.code.task import judges
from evstore.problems.code.task.taskfile import NAME
from evstore.problems.code.tries import surroundings, wording
from evstore.problems.code.tries.loop import Handed
from evstore.problems.code.tries.memo import Pending, Verdict, path_of
from evstore.problems.code.tries.sitting import Sitting
from evstore.problems.code.tries.surroundings import is_record

_EVALUATIONS_OF_A_NEW_JUDGE = 3


@dataclass(frozen=True)
class OtherChanges:
    """What the working tree holds beside an edit."""

    objection: str | None = None
    """Why nothing can be judged, if so."""
    left_out: list[str] = field(default_factory=list)


def begin(sitting: Sitting) -> OtherChanges:
    """Start the rig and measure the head if it is new, unless a protected file has changed."""
    worktree, memo, book = sitting.worktree, sitting.memo, sitting.book
    assert worktree.head is not None
    uncommitted, committed = worktree.uncommitted(), _committed_since(sitting)
    if NAME in uncommitted:
        return OtherChanges(wording.protected([NAME]))
    if (committed is None or NAME in committed) and (changes := sitting.changed_settings()):
        book.retune(changes)
    watch, unwatched = book.source.watch, sitting.unwatched_changes(uncommitted)
    tracked = [path for path, is_tracked in unwatched.items() if is_tracked]
    if protected := sorted(filter(watch.protects, tracked)):
        return OtherChanges(wording.protected(protected))
    if needed := _deleted_but_needed(sitting, uncommitted):
        return OtherChanges(f"The task cannot do without {wording.listed(needed)}. Undo the deletion.")

    live = sitting.start({**dict.fromkeys(unwatched), **worktree.read(worktree.head, tracked)})
    tree = live.rig.launcher.copies.tree
    marks = judges.marks_of(live.rig.task, tree)
    changed = set(judges.changed(book.settings.judges or book.spec.about["judges"], marks))
    changed = {NAME if name == judges.COMMAND else name for name in changed}
    by_commits = changed if committed is None else set(committed)
    if protected := sorted(path for path in changed if path in uncommitted or path not in by_commits):
        return OtherChanges(wording.protected(protected))
    if changed:
        book.retune({"judge": judges.judge_of(marks), "judges": marks})

    known, memo.commit = memo.commit, worktree.head
    others = surroundings.marks_of(sitting.task, tree, memo.uncommitted, unwatched)
    moved = committed is None or any(watch(path) or not is_record(path) for path in committed)
    is_new = moved or bool(changed) or memo.parent != book.state.parent
    if is_new or others != memo.others:
        memo.others, evaluations = others, _EVALUATIONS_OF_A_NEW_JUDGE if changed else 1
        proposal = _head(sitting, uncommitted)
        if moved:
            sitting.warn(
                f"The commit {proposal.summary} was not judged. It is the new parent, and is measured now."
            )
        elif not is_new:
            sitting.warn(
                "Files that are in no commit have changed, such as data, so the parent is measured again."
            )
            proposal = replace(proposal, summary="The same commit, after files that are in none had changed")
        _adopt(sitting, Handed("parent" if is_new else "data", proposal, evaluations))
    elif known != memo.commit:
        memo.save(worktree)
    live.rig.firsts["fitness"] = memo.first or Outcome(error="")
    return OtherChanges(left_out=_worth_naming(sitting, tree, list(unwatched)))


def _deleted_but_needed(sitting: Sitting, uncommitted: dict[str, bool]) -> list[str]:
    """The watched files that are gone, if that leaves no task: a command's script, or the whole program."""
    watched = filter(sitting.book.source.watch, uncommitted)
    gone = [path for path in watched if not (sitting.worktree.folder / path).exists()]
    with suppress(BadInput):
        if gone and sitting.files():
            return []
    return gone


def _worth_naming(sitting: Sitting, tree: Tree, unwatched: list[str]) -> list[str]:
    """The files among these paths, but for notes, logs and caches."""
    paths = filter(str.isprintable, within(tree.files, unwatched) | set(unwatched).difference(tree.folders))
    return [
        path
        for path in sorted(paths)
        if not (sitting.book.source.watch(path) or is_record(path)) and NOT_COPIED.isdisjoint(path.split("/"))
    ]


def _committed_since(sitting: Sitting) -> list[str] | None:
    """The files that commits have changed since the last call. None if that commit is gone."""
    worktree, known = sitting.worktree, sitting.memo.commit
    if worktree.head == known or worktree.head is None:
        return []
    return worktree.differing(known, worktree.head) if worktree.commit_of(known) else None


def _head(sitting: Sitting, uncommitted: dict[str, bool]) -> Proposal:
    title = ask(sitting.worktree.folder, "log", "-1", "--no-show-signature", "--format=%h %s", "HEAD")
    proposal = sitting.proposal(title, sitting.program(sitting.committed_files(uncommitted)))
    if proposal.error is not None:
        raise BadInput(f"The last commit cannot be the next parent. {proposal.error}")
    return proposal


def _adopt(sitting: Sitting, handed: Handed) -> None:
    """Measure the head, and make it the parent of the next edit."""
    worktree, memo, book = sitting.worktree, sitting.memo, sitting.book
    assert book.live is not None
    # It may print its metric as often as it likes, but a time stays in the run's unit.
    unit = memo.first.form.unit if memo.first else None
    book.live.rig.firsts["fitness"] = Outcome(score=0.0, form=Form(prints=0, unit=unit))
    sitting.let_go()
    book.play(handed)
    last, memo.parent = book.last_score(), book.state.parent
    memo.first = Outcome(score=last.score, form=replace(last.form, unit=unit or last.form.unit))
    memo.bookmark = book.write()
    memo.save(worktree)


def decide(sitting: Sitting, pending: Pending | None) -> list[str]:
    """Put the round into the store, and then carry it out. Returns what the user should hear of that."""
    if pending is not None:
        memo, task = sitting.memo, sitting.task
        if surroundings.reaches_the_real_folder(task):  # what the evaluations wrote there is no news
            left_out = sitting.unwatched_changes(sitting.worktree.uncommitted())
            memo.others = surroundings.marks_of(task, judges.tree_of(task), memo.uncommitted, left_out)
        memo.pending = pending
        memo.save(sitting.worktree)
    sitting.memo.bookmark = sitting.book.write()
    return [] if pending is None else _carry_out(sitting, pending)


def _carry_out(sitting: Sitting, pending: Pending) -> list[str]:
    worktree, memo, book = sitting.worktree, sitting.memo, sitting.book
    parent, found, wanted = (book.programs[id] for id in (pending.parent, pending.found, pending.wanted))
    if not worktree.is_at(memo.commit, pending.commit):
        return ["The head moved meanwhile, so nothing was committed or put back."]
    path_of(worktree, memo.branch).touch()  # a lock of git's that is taken from now on is ours
    if pending.commit is None:
        worktree.unstage(memo.commit, book.source.between(parent, found))
    others = worktree.put(book.source.between(found, wanted), memo.commit)
    if pending.commit is not None:
        worktree.advance(memo.commit, pending.commit, book.source.between(parent, wanted))
        memo.commit, memo.parent = pending.commit, pending.wanted
    return [f"Changed meanwhile, and so left as it is: {', '.join(others)}."] if others else []


def finish(sitting: Sitting) -> None:
    """Call it once the user has heard the outcome."""
    sitting.memo.pending = None
    sitting.memo.save(sitting.worktree)


def recover(sitting: Sitting) -> Verdict | None:
    """Finish what a killed call had decided. Returns its verdict, if the working tree holds no other edit."""
    worktree, book, pending = sitting.worktree, sitting.book, sitting.memo.pending
    if pending is None:
        return None
    ((proved_at,),) = sitting.log.query("closed_at", run=book.run)
    if not (pending.round < book.position.round if pending.verdict else pending.round == proved_at):
        finish(sitting)
        return None
    worktree.free_locks(path_of(worktree, sitting.memo.branch).stat().st_mtime)
    book.load(sitting.log, (pending.parent, pending.found, pending.wanted))
    now: Program = sitting.program(sitting.files())
    found, wanted = (book.source.between(now, book.programs[id]) for id in (pending.found, pending.wanted))
    is_same = found.keys().isdisjoint(wanted)
    # To take half of a new edit back would break it.
    notes = _carry_out(sitting, pending) if is_same or pending.commit is not None else []
    sitting.look_again()
    if is_same and pending.verdict is not None:
        return replace(pending.verdict, detail="\n".join(filter(None, (pending.verdict.detail, *notes))))
    if pending.verdict is not None:
        sitting.warn(
            f"The last call was cut short. Its try {pending.verdict.id} came to: {pending.verdict.outcome}."
        )
    finish(sitting)
    return None
