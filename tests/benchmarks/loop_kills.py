"""A search with no barrier is killed at random, again and again, and must pay for no answer twice.

A call that a kill cut short has to be asked again. One that had been answered a second before must not be.
"""

import json
import math
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.figures import EVSTORE, Figure, evstore
from tests.loops.scripted import in_order, knob_task, switching
from tests.loops.world import effects_of
from tests.models.server import ModelServer

_SAFE_S = 1.0


def measure(quick):
    kills, dice, script = 6 if quick else 30, random.Random(0), switching(in_order, 0.3)
    answered, killed_at = defaultdict(list), []

    def noting(request):
        answer = script(request)
        answered[request.body["seed"]].append((time.time(), answer.delay_s))
        return answer

    with tempfile.TemporaryDirectory() as scratch, ModelServer(noting) as server:
        task, db = (
            knob_task(Path(scratch), effects_of(0, ideas=2000), median_s=0.15),
            Path(scratch, "run.duckdb"),
        )
        common = ["--base-url", server.url, "--workers", 4]
        words = ["run", task, "--db", db, "--model", "m", "--draws", 10_000, "--max-model-calls", 10_000]
        for _ in range(kills):
            before = len(server.requests)
            with subprocess.Popen([EVSTORE, *map(str, words + common)], stderr=subprocess.DEVNULL) as process:
                while len(server.requests) == before:
                    assert process.poll() is None
                    time.sleep(0.02)
                time.sleep(dice.uniform(0, 3))
                process.kill()
                killed_at.append(time.time())
            words = ["resume", db, task]
        evstore(*words, *common, "--draws", len(answered) + 8)
        calls = len(server.requests)
        evstore("fork", db, task, *common)
        forked_calls = len(server.requests) - calls
        evstore("replay", db)

        def value(query):
            return json.loads(evstore("sql", f"select ({query}) as n", db, "--format", "json"))[0]["n"]

        digests = value("select count(distinct digest) from runs")
        stored = value("select count(*) from model_calls where run = 'task'")
    # An answer that was asked for again was cut short by a kill, or had come too late to be saved.
    lost_s = [
        min(killed for killed in [*killed_at, math.inf] if killed > asked - _SAFE_S) - asked - took_s
        for times in answered.values()
        for asked, took_s in times[:-1]
    ]
    safe = sum(age_s > _SAFE_S for age_s in lost_s)
    yield Figure(f"{kills} kills: the oldest answer that a kill lost", [max([0, *lost_s])], "s")
    yield Figure(f"{kills} kills: calls", [calls])
    yield Figure(f"{kills} kills: answers that were paid for twice", [safe], at_most=0)
    yield Figure(
        f"{kills} kills: questions without exactly one stored answer",
        [abs(len(answered) - stored)],
        at_most=0,
    )
    yield Figure("calls of an unchanged fork", [forked_calls], at_most=0)
    yield Figure("digests of the run and its fork", [digests], at_most=1)
