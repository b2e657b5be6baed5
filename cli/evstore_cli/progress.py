"""Live progress on stderr: a panel on a terminal, and a plain line now and then elsewhere."""

import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from evstore.figures import number
from evstore.search.runner import Progress, Watch
from evstore_cli.terminal import inert, say

_PANEL_INTERVAL_S = 0.4
_BAR_WIDTH = 30


@contextmanager
def watching() -> Iterator[Watch]:
    if sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
            yield _Watcher(live)
    else:
        yield _Watcher(None)


def _choices(progress: Progress) -> dict[str, float]:
    """The operators' weights, which say nothing if there is only one."""
    return progress.weights if len(progress.weights) > 1 else {}


class _Watcher:
    def __init__(self, live: Live | None) -> None:
        self._live = live
        self._due = time.monotonic() + (0 if live else 3)
        self._recent: deque[Progress] = deque(maxlen=50)
        self._stopping = self._waited = False

    def __call__(self, progress: Progress) -> None:
        if self._recent and self._recent[-1].run != progress.run:
            self._recent.clear()
        if not self._recent or self._recent[-1].round != progress.round:
            self._recent.append(progress)
        if progress.stopping and not self._stopping:
            self._stopping = True
            say("Stopping with the best so far. Ctrl-C again does not wait for it.")
        now = time.monotonic()
        if now < self._due or (self._waited and not progress.elapsed_s):
            return
        self._waited = not progress.elapsed_s
        if self._live is None:
            # Ever rarer, so that a night's log stays short.
            self._due = now + max(3, progress.elapsed_s / 10)
            leaders = sorted(_choices(progress).items(), key=lambda item: -item[1])[:3]
            say(self._line(progress) + "".join(f"  {name} {weight:.0%}" for name, weight in leaders))
        else:
            self._due = now + _PANEL_INTERVAL_S
            self._live.update(self._panel(progress), refresh=True)

    def _line(self, progress: Progress) -> str:
        if not progress.elapsed_s:
            why = " (the first drawing after an install compiles for a minute)"
            return f"{progress.run}: starting{why if progress.kind == 'svg' else ''}"
        first, last = self._recent[0], self._recent[-1]
        rate = (last.draws - first.draws) / max(last.elapsed_s - first.elapsed_s, 1e-9)
        parts = [
            f"{progress.run}: {progress.elapsed_s:.0f} s",
            f"round {progress.round}",
            f"{progress.draws:,} draws",
        ]
        parts += [f"{rate:,.{0 if rate > 10 else 2}f}/s"] if rate else []
        if progress.no_ops and progress.draws:
            parts.append(f"no-ops {progress.no_ops / progress.draws:.1%}")
        if (best := progress.loss if progress.score is None else progress.score) is not None:
            parts.append(f"{'loss' if progress.score is None else 'best'} {number(best)}")
        return "  ".join(parts)

    def _panel(self, progress: Progress) -> Text:
        panel = Text(inert(self._line(progress)), style="bold")
        width = max(map(len, progress.weights), default=0)
        for name, weight in _choices(progress).items():
            panel.append(f"\n  {inert(name):<{width}} {weight:4.0%} ", style="not bold")
            panel.append("#" * round(weight * _BAR_WIDTH), style="cyan")
        return panel
