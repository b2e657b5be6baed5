"""From the command's start to its first draw, on two workers. Tracing a target comes before that."""

import time
from collections import defaultdict

from tests.benchmarks.figures import Figure, evstore
from tests.benchmarks.svg_cases import refining_cases
from tests.benchmarks.svg_trace import tracing_cases
from tests.benchmarks.svg_trials import scratch, warm


def measure(quick):
    waits_s = defaultdict(list)
    with scratch() as folder:
        cases = [
            ("a photo" if "photo" in path.name else "a drawn image", [path]) for path in tracing_cases(folder)
        ]
        cases += [
            ("from seeds", [case / "target.png", "--from", case / "seeds"]) for case in refining_cases(folder)
        ]
        for words in dict(cases).values():
            warm(folder, *words)
        for number, (kind, words) in enumerate(cases[:: 4 if quick else 1]):
            began, db = time.time(), folder / f"{number}.duckdb"
            printed = evstore("run", *words, "--draws", 1, "--workers", 2, "--db", db, patch="first-draw")
            waits_s[kind].append(float(printed.split()[0]) - began)
    for kind, samples in waits_s.items():
        yield Figure(f"first draw, {kind}", samples, "s", at_most=3)
