"""What is in no commit and may bear on a score, such as ignored data. It can change the parent's too."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from evstore.problems.code.running.listing import Tree, looks_built, within
from evstore.problems.code.task import commands, judges
from evstore.problems.code.task.definition import Task

_RECORDS = ("", ".txt", ".tsv", ".csv", ".json", ".jsonl")


def is_record(path: str) -> bool:
    """Whether a file is named as notes and logs are, on which no score depends."""
    name = PurePosixPath(path.lower())
    return name.suffix in (".log", ".md", ".out") or (
        name.stem in ("results", "notes") and name.suffix in _RECORDS
    )


def reaches_the_real_folder(task: Task) -> bool:
    """Whether an evaluation can see, or write to, more than its copy."""
    return commands.names(task.commands["fitness"], "task")


def marks_of(task: Task, tree: Tree, own: Iterable[str], left_out: Iterable[str] = ()) -> list[str]:
    """A mark of each such file.

    Args:
        own: What the user had not committed when the loop began. Copies hold it.
        left_out: Later changes that are no part of an edit. Copies lack them, but the real folder does not.
    """
    roots = [*own, *(left_out if reaches_the_real_folder(task) else ())]
    watch, files = task.settings.watched, tree.files
    paths = tree.ignored.intersection(files) | {path for path in within(files, roots) if not watch(path)}
    telling = (path for path in paths if not is_record(path) and not looks_built(path, files[path].st_mode))
    linked = {path: (task.folder / path).stat() for path in task.linked}
    return judges.stamp_marks({path: files[path] for path in telling} | tree.shared | linked)
