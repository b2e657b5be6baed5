"""Bringing the working tree and the run into step: before a try, and after its decision."""

from msgspec.structs import replace

from evstore.errors import BadInput
from evstore.problems.code.git import ask
from evstore.problems.code.program import Program
from evstore.problems.code.running.outcomes import Outcome
from evstore.problems.code.task import judges
from evstore.problems.code.task.taskfile import NAME
from evstore.problems.code.tries.loop import Handed
from evstore.problems.code.tries.memo import Pending, Verdict, path_of
from evstore.problems.code.tries.sitting import Sitting, first_of, is_record, untracked_marks

_EVALUATIONS_OF_A_NEW_JUDGE = 3


def begin(sitting: Sitting) -> tuple[list[str], list[str]]:
    """Start the rig, and measure the head if it is new.

    Returns the protected files that have uncommitted changes, and the other files that are left out.
    """
    worktree, memo, book = sitting.worktree, sitting.memo, sitting.book
    assert worktree.head is not None
    uncommitted, committed = worktree.uncommitted(), _committed_since(sitting)
    known, memo.commit = memo.commit, worktree.head
    pinned = sitting.left_out(uncommitted)
    if NAME not in uncommitted and (changes := sitting.changed_settings()):
        book.retune(changes)
    live = sitting.start(pinned)
    tree, watch = live.rig.launcher.copies.tree, book.source.watch
    marks = judges.marks_of(live.rig.task, tree)
    changed = set(judges.changed(book.settings.judges or book.spec.about["judges"], marks))
    changed = {NAME if name == judges.COMMAND else name for name in changed}
    touched = {path for path, content in pinned.items() if content is not None and watch.protects(path)}
    offenders = touched | (changed - (changed if committed is None else set(committed)))
    offenders |= {*changed, NAME} & uncommitted.keys()
    roots = tuple(f"{path}/" for path in pinned)
    new = {path for path in tree.files if f"{path}/".startswith(roots) and not watch(path)}
    left_out = [path for path in sorted({*new, *(pinned.keys() - tree.folders)}) if not is_record(path)]
    if offenders:
        memo.commit = known
        return sorted(offenders), []
    others = untracked_marks(worktree, tree, memo)
    if changed:
        book.retune({"judge": judges.judge_of(marks), "judges": marks})
    moved = committed is None or not all(is_record(path) and not watch(path) for path in committed)
    if moved or changed or memo.parent != book.state.parent or not set(memo.others) <= set(others):
        _adopt(sitting, uncommitted, _EVALUATIONS_OF_A_NEW_JUDGE if changed else 1, moved)
    if (known, memo.others) != (memo.commit, others):
        memo.others = others
        memo.save(worktree)
    live.rig.firsts["fitness"] = memo.first or Outcome(error="")
    return [], left_out


def _committed_since(sitting: Sitting) -> list[str] | None:
    """The files that commits have changed since the last call. None if that commit is gone."""
    worktree, known = sitting.worktree, sitting.memo.commit
    if worktree.head == known or worktree.head is None:
        return []
    return worktree.differing(known, worktree.head) if worktree.commit_of(known) else None


def _adopt(sitting: Sitting, uncommitted: dict[str, bool], evaluations: int, moved: bool) -> None:
    """Make the head the parent of the next edit."""
    worktree, memo, book, files = sitting.worktree, sitting.memo, sitting.book, sitting.files()
    assert book.live is not None
    roots = tuple(f"{path}/" for path in uncommitted)
    edited = {
        path for path in (*files, *uncommitted) if f"{path}/".startswith(roots) and book.source.watch(path)
    }
    at_head = {**files, **worktree.read(memo.commit, edited)}
    program = sitting.program({path: data for path, data in at_head.items() if data is not None})
    title = ask(worktree.folder, "log", "-1", "--no-show-signature", "--format=%h %s", memo.commit)
    proposal = book.live.proposer.from_agent(book.parent, Outcome(text=title, program=program))
    if proposal.error is not None:
        raise BadInput(f"The last commit cannot be the next parent. {proposal.error}")
    if moved:
        sitting.warn(
            f"The commit {proposal.summary} was not judged. It is the new parent, and is measured now."
        )
    book.live.rig.firsts["fitness"] = Outcome(error="")  # it may print its metric as it likes
    sitting.let_go()
    book.play(Handed("parent", proposal, evaluations))
    memo.first, memo.parent = first_of(book), book.state.parent
    book.write(sitting.warn)
    memo.save(worktree)


def decide(sitting: Sitting, pending: Pending | None) -> list[str]:
    """Put the round into the store, and then carry it out. Returns what the user should hear of that."""
    if pending is not None:
        sitting.memo.pending = pending
        sitting.memo.save(sitting.worktree)
    sitting.book.write(sitting.warn)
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
    if sitting.memo.pending is not None:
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
