"""Where a round's observations come from: the problem on workers, or the log."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evstore.events import Called, Described, Drawn, Kept, Scored
from evstore.events.batch import Batch, as_events, filled, is_valid
from evstore.search.outside import Later, Outside
from evstore.search.walks.walker import Appraisal, Lane, Measurement, Seed, Seeding, Walk, Walker


@dataclass(frozen=True)
class Seeded:
    seed: Seed[Any]
    data: bytes | None
    measured: Measurement | None


Merging = tuple[Any, Sequence[Any]]
"""A parent's content and its heads'."""


class Live:
    def __init__(self, walker: Walker[Any], outside: Outside) -> None:
        self._walker, self._outside = walker, outside

    def seeds(self, seeding: Seeding[Any]) -> list[Seeded]:
        seeds = self._seeds(seeding)
        usable = [("measure", seed.content) for seed in seeds if seed.content is not None]
        measured = iter(self._outside.map(_call, usable))
        return [
            Seeded(seed, None, None)
            if seed.content is None
            else Seeded(seed, self._walker.dump(seed.content), next(measured))
            for seed in seeds
        ]

    def walks(self, lanes: Sequence[Lane[Any]]) -> Later[Walk[Any]]:
        return self._outside.start(_call, [("walk", lane) for lane in lanes])

    def merges(self, mergings: Sequence[Merging]) -> Later[Walk[Any]]:
        return self._outside.start(_call, [("merge", *merging) for merging in mergings])

    def scores(self, ids: Sequence[int]) -> Later[Appraisal]:
        return self._outside.start(_call, [("evaluate", self._outside.contents[id]) for id in ids])

    def _seeds(self, seeding: Seeding[Any]) -> Sequence[Seed[Any]]:
        if seeding.carries_over:
            return [Seed(content=content, edit="carried over", parent=id) for id, content in seeding.front]
        return self._walker.seeds(seeding, self._outside)


class FromLog:
    """Hands out the logged round's rows in order, as if the problem had just made them."""

    def __init__(self, logged: Batch, measures: int) -> None:
        self._logged, self._measures = logged, measures
        self._rows = logged.table(Drawn).combine_chunks()
        self._described = logged.events(Described)
        self._taken = 0

    def seeds(self, seeding: Seeding[Any]) -> list[Seeded]:
        calls = {call.id: call.key for call in self._logged.events(Called)}
        count = self._rows["origin"].to_pylist().count("seed")
        found = []
        for row in as_events(Drawn, self._rows.slice(self._take(count).start, count)):
            measured = None
            if row.measures is not None and row.size is not None:
                measures = np.array(row.measures, float).tolist()
                measured = Measurement(
                    measures=measures, size=row.size, fingerprint=row.fingerprint, traits=self._traits(row.id)
                )
            seed: Seed[Any] = Seed(content=None, edit=row.edit, parent=row.parent, call=calls.get(row.id))
            found.append(Seeded(seed, self._kept.get(row.id), measured))
        return found

    def walks(self, lanes: Sequence[Lane[Any]]) -> Later[Walk[Any]]:
        return lambda: [self._walk(len(lane.operators)) for lane in lanes]

    def merges(self, mergings: Sequence[Merging]) -> Later[Walk[Any]]:
        return lambda: [self._walk(len(heads) - 1) for _, heads in mergings]

    def scores(self, ids: Sequence[int]) -> Later[Appraisal]:
        scores: dict[int, Any] = {scored.id: scored.score for scored in self._logged.events(Scored)}
        described = self._logged.events(Described)
        return lambda: [
            Appraisal(score=scores[id], traits={t.name: t.value for t in described if t.id == id})
            for id in ids
        ]

    def _traits(self, id: int) -> dict[str, float]:
        """A seed's next ones in the log, as it is described again later if it is evaluated."""
        traits = {}
        while self._described and self._described[0].id == id:
            trait = self._described.pop(0)
            traits[trait.name] = trait.value
        return traits

    def _take(self, count: int) -> slice:
        self._taken += count
        return slice(self._taken - count, self._taken)

    @cached_property
    def _kept(self) -> dict[int, bytes]:
        kept = self._logged.table(Kept)
        return dict(zip(kept["id"].to_pylist(), kept["data"].to_pylist(), strict=True))

    @cached_property
    def _steps(self) -> dict[str, Any]:
        """The fields of a `Walk` for all the round's rows, as one conversion is quicker than one a lane."""
        (rows,) = self._rows.to_batches()
        lists, marks = rows["measures"], rows["fingerprint"]
        valid, measures = is_valid(lists), np.zeros((len(lists), self._measures))
        measures[valid] = np.asarray(lists.flatten()).reshape(-1, self._measures)
        steps = {
            "element": rows["element"],
            "edit": rows["edit"],
            "measures": measures,
            "valid": valid,
            "same_bytes": filled(rows["same_bytes"], False),
            "used_donor": is_valid(rows["donor"]),
            "size": filled(rows["size"], -1),
        }
        if marks.null_count < len(marks):
            steps["fingerprint"] = filled(marks, 0)
        if self._kept:
            steps["contents"] = list(map(self._kept.get, rows["id"].to_pylist()))
        return steps

    def _walk(self, count: int) -> Walk[Any]:
        rows = self._take(count)
        return Walk(head=None, head_step=-1, **{name: column[rows] for name, column in self._steps.items()})


class Executing(Live):
    """Makes each edit and measure again. Seeds and scores came from outside, so they are read back."""

    def __init__(self, walker: Walker[Any], outside: Outside, log: FromLog) -> None:
        super().__init__(walker, outside)
        self._log = log

    def scores(self, ids: Sequence[int]) -> Later[Appraisal]:
        return self._log.scores(ids)

    def _seeds(self, seeding: Seeding[Any]) -> list[Seed[Any]]:
        return [
            Seed(
                content=None if logged.data is None else self._walker.load(logged.data),
                edit=logged.seed.edit,
                parent=logged.seed.parent,
                call=logged.seed.call,
            )
            for logged in self._log.seeds(seeding)
        ]


Source = Live | FromLog


def _call(walker: Walker[Any], method: str, *arguments: Any) -> Any:
    return getattr(walker, method)(*arguments)
