"""Child processes with limits on time, memory and output. The other end is `child/supervisor.py`."""

import contextlib
import json
import os
import re
import secrets
import select
import signal
import subprocess
import tempfile
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

import psutil

from evstore.errors import Stopped

TAIL_BYTES = 1 << 20
"""Of each stream, this much of the end is kept."""

_SCRIPT = Path(__file__).resolve().parent / "child" / "supervisor.py"
_WARM_UP_S = 600


@dataclass(frozen=True)
class Limits:
    timeout_s: float
    memory_mb: float
    output_mb: float


@dataclass
class Ran:
    """`fault` says why the job failed, as in "exited with status 1". It is None if the job did not."""

    fault: str | None = None
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    result: dict[str, Any] | None = None
    status: int | None = None


class Supervisor:
    """Runs one job at a time. Its processes and its scratch folder end with it, or with this process."""

    def __init__(self, python: str, environment: Mapping[str, str], warm: Sequence[str] = ()) -> None:
        self.scratch = Path(_scratch_prefix() + secrets.token_hex(6))
        their_lifeline, lifeline = os.pipe()
        their_requests, self._requests = os.pipe()
        self._replies, their_replies = os.pipe()
        self._stdout, their_stdout = os.pipe()
        self._stderr, their_stderr = os.pipe()
        theirs = (their_lifeline, their_requests, their_replies)
        guard = subprocess.Popen(
            [python, _SCRIPT, *map(str, theirs), self.scratch, *warm],
            stdin=subprocess.DEVNULL,
            stdout=their_stdout,
            stderr=their_stderr,
            pass_fds=theirs,
            env={**environment, "TMPDIR": str(self.scratch / "tmp")},
            start_new_session=True,
        )
        for end in (*theirs, their_stdout, their_stderr):
            os.close(end)
        ours = (self._replies, self._stdout, self._stderr)
        self.close = weakref.finalize(self, _end, guard, lifeline, (self._requests, *ours))
        self._poll = select.poll()
        for end in ours:
            self._poll.register(end, select.POLLIN)
        self._server = guard.pid

    def start(self, limits: Limits, abandoned: Event) -> Ran:
        return self._watch(Limits(_WARM_UP_S, limits.memory_mb, limits.output_mb), abandoned)

    def run(self, request: dict[str, Any], limits: Limits, abandoned: Event) -> Ran:
        data = json.dumps(request).encode() + b"\n"
        with contextlib.suppress(BrokenPipeError):  # the watch then finds the server gone
            while data:
                data = data[os.write(self._requests, data) :]
        return self._watch(limits, abandoned)

    def _watch(self, limits: Limits, abandoned: Event) -> Ran:
        ran = Ran()
        replies = bytearray()
        streams = {self._stdout: ran.stdout, self._stderr: ran.stderr, self._replies: replies}
        began = time.monotonic()
        look_at_s = 0.05
        printed = 0
        while ran.fault is None:
            # Output is written before the status is, so once the status is here the pipes hold the rest.
            ready = self._poll.poll(0 if ran.status is not None else 50)
            if ran.status is not None and not ready:
                ran.fault = _fault_of(ran.status)
                return ran
            for end, _ in ready:
                data = os.read(end, TAIL_BYTES)
                printed += len(data)
                streams[end] += data
                if end != self._replies:
                    del streams[end][:-TAIL_BYTES]
                elif not data:
                    ran.fault = "ended the process that ran it"
                elif data.endswith(b"\n"):
                    self._read(replies, ran)
            elapsed_s = time.monotonic() - began
            if printed > limits.output_mb * 2**20:
                ran.fault = f"printed more than {limits.output_mb:g} MB"
            elif ran.status is None and elapsed_s > limits.timeout_s:
                ran.fault = f"timed out after {limits.timeout_s:.4g} s"
            elif abandoned.is_set():
                self.close()
                raise Stopped
            elif elapsed_s > look_at_s:
                look_at_s = elapsed_s + min(0.05 + elapsed_s / 20, 0.5)
                if _memory_mb(self._server) > limits.memory_mb:
                    ran.fault = f"used more than {limits.memory_mb:g} MB of memory"
        self.close()
        return ran

    def _read(self, replies: bytearray, ran: Ran) -> None:
        for line in filter(None, replies.split(b"\n")):
            with contextlib.suppress(ValueError):
                message = json.loads(line)
                if "server" in message:
                    self._server, ran.status = message["server"], 0
                ran.status = message.get("status", ran.status)
                ran.result = message.get("result", ran.result)
        replies.clear()


class Supervisors:
    """Supervisors that are started when all others are busy, and used again."""

    def __init__(self, python: str, environment: Mapping[str, str], warm: Sequence[str] = ()) -> None:
        self._arguments = (python, environment, warm)
        self._idle: list[Supervisor] = []

    @contextlib.contextmanager
    def one(self, limits: Limits, abandoned: Event) -> Iterator[Supervisor]:
        try:
            supervisor = self._idle.pop()
        except IndexError:
            supervisor = Supervisor(*self._arguments)
            ran = supervisor.start(limits, abandoned)
            if ran.fault:
                said = ran.stderr.decode(errors="replace").strip()[-2000:]
                raise ChildProcessError(said or f"{self._arguments[0]} {ran.fault}") from None
        try:
            yield supervisor
        except BaseException:
            supervisor.close()
            raise
        if supervisor.close.alive:
            self._idle.append(supervisor)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def scratch_pattern() -> str:
    """A regular expression for the scratch folder of any supervisor."""
    return re.escape(_scratch_prefix()) + "[0-9a-f]{12}"


def _scratch_prefix() -> str:
    return str(Path(tempfile.gettempdir()).resolve() / "evstore-")


def _end(guard: subprocess.Popen[bytes], lifeline: int, ends: Sequence[int]) -> None:
    with contextlib.suppress(BrokenPipeError):  # closing is not enough if this process has forked
        os.write(lifeline, b".")
    for end in (lifeline, *ends):
        os.close(end)
    guard.wait()


def _fault_of(status: int) -> str | None:
    if status < 0:
        return f"was killed by a signal ({signal.strsignal(-status)})"
    return f"exited with status {status}" if status else None


def _memory_mb(server: int) -> float:
    used = 0
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process(server).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                memory = process.memory_info()
                used += memory.rss - getattr(memory, "shared", 0)
    return used / 2**20
