"""What evstore adds to an evaluation, and to a try, in a repository of 20,000 files."""

import json
import tempfile
import time
from pathlib import Path

from tests.benchmarks.figures import Figure, evstore, timed
from tests.code.tasks import committed, repository, rig_for, step, write

_FILLING = "VALUE = {}\n" + "# A line of the length that lines of code have, more or less.\n" * 30


def _added_s(rig, number, **job):
    began = time.perf_counter()
    outcome = step(rig.score, {"pkg/core.py": f"SPEED = {number}\nMORE = 0\n"}, **job)
    assert outcome.score == number
    return time.perf_counter() - began - outcome.seconds


def _try_s(task, number):
    write(task, {"pkg/core.py": f"SPEED = {number}\nMORE = 0\n"})
    began = time.perf_counter()
    assert json.loads(evstore("try", "-m", "an edit", "--json", cwd=task))["outcome"] in ("keep", "discard")
    return time.perf_counter() - began


def measure(quick):
    count = 2000 if quick else 20_000
    names = (f"{'lib' if n % 10 else 'tests'}/part{n // 100}/m{n}.py" for n in range(count))
    files = {name: _FILLING.format(n) for n, name in enumerate(names)}
    with tempfile.TemporaryDirectory() as scratch:
        task = committed(repository(Path(scratch), files, validate=None))
        for name, watch in (("all watched", "**/*.py"), ("one watched", "pkg/core.py")):
            write(task, {"evstore.toml": f'fitness = "{{python}} -S bench.py"\nwatch = "{watch}"\n'})
            name = f"{count:,} files, {name}"
            with rig_for(task) as rig:
                yield Figure(f"{name}: a new copy", [_added_s(rig, 2)], "s")
                added_s = [_added_s(rig, number) for number in range(3, 8)]
                yield Figure(f"{name}: added to an evaluation", added_s, "s", at_most=0.5)
        yield Figure(f"{name}: init", [timed(evstore, "init", cwd=task)], "s")
        yield Figure(f"{name}: a whole try", [_try_s(task, number) for number in (2, 3, 0, 4)][1:], "s")
