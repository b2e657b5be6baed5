"""What both loops do up to an evaluation: get ideas, and propose until the screen and `validate` agree.

All of it is decided by the answers from `outside`, so replay runs it again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evstore.events import Called
from evstore.events.batch import Batch
from evstore.models.replies import lines_of, listed
from evstore.problems.code.editing import prompts
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.editing.prompts import Brief
from evstore.problems.code.editing.proposing import Proposal
from evstore.problems.code.loops.asking import Asker, Search
from evstore.problems.code.program import Program, identity
from evstore.rules.gate import CRASH
from evstore.rules.rewards import charged
from evstore.rules.screen import CHANGED, INVALID, NO_OP
from evstore.search.outside import Answer

AGENT, USER = "propose", "user"
"""The operators of an agent's draw, and of a candidate that the user handed in."""
NULL, NO_REPLY, REPEAT, REFUSED, SCORED = "screen-null-diff", "no-reply", "repeat", "refused", "scored"
LEFT_OUT = "left out: "
"""How the last line of a detail begins, if some changes did not count."""
_IDEA_CHARS = 2000
_VERDICTS: dict[str | None, str] = {NULL: NO_OP, CRASH: INVALID, NO_REPLY: INVALID, REFUSED: INVALID}


@dataclass(frozen=True)
class Draft:
    """A draw's last attempt. Unless it has a `stop`, it is ready to be evaluated."""

    operator: str
    proposal: Proposal
    same_bytes: bool = False
    calls: list[str] = field(default_factory=list)
    stop: str | None = None
    detail: str | None = None
    left_out: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()
    """Why earlier attempts were refused."""

    @property
    def program(self) -> Program:
        assert self.proposal.program is not None
        return self.proposal.program

    def told(self, detail: str | None) -> str | None:
        """The detail of its outcome, with all that was refused on the way."""
        left_out = f"{LEFT_OUT}{', '.join(self.left_out)}" if self.left_out else None
        return "\n".join(filter(None, (*self.refusals, detail, left_out))) or None


def add_draw(search: Search, events: Batch, draft: Draft, *, round: int, id: int, **fields: Any) -> None:
    verdict = _VERDICTS.get(draft.stop, CHANGED)
    if draft.operator == USER:
        fields |= {"origin": "seed", "lane": None}
    else:
        fields |= {
            "origin": "draw",
            "same_bytes": draft.same_bytes,
            "same_as_parent": bool(draft.proposal.same_as_parent),
            "verdict": verdict,
            "charged": bool(charged(search.rules, verdict == CHANGED)),
        }
    search.add(events, draft.proposal, round=round, id=id, operator=draft.operator, **fields)
    events.add(*(Called(round=round, epoch=0, id=id, key=key) for key in draft.calls))


def new_ideas(asker: Asker, parent: Program, known: Sequence[str], wanted: int) -> tuple[list[str], Called]:
    """Up to `wanted` ideas that are not `known`, from one call of the task's command or of a model."""
    seed, outside, settings = asker.seed("ideas"), asker.outside, asker.search.settings
    if settings.ideas_from == "command":
        request = {"parent": identity(parent), "seed": seed, "model": "ideas"}
        said = asker.call(request, lambda _: 0.0, lambda live, _: live.listed_ideas(parent, seed, outside))
        lines = lines_of(said.value.reply)
    else:
        model = settings.models[outside.round % len(settings.models)]
        prompt = prompts.for_ideas(settings, asker.search.source.watched(parent), known, wanted)
        said = asker.call(
            {"model": model, "prompt": prompt.text, "seed": seed},
            lambda live: live.proposer.most_cost(model, prompt),
            lambda live, dollars: live.proposer.said(model, prompt, seed, dollars),
        )
        lines = [] if said.value.error else listed(said.value.reply)
    old = set(known)
    fresh = dict.fromkeys(line.strip()[:_IDEA_CHARS] for line in lines)
    called = Called(round=outside.round, epoch=0, id=None, key=said.key)
    return [idea for idea in fresh if idea and idea not in old][:wanted], called


def draft(
    asker: Asker,
    parent: Program,
    brief: Brief,
    attempts: int,
    seed: int,
    was_tried: Callable[[int | None], bool] = lambda _: False,
) -> Draft:
    """Each attempt starts from the parent again, and is told what was wrong with the one before."""
    feedback, calls, asker.wary = "", [], brief.operator in MUTATIONS
    left_out: dict[str, None] = {}
    refusals = []
    for attempt in range(attempts):
        answer = _propose(asker, parent, brief, feedback, asker.search.seed(seed, attempt))
        proposal = answer.value
        calls += [] if brief.operator in MUTATIONS else [answer.key]
        left_out |= dict.fromkeys(proposal.left_out)
        stop, detail = objection(asker, proposal, parent, was_tried)
        if stop is None:
            break
        if stop == REFUSED and attempt < attempts - 1:
            refusals.append(f"refused: {detail}")
        if stop != NO_REPLY:
            feedback = prompts.feedback(proposal, detail)
    same_bytes = proposal.program == parent
    return Draft(brief.operator, proposal, same_bytes, calls, stop, detail, tuple(left_out), tuple(refusals))


def offered(asker: Asker, parent: Program, offer: str) -> Draft:
    """The user's own candidate, through the same screen and `validate` as any other."""
    request = {"parent": identity(parent), "offer": offer}
    proposal = asker.ask("offer", request, Proposal, lambda live: live.offered(parent, offer)).value
    stop, detail = objection(asker, proposal, parent)
    return Draft(USER, proposal, proposal.program == parent, stop=stop, detail=detail)


def objection(
    asker: Asker,
    proposal: Proposal,
    parent: Program,
    was_tried: Callable[[int | None], bool] = lambda _: False,
) -> tuple[str | None, str | None]:
    """The outcome that keeps a proposal from being evaluated, if any, and why."""
    if proposal.error is not None or proposal.program is None:
        return NO_REPLY if proposal.unreached else REFUSED if proposal.refused else CRASH, proposal.error
    if proposal.same_as_parent:
        if asker.search.rules.screen == "after":
            return NULL, prompts.NULL_FEEDBACK
    elif was_tried(proposal.fingerprint):
        return REPEAT, "Your last attempt gave a program that has been tried before. Try something else."
    error = asker.invalid(proposal.program, parent)
    return None if error is None else CRASH, error


def _propose(asker: Asker, parent: Program, brief: Brief, feedback: str, seed: int) -> Answer[Proposal]:
    operator, outside, search = brief.operator, asker.outside, asker.search
    request: dict[str, Any] = {"parent": identity(parent), "seed": seed}
    if operator in MUTATIONS:
        request |= {"operator": operator, "donor": brief.donor and identity(brief.donor)}
        return asker.ask(
            "mutation",
            request,
            Proposal,
            lambda live: live.proposer.from_mutation(parent, operator, seed, brief.donor),
        )
    if operator == AGENT:
        told = brief if search.own.briefed else replace(brief, attempts=())
        paths = list(search.source.watched(parent)) if search.own.briefed else []
        text = prompts.for_agent(search.settings, told, paths, feedback)
        return asker.call(
            request | {"model": AGENT, "prompt": text},
            lambda _: None,
            lambda live, _: live.from_agent(parent, text, seed, brief.attempts, outside),
        )
    model = operator.rpartition(":")[0]
    prompt = prompts.for_model(search.settings, brief, search.source.watched(parent), feedback)
    return asker.call(
        request | {"model": model, "prompt": prompt.text},
        lambda live: live.proposer.most_cost(model, prompt),
        lambda live, dollars: live.proposer.from_model(parent, model, prompt, seed, dollars),
    )
