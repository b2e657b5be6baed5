"""The real command beside keep-if-better on a real timing, which is as noisy as this machine makes it.

The program is an awk loop whose number of steps is the sum of 40 settings, so an edit's true effect is known.
A fifth of the ideas save 4% of the steps on average, a quarter change nothing, and the rest cost 6%.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

from tests.benchmarks.figures import Figure, evstore, timed
from tests.code.tasks import toml, write
from tests.loops.world import effects_of

_IDEAS, _STEPS, _PLAIN_RUNS = 40, 1_000_000, 3


def program(savings, on):
    settings = "".join(
        f"on = {int(k in on)}; steps -= on * {saving} # k{k}\n" for k, saving in enumerate(savings)
    )
    return f"BEGIN {{\nsteps = {_STEPS}\n{settings}for (i = 0; i < steps; i++) total += i\n}}\n"


def searched(folder, savings):
    """The ideas that the result holds, and whether its interval of seconds saved lies above zero."""
    keys = {"source": "work.awk", "fitness": "awk -f work.awk", "minimize": "seconds"}
    keys |= {"ideas": [f"/k{k}$/s/on = 0/on = 1/" for k in range(_IDEAS)]}
    keys |= {"propose": """sh -c 'read -r idea; sed "$idea" work.awk > new; mv new work.awk'"""}
    write(folder / "task", {"evstore.toml": toml(**keys), "work.awk": program(savings, ())})
    evstore("run", "task", "-o", "best", cwd=folder)
    query = "select *, (select count(*) from measurements) as measurements from gains"
    (proof,) = json.loads(evstore("sql", query, "run.duckdb", "--format", "json", cwd=folder))
    return {int(k) for k in re.findall(r"on = 1.*k(\d+)", (folder / "best/work.awk").read_text())}, proof


def keep_if_better(savings):
    def seconds(on):
        return timed(subprocess.run, ["awk", program(savings, on)], check=True)

    on, record = set(), seconds(())
    for k in range(_IDEAS):
        if (took := seconds(on | {k})) < record:
            on, record = on | {k}, took
    return on


def judged(seed):
    savings = [round(effect * _STEPS) for effect in effects_of(seed, 0.04, _IDEAS)]
    with tempfile.TemporaryDirectory() as scratch:
        ours, proof = searched(Path(scratch), savings)
    theirs = [keep_if_better(savings) for _ in range(_PLAIN_RUNS)]

    def saved(on):
        return 100 * sum(savings[k] for k in on) / _STEPS

    def false_keeps(on):
        return sum(savings[k] <= 0 for k in on)

    return {
        ("the steps that could be saved", "%"): saved(k for k in range(_IDEAS) if savings[k] > 0),
        ("those that evstore saved", "%"): saved(ours),
        ("the time that it reported saved", "%"): 100 * proof["gain"] / proof["source_score"],
        ("the reach of its interval", "%"): 50 * (proof["high"] - proof["low"]) / proof["source_score"],
        ("the steps that keep-if-better saved", "%"): mean(map(saved, theirs)),
        ("evstore's false keeps", ""): false_keeps(ours),
        ("keep-if-better's false keeps", ""): mean(map(false_keeps, theirs)),
        ("evaluations an idea", ""): proof["measurements"] / _IDEAS,
    }


def measure(quick):
    runs = [judged(seed) for seed in range(5000, 5002 if quick else 5005)]
    for name, unit in runs[0]:
        yield Figure(name, [mean(run[name, unit] for run in runs)], unit)
