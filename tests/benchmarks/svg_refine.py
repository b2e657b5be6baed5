"""evstore after 10 s beside vectrify 0.1.2 after 30 s, from the same seeds, each on two workers.

Our rate counts only draws that changed a pixel, over the whole command's time. vectrify's counts every
trial render, over its search's time alone. It is installed from its package, and calls no model.
"""

import csv
import os
import shutil
import subprocess
from collections import defaultdict

from tests.benchmarks.figures import Figure
from tests.benchmarks.peers import VECTRIFY, installed
from tests.benchmarks.svg_cases import refining_cases
from tests.benchmarks.svg_trials import chosen, judge, ratio, run_evstore, scratch, warm

OUR_SECONDS, PEER_SECONDS = 10, 30
RENDERS_A_TASK = 16
"""A task of vectrify's renders up to 15 trials at 128 px, and then the best of them at full size."""


def run_vectrify(program, folder, case, seconds):
    """Its result, and its candidates a second. It takes seeds only as the nodes of a run to resume."""
    runs, out = folder / "out" / "runs", folder / "out.svg"
    (nodes := runs / "2000-01-01_00-00-00" / "nodes").mkdir(parents=True)
    for number, seed in enumerate(sorted(case.glob("seeds/*.svg")), 1):
        shutil.copy(seed, nodes / f"0.500000_{number}.svg")
    words = [program, case / "target.png", "-o", out, "--resume", "--workers", "2", "--no-dashboard"]
    words += ["--provider", "openai", "--llm-rate", "0", "--scorer", "simple", "--log-level", "ERROR"]
    words += ["--max-wall-seconds", str(seconds), "--max-total-tasks", str(10**8)]
    no_model = {"OPENAI_API_KEY": "unused", "OPENAI_BASE_URL": "http://127.0.0.1:9"}
    subprocess.run(words, env=os.environ | no_model, check=True, capture_output=True)
    *_, last = csv.DictReader((max(runs.iterdir()) / "stats.csv").read_text().splitlines())
    rate = RENDERS_A_TASK * int(last["tasks_completed"]) / float(last["elapsed"])
    return judge(case / "target.png", out), rate


def measure(quick):
    trials, ratios = [], defaultdict(list)
    with scratch() as folder:
        cases, peer = chosen(refining_cases(folder)), installed(VECTRIFY) / "vectrify"
        warm(folder, cases[0] / "target.png", "--from", cases[0] / "seeds")
        for case in cases[: 1 if quick else None]:
            trial = run_evstore(folder, case / "target.png", "--from", case / "seeds", "--time", OUR_SECONDS)
            theirs, their_rate = run_vectrify(peer, folder / f"peer-{case.name}", case, PEER_SECONDS)
            ours, our_rate = trial.result, trial.changed / trial.wall_s
            trials.append(trial)
            yield Figure(f"{case.name}: our draws that changed a pixel", [our_rate], "a second")
            yield Figure(f"{case.name}: vectrify's candidates", [their_rate], "a second")
            yield Figure(f"{case.name}: our mae", [ours.mae])
            yield Figure(f"{case.name}: vectrify's mae", [theirs.mae])
            ratios["rate"].append(our_rate / their_rate)
            ratios["search rate"].append(trial.changed / trial.search_s / their_rate)
            ratios["mae"].append(ratio(ours.mae, theirs.mae))
            ratios["dssim"].append(ratio(ours.dssim, theirs.dssim))
        sizes = [trial.db.stat().st_size / trial.draws for trial in trials]

    yield Figure("rate against vectrify, whole command", ratios["rate"], "x", at_least=50, geometric=True)
    yield Figure("rate against vectrify, search alone", ratios["search rate"], "x", geometric=True)
    yield Figure("mae against vectrify", ratios["mae"], "x", at_most=1 / 5, geometric=True)
    yield Figure("dssim against vectrify", ratios["dssim"], "x", at_most=1 / 3, geometric=True)
    yield Figure("store", sizes, "bytes a draw", at_most=60, geometric=True)
    yield Figure("most memory, with workers", [max(t.peak_bytes for t in trials) / 1e6], "MB", at_most=1000)
