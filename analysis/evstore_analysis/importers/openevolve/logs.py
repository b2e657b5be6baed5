"""The log of OpenEvolve or SkyDiscover. It has every iteration, but no code and only rounded metrics."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from evstore_analysis.importers.attempts import SourceAttempt

DECIMALS = 4
_LINE = re.compile(
    r"^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) - (?:\S*openevolve|skydiscover)\S* - ([A-Z]+) - (.*)$", re.M
)
_MADE = re.compile(r"Iteration (\d{1,9}): (?:Program|Child) (\S+) (?:\(parent:|from parent) ([^\s)]+)")
_FAILED = re.compile(r"(?:\W+ )?Iteration (\d{1,9}) (?:(?:error|failed)(?: \[(\w+)\])?: |(?=timed out))(.*)")
_WARNED = re.compile(r"Iteration (\d{1,9}): ()(.*)")
_CRASHED = re.compile(r"All evaluation attempts failed for program (\S+)\. Last error: (.*)")
_CELL = re.compile(r"MAP-Elites cell (?:occupied|replaced)[^{]*(\{.*\})")
_EVALUATED = re.compile(r"Evaluated program (\S+) in \S+ (.*)")
_REJECTED = re.compile(r"Database rejected program (\S+)")
_MIGRATED = re.compile(r"Program (\S+) migrated to island (\d{1,9})")
_SEEDED = re.compile(r"Set random seed to (-?\d{1,18}) ")
_MODELS = re.compile(r"Initialized LLM (?:ensemble|pool) with models: (.*)")
_TOKENS = re.compile(r" \| tokens: (\d{1,18}) ")
_ENDED = re.compile(r"\W*((Evolution|Discovery process) complete|No valid programs found|Shutdown requested)")
_METRIC = re.compile(r"(?:^|, )([^=,]+)=(-?(?:\d+\.\d{4}|inf|nan)|True|False)(?=, |$)")


@dataclass
class Session:
    """One log file: a run, or the resumption of one. Its programs' metrics are rounded."""

    programs: dict[str, SourceAttempt] = field(default_factory=dict)
    migrants: dict[str, SourceAttempt] = field(default_factory=dict)
    """By the first characters of their ids, which is all that the log gives."""
    resumed: bool = False
    status: str | None = None
    random_seed: int | None = None
    models: list[str] = field(default_factory=list)
    elapsed_s: float = 0.0
    ended: datetime | None = None
    """The time of its last line, on the clock of the machine that wrote it."""
    features: set[str] = field(default_factory=set)
    errors: dict[str, str] = field(default_factory=dict)
    """Why the evaluation of each program crashed."""


class _LogReader:
    def __init__(self, number: int) -> None:
        self.session, self._number = Session(), number
        self._evaluated: dict[str, dict[str, object]] = {}
        self._last: SourceAttempt | None = None
        self._iteration = 0
        self._seeding = False

    def read(self, level: str, line: str) -> None:
        session = self.session
        if found := _MADE.match(line):
            self._iteration = int(found[1])
            self._last = self._add(SourceAttempt(found[2], found[3], "draw", admitted=True), line)
            if ". Metrics: " in line:
                self._last.metrics = _metrics(line.partition(". Metrics: ")[2].partition(" (Δ")[0])
        elif line.startswith("Metrics: ") and self._last is not None:
            self._last.metrics = _metrics(line.removeprefix("Metrics: "))
        elif found := _EVALUATED.match(line):
            self._evaluated[found[1]] = _metrics(found[2])
            if self._seeding:
                self._add(SourceAttempt(found[1], origin="seed", admitted=True), "")
            self._seeding = False
        elif found := _FAILED.match(line) or (_WARNED.match(line) if level == "WARNING" else None):
            self._iteration = int(found[1])
            # After a colon comes a server's or an exception's own text, which may quote a key.
            cause = re.split(r":| \| ", found[3], maxsplit=1)[0][:200]
            name = f"iteration-{found[1]}" + (f"-log-{self._number + 1}" if session.resumed else "")
            self._add(
                SourceAttempt(
                    name, None, "draw", operator=found[2] or None, failed=True, admitted=False, error=cause
                ),
                line,
            )
        elif found := _REJECTED.match(line):
            self._add(SourceAttempt(found[1], origin="draw", admitted=False), "")
        elif found := _MIGRATED.match(line):
            session.migrants[found[1]] = SourceAttempt(
                found[1], None, "copy", self._iteration, int(found[2]), admitted=True
            )
        else:
            self._read_progress(line)

    def _read_progress(self, line: str) -> None:
        session = self.session
        if found := _SEEDED.match(line):
            session.random_seed = int(found[1])
        elif (found := _MODELS.match(line)) and not session.models:
            session.models = re.findall(r"([^\s,]+) \(weight", found[1])
        elif found := re.match(r"Performing migration at iteration (\d{1,9})", line):
            self._iteration = int(found[1])
        elif found := _CELL.search(line):
            session.features.update(re.findall(r"'([^']+)':", found[1]))
        elif found := _CRASHED.match(line):
            session.errors[found[1]] = found[2]
        elif line.startswith("Adding initial program"):
            self._seeding = True
        elif line.startswith(("Initialized process parallel", "Starting process-based")):
            self._seeding = False
        elif line.startswith(("Resuming from checkpoint", "Skipping initial program")):
            session.resumed = True
        elif _ENDED.match(line) and session.status is None:
            session.status = "interrupted" if "Shutdown" in line else "finished"

    def _add(self, program: SourceAttempt, line: str) -> SourceAttempt:
        program.round, program.elapsed_s = self._iteration, self.session.elapsed_s
        program.metrics = self._evaluated.get(program.source_id)
        if found := _TOKENS.search(line):
            program.tokens = int(found[1])
        self.session.programs[program.source_id] = program
        return program


def read_log(text: str, number: int) -> Session:
    reader, began = _LogReader(number), None
    # A last line with no end was cut off by a kill, and may hold half a number.
    # That of a finished run names a JSON file, and is whole even if an editor took its end away.
    whole = text if text.endswith(("\n", ".json")) else text.rpartition("\n")[0]
    for stamp, level, line in _LINE.findall(whole):
        with suppress(ValueError):
            at = datetime.fromisoformat(stamp)
            began, reader.session.ended = began or at, at
            reader.session.elapsed_s = (at - began).total_seconds()
        reader.read(level, line.rstrip())
    return reader.session


def _metrics(text: str) -> dict[str, object]:
    return {
        name: value == "True" if value[0] in "TF" else float(value) for name, value in _METRIC.findall(text)
    }
