"""Walks and merges on a worker's canvas, as the columns that the engine records."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.problems.svg.canvas import Canvas
from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing import merging
from evstore.problems.svg.drawing.edits import apply
from evstore.problems.svg.drawing.genome import Genome
from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.markup import colours
from evstore.problems.svg.options import DrawingRules
from evstore.rules.screen import screened_out, survives
from evstore.search.walks.walker import Lane, Walk

_NAMED_COLOURS = (
    "black white red green blue yellow cyan magenta gray orange purple brown pink navy teal olive maroon lime"
)
_PACES = (0.08, 0.03)
"""The next stage opens when so many draws a shape win no more than this share of the loss."""
_DRAWS_A_SHAPE = 150
_LARGE_BYTES = 4 * (120 * at.FIELDS + 200 * at.NODE_FIELDS)
"""Lanes divide a drawing that is larger than this by region, and a smaller one by shape."""


class Lanes:
    def __init__(
        self,
        target: Pixels,
        rules: DrawingRules,
        weights: Sequence[float],
        placed: bool = False,
        only: Sequence[int] = (),
    ) -> None:
        """`placed` says that the seeds' shapes are known to be where they belong, as traced ones are.

        `only` lists the colours that the search keeps to, if any.
        """
        self._draws_a_shape = 0 if placed else _DRAWS_A_SHAPE
        self.canvas, self._rules, self._weights = Canvas(target, only), rules, np.array(weights, np.int64)
        s = self.canvas.scene
        s["weights"], s["by_bytes"] = self._weights, rules.screen == "before"
        s["wild_colours"], s["translates"] = rules.colour == "before", rules.move == "before"
        s["named_colours"] = [
            int(found.hex[1:], 16) for name in _NAMED_COLOURS.split() if (found := colours.parse(name))
        ]

    def walk(self, lane: Lane[Genome]) -> Walk[Genome]:
        s, count, parent = self.canvas.scene, len(lane.operators), lane.parent
        s["operators"][:count], s["draws"], s["dice"] = lane.operators, count, lane.random_seed
        s["share"], s["shares"], s["round"] = lane.share, lane.shares, lane.round
        # In a large drawing one round reaches few of the shapes, and gains little however far out they are.
        pace = lane.pace * max(1, self._draws_a_shape * len(parent.shapes) / (count * lane.shares))
        s["stage"] = sum(pace <= limit for limit in _PACES)
        s["by_region"] = sum(map(len, parent.shapes.values())) > _LARGE_BYTES
        changes = self.canvas.walk(parent, lane.donor, lane.round + lane.lane)
        valid, used_donor, admitted = s["flags"][:, :count] != 0
        present = pa.py_buffer(np.packbits(valid, bitorder="little"))
        ends = s["text_ends"][: count + 1]
        edits = _strings(ends, s["text"][: ends[-1]].tobytes(), present)
        known, places = np.unique(np.where(valid, s["names"][:count], 0), return_inverse=True)
        ids = [parent.frame.element(name).encode() for name in known.tolist()]
        elements = pa.DictionaryArray.from_arrays(
            pa.Array.from_buffers(pa.int32(), count, [present, pa.py_buffer(places.astype(np.int32))]),
            _strings(np.cumsum([0, *map(len, ids)]), b"".join(ids)),
        )
        steps = np.flatnonzero(admitted).tolist()
        head, size = parent.with_shapes(changes), np.full(count, -1)
        if "before" in (self._rules.keep, self._rules.move):
            # Every candidate is a file, or has its translates spelt out. Only its edit gives those.
            head = parent
            for step in steps:
                head = apply(head, elements[step].as_py(), edits[step].as_py(), lane.donor)
                size[step] = len(to_svg(head)) if self._rules.keep == "before" else -1
        self.canvas.adopt(head)
        if steps:
            size[steps[-1]] = len(to_svg(head))
        return Walk(
            element=elements,
            edit=edits,
            measures=s["results"][:count] * valid[:, None],
            valid=valid,
            same_bytes=np.zeros(count, bool),
            used_donor=used_donor,
            size=size,
            head=head if steps else None,
            head_step=steps[-1] if steps else -1,
        )

    def merge(self, parent: Genome, heads: Sequence[Genome]) -> Walk[Genome]:
        head, count, last = heads[0], len(heads) - 1, -1
        self.canvas.show(head)
        best, measures, size = self.canvas.measures, np.zeros((count, 4), np.int64), np.full(count, -1)
        edits, same_bytes = [], np.zeros(count, bool)
        for step, donor in enumerate(heads[1:]):
            parts = self._worth_taking(parent, head, donor)
            merged = merging.take_parts(head, donor, parts)
            self.canvas.show(merged)
            measures[step], same_bytes[step] = self.canvas.measures, not parts
            edits.append(merging.format_parts(parts))
            no_op = screened_out(
                self._rules.screen == "before", not parts, bool((measures[step] == best).all())
            )
            if survives(not no_op, self._loss(measures[step]), self._loss(best)):
                head, best, last = merged, measures[step], step
                size[step] = len(to_svg(head)) if self._rules.keep == "before" else -1
        if last >= 0:
            size[last] = len(to_svg(head))
        every = np.ones(count, bool)
        return Walk(
            element=[None] * count,
            edit=edits,
            measures=measures,
            valid=every,
            same_bytes=same_bytes,
            used_donor=every,
            size=size,
            head=head if last >= 0 else None,
            head_step=last,
        )

    def _worth_taking(self, parent: Genome, ours: Genome, theirs: Genome) -> merging.Parts:
        """Of what another lane changed, the shapes that each lower our loss."""
        offered = merging.changed_parts(parent, ours, theirs)
        shapes = {name: merging.taken_shape(ours, theirs, name, parts) for name, parts in offered.items()}
        return {name: offered[name] for name in self.canvas.offer(ours, shapes)}

    def _loss(self, measures: NDArray[np.int64]) -> int:
        return int(measures @ self._weights)


def _strings(ends: NDArray[Any], text: bytes, present: Any = None) -> Any:
    """From buffers, as `pa.array` would import pandas in every worker where that is installed."""
    offsets = pa.py_buffer(ends.astype(np.int32))
    return pa.StringArray.from_buffers(len(ends) - 1, offsets, pa.py_buffer(text), present)
