"""A ShinkaEvolve results folder: its SQLite database, or without that its `gen_N` folders."""

import re
from pathlib import Path

from evstore.importing import SourceRun
from evstore_analysis.importers.attempts import SourceAttempt, origins_note, run_of
from evstore_analysis.importers.folders import Folder, NothingYet
from evstore_analysis.importers.shinka.database import SCORE, stored_attempts
from evstore_analysis.importers.shinka.generations import add_errors, generation_attempts

_DATABASES = ("programs.sqlite", "evolution_db.sqlite")


def recognises(path: Path) -> bool:
    if path.is_file():
        return path.suffix == ".sqlite"
    return any(Folder(path).files(pattern) for pattern in (*_DATABASES, "gen_[0-9]*/main.*"))


def read(path: Path) -> SourceRun:
    folder = Folder(path.parent if path.is_file() else path)
    databases = [path] if path.is_file() else [file for name in _DATABASES for file in folder.files(name)]
    notes = []
    if databases:
        attempts = stored_attempts(databases[0])
        add_errors(attempts, folder)
    else:
        attempts = generation_attempts(folder)
        notes.append("There is no database, so a parent is the first program that equals original.*.")
    if not attempts:
        raise NothingYet("It holds no program yet.")
    attempts.sort(key=lambda attempt: (attempt.round, attempt.origin == "copy", attempt.source_id))
    # A results folder is often named by its time alone, inside one that names the experiment.
    has_words = re.search("[a-zA-Z]", folder.path.name)
    return run_of(
        attempts,
        name=folder.path.name if has_words else "-".join(folder.path.parts[-2:]),
        format="shinka",
        objective=SCORE,
        higher_is_better=True,
        no_op="content",
        unique_ids=bool(databases),
        best=_best(attempts, folder),
        suffix=next((file.suffix for file in folder.files("gen_0/main.*")), None),
        configs=folder.texts("*.yaml"),
        notes=[origins_note(attempts), *notes],
    )


def _best(attempts: list[SourceAttempt], folder: Folder) -> str | None:
    code = folder.text("best/main.*")
    return next((attempt.source_id for attempt in attempts if code and attempt.content == code), None)
