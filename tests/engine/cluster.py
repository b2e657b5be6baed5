"""A real Dask scheduler and two worker processes on loopback."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

DASK = Path(sys.executable).with_name("dask")


@contextmanager
def cluster(folder):
    """Yields the address and the workers, each of which works in an empty folder of its own."""
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(name, *words):
            (folder / name).mkdir()
            env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
            common = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            command = [DASK, *words, *common, "--scheduler-file", folder / "scheduler.json"]
            process = subprocess.Popen(command, cwd=folder / name, env=env, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "scheduler", "--port", "0")
        workers = [start(name, "worker", "--nthreads", "1", "--no-nanny") for name in ("one", "two")]
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((folder / "scheduler.json").read_text())["address"], workers
