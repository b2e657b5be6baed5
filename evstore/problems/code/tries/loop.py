"""The run of an agent's own loop. Each round is one call: an edit to judge, or a new parent to measure."""

from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from evstore.errors import Halted
from evstore.events import Admitted, Chosen, Drawn, Evicted, Named
from evstore.events.batch import Batch
from evstore.events.code import Assigned, Gated, Judged, Measured
from evstore.problems.code.editing import history
from evstore.problems.code.editing.proposing import Proposal
from evstore.problems.code.loops import drafting, trials
from evstore.problems.code.loops.asking import ARRIVALS, CHECKS, SOURCE, Asker, Search
from evstore.problems.code.loops.combining import EDITS_FOLLOWED, Edit
from evstore.problems.code.loops.first_round import opening
from evstore.problems.code.loops.mixing import nearest_misses
from evstore.problems.code.loops.proof import prove
from evstore.rules.gate import BASELINE, DISCARD, FITNESS, KEEP, Evidence, Gate, finite, mean
from evstore.search.outside import Outside

TRY, COMMIT = "try", "commit"
"""The operators of an edit, and of a parent that somebody committed."""


class Handed(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a call brings to its round. It is saved before anything is evaluated."""

    what: Literal["edit", "parent", "data", "noise"]
    """With `data` the parent's files are the same, but something else that it may read is not."""
    proposal: Proposal = Proposal()
    evaluations: int = 0
    """Of a parent, or for the noise."""
    tried: int | None = None
    """The candidate that made this very edit of this parent."""


class TryState(msgspec.Struct, frozen=True, kw_only=True):
    next_id: int = 0
    parent: int = SOURCE
    score: float = 0.0
    """What the parent is believed to score. More is better."""
    edits: tuple[Edit, ...] = ()
    near_misses: tuple[Edit, ...] = ()
    """Discarded edits that the proof looks at again."""
    evidence: Evidence = msgspec.field(default_factory=Evidence)
    names: tuple[str, ...] = ("score",)


class TryLoop:
    """A live round needs `handed`. Replay finds it in the log."""

    def __init__(self, search: Search, handed: Handed | None = None) -> None:
        self._search, self._handed = search, handed

    def start(self) -> TryState:
        return TryState()

    def gate(self, state: TryState) -> Gate:
        return Gate(state.evidence, self._search.settings.repeats)

    def play(self, state: TryState, weights: Sequence[float], outside: Outside) -> Batch:
        if not state.next_id:
            return opening(self._search, outside)
        # A call that was killed leaves what it had brought. The round belongs to the last call.
        earlier = sum((one.kind, one.round) == (TRY, outside.round) for one in outside.answers.values())
        call = earlier - (self._handed is None)
        handed = outside.ask(ARRIVALS, call, TRY, call, Handed, lambda: self._handed or Handed("noise")).value
        if handed.what == "edit":
            return self._judged(state, handed, Asker(self._search, outside, state.next_id))
        if handed.what in ("parent", "data"):
            # With a lane of its own, a call does not take the failures of the last one for its answers.
            return self._adopted(state, handed, Asker(self._search, outside, call))
        asker, ids = Asker(self._search, outside, CHECKS), [state.parent] * handed.evaluations
        return Batch(*trials.measure_all(asker, ids, outside.contents, trials.CHECK))

    def _judged(self, state: TryState, handed: Handed, asker: Asker) -> Batch:
        search, round, id, proposal = self._search, asker.outside.round, state.next_id, handed.proposal
        parent = asker.outside.contents[state.parent]
        events = Batch(Assigned(round=round, id=id, lane=0, parent=state.parent, operator=TRY))
        stop, detail = drafting.objection(asker, proposal, parent, lambda _: handed.tried is not None)
        if stop in (drafting.NULL, drafting.REPEAT):
            detail = None if handed.tried is None else f"the same edit as candidate {handed.tried}"
        draft = drafting.Draft(
            TRY, proposal, proposal.program == parent, [], stop, left_out=proposal.left_out
        )
        outcome, loss, gain, measures = stop or "", None, None, None
        if stop is None:
            gate, trial = self.gate(state), Gated(round=round, id=id, parent=state.parent, phase=FITNESS)
            programs = {id: draft.program, state.parent: parent}
            # A score may stop being exact, so at the 4th, 8th, 16th... trial the parent is measured again.
            if gate.noise is None and gate.trials >= 4 and gate.trials.bit_count() == 1:
                check = trials.measure(asker, state.parent, parent, trials.CHECK, asker.step())
                gate.record(check)
                events.add(check)
            (ruling,) = trials.judge(asker, gate, [trial], programs, events)
            own = [one for one in events.events(Measured) if one.id == id]
            telling = own[-1] if own[-1].loss is None else own[0]
            (outcome, detail), loss, gain = trials.outcome_of(ruling, telling), ruling.loss, ruling.gain
            measures = trials.measures_of(search, loss, telling, state.names, events)
            events.add(*trials.admission(search, ruling, is_draw=True))
            if outcome == KEEP:
                events.add(*self._succession(state, round, id, _believed(state, ruling)))
            elif Admitted in events:  # the gate lets a tie live on, but a branch has one tip
                events.add(Evicted(round=round, id=id, reason="no gain"))
        figures = {"loss": loss, "gain": gain, "measures": measures}
        drafting.add_draw(search, events, draft, round=round, id=id, lane=0, parent=state.parent, **figures)
        diff = proposal.program and history.diff(search.source, parent, proposal.program)
        judged = Judged(round=round, id=id, improvement=proposal.summary, phase=FITNESS, outcome=outcome)
        events.add(replace(judged, detail=draft.told(detail), diff=diff or None))
        return events

    def _adopted(self, state: TryState, handed: Handed, asker: Asker) -> Batch:
        """The last commit follows on from the parent, but it is not judged and so has no gain."""
        search, round, id, proposal = self._search, asker.outside.round, state.next_id, handed.proposal
        assert proposal.program is not None
        measured = trials.measure_all(asker, [id] * handed.evaluations, {id: proposal.program}, BASELINE)
        if failed := next((one for one in measured if one.loss is None), None):
            raise Halted(
                f"The last commit cannot be scored, so no edit can be held against it: {failed.detail}\n"
                "Nothing was changed. Mend it and commit, or go back to a commit that works."
            )
        gate, (first, *_) = self.gate(state), measured
        if (
            handed.what == "data"
            and gate.noise is None
            and gate.latest(state.parent) == 0.0 - (first.loss or 0.0)
        ):
            return Batch(replace(first, id=state.parent, phase=trials.CHECK))
        events, loss = Batch(*measured), mean([one.loss or 0.0 for one in measured])
        measures = trials.measures_of(search, loss, measured[0], state.names, events)
        fields = {"origin": "seed", "operator": COMMIT, "parent": state.parent}
        search.add(events, proposal, round=round, id=id, loss=loss, measures=measures, **fields)
        judged = Judged(round=round, id=id, improvement=None, phase="seed", outcome=drafting.SCORED)
        events.add(replace(judged, summary=proposal.summary), Admitted(round=round, id=id))
        events.add(*self._succession(state, round, id, 0.0 - loss))
        return events

    def _succession(self, state: TryState, round: int, id: int, score: float) -> tuple[Evicted, Chosen]:
        chosen = Chosen(round=round, id=id, score=self._search.settings.as_metric(score), root=SOURCE)
        return Evicted(round=round, id=state.parent, reason="replaced"), chosen

    def fold(self, state: TryState, events: Batch) -> TryState:
        gate, rulings = self.gate(state), events.events(Gated)
        for trial in gate.follow(events.events(Measured), rulings):
            gate.note(trial)
        for chosen in events.events(Chosen):
            score = self._search.settings.as_metric(chosen.score or 0.0)
            state = replace(state, parent=chosen.id, score=score)
        kept, discarded = (
            [
                Edit(one.id, one.parent, one.measured or 0.0, one.error or 0.0)
                for one in rulings
                if one.verdict == verdict
            ]
            for verdict in (KEEP, DISCARD)
        )
        return replace(
            state,
            next_id=state.next_id + events.table(Drawn).num_rows,
            edits=(*state.edits, *kept)[-EDITS_FOLLOWED:],
            near_misses=tuple(nearest_misses((*state.near_misses, *discarded))),
            evidence=gate.saved({SOURCE, state.parent}),
            names=(*state.names, *(named.name for named in events.events(Named))),
        )

    def close(self, state: TryState, outside: Outside) -> Batch:
        """The proof, which only `try --final` asks for."""
        gate = self.gate(state)
        source_score = gate.latest(SOURCE)
        return prove(
            self._search,
            outside,
            gate,
            best=state.parent,
            edits=state.edits,
            near_misses=state.near_misses,
            source_score=state.score if source_score is None else source_score,
        )

    def epoch(self, state: TryState) -> int:
        return 0

    def alive(self, state: TryState) -> Iterable[int]:
        ends = (id for edit in (*state.edits, *state.near_misses) for id in (edit.id, edit.parent))
        return sorted({state.parent, *ends}) if state.next_id else ()

    def ended(self, state: TryState, budgeted: bool) -> str | None:
        return "it waits for the next try"


def _believed(state: TryState, ruling: Gated) -> float:
    """The scores that won a noisy trial are too high, so the gain that the gate believes is added instead."""
    own = 0.0 - (ruling.loss or 0.0)
    if not ruling.error or ruling.gain is None:
        return own
    believed = finite(state.score + ruling.gain)
    return own if abs(own - believed) > 4 * ruling.error else believed
