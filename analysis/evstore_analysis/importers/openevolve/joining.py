"""Joining what the logs and the checkpoints say of each program, and telling a folder's runs apart."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from evstore_analysis.importers.attempts import SourceAttempt
from evstore_analysis.importers.openevolve.logs import DECIMALS, Session

SHORT_ID = 8


@dataclass
class Evolution:
    """One run, with each time that it was resumed."""

    sessions: list[Session] = field(default_factory=list)
    programs: dict[str, SourceAttempt] = field(default_factory=dict)
    migrants: dict[str, SourceAttempt] = field(default_factory=dict)

    def knows(self, id: str | None) -> bool:
        return id is not None and (id in self.programs or id[:SHORT_ID] in self.migrants)

    def completed(self) -> list[SourceAttempt]:
        """The programs by iteration, each with what its copies tell of it."""
        programs = self.programs
        errors = {id: error for session in self.sessions for id, error in session.errors.items()}
        for program in programs.values():
            if migrant := self.migrants.get(program.source_id[:SHORT_ID]):
                program.origin, program.round = "copy", migrant.round
                program.learn(migrant)
            program.origin = program.origin or ("draw" if program.parent or program.round else "seed")
            program.detail = program.detail or errors.get(program.source_id)
        for copy in (program for program in programs.values() if program.origin == "copy"):
            if original := programs.get(copy.parent or ""):
                _improve(original, SourceAttempt("", content=copy.content, metrics=copy.metrics))
                copy.round = max(copy.round or 0, original.round or 0)
        return sorted(
            programs.values(), key=lambda p: (p.round or 0, p.origin == "copy", p.elapsed_s or 0, p.source_id)
        )


def evolutions(sessions: list[Session], accounts: Iterable[SourceAttempt]) -> list[Evolution]:
    """The runs that hold a program. `accounts` are what the checkpoints say."""
    saved: dict[str, SourceAttempt] = {}
    for account in accounts:
        saved.setdefault(account.source_id, account).learn(account)
    runs = _logged([_with_whole_ids(session, saved) for session in sessions])
    for program in sorted(saved.values(), key=lambda program: program.timestamp or math.inf):
        home = next(
            (run for id in (program.source_id, program.parent) for run in runs if run.knows(id)), None
        )
        # Of a parent that was never saved or logged, a child knows only the metrics.
        if home is None and program.origin is None and program.content is None:
            continue
        _improve((home or runs[-1]).programs.setdefault(program.source_id, program), program)
    for run in runs:
        for id in {program.parent for program in run.programs.values()} - run.programs.keys():
            if id is not None and run.knows(id):
                run.programs[id] = SourceAttempt(id)
    return [run for run in runs if run.programs]


def _improve(known: SourceAttempt, saved: SourceAttempt) -> None:
    """What was saved goes before what was logged, which is rounded."""
    if known.decimals is not None and saved.metrics is not None:
        known.metrics, known.decimals = saved.metrics, None
    if saved.origin is not None:
        known.origin, known.parent = saved.origin, saved.parent
        known.round = known.round if saved.round is None else saved.round
    known.learn(saved)


def _with_whole_ids(session: Session, saved: Iterable[str]) -> Session:
    """Some of SkyDiscover's searches log only the start of an id."""
    whole = {id[:SHORT_ID]: id for id in (*session.programs, *saved) if len(id) > SHORT_ID}
    for program in session.programs.values():
        program.source_id = whole.get(program.source_id, program.source_id)
        program.parent = whole.get(program.parent or "", program.parent)
        program.decimals = DECIMALS
    session.programs = {program.source_id: program for program in session.programs.values()}
    return session


def _logged(sessions: list[Session]) -> list[Evolution]:
    runs: list[Evolution] = []
    for session in (session for session in sessions if session.programs):
        if session.resumed and runs:
            parents = (program.parent for program in session.programs.values())
            run = next((run for parent in parents for run in runs if run.knows(parent)), runs[-1])
        else:
            runs.append(run := Evolution())
        earlier_s = sum(earlier.elapsed_s for earlier in run.sessions)
        for program in session.programs.values():
            program.elapsed_s = (program.elapsed_s or 0) + earlier_s
        run.sessions.append(session)
        run.programs |= session.programs
        run.migrants |= session.migrants
    return runs or [Evolution()]
