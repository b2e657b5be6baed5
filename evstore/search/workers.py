"""Where jobs run: local processes, or a Dask cluster. Either is only an `Executor` to the engine."""

import gc
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from importlib import import_module
from operator import methodcaller
from typing import Any, Self
from uuid import uuid4

import cloudpickle
from loky import ProcessPoolExecutor, cpu_count, process_executor

from evstore.errors import Halted, Stopped
from evstore.search.cluster import Cluster

_ATTEMPTS = 3
_WORTH_A_PROCESS_S, _LATE_JOBS = 0.05, 10
_held = threading.local()


class Workers:
    """A problem travels with jobs only until every worker has it, so workers need no shared disk.

    If `lazy`, and given no count or cluster, jobs run in this process until they prove slow.
    """

    def __init__(
        self,
        count: int | None = None,
        cluster: str | None = None,
        warn: Callable[[str], None] = warnings.warn,
        lazy: bool = False,
    ) -> None:
        self._is_here = lazy and not count and not cluster
        self._late_s = 0.0
        self._mutex = threading.Lock()
        self._executor: Executor | None = None
        self._warms = False
        self._cluster = Cluster(cluster, warn) if cluster else None
        self._closed = False
        self._token, self._problem = "", b""
        self._holders: set[tuple[int, int]] = set()
        if self._cluster is None:
            self.count: int = count or cpu_count()
        else:
            self.count = self._cluster.threads

    def preload(self, module: str, lanes: int) -> None:
        """Start the processes now, so that they import while the caller reads its input."""
        if self._cluster is None:
            # More than one for each lane would only take memory.
            self.count = min(self.count, lanes)
            for _ in range(0 if self._is_here else self.count):
                self._current().submit(_preload, module)

    def hold(self, problem: Any) -> None:
        """Make this the first argument of the jobs that follow."""
        self._token, self._problem, self._holders = uuid4().hex, cloudpickle.dumps(problem), set()
        self._warms = hasattr(problem, "warm")

    def warm(self) -> None:
        """Let a problem that has a `warm` method import and compile, before the clock starts."""
        for result in [self.submit(methodcaller("warm")) for _ in range(self.count * self._warms)]:
            result()

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        """Start `job(problem, *arguments)`. Calling what is returned waits for its result."""
        if self._is_here:
            return lambda: self._run_here(job, arguments)
        sent = self._send(job, arguments, len(self._holders) < self.count)

        def result() -> Any:
            executor, future = sent
            deaths = 0
            while True:
                try:
                    holder, value = future.result() if self._cluster is None else self._cluster.result(future)
                except (BrokenExecutor, CancelledError) as error:
                    deaths += 1
                    if deaths == _ATTEMPTS or self._closed:
                        raise Halted(f"Workers keep dying, perhaps for lack of memory. ({error})") from None
                    self._replace(executor)
                else:
                    if holder is not None:
                        self._holders.add(holder)
                        return value
                executor, future = self._send(job, arguments, True)

        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._closed:
            return
        with self._mutex:
            self._closed = True
        if self._cluster is not None:
            self._cluster.close()
        elif self._executor is not None:
            self._executor.shutdown(kill_workers=True)  # type: ignore[call-arg]

    def _run_here(self, job: Any, arguments: Any) -> Any:
        if self._closed:
            raise Stopped
        began = time.monotonic()
        _, value = _run(self._token, self._problem, job, arguments)
        # One slow job among quick ones may be a first import, or a busy machine.
        self._late_s = max(self._late_s + time.monotonic() - began - _WORTH_A_PROCESS_S, 0)
        if self._late_s > _LATE_JOBS * _WORTH_A_PROCESS_S and self.count > 1:
            self._is_here = False
        return value

    def _send(self, job: Any, arguments: Any, with_problem: bool) -> tuple[Executor, Future[Any]]:
        executor = self._current()
        try:
            future = executor.submit(
                _run, self._token, self._problem if with_problem else None, job, arguments
            )
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        return executor, future

    def _replace(self, broken: Executor) -> None:
        with self._mutex:
            if self._executor is broken:
                self._executor, self._holders = None, set()

    def _current(self) -> Executor:
        with self._mutex:
            if self._closed:
                raise Stopped
            if self._executor is None and self._cluster is not None:
                self._executor = self._cluster.executor()
            if self._executor is None:
                # There is a worker for each core, so numpy's own threads would only get in the way.
                env = {"OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "1")}
                self._executor = ProcessPoolExecutor(
                    self.count, initializer=_start, initargs=(os.getpid(),), env=env
                )
            return self._executor


def _run(token: str, problem: bytes | None, job: Any, arguments: Any) -> tuple[tuple[int, int] | None, Any]:
    if getattr(_held, "token", None) != token:
        if problem is None:
            return None, None
        _held.problem = cloudpickle.loads(problem)
        _held.token = token
    return (os.getpid(), threading.get_ident()), job(_held.problem, *arguments)


def _preload(module: str) -> None:
    # What imports make lives for ever, and looking for garbage among it is a quarter of their time.
    gc.disable()
    try:
        getattr(import_module(module), "preload", lambda: None)()
    finally:
        gc.freeze()
        gc.enable()


def _start(parent: int) -> None:
    # Ctrl-C is the run's to handle. A handler, unlike SIG_IGN, is not passed on to a worker's children.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    # loky would take a problem's growing caches for a leak, and restart the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = 2**62


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
