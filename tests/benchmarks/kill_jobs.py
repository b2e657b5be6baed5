"""Jobs to be stopped and started again, and what each must still have afterwards."""

import os
import random
import sys
import time
import warnings

import numpy as np

import evstore
from evstore.store.database import loading
from evstore.store.publishing import pace, working
from evstore.store.recorded import spool
from tests.store.helpers import seen

TIMEOUT_S = 4


def hurry(in_place):
    """Publish all the time, so that many stops meet a publication."""
    os.setsid()
    warnings.simplefilter("ignore")
    pace._LEAST_INTERVAL_S, pace._INTERVAL_PER_PUBLISH, pace._IDLE_BYTES_PER_S = 0.05, 1, 10**12
    spool._LOOK_INTERVAL_S = 0.02
    if in_place:
        working.SMALL_BYTES = loading.SMALL_BYTES = 0


class Recording:
    """Its progress is the calls that have returned, counted in a file of its own."""

    name, length, stride, stop_s = "recorder", 1500, 150, 0.2
    repeats, modules = True, ("evstore.recording.starting",)

    def __init__(self, db):
        self.db, self.tally = db, db.with_suffix(".tally")
        self.tally.write_bytes(bytes(8))

    def work(self, in_place):
        hurry(in_place)
        tally = np.memmap(self.tally, np.int64)
        with evstore.record(self.db, name="job", resume=True) as run:
            for number in range(run.count, self.length):
                dice = random.Random(number)
                parent, operator = (dice.randrange(number), "step") if number else (None, None)
                run.draw(parent, operator, {"loss": dice.random()}, f"text {number} " * 20)
                tally[0] = number + 1
                time.sleep(0.002)

    def progress(self):
        return int.from_bytes(self.tally.read_bytes(), sys.byteorder)

    def lost(self, stops):
        returned = self.progress()
        return max(0, returned - seen(self.db, "select count(*) from candidates")[0][0]) if returned else 0


class CodeSearch:
    """Its progress is the evaluations that have started. One at a time is under way."""

    name, length, stride, stop_s = "code search", 60, 8, TIMEOUT_S + 0.5
    repeats, modules = True, ("evstore.api", "evstore.problems.code.kind")

    def __init__(self, db):
        self.db, self.task, self.calls = db, db.with_suffix(""), db.with_suffix(".calls")
        self.task.mkdir()
        self.calls.touch()
        self.unsaved = 0
        (self.task / "p.py").write_text("X = 1.5\nY = X * 2 + 4\nZ = Y - 9 * X\n")
        (self.task / "evstore.toml").write_text(
            f'source = "p.py"\nfitness = "sh {{task}}/f.sh"\ntimeout_s = {TIMEOUT_S}\n'
        )
        (self.task / "f.sh").write_text(
            # evstore also tries a broken copy, which is no candidate.
            'grep -q "put here by evstore" p.py && exit 1\n'
            'echo >> "$CALLS"; sleep 0.05; echo "{\\"score\\": $(cksum < p.py | cut -c1-4)}"'
        )

    def work(self, in_place):
        hurry(in_place)
        os.environ["CALLS"] = str(self.calls)
        if self.db.exists():
            evstore.resume(self.db, self.task, draws=self.length, workers=1)
        else:
            evstore.run(self.task, self.db, draws=self.length, workers=1)

    def progress(self):
        return self.calls.stat().st_size

    def lost(self, stops):
        """Evaluations that left no answer, beyond the one that each of these stops cut short."""
        saved = len(seen(self.db, "from answers where kind = 'score'")) if self.db.exists() else 0
        before, self.unsaved = self.unsaved, self.progress() - saved
        return max(0, self.unsaved - before - stops)


class AgentSearch(CodeSearch):
    """A command proposes the edits, and draws wait for no round. So no two runs need be the same."""

    name, repeats = "agent's search", False

    def __init__(self, db):
        super().__init__(db)
        (self.task / "a.sh").write_text('sleep 0.05; echo "V$$ = $$" >> p.py')
        with (self.task / "evstore.toml").open("a") as file:
            file.write('propose = "sh {task}/a.sh"\n')
