"""One round of a search by score: take jobs as they land, and start whatever each calls for.

In lockstep a round starts its draws together, takes their jobs in a fixed order and waits for them all.
Otherwise the order of landing is an answer from outside, and open work is carried into the next round.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace as changed
from functools import partial
from typing import Any

from msgspec.structs import replace

from evstore.errors import Stopped
from evstore.events import KINDS, Called, Chosen
from evstore.events.batch import Batch
from evstore.events.code import Assigned, Gated, Measured
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.loops import assigning, jobs
from evstore.problems.code.loops.asking import ARRIVALS, CHECKS, SOURCE, WHOLE_ROUND, Asker, Search
from evstore.problems.code.loops.board import ScoreBoard, ScoreState, Work
from evstore.problems.code.loops.combining import earlier
from evstore.problems.code.loops.concluding import concluded, settled, with_bar
from evstore.problems.code.loops.drafting import REPEAT, new_ideas
from evstore.problems.code.loops.ideas import entered, unseen
from evstore.problems.code.loops.jobs import Made
from evstore.problems.code.loops.trials import CHECK, measure
from evstore.problems.code.running.live import LiveTask
from evstore.problems.code.running.pacing import Arrival
from evstore.rules.gate import FINAL, FITNESS, STACK, wanted
from evstore.search.flight import Flight
from evstore.search.outside import Outside

_MEASUREMENTS_BETWEEN_STACKS = 6
_MUTATIONS_APART = 6
"""Beside a model, only one draw in this many may be a built-in mutation."""

Offer = tuple[Flight, Callable[[Any], None]]


class ScoreRound:
    """`made` holds the drafts of open work from round to round. What it lacks is made again from answers."""

    def __init__(
        self,
        search: Search,
        state: ScoreState,
        weights: Sequence[float],
        outside: Outside,
        made: dict[int, Made],
    ) -> None:
        self._search, self._settings, self._weights = search, search.settings, weights
        self._board = ScoreBoard(state, search.settings)
        self._state, self._outside, self._round = self._board.state, outside, outside.round
        self._jobs_outside = outside if search.live is None else search.live.for_flights(outside)
        self._made, self._events = made, Batch()
        self._lanes = self._concluded = 0
        self._errands: dict[str, Offer] = {}
        """The round's own jobs, which it never leaves behind."""
        self.may_draw = True

    def play(self) -> Batch:
        live, is_idle = self._search.live, self.may_draw and not self._state.open
        if (
            live is not None
            and is_idle
            and live.pacer.is_time_to_prove(self._outside, self._board.gate.mixes)
        ):
            raise Stopped
        self._begin()
        if self._search.own.lockstep:
            self._in_lockstep()
        else:
            self._as_they_land()
        return self._events

    def _begin(self) -> None:
        state, settings = self._state, self._settings
        known = [idea.improvement for idea in state.ideas]
        self._enter(unseen(settings.ideas, state.ideas))
        while offer := assigning.next_offer(self._search, self._board, self._round):
            self._add(Batch(offer))
        lacking = settings.lanes * (1 if self._search.own.lockstep else 2) - len(assigning.untried(state))
        left = self._search.calls_left(assigning.calls_held(state))
        if self.may_draw and settings.ideas_from in ("command", "model") and lacking >= 1 and left != 0:
            asker = Asker(self._search, self._jobs_outside, WHOLE_ROUND)
            ask = partial(new_ideas, asker, self._outside.contents[state.best], known, lacking)
            self._errands["ideas"] = Flight(f"ideas {self._round}", ask), self._take_ideas
        # The source may be exact and its descendants noisy, so now and then the best is measured again.
        is_due = self._round >= 4 and self._round.bit_count() == 1
        if is_due and self._board.gate.noise is None and state.best != SOURCE:
            asker = Asker(self._search, self._jobs_outside, CHECKS)
            asker.wary = True
            check = partial(measure, asker, state.best, self._outside.contents[state.best], CHECK, 0)
            self._errands[CHECK] = Flight(f"check {self._round}", check, needs_slot=True), self._take_check

    def _in_lockstep(self) -> None:
        started = not self.may_draw
        while True:
            if not started and "ideas" not in self._errands:
                started = True
                self._start_draws(self._settings.lanes)
            if not self._state.open:
                self._start_stack()
            if not (offers := self._offers()):
                return
            flight, then = offers[0]
            if self._search.live is not None:
                self._search.live.flights.wait_for(flight.name, [flight for flight, _ in offers])
            then(self._take(flight))

    def _as_they_land(self) -> None:
        asker, state = Asker(self._search, self._outside, ARRIVALS), self._state
        while True:
            offers = {flight.name: (flight, then) for flight, then in self._offers()}
            arrival = self._arrival(asker, [flight for flight, _ in offers.values()])
            if arrival.job is not None:
                flight, then = offers[arrival.job]
                then(self._take(flight))
            elif offers:
                return
            drawing = len(assigning.draws_open(state))
            room = arrival.width - drawing
            if arrival.draws_left is not None:
                room = min(room, arrival.draws_left - self._concluded - drawing)
            if self.may_draw:
                self._start_draws(room)
            queued = sum(work.trial is not None for work in state.open.values())
            if self._board.gate.count - state.stacked_at >= _MEASUREMENTS_BETWEEN_STACKS or not queued:
                self._start_stack()
            is_whole = self._concluded >= self._settings.lanes and assigning.draws_open(state)
            if not self._errands and (is_whole or not state.open):
                return

    def _arrival(self, asker: Asker, flights: list[Flight]) -> Arrival:
        state, gate = self._state, self._board.gate
        best = state.members[state.pool[0]]
        # What is asked names the history too, so that a fork which has gone its own way takes no old order.
        request = [[flight.name for flight in flights], gate.count, best.id, best.score, self._settings.judge]
        cost = max(gate.count - 3, 1) / max(gate.trials, 1) if gate.noise else 1.0
        is_empty = not any(kind in self._events for kind in KINDS)

        def wait(live: LiveTask) -> Arrival:
            arrival = live.pacer.arrival(flights, self._outside, cost)
            if live.pacer.is_time_to_prove(self._outside, gate.mixes):
                arrival = replace(arrival, width=0)
            if arrival.job is None and is_empty and (flights or not arrival.width):
                raise live.flights.stop or Stopped
            stalls = assigning.has_stalled(state, self._settings) and not self._outside.budgeted
            return replace(arrival, width=0) if stalls else arrival

        return asker.ask("arrival", request, Arrival, wait, free=True).value

    def _offers(self) -> list[Offer]:
        """What can run now. Evaluations come in the order in which they should get a slot."""
        offers, outside = list(self._errands.values()), self._jobs_outside
        waiting: dict[int, Work] = {}
        for id, work in self._state.open.items():
            if work.trial is None:
                make = partial(jobs.make, self._search, self._state, work.assigned, outside)
                offers.append((Flight(f"make {id}", make), partial(self._take_draft, id)))
            # Trials that need one parent share the measurement that the first of them asked for.
            elif _asked_at(work) < _asked_at(waiting.setdefault(wanted(work.trial), work)):
                waiting[wanted(work.trial)] = work
        # Work in the gate goes first, as its verdict is what later draws build on. In lockstep, the order of
        # asking keeps every evaluation of the round in flight.
        order = _asked_at if self._search.own.lockstep else _urgency
        for id, work in sorted(waiting.items(), key=lambda item: order(item[1])):
            program = outside.contents[id] if id not in self._state.open else self._draft(id).draft.program
            evaluate = partial(jobs.evaluate, self._search, work, program, outside)
            offers.append(
                (Flight(f"measure {id} {_asked_at(work)[0]}", evaluate, True), self._take_measurement)
            )
        return offers

    def _take(self, flight: Flight) -> Any:
        live = self._search.live
        return flight.run() if live is None else live.flights.take(flight)

    def _draft(self, id: int) -> Made:
        if id not in self._made:
            self._made[id] = jobs.make(
                self._search, self._state, self._state.open[id].assigned, self._outside
            )
        return self._made[id]

    def _take_ideas(self, found: tuple[list[str], Called]) -> None:
        del self._errands["ideas"]
        self._add(Batch(found[1]))
        self._enter(found[0])

    def _take_check(self, measurement: Measured) -> None:
        del self._errands[CHECK]
        self._board.gate.record(measurement)
        self._add(Batch(measurement))

    def _take_draft(self, id: int, made: Made) -> None:
        state, assigned, proposal = self._state, self._state.open[id].assigned, made.draft.proposal
        if made.draft.stop is None and assigned.lane is not None and not proposal.same_as_parent:
            in_gate = (self._draft(other) for other, work in state.open.items() if work.trial is not None)
            twins = {other.draft.proposal.fingerprint for other in in_gate}
            if proposal.fingerprint in twins or proposal.fingerprint in state.seen:
                made = changed(made, draft=changed(made.draft, stop=REPEAT))
        self._made[id] = made
        if made.draft.stop is not None:
            self._conclude(id)
        elif assigned.operator == STACK:
            known = earlier(made.steps, STACK)
            self._look(Gated(round=self._round, id=id, parent=assigned.parent, phase=STACK, **known))
        else:
            self._look(Gated(round=self._round, id=id, parent=assigned.parent, phase=FITNESS))

    def _take_measurement(self, measurement: Measured) -> None:
        measurement = replace(measurement, round=self._round)
        self._board.gate.record(measurement)
        self._add(Batch(measurement))
        for work in list(self._state.open.values()):
            if work.trial is not None and wanted(work.trial) == measurement.id:
                self._look(work.trial)
        if measurement.loss is None:
            self._add(settled(self._search, self._board, self._round))

    def _look(self, trial: Gated) -> None:
        trial = self._board.gate.look(with_bar(self._board, replace(trial, round=self._round)))
        self._add(Batch(trial))
        if trial.verdict in FINAL:
            self._conclude(trial.id)

    def _conclude(self, id: int) -> None:
        work, made, tally = self._state.open[id], self._draft(id), self._outside.tally
        del self._made[id]
        if made.draft.proposal.program is not None:
            self._outside.contents[id] = made.draft.proposal.program
        self._add(concluded(self._search, self._state, work, made, self._outside))
        self._add(after := settled(self._search, self._board, self._round))
        if work.assigned.lane is not None:
            self._concluded += 1
            tally.draws += 1
            tally.no_ops += bool(made.draft.proposal.same_as_parent)
        for chosen in after.events(Chosen):
            tally.score = chosen.score

    def _start_draws(self, room: int) -> None:
        search, state = self._search, self._state
        ideas: list[int | None] = [*assigning.untried(state)[: max(room, 0)]]
        if self._settings.ideas_from == "nowhere":
            ideas += [None] * (room - len(ideas))
        held = assigning.calls_held(state) + ("ideas" in self._errands)
        if search.calls_left(held) == 0 and self._settings.proposer != "mutation":
            return
        tickets = [self._ticket(state.next_id + place) for place in range(len(ideas))]
        allowances = search.allowances([operator for _, operator in tickets], held)
        for idea, (lane, operator), attempts in zip(ideas, tickets, allowances, strict=True):
            if attempts:
                draw = assigning.next_draw(search, self._board, self._round, lane, operator, attempts, idea)
                self._add(Batch(draw))

    def _ticket(self, id: int) -> tuple[int, str]:
        """The next lane whose operator suits. A mutation is instant, and would crowd out the model."""
        competes = self._settings.proposer == "model" and not self._search.own.lockstep
        spurned = competes and id % _MUTATIONS_APART > 0
        while True:
            lane, self._lanes = self._lanes, self._lanes + 1
            operator = self._search.operator(self._weights, self._round, lane)
            if not spurned or operator not in MUTATIONS:
                return lane, operator

    def _start_stack(self) -> None:
        stack: Assigned | None = assigning.next_stack(self._board, self._round)
        if stack is not None:
            self._add(Batch(replace(stack, told=self._board.gate.count)))

    def _enter(self, texts: Sequence[str]) -> None:
        self._add(Batch(*entered(texts, len(self._state.ideas), self._round)))

    def _add(self, events: Batch) -> None:
        self._board.apply(events, looked=True)
        for kind in KINDS:
            if kind in events:
                self._events.add(*events.events(kind))


def _asked_at(work: Work) -> tuple[int, int, int]:
    assert work.trial is not None
    return work.trial.after, work.trial.round, work.assigned.id


def _urgency(work: Work) -> tuple[int, int, int]:
    assert work.trial is not None
    return work.assigned.lane is not None, not work.trial.evaluations, work.assigned.id
