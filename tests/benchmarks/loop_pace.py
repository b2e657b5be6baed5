"""evstore beside OpenEvolve when calls (median 2 s) and evaluations (median 1 s) are lognormal, sigma 1.

Both get one task and one scripted model, whose edits have known effects. An iteration is a model's edit that
was evaluated. Rates leave out each tool's start, and are taken while both still have edits to ask for.
On a machine that is busy with other work, EVSTORE_PACE_SLOWER=5 makes every wait five times as long.
"""

import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.benchmarks.figures import EVSTORE, Figure
from tests.benchmarks.peers import OPENEVOLVE, installed
from tests.loops.scripted import knob_task, switching
from tests.loops.world import effects_of
from tests.models.server import ModelServer

CONFIG = """max_iterations: {iterations}
log_level: WARNING
random_seed: {seed}
max_code_length: 100000
checkpoint_interval: 100000
llm:
  api_base: {url}
  api_key: none
  primary_model: scripted
evaluator:
  cascade_evaluation: false
  parallel_evaluations: {slots}
"""
_SLOWER = float(os.environ.get("EVSTORE_PACE_SLOWER", "1"))
_WARM_UP_S = 6 * _SLOWER


@contextmanager
def running(folder, server, effects, *, peer, slots, iterations, seed=0, flags=(), **task_keys):
    """Either tool at work on a new task, until the block ends."""
    config = CONFIG.format(iterations=iterations, seed=seed, url=server.url, slots=slots)
    task = knob_task(folder, effects, config=config, **task_keys)
    words = [
        EVSTORE,
        "run",
        ".",
        "--model",
        "scripted",
        "--base-url",
        server.url,
        "--db",
        "../run.duckdb",
        *flags,
    ]
    if peer:
        words = [
            installed(OPENEVOLVE) / "python",
            "-m",
            "openevolve.cli",
            "initial_program.py",
            "evaluator.py",
            "--config",
            "config.yaml",
        ]
    environment = os.environ | {"OPENAI_API_KEY": "none", "OPENAI_API_BASE": server.url}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, words)), cwd=task, env=environment, **quiet) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()


class Paced:
    """One tool on one number of evaluators. Each call switches a line that no other call has."""

    def __init__(self, stack, peer, slots, hang=None):
        self.slots, self.first_call = slots, None
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(ModelServer(switching(self._choose, 2 * _SLOWER)))
        effects = effects_of(0, ideas=50 + 100 * slots)
        keys = {"peer": peer, "slots": slots, "iterations": 10_000, "median_s": _SLOWER, "hang": hang}
        stack.enter_context(running(self.folder, server, effects, **keys))

    def _choose(self, request, off):
        self.first_call = self.first_call or time.time()
        return request.number

    def figures(self, span_s):
        """Iterations a minute, and the share of the time that evaluators were busy."""
        lines = [json.loads(line) for line in (self.folder / "evaluations").read_text().splitlines()]
        since = self.first_call + _WARM_UP_S
        until = since + span_s
        ends = {line["began"]: line["ended"] for line in lines if "ended" in line}
        known, iterations, busy_s = set(), 0, 0.0
        for line in (line for line in lines if "on" in line):
            ended = ends.get(line["began"], until + 1)
            busy_s += max(min(ended, until) - max(line["began"], since), 0)
            iterations += not known.issuperset(line["on"]) and since < ended <= until
            known.update(line["on"])
        return 60 * _SLOWER * iterations / span_s, busy_s / span_s / self.slots


def side_by_side(cases, span_s):
    """All of these at one time: they mostly sleep."""
    with ExitStack() as stack:
        tools = [Paced(stack, *case) for case in cases]
        while not all(
            tool.first_call and time.time() > tool.first_call + _WARM_UP_S + span_s for tool in tools
        ):
            time.sleep(1)
        return dict(zip(cases, (tool.figures(span_s) for tool in tools), strict=True))


def measure(quick):
    cases = [(peer, slots) for slots in (1, 4, 8) for peer in (False, True)]
    installed(OPENEVOLVE)
    found = side_by_side([*cases, (False, 4, 5)], (40 if quick else 100) * _SLOWER)
    for slots in (1, 4, 8):
        rate, busy = found[False, slots]
        yield Figure(f"{slots} at once: evstore's iterations", [rate], "/min")
        yield Figure(f"{slots} at once: evstore's evaluators busy", [100 * busy], "%", at_least=85)
        yield Figure(f"{slots} at once: OpenEvolve's iterations", [found[True, slots][0]], "/min")
        yield Figure(f"{slots} at once: ratio", [rate / found[True, slots][0]], "x", at_least=2)
    kept = found[False, 4, 5][0] / found[False, 4][0]
    yield Figure(
        "4 at once, one of them hung: share of the rate that is left", [100 * kept], "%", at_least=60
    )
