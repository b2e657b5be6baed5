"""A search by score in one thread, with no process and no store, on a task whose truth is known.

Idea k switches line k on. The real loop, gate, merges and proof run. Commands and the clock are simulated.
"""

import heapq
import random
import re
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import msgspec

from evstore.events import Chosen, Kept
from evstore.events.code import Proved
from evstore.events.spec import Spec
from evstore.problems.code.editing.proposing import Proposal, Proposer
from evstore.problems.code.loops.asking import Search
from evstore.problems.code.loops.scores import ScoreLoop
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running.outcomes import Outcome
from evstore.problems.code.running.pacing import Arrival, Purse
from evstore.problems.code.running.rig import Rig
from evstore.problems.code.task.definition import Settings, Task
from evstore.search.outside import Outside

FILE = "knobs.txt"


def effects_of(seed, effect=1.0, ideas=100):
    """A quarter do nothing, a fifth help by `effect` on average, and the rest harm by half as much again."""
    dice = random.Random(seed)
    sizes = dice.choices([0, effect, -1.5 * effect], [25, 20, 55], k=ideas)
    return [size * dice.expovariate(1) for size in sizes]


@dataclass
class World:
    effects: list[float]
    noise: float = 1.0
    drift: float = 0.0
    outliers: float = 0.0
    jumps: float = 0.0
    """The chance, at each evaluation, that the machine turns slower by 8 or recovers."""
    pairs: dict[tuple[int, int], float] = field(default_factory=dict)
    """What two edits add when both are on."""
    seed: int = 0

    def __post_init__(self):
        self.dice, self.level, self.slow = random.Random(f"noise {self.seed}"), 0.0, False
        self.evaluations = Counter()

    def truth(self, on):
        together = sum(extra for pair, extra in self.pairs.items() if set(pair) <= set(on))
        return sum(self.effects[k] for k in sorted(on)) + together

    def false_keeps(self, on):
        return sum(self.truth(on) <= self.truth(set(on) - {k}) + 1e-9 for k in on)

    def measure(self, on):
        dice = self.dice
        self.evaluations[frozenset(on)] += 1
        self.level += dice.gauss(0, self.drift)
        self.slow ^= dice.random() < self.jumps
        wild = dice.choice([-1, -1, 1]) * dice.uniform(5, 25) if dice.random() < self.outliers else 0
        return 100 + self.truth(on) + self.level - 8 * self.slow + dice.gauss(0, self.noise) + wild

    def holdout(self, on):
        return 50 + self.truth(on)

    def keep_if_better(self):
        """The edits that measuring each idea once, and keeping it if it beats the record, ends with."""
        on, record = set(), self.measure(())
        for k in range(len(self.effects)):
            if (score := self.measure(on | {k})) > record:
                on, record = on | {k}, score
        return on


class Simulated:
    """Stands in for `LiveTask`. Calls take 2 s and evaluations 1 s at the median, by a clock of its own."""

    def __init__(self, world, task, source, slots, choose):
        self.world, self.source, self.slots, self._choose = world, source, slots, choose
        self._width = 1 if task.settings.lanes == 1 else 2 * slots
        self.proposer = Proposer(task, source, task.settings, CodeOptions())
        self.purse, self.flights, self.pacer = Purse(None), self, self
        self.stop, self.cancelled, self.warnings, self.prompts = None, Event(), [], []
        self.now, self._running, self._dice = 0.0, [], random.Random(f"clock {world.seed}")
        self.warn, self.timing_call = self.warnings.append, nullcontext

    def switched_on(self, program):
        return {int(k) for k in re.findall(rb"k(\d+) = 1", self.source.files(program)[FILE])}

    def run(self, step, job, outside, wary=False):
        score = (self.world.holdout if step is Rig.holdout else self.world.measure)(
            self.switched_on(job.program)
        )
        return Outcome(error="It broke.") if score is None else Outcome(score=score)

    def from_agent(self, parent, prompt, seed, attempts, outside):
        self.prompts.append(prompt)
        knob = (f"k{self._choose()}" if self._choose else prompt.partition("\n")[0].split()[-1]).encode()
        text = self.source.files(parent)[FILE].replace(knob + b" = 0", knob + b" = 1")
        return self.proposer.screened(Proposal(), parent, self.source.edited(parent, {FILE: text}))

    def arrival(self, offered, outside, evaluations_a_draw):
        started = {name for _, name, _ in self._running}
        free = self.slots - sum(needs_slot for *_, needs_slot in self._running)
        for flight in offered:
            if flight.name not in started and (free > 0 or not flight.needs_slot):
                free -= flight.needs_slot
                takes = self._dice.lognormvariate(0, 1) * (1 if flight.needs_slot else 2)
                heapq.heappush(self._running, (self.now + takes, flight.name, flight.needs_slot))
        self.now, job, _ = heapq.heappop(self._running) if offered else (self.now, None, None)
        return Arrival(job, self._width, outside.draws_left)

    def is_time_to_prove(self, outside, evaluations):
        return False

    def take(self, flight):
        return flight.run()

    def for_flights(self, outside):
        return outside

    def wait_for(self, *_):
        pass

    check_broken_copy = close = wait_for


class OneThread(Outside):
    def lanes(self, lane, items):
        return [lane(item) for item in items]


def search(world, *, slots=2, lockstep=False, rounds=None, choose=None, **keys):
    """Run to the end, or for so many rounds, and prove. With no ideas, `choose` picks each line."""
    count = len(world.effects)
    ideas = tuple(f"switch on k{k}" for k in range(count))
    usual = {"source": FILE, "watch": (), "proposer": "command", "ideas_from": "list", "ideas": ideas}
    settings = Settings(**usual | keys)
    files = {FILE: "".join(f"k{k} = 0\n" for k in range(count)).encode()}
    source = Source(files, settings.watched)
    live = Simulated(
        world,
        Task(folder=Path(__file__).parent, kind="scores", settings=settings, files=files),
        source,
        slots,
        choose,
    )
    stored = msgspec.to_builtins(settings) | {"lockstep": lockstep}
    spec = Spec(
        kind="scores", random_seed=world.seed, settings=stored, operators=("propose",), measures=("score",)
    )
    loop = ScoreLoop(Search(spec, source, settings, live))
    state, programs, log = loop.start(), {}, []

    def logged(play):
        contents = {id: programs[id] for id in loop.alive(state)}
        log.append(play(OneThread(round=len(log), contents=contents, budgeted=False, save=lambda _: None)))
        programs.update(
            {kept.id: msgspec.msgpack.decode(kept.data, type=Program) for kept in log[-1].events(Kept)}
        )
        return log[-1]

    while not loop.ended(state, False) and len(log) != rounds:
        state = loop.fold(state, logged(lambda outside: loop.play(state, [1.0], outside)))  # noqa: B023
    closing = logged(lambda outside: loop.close(state, outside))
    on = live.switched_on(programs[closing.events(Chosen)[0].id])
    return SimpleNamespace(
        on=on,
        gain=world.truth(on),
        false_keeps=world.false_keeps(on),
        evaluations=world.evaluations.total(),
        proved=closing.events(Proved)[0],
        events=lambda kind: [event for batch in log for event in batch.events(kind)],
        state=state,
        live=live,
    )
