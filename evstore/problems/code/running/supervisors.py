"""Child processes with limits on time, memory and output. The other end is `child/supervisor.py`."""

import contextlib
import json
import os
import re
import select
import signal
import subprocess
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

import psutil

from evstore.errors import Stopped
from evstore.store.disk.scratch import ScratchFolder, scratch_prefix

TAIL_BYTES = 1 << 20
"""Of each stream, this much of the end is kept."""

_SCRIPT = Path(__file__).resolve().parent / "child" / "supervisor.py"
_WARM_UP_S = 600
_STOP_WAIT_S = 6.0
"""After a signal to the whole job, a run takes up to this long to abandon its work."""
_PAUSE_S = 3.0
_ENDED = "ended the process that ran it"
_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL)
_STOPPED = {status for number in _STOPS for status in (-number, 128 + number)}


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
    seconds: float = 0.0
    paused: bool = False
    """It was suspended on its way, so its time and any time-out of its own mean nothing."""
    stop_wait_s: float = 0.0
    """If a signal may have come from outside: how long to wait, to learn whether the run is stopping."""


class Supervisor:
    """Runs one job at a time. Its processes and its scratch folder end with it, or with this process."""

    def __init__(self, python: str, environment: Mapping[str, str], warm: Sequence[str] = ()) -> None:
        folder = ScratchFolder()
        self.scratch = folder.path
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
        self.close = weakref.finalize(self, _end, guard, lifeline, (self._requests, *ours), folder)
        self._poll = select.poll()
        for end in ours:
            self._poll.register(end, select.POLLIN)
        self._guard, self._server = guard, guard.pid

    def has_ended(self) -> bool:
        """Ask it between jobs, when nothing but the server's end can come through the pipe."""
        return self._guard.poll() is not None or self._replies_within(0)

    def _replies_within(self, wait_ms: int) -> bool:
        replies = select.poll()
        replies.register(self._replies, select.POLLIN)
        return bool(replies.poll(wait_ms))

    def start(self, limits: Limits, abandoned: Event) -> Ran:
        return self._watch(Limits(_WARM_UP_S, limits.memory_mb, limits.output_mb), abandoned)

    def run(self, request: dict[str, Any], limits: Limits, abandoned: Event, sought: bytes = b"") -> Ran:
        """Of a long output, the end is kept and each line that holds `sought`."""
        data = json.dumps(request).encode() + b"\n"
        with contextlib.suppress(BrokenPipeError):  # the watch then finds the server gone
            while data:
                data = data[os.write(self._requests, data) :]
        ran = self._watch(limits, abandoned, sought)
        if ran.fault is not None and ran.status:
            # A signal to every process may reach the job a moment before it reaches the server.
            suspect = ran.status in _STOPPED
            if self._replies_within(1000 if suspect else int(min(ran.seconds * 100, 250))):
                ran.stop_wait_s = _STOP_WAIT_S
                self.close()
            elif suspect:
                ran.stop_wait_s = 0.01
        return ran

    def _watch(self, limits: Limits, abandoned: Event, sought: bytes = b"") -> Ran:
        ran = Ran()
        replies = bytearray()
        streams = {self._stdout: ran.stdout, self._stderr: ran.stderr, self._replies: replies}
        sifted = {self._stdout: 0, self._stderr: 0}
        looked, elapsed_s, look_at_s = time.monotonic(), 0.0, 0.05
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
                    sifted[end] = _sift(streams[end], sifted[end], sought)
                elif not data:
                    ran.fault, ran.stop_wait_s = _ENDED, _STOP_WAIT_S
                elif data.endswith(b"\n"):
                    self._read(replies, ran)
            # The clock of a time-out stands still while this process is suspended.
            gap_s, looked = time.monotonic() - looked, time.monotonic()
            elapsed_s += min(gap_s, 0.25)
            ran.paused |= gap_s > _PAUSE_S
            if printed > limits.output_mb * 2**20:
                ran.fault = f"printed more than {limits.output_mb:g} MB"
            elif ran.status is None and elapsed_s > limits.timeout_s:
                ran.fault = f"timed out after {limits.timeout_s:.4g} s"
                ran.paused |= _is_suspended(self._server)
            elif abandoned.is_set():
                self.close()
                raise Stopped
            elif elapsed_s > look_at_s:
                look_at_s = elapsed_s + min(0.05 + elapsed_s / 20, 0.5)
                if _uses_more(self._server, limits.memory_mb * 2**20):
                    ran.fault = f"used more than {limits.memory_mb:g} MB of memory"
        ran.status = None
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
                ran.seconds = message.get("seconds", ran.seconds)
                ran.paused |= bool(message.get("paused"))
        replies.clear()


class Supervisors:
    """Supervisors that are started when all others are busy, and used again."""

    def __init__(self, python: str, environment: Mapping[str, str], warm: Sequence[str] = ()) -> None:
        self._arguments = (python, environment, warm)
        self._idle: list[Supervisor] = []

    @contextlib.contextmanager
    def one(self, limits: Limits, abandoned: Event) -> Iterator[Supervisor]:
        try:
            while (supervisor := self._idle.pop()).has_ended():
                supervisor.close()
        except IndexError:
            supervisor = Supervisor(*self._arguments)
            ran = supervisor.start(limits, abandoned)
            if ran.fault:
                said = ran.stderr.decode(errors="replace").strip()[-2000:]
                if not said and abandoned.wait(ran.stop_wait_s):
                    raise Stopped from None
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
    return re.escape(scratch_prefix()) + "[0-9a-f]{12}"


def _end(guard: subprocess.Popen[bytes], lifeline: int, ends: Sequence[int], folder: ScratchFolder) -> None:
    with contextlib.suppress(BrokenPipeError):  # closing is not enough if this process has forked
        os.write(lifeline, b".")
    for end in (lifeline, *ends):
        os.close(end)
    guard.wait()
    folder.remove()


def _fault_of(status: int) -> str | None:
    if status < 0:
        return f"was killed by a signal ({signal.strsignal(-status)})"
    return f"exited with status {status}" if status else None


def _sift(stream: bytearray, sifted: int, sought: bytes) -> int:
    """Before the tail, keep only the lines that hold `sought`. Returns where those end."""
    if len(stream) - sifted < 2 * TAIL_BYTES:
        return sifted
    cut = max(stream.rfind(b"\n", sifted, -TAIL_BYTES) + 1, len(stream) - 3 * TAIL_BYTES // 2)
    lines = stream[sifted:cut].splitlines(keepends=True) if sought else []
    kept = b"".join(line for line in lines if sought in line)[-TAIL_BYTES:]
    stream[sifted:cut] = kept
    surplus = max(sifted + len(kept) - TAIL_BYTES, 0)
    del stream[:surplus]
    return sifted + len(kept) - surplus


def _is_suspended(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def _uses_more(server: int, most_bytes: float) -> bool:
    """Pages that forked children share count once. Finding those is slow, so it is done only in doubt."""
    seen = {}
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process(server).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                seen[process] = process.memory_info()
    of_files = [getattr(memory, "shared", 0) for memory in seen.values()]
    if sum(memory.rss for memory in seen.values()) - sum(of_files) <= most_bytes:
        return False
    used = -max(of_files)
    for process in seen:
        with contextlib.suppress(psutil.Error):
            memory = process.memory_full_info()
            used += getattr(memory, "pss", memory.uss)
    return len(seen) == 1 or bool(used > most_bytes)
