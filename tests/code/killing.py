"""Kills `evstore try` at each of its steps in turn, and calls it again. It prints what each pair came to.

Run it in a repository that `evstore init` has prepared. Each call is a fork, so the imports are paid once.
"""

import json
import os
import signal
import sys
from itertools import count
from pathlib import Path

from evstore.problems.code import git
from evstore.problems.code.tries import trying
from evstore.store.waiting.answers import AnswerSpool
from evstore.store.waiting.pending import PendingEvents
from evstore.store.writer import Writer

WRITING = {"commit-tree", "reset", "update-ref"}


def die_at(step, is_keep):
    """Until its decision is stored, a discard does what a keep does. So those steps count once."""
    steps = count(1)

    def reach():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def after(owner, name, counts=lambda *_: True):
        call = getattr(owner, name)

        def patched(*arguments, **keywords):
            result = call(*arguments, **keywords)
            if counts(*arguments):
                reach()
            return result

        setattr(owner, name, patched)

    after(git.subprocess, "run", lambda words: WRITING & set(words))
    after(AnswerSpool, "save", lambda *_: is_keep)
    after(PendingEvents, "appender", lambda *_: is_keep)
    after(Writer, "__exit__")
    after(Path, "replace", lambda _, target: target.name != "evstore-branch")  # that one never changes
    after(Path, "unlink", lambda path: path.suffix == ".py")


def call(idea, step=0):
    """The outcome, or None if it was killed before it had said one."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        die_at(step, "-" not in idea)
        trying.try_edit(
            Path.cwd(), idea, lambda said: os.write(writing, said.outcome.encode()), lambda _: None
        )
        os._exit(0)
    os.close(writing)
    killed = os.WIFSIGNALED(os.waitpid(pid, 0)[1])
    with os.fdopen(reading) as said:
        return said.read() or None, killed


if __name__ == "__main__":
    sign = int(sys.argv[1])
    for step in count(1):
        Path("pkg/core.py").write_text(f"SPEED = {sign * 10 * step}\nRIGHT = True\nMORE = 0\n")
        Path(f"pkg/new{sign * step}.py").write_text("NEW = 1\n")
        outcome, killed = call(f"step {sign * step}", step)
        outcome = outcome or call(f"step {sign * step}")[0]
        print(json.dumps([outcome, git.ask(Path.cwd(), "status", "--porcelain")]), flush=True)
        if not killed:
            break
