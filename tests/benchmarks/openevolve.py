"""evstore beside OpenEvolve, on one task, one instant model server and one instant evaluator.

One reply in five changes only a comment. Each tool has two workers. Only the model can gain, so evstore's
built-in mutations fall to their floor; their time is counted, and their draws are not.
"""

import json
import os
import re
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tests.benchmarks.figures import EVSTORE, Figure, evstore
from tests.benchmarks.peers import OPENEVOLVE, installed
from tests.models.server import ModelServer

PROGRAM = '''"""Fits a damped wave to samples."""

import numpy as np

# EVOLVE-BLOCK-START
WEIGHT = "1", []


def wave(t, height, pace, decay):
    return height * np.sin(pace * t) * np.exp(-decay * t)


def error(guess, t, samples):
    return float(np.mean((wave(t, *guess) - samples) ** 2))


def fit(t, samples, steps=200):
    dice = np.random.default_rng(0)
    best = np.array([1.0, 1.0, 0.1])
    lowest = error(best, t, samples)
    for step in range(steps):
        guess = best + dice.normal(size=3) * 0.5 / (1 + step / 20)
        if (found := error(guess, t, samples)) < lowest:
            best, lowest = guess, found
    return best


# EVOLVE-BLOCK-END
'''
EVALUATOR = """import os

import numpy as np


def evaluate(path):
    with open(path) as file:
        text = file.read()
    with open(os.environ["EVALUATIONS"], "a") as log:
        log.write("null\\n" if "# a note" in text else "real\\n")
    names = {}
    exec(text, names)
    return {"combined_score": float(np.log1p(int(names["WEIGHT"][0])))}
"""
CONFIG = """max_iterations: {iterations}
log_level: WARNING
llm:
  api_base: {url}
  api_key: none
  primary_model: instant
evaluator:
  cascade_evaluation: false
  parallel_evaluations: 2
"""
CURRENT = re.compile(r"# (?:The )?current program\n.*?^(WEIGHT = [^\n]*)", re.I | re.S | re.M)


def varied(number):
    """As a model's do, these edits vary in length, and most gain nothing."""
    dice = Random(number)
    return dice.randrange(1000 + 10 * number), [dice.randrange(100) for _ in range(dice.randrange(60))]


def rising(number):
    """Each of these beats all before it. OpenEvolve is at its quickest then."""
    return number**2 + 2, []


CASES = ((200, "varied edits", varied), (1000, "varied edits", varied), (1000, "every edit a gain", rising))


def reply(request, edit):
    line = CURRENT.search(request.text)[1]
    if request.number % 5 == 4:
        new = f"{line.partition('  #')[0]}  # a note, {request.number}"
    else:
        new = "WEIGHT = '{}', {}".format(*edit(request.number))
    return f"<<<<<<< SEARCH\n{line}\n=======\n{new}\n>>>>>>> REPLACE"


@dataclass
class Trial:
    iterations: int
    whole_s: float
    searching_s: float
    """From the first model call to the last."""
    cpu_s: float
    null_evaluations: int

    @property
    def rate(self):
        return self.iterations / self.searching_s

    @property
    def whole_rate(self):
        return self.iterations / self.whole_s


def trial(iterations, edit, peer=None):
    times = []

    def script(request):
        times.append(time.perf_counter())
        return reply(request, edit)

    with tempfile.TemporaryDirectory() as scratch, ModelServer(script) as server:
        task, log, db = (Path(scratch, name) for name in ("task", "evaluations", "run.duckdb"))
        task.mkdir()
        (task / "initial_program.py").write_text(PROGRAM)
        (task / "evaluator.py").write_text(EVALUATOR)
        (task / "config.yaml").write_text(CONFIG.format(iterations=iterations, url=server.url))
        if peer:
            files = ["initial_program.py", "evaluator.py", "--config", "config.yaml"]
            words = [peer, "-m", "openevolve.cli", *files]
        else:
            model = ["--model", "instant", "--base-url", server.url]
            words = [EVSTORE, "run", ".", *model, "--workers", "2", "--db", db]
        environment = os.environ | {"EVALUATIONS": str(log), "OPENAI_API_KEY": "none"}
        began, cpu_before_s = time.perf_counter(), children_cpu_s()
        subprocess.run(words, cwd=task, env=environment, check=True, capture_output=True)
        whole_s, cpu_s = time.perf_counter() - began, children_cpu_s() - cpu_before_s
        if not peer:
            query = "select count(distinct id) as n from model_calls"
            iterations = json.loads(evstore("sql", query, db, "--format", "json"))[0]["n"]
        return Trial(iterations, whole_s, max(times) - min(times), cpu_s, log.read_text().count("null"))


def children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(quick):
    peer = installed(OPENEVOLVE) / "python"
    for iterations, edits, edit in CASES:
        count, ours, theirs = iterations // 5 if quick else iterations, [], []
        for _ in range(1 if quick else 3):
            ours.append(trial(count, edit))
            theirs.append(trial(count, edit, peer))
        case = f"{count:,} iterations, {edits}"
        yield from alone(f"{case}: evstore", ours, most_nulls=0)
        yield from alone(f"{case}: OpenEvolve", theirs)
        pairs = list(zip(ours, theirs, strict=True))
        yield Figure(f"{case}: ratio", [a.rate / b.rate for a, b in pairs], "x", at_least=2)
        yield Figure(f"{case}: ratio with start-up", [a.whole_rate / b.whole_rate for a, b in pairs], "x")


def alone(name, trials, most_nulls=None):
    yield Figure(f"{name}, iterations", [one.rate for one in trials], "/s")
    yield Figure(f"{name}, CPU an iteration", [1000 * one.cpu_s / one.iterations for one in trials], "ms")
    nulls = [one.null_evaluations for one in trials]
    yield Figure(f"{name}, evaluations of null diffs", nulls, at_most=most_nulls)
