"""A run's result as a git branch, with a commit for each edit that it holds."""

from contextlib import suppress
from pathlib import Path

from evstore.errors import BadInput
from evstore.problems.code.contents import ProgramContents
from evstore.problems.code.editing.merging import Conflict, stack
from evstore.problems.code.git import ask
from evstore.problems.code.kind import stored
from evstore.problems.code.program import Files, Program
from evstore.problems.code.repository import Repository, gain_words, subject
from evstore.search.rebuild import rebuild
from evstore.store.reader import Reader

_COMMITS_SEARCHED = 200


def write_branch(reader: Reader, run: str, best: int, name: str, task: Path | None) -> tuple[Path, int]:
    """Returns the repository, and the number of edits. `task` is where the run's task folder is now."""
    spec = reader.spec(run)
    settings, source = stored(spec)
    edits = reader.query("branch_edits", run=run)
    ids = [best, *(id for edit in edits for id in edit[:2])]
    programs = dict(rebuild(reader, run, ProgramContents(source), ids))
    if programs[best] == Program():
        raise BadInput(f"Run {run!r} kept no edit, so there is nothing to commit.")
    repository = Repository(task or _folder(spec.about.get("target"), source.first))
    repository.check_new_branch(name)
    tip, held = _base(repository, source.first, run), Program()
    proofs = reader.query("branch_proof", run=run)
    for place, (id, parent, idea, *gain) in enumerate(edits, 1):
        after = programs[best]
        if place < len(edits):
            try:
                after = stack(source, programs[parent], held, programs[id])
            except Conflict:  # it needs an edit that was taken out, so it comes with the last commit
                after = held
        lines = [f"Candidate {id} of the evstore run {run}."]
        if gain[0] is not None:
            lines.append(f"Gain in {settings.metric or 'score'} over its parent: {gain_words(*gain)}.")
        if place == len(edits) and proofs:
            lines.append(f"Gain of the whole branch, measured afresh: {gain_words(*proofs[0])}.")
        changes = {path: new for path, (_, new) in source.between(held, after).items()}
        message = f"{subject(idea or f'Edit {id}')}\n\n" + "\n".join(lines) + "\n"
        tip, held = repository.commit(repository.tree(tip, changes), tip, message), after
    repository.point(f"refs/heads/{name}", tip, None, "evstore export")
    return repository.top, len(edits)


def _folder(target: object, files: Files) -> Path:
    """The one that the run names if it is in this repository, then this one, then that one elsewhere."""
    named, here = Path(str(target)), Path.cwd()
    top = ask(here, "rev-parse", "--show-toplevel")
    first = [named] if top and named.is_relative_to(top) else []
    for folder in (*first, *([here] if top else []), named):
        with suppress(OSError, ValueError):  # a store's path may be anything
            if folder == folder.resolve() and any((folder / path).exists() for path in files):
                return folder
    raise BadInput("The run's task folder is not where it was. Name it with --task, or run this in it.")


def _base(repository: Repository, files: Files, run: str) -> str:
    """The latest commit that holds the source as the run found it. Failing that, a new one that does."""
    head = repository.commit_of("HEAD")
    tree = repository.tree(head, files)
    recent = ask(repository.folder, "rev-list", "--first-parent", f"-{_COMMITS_SEARCHED}", "HEAD")
    for commit in recent.split():
        if files.keys().isdisjoint(repository.differing(commit, tree)):
            return commit
    return repository.commit(tree, head, f"The source as the evstore run {run} found it\n")
