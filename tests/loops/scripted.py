"""A task with lines to switch on, and a scripted model that switches one. OpenEvolve can run it too.

Calls and evaluations are of lognormal length, with sigma 1. The lengths step evenly through that
distribution, so that a short run gets its due share of long ones.
"""

import json
import math
import random
import re
import statistics

from tests.code.tasks import write
from tests.models.server import says

EVALUATOR = """
import json, math, os, re, statistics, time

def evaluate(path):
    world = json.load(open(os.path.dirname(os.path.abspath(__file__)) + "/world.json"))
    text, began = open(path).read(), time.time()
    on = [int(k) for k in re.findall(r"^k(\\d+) = 'on'", text, re.M)]
    with open(world["log"], "a") as log:
        log.write(json.dumps({"began": began, "on": on}) + "\\n")
    with open(world["log"] + ".count", "ab", buffering=0) as count:
        count.write(b".")
        quantile = (world["phase"] + count.tell() * 0.7548776662) % 1
    if world["hang"] in on[-1:] and not os.path.exists(world["log"] + ".hung"):
        open(world["log"] + ".hung", "w").close()
        while not os.path.exists(world["log"] + ".go"):
            time.sleep(0.05)
    time.sleep(world["median_s"] * math.exp(statistics.NormalDist().inv_cdf(quantile)))
    with open(world["log"], "a") as log:
        log.write(json.dumps({"began": began, "ended": time.time()}) + "\\n")
    return {"combined_score": 100 + sum(world["effects"][k] for k in on)}
"""
_CURRENT = re.compile(r"# (?:The )?current program\n.*?```\w*\n(.*?)```", re.I | re.S)


def knob_task(folder, effects, median_s=0.0, hang=None, config="max_iterations: 10000\n"):
    """The evaluator logs beside the task. It hangs once on line `hang`, until `evaluations.go` exists."""
    world = {"effects": effects, "median_s": median_s, "hang": hang, "log": str(folder / "evaluations")}
    world["phase"] = random.random()
    # In one text, thousands of lines cost no more to parse than a real program's few hundred.
    program = 'KNOBS = """\n' + "".join(f"k{k} = 'off'\n" for k in range(len(effects))) + '"""\n'
    files = {"initial_program.py": program, "evaluator.py": EVALUATOR, "config.yaml": config}
    return write(folder / "task", files | {"world.json": json.dumps(world)})


def switching(choose, median_s=0.0, **usage):
    """A model's script. `choose(request, off)` picks one of the lines that are off in the program shown."""
    phase = random.random()

    def script(request):
        off = [int(k) for k in re.findall(r"^k(\d+) = 'off'", _CURRENT.search(request.text)[1], re.M)]
        k = choose(request, off)
        reply = f"Switch on k{k}.\n<<<<<<< SEARCH\nk{k} = 'off'\n=======\nk{k} = 'on'\n>>>>>>> REPLACE"
        quantile = (phase + request.number * 0.6180339887) % 1
        return says(reply, delay_s=median_s * math.exp(statistics.NormalDist().inv_cdf(quantile)), **usage)

    return script


def in_order(request, off):
    return request.number if request.number in off else off[0]
