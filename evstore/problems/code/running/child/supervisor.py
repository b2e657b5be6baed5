"""Runs one job at a time for its owner, and sees that nothing outlives the job or the owner.

    owner -> guard (this script) -> server -> job

The guard runs none of the task's code. It waits until the server ends or the owner's end of the lifeline
closes, as it does after `kill -9` too, then kills all that is left. It removes the scratch folder once the
lifeline has closed.
The server forks each job ahead of its request. Given an evaluator, it first imports that one's libraries.
"""

# pathlib would add to every start.
# ruff: noqa: PTH101, PTH102, PTH114, PTH118, PTH120, PTH123, PTH208

from __future__ import annotations

import contextlib
import json
import mmap
import os
import signal
import sys
import time
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux a process that leaves its group, as a daemon does, still comes back to us."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def sweep(group: int) -> None:
    """Kill a job's group, then every orphan that we adopted."""
    if group:
        kill(-group)
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in children():
                    kill(pid)
                os.waitpid(-1, 0)
    except ChildProcessError:
        return


def kill(pid: int) -> None:
    try:
        os.kill(pid, 9)
    except (ProcessLookupError, PermissionError):
        return


def send(replies: int, **message: Any) -> None:
    # A message's first newline ends whatever half a line a killed job left behind.
    data = b"\n" + json.dumps(message).encode() + b"\n"
    while data:
        data = data[os.write(replies, data) :]


def receive(requests: int) -> dict[str, Any]:
    data = b""
    while not data.endswith(b"\n"):
        more = os.read(requests, 1 << 16)
        if not more:
            os._exit(0)
        data += more
    os.close(requests)
    return dict(json.loads(data))


def execute(request: dict[str, Any]) -> None:
    os.dup2(os.open(request["stdin"], os.O_RDONLY), 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    words = request["words"]
    try:
        os.execvpe(words[0], words, request["environment"])
    except OSError as error:
        print(f"{words[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127)


def host() -> dict[str, Any]:
    import runpy

    return runpy.run_path(os.path.join(os.path.dirname(__file__), "host.py"))


def serve(requests: int, replies: int, running: mmap.mmap, warm: list[str]) -> None:
    adopt_orphans()
    evaluate = None
    if warm:
        evaluate = host()["warm_up"](*warm)
    began, woken = mmap.mmap(-1, 8), [0]
    signal.signal(signal.SIGCONT, lambda *_: woken.append(time.monotonic_ns()))
    send(replies, server=os.getpid())
    while True:
        pid = os.fork()
        if pid == 0:
            os.setpgid(0, 0)
            request = receive(requests)
            began[:] = time.monotonic_ns().to_bytes(8, "big")
            os.chdir(request["folder"])
            if evaluate is None:
                execute(request)
            else:
                send(replies, result=evaluate(request))
            os._exit(0)
        running[:] = pid.to_bytes(8, "big")
        status = os.waitpid(pid, 0)[1]
        began_ns = int.from_bytes(began[:], "big")
        seconds, paused = (time.monotonic_ns() - began_ns) / 1e9, woken[-1] > began_ns
        sweep(pid)
        running[:] = bytes(8)
        # After a fork each page that this loop touches is copied, so it touches little.
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        os.write(replies, b'\n{"status": %d, "seconds": %.6f, "paused": %d}\n' % (code, seconds, paused))


def remove(folder: str) -> None:
    import shutil

    for parent, folders, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def guard(lifeline: int, requests: int, replies: int, scratch: str, warm: list[str]) -> None:
    os.mkdir(os.path.join(scratch, "tmp"))
    os.chdir(scratch)
    os.set_inheritable(replies, False)
    adopt_orphans()
    running = mmap.mmap(-1, 8)
    server = os.fork()
    if server == 0:
        os.close(lifeline)
        return serve(requests, replies, running, warm)

    import threading

    living = [server]

    def end_server(*_: object) -> None:
        for pid in living:
            kill(pid)

    def end_with_owner() -> None:
        os.read(lifeline, 1)
        end_server()

    signal.signal(signal.SIGTERM, end_server)
    watcher = threading.Thread(target=end_with_owner, daemon=True)
    watcher.start()
    os.waitpid(server, 0)
    living.clear()
    sweep(int.from_bytes(running[:], "big"))
    os.close(requests)
    os.close(replies)
    # The owner may be writing a job's files there just now.
    watcher.join()
    remove(scratch)
    os._exit(0)


if __name__ == "__main__":
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    guard(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4], sys.argv[5:])
elif __name__ == "__mp_main__":  # a process that an evaluator spawned, which is about to import it
    host()["stand_in_for_openevolve"]()
