"""What `evstore try` adds to the evaluations, with the real command in a git repository.

A scripted agent makes 100 tries and has them proved. Simulated tries then fill the store up to the 1,000th.
"""

import json
import resource
import tempfile
import time
from pathlib import Path

import evstore as library
from evstore.problems.code.tries.book import RunBook
from evstore.store.opening import open_reader
from tests.benchmarks.figures import Figure, evstore
from tests.code.agent import FILE, knobs, play, switched_on
from tests.code.tasks import committed, git, write
from tests.loops.world import World, effects_of

MEASURE = """
    import json, random, re
    effects = json.load(open("effects.json"))
    on = re.findall(r"k(\\d+) = 1", open("knobs.txt").read())
    print("score:", 100 + sum(effects[int(k)] for k in on) + random.gauss(0, 1))
"""
_TRIES_TO_A_WRITE = 20


def _cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed_tries(name, task, ideas):
    """Each is the real command. The time of its evaluations is taken off."""
    times_s = {}
    for k in ideas:
        write(task, {FILE: (task / FILE).read_text().replace(f"k{k} = 0", f"k{k} = 1")})
        began, cpu_s = time.perf_counter(), _cpu_s()
        id = json.loads(evstore("try", "-m", f"switch on k{k}", "--json", cwd=task))["id"]
        times_s[id] = time.perf_counter() - began, _cpu_s() - cpu_s
    with library.open(task / "run.duckdb") as store:
        query = "select d.id, sum(m.seconds) from log_drawn d join log_measured m using (round) group by 1"
        spent_s = dict(store.sql(query).rows())
    yield Figure(
        f"added to {name}", [wall - spent_s[id] for id, (wall, _) in times_s.items()], "s", at_most=1
    )
    yield Figure("its processor time, with the evaluations", [cpu for _, cpu in times_s.values()], "s")


def fill(task, world, ideas):
    """Simulated tries, and a commit of what they kept."""
    store = task / "run.duckdb"
    for start in range(0, len(ideas), _TRIES_TO_A_WRITE):
        with open_reader([store], print) as log:
            book = RunBook.read(log, store, log.runs()[0], print)
        play(book, world, ideas[start : start + _TRIES_TO_A_WRITE])
        book.write()
    git(write(task, book.source.files(book.parent)), "commit", "-qam", "Simulated tries", "--allow-empty")
    evstore("try", "-m", "nothing", cwd=task)


def measure(quick):
    first, last = (10, 100) if quick else (100, 1000)
    world = World(effects_of(0) + effects_of(1, ideas=last))
    files = {
        FILE: knobs(len(world.effects)),
        "effects.json": json.dumps(world.effects),
        "measure.py": MEASURE,
    }
    with tempfile.TemporaryDirectory() as scratch:
        task = committed(write(Path(scratch), files))
        words = ("--fitness", "{python} -S measure.py", "--maximize", "score", "--watch", FILE)
        evstore("init", *words, cwd=task)
        yield from timed_tries(f"each of {first} tries", task, range(first))
        proof = json.loads(evstore("try", "--final", "--json", cwd=task))
        on = switched_on((task / FILE).read_bytes())
        yield Figure("their true gain", [world.truth(on)])
        yield Figure("as reported, with its interval", [proof["low"], proof["gain"], proof["high"]])
        yield Figure("their false keeps", [world.false_keeps(on)])
        fill(task, world, range(first, last - 4))
        yield from timed_tries(f"try {last:,}", task, range(last - 4, last + 4))
        yield Figure("the store then", [(task / "run.duckdb").stat().st_size / 1e6], "MB")
