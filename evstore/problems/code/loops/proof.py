"""Proving a result: take out the edits that earn nothing, then measure it afresh beside the source."""

from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec.structs import replace

from evstore.events import Chosen, Scored
from evstore.events.batch import Batch
from evstore.events.code import Measured, Proved
from evstore.problems.code.loops.asking import PROOFS, SOURCE, Asker, Search
from evstore.problems.code.loops.combining import Edit
from evstore.problems.code.loops.pruning import Pruner
from evstore.problems.code.loops.trials import measure_all
from evstore.problems.code.program import Program
from evstore.rules.gate import HOLDOUT, PROOF, Gate
from evstore.rules.gate_intervals import Fresh, fresh_gain
from evstore.search.outside import Outside

_LEAST_PAIRS, _MOST_PAIRS = 2, 8
_PROOF_IDS, _IDS_OF_A_PROOF = 10**9, 100_000
"""A proof is no part of the history, so its candidates take ids that no later round will reach."""


def prove(
    search: Search,
    outside: Outside,
    gate: Gate,
    *,
    best: int,
    edits: Sequence[Edit],
    source_score: float,
    waiting: Sequence[Edit] = (),
    near_misses: Sequence[Edit] = (),
) -> Batch:
    """The events of a proof. They end with `Proved`, and with the `Chosen` result.

    Args:
        gate: The run's gate, which goes on learning.
        best: The search's best. `outside.contents` holds it, and both ends of each edit.
        edits: Those that it holds, oldest first.
        source_score: What to report if the result is the source. More is better.
        waiting: Edits that won elsewhere, and were not merged before the search stopped.
        near_misses: Edits that noise may have kept out.
    """
    asker, events = Asker(search, outside, PROOFS), Batch()
    programs = outside.contents | {SOURCE: Program()}
    first_id = _PROOF_IDS + _IDS_OF_A_PROOF * outside.round
    pruner = Pruner(asker, gate, programs, events, best, edits, first_id)
    pruner.merge(waiting)
    pruner.prune(near_misses)
    contenders = chain([pruner.result], pruner.fallbacks())
    edited = (id for id in contenders if programs[id].changes)
    proved = _Prover(asker, gate, programs, events).first_that_holds(edited, source_score)
    events.add(
        replace(proved, pruned=pruner.pruned),
        Chosen(round=outside.round, id=proved.id, score=proved.score, root=SOURCE),
    )
    return events


class _Prover:
    def __init__(self, asker: Asker, gate: Gate, programs: dict[int, Program], events: Batch) -> None:
        self._asker, self._gate, self._programs, self._events = asker, gate, programs, events
        self._search, self._shown = asker.search, asker.search.settings.as_metric
        self._pairs = min(max(gate.repeats - 1, _LEAST_PAIRS), _MOST_PAIRS)

    def first_that_holds(self, contenders: Iterable[int], source_score: float) -> Proved:
        """The first that neither fails nor is refuted by the holdout, if it beats the source."""
        rejected, holdout, evaluations = None, None, 0
        for id in contenders:
            holdout = self._compared(id, HOLDOUT) if self._search.settings.holds_out else None
            if holdout is None or not self._refutes(holdout, id):
                fresh = self._compared(id, PROOF)
                if fresh.score is None:
                    self._search.warn(f"Candidate {id} failed when measured afresh, so it is not the result.")
                elif fresh.source_score is None or fresh.is_likely:
                    return self._proved(id, fresh, holdout, rejected)
                else:
                    rejected, source_score, evaluations = (
                        rejected or id,
                        fresh.source_score,
                        fresh.evaluations,
                    )
                    break
            rejected = rejected or id
        holdout = holdout and Fresh.of_source(holdout.source_score, holdout.evaluations)
        return self._proved(SOURCE, Fresh.of_source(source_score, evaluations), holdout, rejected)

    def _refutes(self, holdout: Fresh, id: int) -> bool:
        if holdout.source_score is None:
            self._search.warn(
                "`holdout` fails on the source, so it confirms nothing. See the view `measurements`."
            )
            return False
        if holdout.score is not None and (holdout.high or 0.0) >= 0:
            return False
        own = "fails" if holdout.score is None else f"scores {self._shown(holdout.score):.6g}"
        self._search.warn(
            f"On the holdout, candidate {id} {own} and the source scores "
            f"{self._shown(holdout.source_score):.6g}, so it is not the result."
        )
        return True

    def _proved(self, id: int, fresh: Fresh, holdout: Fresh | None, rejected: int | None) -> Proved:
        sign = -1 if self._search.settings.minimizes else 1
        return replace(fresh.as_proof(self._asker.outside.round, id, holdout, sign), rejected=rejected)

    def _compared(self, id: int, phase: str) -> Fresh:
        """Pairs of the source and this program, in alternating order so that drift favours neither."""
        gate, taken = self._gate, list[Measured]()
        known = [[gate.latest(one)] if phase == PROOF else [] for one in (SOURCE, id)]

        # The noise of a holdout, or one with outliers, is not that which the gate has learnt.
        levels = (gate.latest(SOURCE) or 0.0, gate.latest(id) or 0.0)
        noise = (
            max(map(gate.noise.at, levels)) if gate.noise and gate.noise.is_plain and phase == PROOF else 0.0
        )
        pairs = self._pairs if noise else max(self._pairs, 4)

        def measure(pairs: int) -> Fresh:
            numbers = range(len(taken) // 2, pairs)
            ids = [one for number in numbers for one in ((SOURCE, id), (id, SOURCE))[number % 2]]
            taken.extend(measure_all(self._asker, ids, self._programs, phase))
            scores = [[_score(one) for one in taken if one.id == which] for which in (SOURCE, id)]
            repeats = (set(old + new) - {None} for old, new in zip(known, scores, strict=True))
            return fresh_gain(
                *scores, exact=gate.noise is None and all(len(each) <= 1 for each in repeats), noise=noise
            )

        # A score that seems exact is measured only often enough to see it come out the same again.
        fresh = measure(pairs if gate.noise else 1 if phase == PROOF else 2)
        if not fresh.is_exact and fresh.evaluations < 2 * pairs:
            fresh = measure(pairs if fresh.gain is not None else 4)
        # Giving up the result is a great loss, so it is not left to a close call.
        if phase == PROOF and fresh.error and not fresh.is_likely and (fresh.gain or 0.0) > -fresh.error:
            fresh = measure(2 * pairs)
        self._events.add(*taken)
        if phase == PROOF and not fresh.is_exact:
            place = {"round": self._asker.outside.round, "epoch": 0, "check_number": 1}
            scored = ((one.id, _score(one)) for one in taken)
            self._events.add(
                *(Scored(**place, id=id, score=score and self._shown(score)) for id, score in scored)
            )
        return fresh


def _score(measurement: Measured) -> float | None:
    return None if measurement.loss is None else 0.0 - measurement.loss
