"""Holding back Ctrl-C and SIGTERM until what a run has is safe."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def held_back(*, passed_on: bool) -> Iterator[list[float]]:
    """The times of Ctrl-C and SIGTERM, which raise nothing meanwhile: an append is never cut in two.

    With `passed_on`, the first then reaches the caller, so that a loop over runs does not go on unawares.
    """
    times: list[float] = []
    received: list[int] = []

    def note(number: int, _: object) -> None:
        times.append(time.monotonic())
        received.append(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if is_main else []
    if passed_on:
        # A program that ignores a signal would never hear that its run was cut short.
        numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield times
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if passed_on and received:
        if signal.getsignal(received[0]) == signal.SIG_DFL:
            raise SystemExit(128 + received[0])
        signal.raise_signal(received[0])
