"""The SVG problem, as the walking loop sees it. What needs numba is built on a worker, when first used."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from evstore.errors import BadInput
from evstore.problems.svg import images
from evstore.problems.svg.drawing import genome
from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import Drawing
from evstore.problems.svg.drawing.writing import to_svg
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.seeding import drawing_from, pruned
from evstore.search.outside import Outside
from evstore.search.spec import Spec
from evstore.search.walks.walker import Judged, Lane, Measured, Seed, Seeding, Walk

if TYPE_CHECKING:
    from evstore.problems.svg.evaluators import Evaluator
    from evstore.problems.svg.lanes import Lanes

SSIM = "ssim"
SEED = "seed "
"""Starts the name of each input that is a seed."""


class SvgWalker:
    def __init__(self, spec: Spec, trusted_evaluator: str | None) -> None:
        """A store may be a stranger's, so it names no model that is loaded unless the user names it too."""
        self._spec, self._trusted = spec, trusted_evaluator
        self._size: tuple[int, int] = spec.settings["width"], spec.settings["height"]
        self._first: dict[int, Drawing] = {}

    def __reduce__(self) -> tuple[type, tuple[Spec, str | None]]:
        return SvgWalker, (self._spec, self._trusted)

    def warm(self) -> None:
        self._lanes.canvas.picture()
        if self._spec.settings["evaluator"] in (SSIM, self._trusted):
            corner = self._target[:32, :32]
            self._evaluator(corner, corner)

    def seeds(self, seeding: Seeding[Drawing], outside: Outside) -> Sequence[Seed[Drawing]]:
        files = len(self._files)
        if seeding.epoch == 0:
            return self._fresh(range(files or seeding.count), outside)
        best_id, best = seeding.front[0]
        kept = (seeding.count + 1) // 2
        first = seeding.epoch * (seeding.count - kept)
        numbers = [number % (files or seeding.count) for number in range(first, first + seeding.count - kept)]
        again = [
            Seed(content=pruned(best, seeding.random_seed + n), edit="pruned", parent=best_id)
            for n in range(kept)
        ]
        return [*again, *self._fresh(numbers, outside)]

    def first_seed(self, number: int) -> Drawing:
        if self._files:
            svg = self._files[number]
        else:
            from evstore.problems.svg.tracing import trace

            svg = trace(self._target, number)
        return drawing_from(svg, f"Seed {number + 1}", *self._size, self._spec.rules.normalize == "after")

    def dump(self, content: Drawing) -> bytes:
        return genome.dump(content)

    def load(self, data: bytes) -> Drawing:
        return genome.load(data)

    def measure(self, content: Drawing) -> Measured:
        self._lanes.canvas.show(content)
        looks = content.frame.looks
        relative = sum(
            looks[genome.unpack(shape)[0][at.LOOK]].data is not None for shape in content.shapes.values()
        )
        traits = {"relative_path_elements": relative}
        return Measured(
            measures=self._lanes.canvas.measures.tolist(), size=len(to_svg(content)), traits=traits
        )

    def walk(self, lane: Lane[Drawing]) -> Walk[Drawing]:
        return self._lanes.walk(lane)

    def merge(self, parent: Drawing, heads: Sequence[Drawing]) -> Walk[Drawing]:
        return self._lanes.merge(parent, heads)

    def evaluate(self, content: Drawing) -> Judged:
        score = self._evaluator(render(to_svg(content), *self._size), self._target)
        return Judged(
            score=score, traits={"stacked_translates": max(map(len, content.translates.values()), default=0)}
        )

    def _fresh(self, numbers: Sequence[int], outside: Outside) -> list[Seed[Drawing]]:
        missing = [number for number in dict.fromkeys(numbers) if number not in self._first]
        self._first |= zip(missing, outside.map(SvgWalker.first_seed, [(n,) for n in missing]), strict=True)
        source = "file" if self._files else "trace"
        return [Seed(content=self._first[number], edit=f"{source} {number + 1}") for number in numbers]

    @cached_property
    def _files(self) -> list[bytes]:
        return [given.data for given in self._spec.inputs if given.name.startswith(SEED)]

    @cached_property
    def _target(self) -> images.Pixels:
        return images.from_png(self._spec.input("target"))

    @cached_property
    def _lanes(self) -> "Lanes":
        from evstore.problems.svg.lanes import Lanes

        return Lanes(self._target, self._spec.rules, self._spec.settings["loss_weights"])

    @cached_property
    def _evaluator(self) -> "Evaluator":
        from evstore.problems.svg.evaluators import evaluator

        name = self._spec.settings["evaluator"]
        if name not in (SSIM, self._trusted):
            raise BadInput(f"This run is judged by a model. To load it, add --evaluator {name}")
        return evaluator(name)
