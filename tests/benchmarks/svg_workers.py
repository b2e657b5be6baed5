"""The same draws on one worker and on two."""

import evstore
from tests.benchmarks.figures import Figure
from tests.benchmarks.svg_trials import run_evstore, scratch, shared_cases, warm


def digest(trial):
    with evstore.open(trial.db) as store:
        return store.runs["digest"].item()


def measure(quick):
    cases = list(shared_cases().items())
    if not cases:
        return
    searches, commands, same = [], [], []
    with scratch() as folder:
        warm(folder, *cases[-1][1])
        for name, words in cases[:: 4 if quick else 1]:
            two = run_evstore(folder, *words, "--time", 3 if quick else 6, weigh=False)
            one = run_evstore(folder, *words, "--draws", two.draws, workers=1, weigh=False)
            searches.append(one.search_s / two.search_s)
            commands.append(one.wall_s / two.wall_s)
            same.append(digest(one) == digest(two))
            yield Figure(f"{name}: two workers against one", searches[-1:], "x")
    yield Figure("two workers against one, search alone", searches, "x", at_least=1.7, geometric=True)
    yield Figure("two workers against one, whole command", commands, "x", geometric=True)
    yield Figure("cases whose digests differ", [same.count(False)], at_most=0)
