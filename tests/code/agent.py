"""An agent's loop with no process and no git, on a task of `tests.loops.world`. Idea k switches line k on."""

import re
from pathlib import Path
from types import SimpleNamespace

import msgspec

from evstore.events.code import Proved
from evstore.events.spec import Spec, given
from evstore.problems.code.program import dump
from evstore.problems.code.task.definition import Settings, Task
from evstore.problems.code.tries.book import RunBook
from evstore.problems.code.tries.loop import TRY, Handed
from evstore.rules import policy
from tests.loops.world import FILE, Simulated


def knobs(count):
    return "".join(f"k{k} = 0\n" for k in range(count)).encode()


def switched_on(text):
    return {int(k) for k in re.findall(rb"k(\d+) = 1", text)}


def play(book, world, ideas):
    task = Task(folder=Path(__file__).parent, kind="scores", settings=book.settings, files=book.source.first)
    book.live = Simulated(world, task, book.source, 1, None)
    if not book.state.next_id:
        book.play()
        if world.noise:
            book.play(Handed("noise", evaluations=7))
    for k in ideas:
        book.play(Handed("edit", book.live.from_agent(book.parent, f"switch on k{k}", 0, (), None)))


def opened(world, **keys):
    settings = Settings(source=FILE, watch=(), proposer="agent", metric="seconds", **keys)  # one at a time
    spec = Spec(
        kind="scores",
        random_seed=world.seed,
        settings=msgspec.to_builtins(settings) | {"policy": policy.DEFAULT},
        operators=(TRY,),
        measures=("score",),
        inputs=(given("source", dump({FILE: knobs(len(world.effects))})),),
    )
    return RunBook(Path("unwritten"), "simulated", spec, print)


def simulate(world, **keys):
    """`init`, a try for each idea, and `try --final`."""
    book = opened(world, **keys)
    play(book, world, range(len(world.effects)))
    (proved,) = book.prove().events(Proved)
    on = switched_on(book.source.files(book.programs[proved.id])[FILE])
    return SimpleNamespace(
        on=on,
        gain=world.truth(on),
        false_keeps=world.false_keeps(on),
        evaluations=world.evaluations.total(),
        proved=proved,
    )
