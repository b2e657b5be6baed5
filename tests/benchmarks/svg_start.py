"""From the command's start to its first draw, on two workers. Tracing a target comes before that."""

import time
from collections import defaultdict

from tests.benchmarks.figures import Figure, evstore
from tests.benchmarks.svg_trials import scratch, shared_cases, warm


def measure(quick):
    cases, waits_s = list(shared_cases().items()), defaultdict(list)
    if not cases:
        return
    with scratch() as folder:
        warm(folder, *cases[-1][1])
        for name, words in cases[:: 4 if quick else 1]:
            began, db = time.time(), folder / f"{name}.duckdb"
            printed = evstore("run", *words, "--draws", 1, "--workers", 2, "--db", db, patch="first-draw")
            kind = "from seeds" if "--from" in words else "a photo" if "photo" in name else "a drawn image"
            waits_s[kind].append(float(printed.split()[0]) - began)
    for kind, samples in waits_s.items():
        yield Figure(f"first draw, {kind}", samples, "s", at_most=3)
