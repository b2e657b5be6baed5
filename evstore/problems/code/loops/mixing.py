"""Under noise, the edits whose verdicts were close are measured again, many in each evaluation."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress

from evstore.events.batch import Batch
from evstore.events.code import Reweighed
from evstore.problems.code.editing.merging import Conflict, stack, together
from evstore.problems.code.editing.proposing import Proposal
from evstore.problems.code.loops.asking import Asker
from evstore.problems.code.loops.combining import Edit
from evstore.problems.code.loops.trials import measure_all
from evstore.problems.code.program import Program, identity
from evstore.problems.code.running.live import LiveTask
from evstore.rules.gate import MIX, Gate, believed
from evstore.rules.gate_mixes import BATCH, Blend, Mix, doubt

_LEAST_EDITS, MOST_EDITS = 4, 96
_MIXES_AN_EDIT = 5


def nearest_misses(edits: Iterable[Edit]) -> list[Edit]:
    """Those that were not measured to be clearly harmful, the likeliest gain first."""
    close = (edit for edit in edits if edit.error and edit.gain > -2 * edit.error)
    return sorted(close, key=lambda edit: (-edit.gain / edit.error, edit.id))[:MOST_EDITS]


class Mixer:
    """Mixes are made of the program `base`, which holds the edits `held`. They take their ids from `ids`."""

    def __init__(
        self,
        asker: Asker,
        gate: Gate,
        programs: dict[int, Program],
        events: Batch,
        base: int,
        held: Sequence[Edit],
        ids: Iterator[int],
    ) -> None:
        self._asker, self._gate, self._programs, self._events = asker, gate, programs, events
        self._base, self._held, self._ids = base, list(held), ids
        self._toggled: dict[Edit, Program] = {}

    def reweighed(self, others: Sequence[Edit]) -> dict[Edit, Reweighed]:
        """What mixes show of the most doubtful among the edits that are held and these others."""
        gate, round = self._gate, self._asker.outside.round
        level = gate.latest(self._base)
        if gate.noise is None or level is None or gate.mixes < BATCH:
            return {}
        unit = gate.noise.at(level)
        odds = gate.odds(unit)
        beliefs = {edit: odds.about(edit.gain, edit.error) for edit in (*self._held, *others)}
        doubts = {edit: doubt(belief, odds) for edit, belief in beliefs.items()}
        doubtful = sorted(filter(doubts.get, doubts), key=lambda edit: (-doubts[edit], edit.id))
        edits = self._independent(doubtful[: min(gate.mixes, MOST_EDITS)])
        if len(edits) < _LEAST_EDITS:
            return {}
        known = [beliefs[edit] for edit in edits]
        blend = Blend(known, odds, gate.noise.drift, self._asker.seed(MIX))
        left, is_known = min(gate.mixes, _MIXES_AN_EDIT * len(edits)), False
        while mixes := blend.planned(left):
            left -= len(mixes)
            losses = self._measured(edits, mixes)
            worked = [loss is not None for loss in losses]
            if 2 * sum(worked) <= len(mixes):  # these edits do not go together
                break
            scores = [(0.0 - loss / 2 - level / 2) / unit * 2 for loss in losses if loss is not None]
            blend.record(list(compress(mixes, worked)), scores)
            is_known = True
        if not is_known:
            return {}
        found = {
            edit: Reweighed(
                round=round, id=edit.id, wanted=wanted, **believed(belief.mean, belief.deviation, unit)
            )
            for edit, belief, wanted in zip(edits, blend.beliefs, blend.wanted(), strict=True)
        }
        self._events.add(*sorted(found.values(), key=lambda one: one.id))
        return found

    def _independent(self, edits: Sequence[Edit]) -> list[Edit]:
        """Those that can each go in or out whatever the others do. Of two that clash, the first stays."""
        source, base = self._asker.search.source, self._programs[self._base]

        def fitting(_: LiveTask) -> list[int]:
            fit: dict[int, Program] = {}
            for edit in edits:
                with suppress(Conflict):
                    if (toggled := self._toggle(edit)) not in (base, *fit.values()):
                        together(source, base, [*fit.values(), toggled])
                        fit[edit.id] = toggled
            return list(fit)

        if len(edits) < _LEAST_EDITS:
            return []
        ids = self._asker.ask("fit", self._request(edits), list[int], fitting).value
        return [edit for edit in edits if edit.id in ids]

    def _toggle(self, edit: Edit) -> Program:
        """The base without this edit if it holds it, and otherwise with it."""
        if edit not in self._toggled:
            ends = self._programs[edit.parent], self._programs[edit.id]
            before, after = ends[::-1] if edit in self._held else ends
            self._toggled[edit] = stack(self._asker.search.source, before, self._programs[self._base], after)
        return self._toggled[edit]

    def _request(self, edits: Sequence[Edit]) -> list[str]:
        return [identity(self._programs[id]) for id in (self._base, *(edit.id for edit in edits))]

    def _measured(self, edits: Sequence[Edit], mixes: Sequence[Mix]) -> list[float | None]:
        search, round = self._asker.search, self._asker.outside.round
        made = {next(self._ids): self._made(edits, mix) for mix in mixes}
        programs = {id: proposal.program or Program() for id, proposal in made.items()}
        measurements = measure_all(self._asker, list(made), programs, MIX)
        for one in measurements:
            self._gate.record(one)
            fields = {"round": round, "id": one.id, "parent": self._base, "operator": MIX}
            search.add(self._events, made[one.id], origin="merge", **fields)
        self._events.add(*measurements)
        return [one.loss for one in measurements]

    def _made(self, edits: Sequence[Edit], mix: Mix) -> Proposal:
        base = self._programs[self._base]
        toggled = [edit for edit, is_in in zip(edits, mix, strict=True) if is_in != (edit in self._held)]

        def merge(live: LiveTask) -> Proposal:
            program = together(self._asker.search.source, base, list(map(self._toggle, toggled)))
            return live.proposer.screened(Proposal(), base, program)

        return self._asker.ask("stack", self._request(toggled), Proposal, merge).value
