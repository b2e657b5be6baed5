"""A Dask cluster. Its scheduler takes jobs even when it has no worker, so this watches for that."""

import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from importlib import import_module
from threading import Lock
from typing import TypeVar

from evstore.errors import BadInput, Halted

T = TypeVar("T")
_FIRST_WAIT_S, _LATER_WAIT_S = 20.0, 600.0
_LOOK_INTERVAL_S = 2.0


class Cluster:
    def __init__(self, address: str, warn: Callable[[str], None]) -> None:
        self._address, self._warn = address, warn
        self._empty_since: float | None = None
        self._mutex = Lock()
        try:
            distributed = import_module("distributed")
        except ImportError:
            raise BadInput('--cluster needs Dask. From the checkout: pip install ".[cluster]"') from None
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise BadInput(
                f"No Dask scheduler answers at {address}: {error}. Start `dask scheduler`."
            ) from None
        try:
            while not (threads := self._threads(_FIRST_WAIT_S)):
                time.sleep(_LOOK_INTERVAL_S / 10)
        except BaseException:
            self.close()
            raise
        self.threads = threads

    def executor(self) -> Executor:
        executor: Executor = self._client.get_executor(pure=False)
        return executor

    def result(self, future: Future[T]) -> T:
        while not wait([future], _LOOK_INTERVAL_S).done and not future.cancelled():
            self._threads(_LATER_WAIT_S)
        return future.result()

    def close(self) -> None:
        self._client.close()

    def _threads(self, patience_s: float) -> int:
        """How many jobs it can run at once. It says when that becomes 0, and gives up if it stays so."""
        with self._mutex:
            try:
                threads = int(sum(self._client.nthreads().values()))
            except (OSError, RuntimeError, AttributeError):
                # The scheduler is out of reach, and the client is trying to connect again.
                threads = 0
            lack = f"The Dask scheduler at {self._address} has no workers."
            if threads:
                self._empty_since = None
            elif self._empty_since is None:
                self._empty_since = time.monotonic()
                self._warn(f"{lack} Waiting up to {patience_s:.0f} s for one.")
            elif time.monotonic() - self._empty_since > patience_s:
                raise Halted(f"{lack} Start one with `dask worker {self._address}`, and try again.")
            return threads
