"""What both loops do up to an evaluation: get ideas, and propose until the screen and `validate` agree.

All of it is decided by the answers from `outside`, so replay runs it again.
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

from evstore.events import Called, Drawn, Kept
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.models.replies import lines_of, listed
from evstore.problems.code.editing import prompts
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.editing.prompts import Brief
from evstore.problems.code.editing.screen import verbatim
from evstore.problems.code.program import Program, Source, dump, identity
from evstore.problems.code.running.live import Live, Proposal, Step
from evstore.problems.code.running.rig import Job, Outcome, Rig
from evstore.problems.code.task.definition import Settings
from evstore.rules import dice
from evstore.rules.rewards import charged
from evstore.rules.screen import CHANGED, INVALID, NO_OP
from evstore.rules.switches import Rules
from evstore.search.outside import Answer, Outside

T = TypeVar("T")

AGENT = "propose"
NULL, CRASH, NO_REPLY, REPEAT, SCORED = "screen-null-diff", "crash", "no-reply", "repeat", "scored"
WHOLE_ROUND = -1
"""The lane of questions that belong to no draw."""
_IDEA_CHARS = 2000
_VERDICTS: dict[str | None, str] = {NULL: NO_OP, CRASH: INVALID, NO_REPLY: INVALID}


@dataclass(frozen=True)
class Draft:
    """A draw's last attempt. Unless it has a `stop`, it is ready to be evaluated."""

    operator: str
    proposal: Proposal
    same_bytes: bool
    calls: list[str]
    stop: str | None = None
    detail: str | None = None

    @property
    def program(self) -> Program:
        assert self.proposal.program is not None
        return self.proposal.program


class Lane:
    """One lane's questions in one round, numbered in the order of asking."""

    def __init__(self, search: "Search", outside: Outside, number: int) -> None:
        self._search, self.outside, self.number = search, outside, number
        self._steps = count()
        self.mutated = False

    def step(self) -> int:
        return next(self._steps)

    def seed(self, *salt: object) -> int:
        return self._search.seed(self.outside.round, self.number, *salt)

    def ask(
        self,
        kind: str,
        request: Any,
        answer_type: type[T],
        call: Callable[[Live], T],
        step: int | None = None,
    ) -> Answer[T]:
        def live() -> T:
            assert self._search.live is not None
            return call(self._search.live)

        step = self.step() if step is None else step
        return self.outside.ask(self.number, step, kind, request, answer_type, live)

    def run(self, kind: str, action: Step, job: Job, step: int | None = None, **about: Any) -> Outcome:
        request = {
            "program": identity(job.program),
            "parent": identity(job.parent),
            "seed": job.seed,
            **about,
        }
        return self.ask(
            kind,
            request,
            Outcome,
            lambda live: live.run(action, job, self.outside, mutated=self.mutated),
            step,
        ).value

    def invalid(self, program: Program, parent: Program) -> str | None:
        """What `validate` said, if it failed."""
        if not self._search.settings.validates:
            return None
        return self.run("validate", Rig.validate, Job(program, parent, self.seed("validate"))).error


class Search:
    """What a code search is made of. A replay has no `live`."""

    def __init__(self, spec: Spec, source: Source, settings: Settings, live: Live | None) -> None:
        self.spec, self.source, self.settings, self.live = spec, source, settings, live
        self.rules = Rules.of(spec.settings)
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
        found = Lane(self, outside, WHOLE_ROUND).ask(
            "screen", "source", Proposal, lambda live: live.screened(Proposal(), seed, seed)
        )
        self.add(events, found.value, round=outside.round, id=0, origin="seed", operator="source", **measured)

    def add(self, events: Batch, proposal: Proposal, **fields: Any) -> None:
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

    def add_draw(self, events: Batch, draft: Draft, *, round: int, id: int, **fields: Any) -> None:
        verdict = _VERDICTS.get(draft.stop, CHANGED)
        self.add(
            events,
            draft.proposal,
            round=round,
            id=id,
            origin="draw",
            operator=draft.operator,
            same_bytes=draft.same_bytes,
            same_as_parent=bool(draft.proposal.same_as_parent),
            verdict=verdict,
            charged=bool(charged(self.rules, verdict == CHANGED)),
            **fields,
        )
        events.add(*(Called(round=round, epoch=0, id=id, key=key) for key in draft.calls))

    def ideas(
        self, lane: Lane, parent: Program, known: Sequence[str], wanted: int, calls: int, events: Batch
    ) -> list[str]:
        """Up to `wanted` ideas that are not `known`, from the task's command or a model."""
        seed, outside, settings = lane.seed("ideas"), lane.outside, self.settings
        lines: list[str] = []
        if wanted > 0 and settings.ideas_from == "command":
            request = {"parent": identity(parent), "seed": seed}
            lines = lines_of(
                lane.ask("ideas", request, str, lambda live: live.listed_ideas(parent, seed, outside)).value
            )
        elif wanted > 0 and settings.ideas_from == "model" and self.calls_left(calls) != 0:
            model = settings.models[outside.round % len(settings.models)]
            prompt = prompts.for_ideas(settings, self.source.watched(parent), known, wanted)
            request = {"model": model, "prompt": prompt.text, "seed": seed}
            said = lane.ask("model", request, Proposal, lambda live: live.said(model, prompt, seed, outside))
            events.add(Called(round=outside.round, epoch=0, id=None, key=said.key))
            lines = [] if said.value.error else listed(said.value.reply)
        old = set(known)
        fresh = dict.fromkeys(line.strip()[:_IDEA_CHARS] for line in lines)
        return [idea for idea in fresh if idea and idea not in old][:wanted]

    def draft(
        self, lane: Lane, parent: Program, brief: Brief, attempts: int, seed: int, seen: Container[str] = ()
    ) -> Draft:
        """Each attempt starts from the parent again, and is told what was wrong with the one before."""
        feedback, calls, lane.mutated = "", [], brief.operator in MUTATIONS
        for attempt in range(attempts):
            answer = self._propose(lane, parent, brief, feedback, self.seed(seed, attempt))
            proposal = answer.value
            calls += [] if lane.mutated else [answer.key]
            stop, detail = self._objection(lane, proposal, parent, seen)
            if stop is None:
                break
            if stop == CRASH:
                undone = f"It has been undone. It was:\n{proposal.edit}" if proposal.edit else ""
                feedback = f"Your last attempt failed: {detail}\n{undone}".strip()
            elif stop != NO_REPLY:
                feedback = detail or ""
        return Draft(brief.operator, proposal, proposal.program == parent, calls, stop, detail)

    def _objection(
        self, lane: Lane, proposal: Proposal, parent: Program, seen: Container[str]
    ) -> tuple[str | None, str | None]:
        if proposal.error is not None or proposal.program is None:
            return NO_REPLY if proposal.unreached else CRASH, proposal.error
        if proposal.same_as_parent:
            if self.rules.screen == "after":
                return NULL, prompts.NULL_FEEDBACK
        elif str(proposal.fingerprint) in seen:
            return REPEAT, "Your last attempt gave a program that has been tried before. Try something else."
        error = lane.invalid(proposal.program, parent)
        return None if error is None else CRASH, error

    def _propose(
        self, lane: Lane, parent: Program, brief: Brief, feedback: str, seed: int
    ) -> Answer[Proposal]:
        operator, outside = brief.operator, lane.outside
        request: dict[str, Any] = {"parent": identity(parent), "seed": seed}
        if operator in MUTATIONS:
            request |= {"operator": operator, "donor": brief.donor and identity(brief.donor)}
            return lane.ask(
                "mutation",
                request,
                Proposal,
                lambda live: live.from_mutation(parent, operator, seed, brief.donor),
            )
        if operator == AGENT:
            text = prompts.for_agent(self.settings, brief, feedback)
            request |= {"model": AGENT, "prompt": text}
            return lane.ask(
                "model", request, Proposal, lambda live: live.from_agent(parent, text, seed, outside)
            )
        model = operator.rpartition(":")[0]
        prompt = prompts.for_model(self.settings, brief, self.source.watched(parent), feedback)
        request |= {"model": model, "prompt": prompt.text}
        return lane.ask(
            "model", request, Proposal, lambda live: live.from_model(parent, model, prompt, seed, outside)
        )
