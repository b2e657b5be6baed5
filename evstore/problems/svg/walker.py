"""The SVG problem, as the walking loop sees it. What needs numba is built on a worker, when first used."""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evstore.errors import BadInput
from evstore.events.spec import Spec
from evstore.problems.svg import images
from evstore.problems.svg.drawing import genome, storing
from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import Drawing
from evstore.problems.svg.drawing.writing import to_svg
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.model_seeds import Artist
from evstore.problems.svg.options import DrawingRules
from evstore.problems.svg.seeding import drawing_from, pruned
from evstore.search.outside import Outside
from evstore.search.walks.walker import Judged, Lane, Measured, Seed, Seeding, Walk

if TYPE_CHECKING:
    from evstore.problems.svg.evaluators import Evaluator
    from evstore.problems.svg.lanes import Lanes

SSIM = "ssim"
SEED = "seed "
"""Starts the name of each input that is a seed."""
_FIRST_TRACES, _TRACES = 2, 3
"""The finest trace is the slowest and seldom the best, so it waits for the second epoch."""
_EMPTY = b'<svg xmlns="http://www.w3.org/2000/svg"/>'


class SvgWalker:
    def __init__(
        self,
        spec: Spec,
        artist: Artist | None,
        trusted_evaluator: str | None,
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        """A store may be a stranger's, so a model that it names is loaded only if the user names it too."""
        self._spec, self._artist, self._trusted = spec, artist, trusted_evaluator
        self._size: tuple[int, int] = spec.settings["width"], spec.settings["height"]
        self._warn = warn
        self._first: dict[int, Drawing | None] = {}

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return SvgWalker, (self._spec, self._artist, self._trusted)

    def warm(self) -> None:
        """Compile, or load from numba's cache, all that a round needs."""
        from evstore.problems.svg.loading import load_kernel

        # While one worker compiles the kernel, the others compile the rest.
        load_kernel(wait=False)
        empty, corner = self._drawing(_EMPTY), self._target[:32, :32].copy()
        if self._spec.settings["evaluator"] in (SSIM, self._trusted):
            self._evaluator(render(to_svg(empty), *corner.shape[1::-1]), corner)
        self._lanes.canvas.show(empty)

    def seeds(self, seeding: Seeding[Drawing], outside: Outside) -> Sequence[Seed[Drawing]]:
        drawn = self._drawn_by_model(seeding, outside)
        wanted = seeding.count - sum(seed.content is not None for seed in drawn)
        sources = len(self._files) or _TRACES
        if seeding.epoch == 0 and self._files:
            return [*drawn, *self._fresh(range(sources), outside)]
        if seeding.epoch == 0:
            fresh = self._fresh(range(min(wanted, _FIRST_TRACES)), outside)
            parent, best = None, fresh[0].content if fresh else None
        else:
            first = seeding.epoch * (seeding.count // 2)
            fresh = self._fresh([(first + turn) % sources for turn in range(wanted // 2)], outside)
            parent, best = seeding.front[0]
        again = [
            Seed(content=pruned(best, seeding.random_seed + n), edit="pruned", parent=parent)
            for n in range(wanted - sum(seed.content is not None for seed in fresh))
            if best is not None
        ]
        return [*drawn, *fresh, *again]

    def first_seed(self, number: int) -> Drawing | str:
        """The drawing, or why its file cannot be searched."""
        if self._files:
            return self.searchable(self._files[number])
        from evstore.problems.svg.tracing.subjects import Subject, trace

        return self._drawing(trace(Subject(self._target, self._size), number))

    def searchable(self, svg: bytes) -> Drawing | str:
        """The drawing, or why not. Some faults show only when it is drawn."""
        try:
            self._lanes.canvas.show(drawing := self._drawing(svg))
        except BadInput as error:
            return str(error)
        return drawing

    def _drawing(self, svg: bytes) -> Drawing:
        return drawing_from(
            svg, "A seed", *self._size, DrawingRules.of(self._spec.settings).normalize == "after"
        )

    def _drawn_by_model(self, seeding: Seeding[Drawing], outside: Outside) -> list[Seed[Drawing]]:
        if self._artist is None:
            return []
        best = to_svg(seeding.front[0][1]) if seeding.front else None
        seeds = []
        for seed in self._artist.seeds(seeding, outside, self._target, best):
            made = seed.content and outside.work(SvgWalker.searchable, seed.content)
            content = made if isinstance(made, Drawing) else None
            seeds.append(Seed(content=content, edit=seed.edit, parent=seed.parent, call=seed.call))
        return seeds

    def dump(self, content: Drawing) -> bytes:
        return storing.dump(content)

    def load(self, data: bytes) -> Drawing:
        return storing.load(data)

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
        for number, made in zip(missing, outside.map(SvgWalker.first_seed, zip(missing)), strict=True):
            self._first[number] = None if isinstance(made, str) else made
            if isinstance(made, str):
                self._warn(f"Skipped a seed: {self._spec.about['seed_files'][number]}: {made}")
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

        traced = not self._files and not self._spec.settings.get("models")
        return Lanes(
            self._target, DrawingRules.of(self._spec.settings), self._spec.settings["loss_weights"], traced
        )

    @cached_property
    def _evaluator(self) -> "Evaluator":
        from evstore.problems.svg.evaluators import evaluator

        name = self._spec.settings["evaluator"]
        if name not in (SSIM, self._trusted):
            raise BadInput(f"This run is judged by a model. To load it, add --evaluator {name}")
        return evaluator(name)
