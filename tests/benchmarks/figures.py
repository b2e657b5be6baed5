"""What a benchmark yields, and how it times a command."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

EVSTORE = Path(sys.executable).with_name("evstore")


@dataclass(frozen=True)
class Figure:
    """One line of the table: the median of the samples, their range, and whether it meets its target."""

    name: str
    samples: list[float]
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    geometric: bool = False
    """The samples are ratios on different cases, so their geometric mean is the figure."""

    @property
    def value(self):
        return (statistics.geometric_mean if self.geometric else statistics.median)(self.samples)


def timed(job, *arguments, **keywords):
    began = time.perf_counter()
    job(*arguments, **keywords)
    return time.perf_counter() - began


def evstore(*words, cwd=None, patch=None):
    """Run the real command, perhaps with a change from `patched`, and return its stdout."""
    program = [EVSTORE] if patch is None else [sys.executable, "-m", "tests.benchmarks.patched", patch]
    done = subprocess.run([*program, *map(str, words)], cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"evstore {words} exited {done.returncode}: {done.stderr}")
    return done.stdout
