"""What a code search is made of, and how its parts put questions to the outside."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import count
from typing import Any, TypeVar

import msgspec

from evstore.events import Drawn, Kept
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.editing.proposing import Proposal
from evstore.problems.code.loops.settings import LoopSettings
from evstore.problems.code.program import Program, Source, dump, identity
from evstore.problems.code.running.live import LiveTask, Step
from evstore.problems.code.running.outcomes import Job, Outcome
from evstore.problems.code.running.rig import Rig
from evstore.problems.code.task.definition import Settings
from evstore.rules import dice
from evstore.rules.fingerprints import verbatim
from evstore.rules.switches import Rules
from evstore.search.outside import Answer, Outside

T = TypeVar("T")

SOURCE = 0
"""The id of the first program."""
WHOLE_ROUND, CHECKS, ARRIVALS, PROOFS = -1, -2, -3, -4
"""The lanes of questions that belong to no draw."""


class Search:
    """A replay has no `live`."""

    def __init__(self, spec: Spec, source: Source, settings: Settings, live: LiveTask | None) -> None:
        self.spec, self.source, self.settings, self.live = spec, source, settings, live
        self.rules = Rules.of(spec.settings)
        self.own = msgspec.convert(spec.settings, LoopSettings)
        self.random_seed = spec.random_seed or 0

    def seed(self, *place: object) -> int:
        """A seed that fits any generator, from the run's own and a place in the run."""
        return int(verbatim(repr((self.random_seed, *place)))[:8], 16) >> 1

    def operator(self, weights: Sequence[float], round: int, lane: int) -> str:
        return self.spec.operators[int(dice.choose_operators(weights, self.random_seed, round, lane)[0])]

    def calls_left(self, calls: int) -> int | None:
        cap = self.settings.max_model_calls
        return None if cap is None else max(cap - calls, 0)

    def exhausted(self, calls: int, rounds_without_draws: int) -> str | None:
        """Why nothing more can be drawn, if so. A model gets three chances to think of something."""
        if self.calls_left(calls) == 0 and self.settings.proposer != "mutation":
            return f"its {calls} model calls are spent; --max-model-calls allows more"
        chances = 3 if self.settings.ideas_from == "model" else 1
        return "no idea is left" if rounds_without_draws >= chances else None

    def warn(self, text: str) -> None:
        if self.live is not None:
            self.live.warn(text)

    def close(self) -> None:
        if self.live is not None:
            self.live.close()

    def allowances(self, operators: Sequence[str], calls: int) -> list[int]:
        """The attempts of each lane. Under the cap, calls are dealt out in lane order before any is made."""
        left, attempts = self.calls_left(calls), self.settings.attempts
        calling = [lane for lane, operator in enumerate(operators) if operator not in MUTATIONS]
        dealt = [attempts] * len(operators)
        for place, lane in enumerate(calling if left is not None else ()):
            each, extra = divmod(left or 0, len(calling))
            dealt[lane] = min(attempts, each + (place < extra))
        return dealt

    def add_source(self, outside: Outside, events: Batch, **measured: Any) -> None:
        """Add the source as candidate 0."""
        seed = Program()
        found = Asker(self, outside, WHOLE_ROUND).ask(
            "screen", "source", Proposal, lambda live: live.proposer.screened(Proposal(), seed, seed)
        )
        fields = {"round": outside.round, "id": SOURCE, "origin": "seed", "operator": "source"}
        self.add(events, found.value, **fields, **measured)

    def add(self, events: Batch, proposal: Proposal, **fields: Any) -> None:
        """Add a candidate and its content."""
        program = proposal.program
        events.add(
            Drawn(
                element=proposal.element,
                edit=proposal.edit,
                fingerprint=proposal.fingerprint,
                size=None if program is None else self.source.size(program),
                **fields,
            )
        )
        if program is not None:
            events.add(Kept(id=fields["id"], data=dump(program)))


class Asker:
    """One lane's questions in one round, numbered in the order of asking."""

    def __init__(self, search: Search, outside: Outside, lane: int) -> None:
        self.search, self.outside, self.lane = search, outside, lane
        self._steps = count()
        self.wary = False
        """Whether what it runs may well hang, and so gets less than the task's own time-out."""

    def step(self) -> int:
        return next(self._steps)

    def seed(self, *salt: object) -> int:
        return self.search.seed(self.outside.round, self.lane, *salt)

    def ask(
        self,
        kind: str,
        request: Any,
        answer_type: type[T],
        call: Callable[[LiveTask], T],
        step: int | None = None,
        *,
        free: bool = False,
    ) -> Answer[T]:
        def live() -> T:
            assert self.search.live is not None
            return call(self.search.live)

        step = self.step() if step is None else step
        return self.outside.ask(self.lane, step, kind, request, answer_type, live, free=free)

    def call(
        self,
        request: dict[str, Any],
        most_cost: Callable[[LiveTask], float | None],
        call: Callable[[LiveTask, float | None], Proposal],
    ) -> Answer[Proposal]:
        """Ask a model or an agent. `call` is told the dollars held back for it until its cost is counted."""
        with ExitStack() as held:

            def paid(live: LiveTask) -> Proposal:
                dollars = held.enter_context(live.purse.holding(lambda: most_cost(live), self.outside))
                with live.pacer.timing_call():
                    return call(live, dollars)

            answer = self.ask("model", request, Proposal, paid)
            if self.search.live is not None:
                self.search.live.purse.count(answer, self.outside)
        return answer

    def run(self, kind: str, action: Step, job: Job, step: int | None = None, **about: Any) -> Outcome:
        request = {
            "program": identity(job.program),
            "parent": identity(job.parent),
            "seed": job.seed,
            **about,
        }
        if self.search.settings.judge is not None:
            request["judge"] = self.search.settings.judge
        return self.ask(
            kind, request, Outcome, lambda live: live.run(action, job, self.outside, wary=self.wary), step
        ).value

    def invalid(self, program: Program, parent: Program) -> str | None:
        """What `validate` said, if it failed."""
        if not self.search.settings.validates:
            return None
        return self.run("validate", Rig.validate, Job(program, parent, self.seed("validate"))).error
