"""The same draws on one worker and on two."""

import evstore
from tests.benchmarks.figures import Figure
from tests.benchmarks.svg_cases import refining_cases
from tests.benchmarks.svg_trials import chosen, run_evstore, scratch, warm


def digest(trial):
    with evstore.open(trial.db) as store:
        return store.runs["digest"].item()


def measure(quick):
    searches, commands, same = [], [], []
    with scratch() as folder:
        for case in chosen(refining_cases(folder))[: 1 if quick else None]:
            words = case / "target.png", "--from", case / "seeds"
            if not same:
                warm(folder, *words)
            two = run_evstore(folder, *words, "--time", 3 if quick else 6, weigh=False)
            one = run_evstore(folder, *words, "--draws", two.draws, workers=1, weigh=False)
            searches.append(one.search_s / two.search_s)
            commands.append(one.wall_s / two.wall_s)
            same.append(digest(one) == digest(two))
    yield Figure("two workers against one, search alone", searches, "x", at_least=1.7, geometric=True)
    yield Figure("two workers against one, whole command", commands, "x", geometric=True)
    yield Figure("cases whose digests differ", [same.count(False)], at_most=0)
