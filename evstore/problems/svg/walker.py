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
from evstore.problems.svg.drawing.genome import Genome
from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.evaluators import BUILT_IN
from evstore.problems.svg.model_seeds import Artist
from evstore.problems.svg.options import DrawingRules
from evstore.problems.svg.reading.effects import under_unseen_effects
from evstore.problems.svg.seeding import drawing_from, pruned, recoloured
from evstore.search.outside import Outside
from evstore.search.walks.walker import Appraisal, Lane, Measurement, Seed, Seeding, Walk

if TYPE_CHECKING:
    from evstore.problems.svg.canvas import Canvas
    from evstore.problems.svg.judging import Appraiser
    from evstore.problems.svg.lanes import Lanes
    from evstore.problems.svg.settling import Mask

SEED = "seed "
"""Starts the name of each input that is a seed."""
TRACE, CLEANED = "trace", "cleaned target"
"""The names of two more inputs that a run may have. `Opening` describes them."""
_FIRST_TRACES, _TRACES = 2, 3
"""Of a photograph. The finest is the slowest and seldom the best, so it waits for the second epoch."""
_UNSEEN = "The search cannot draw the filter, mask or pattern of {count} of the shapes in {name}. "
_ABOUT_UNSEEN = {
    True: "It leaves that part of the picture as it is. To have it repaired, take those effects off first.",
    False: "It may fit them wrongly. Given that seed alone, it would leave them as they are.",
}
"""By whether the run is a repair."""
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
        self._repairs: bool = spec.settings.get("repairs", False)
        self._palette = [int(colour[1:], 16) for colour in spec.settings.get("palette", ())]
        self._traced = not spec.settings.get("models") and not any(
            i.name.startswith(SEED) for i in spec.inputs
        )
        self._settled: tuple[Genome, Mask, images.Pixels] | None = None
        self._read: dict[bytes, Genome | str] = {}
        self._first: dict[int, Genome | None] = {}

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return SvgWalker, (self._spec, self._artist, self._trusted)

    def warm(self) -> None:
        """Compile, or load from numba's cache, all that a round needs."""
        from evstore.problems.svg.judging import Appraiser
        from evstore.problems.svg.loading import load_kernel

        # While one worker compiles the kernel, the others compile the rest.
        load_kernel(wait=False)
        name, corner = self._spec.settings["evaluator"], self._target[:32, :32].copy()
        if name in BUILT_IN:
            empty = drawing_from(_EMPTY, "A seed", *corner.shape[1::-1])
            Appraiser(name, corner, self._spec.settings["loss_weights"]).score(empty, 0)
        if not self._files:
            from evstore.problems.svg.tracing import subjects

            subjects.warm_for_photos()
        self._lanes.canvas.show(drawing_from(_EMPTY, "A seed", *self._size))

    def seeds(self, seeding: Seeding[Genome], outside: Outside) -> Sequence[Seed[Genome]]:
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

    def first_seed(self, number: int) -> Genome | str:
        """The drawing, or why its file cannot be searched."""
        if self._files:
            return self.searchable(self._files[number])
        from evstore.problems.svg.tracing.subjects import Subject, trace

        return self._drawing(trace(Subject.of(self._target), number))

    def searchable(self, svg: bytes) -> Genome | str:
        """The drawing, or why not. Some faults show only when it is drawn."""
        return self._shown(svg, self._lanes.canvas)

    def _shown(self, svg: bytes, canvas: "Canvas") -> Genome | str:
        if svg not in self._read:
            try:
                canvas.show(drawing := self._drawing(svg))
                clears = self._spec.settings.get("background") == "none"
                self._read[svg] = canvas.without_backdrop(drawing) if clears else drawing
            except BadInput as error:
                self._read[svg] = str(error)
        return self._read[svg]

    def _drawing(self, svg: bytes) -> Genome:
        settings = self._spec.settings
        normalized = DrawingRules.of(settings).normalize == "after"
        modes = {"remembers": settings.get("remembers_seeds", False), "repairs": self._repairs}
        drawing = drawing_from(svg, "A seed", *self._size, normalized, **modes)
        return recoloured(drawing, self._palette) if self._palette else drawing

    def _drawn_by_model(self, seeding: Seeding[Genome], outside: Outside) -> list[Seed[Genome]]:
        if self._artist is None:
            return []
        best = to_svg(seeding.front[0][1]) if seeding.front else None
        seeds = []
        for seed in self._artist.seeds(seeding, outside, self._target, best):
            made = seed.content and outside.work(SvgWalker.searchable, seed.content)
            content = made if isinstance(made, Genome) else None
            seeds.append(Seed(content=content, edit=seed.edit, parent=seed.parent, call=seed.call))
        return seeds

    def dump(self, content: Genome) -> bytes:
        return storing.dump(content)

    def load(self, data: bytes) -> Genome:
        return storing.load(data)

    def measure(self, content: Genome) -> Measurement:
        self._lanes.canvas.show(content)
        looks = content.frame.looks
        relative = sum(
            looks[genome.unpack(shape)[0][at.LOOK]].data is not None for shape in content.shapes.values()
        )
        traits = {"relative_path_elements": relative}
        return Measurement(
            measures=self._lanes.canvas.measures.tolist(), size=len(to_svg(content)), traits=traits
        )

    def walk(self, lane: Lane[Genome]) -> Walk[Genome]:
        return self._lanes.walk(lane)

    def merge(self, parent: Genome, heads: Sequence[Genome]) -> Walk[Genome]:
        return self._lanes.merge(parent, heads)

    def evaluate(self, content: Genome) -> Appraisal:
        self._lanes.canvas.show(content)
        score = self._appraiser.score(content, int(self._lanes.canvas.measures[-1]))
        return Appraisal(
            score=score, traits={"stacked_translates": max(map(len, content.translates.values()), default=0)}
        )

    def _fresh(self, numbers: Sequence[int], outside: Outside) -> list[Seed[Genome]]:
        missing = [number for number in dict.fromkeys(numbers) if number not in self._first]
        for number, made in zip(missing, outside.map(SvgWalker.first_seed, zip(missing)), strict=True):
            self._first[number] = None if isinstance(made, str) else made
            if isinstance(made, str):
                self._warn(f"Skipped a seed: {self._name(number)}: {made}")
            elif shapes := under_unseen_effects(made):
                fault = _UNSEEN.format(count=len(shapes), name=self._name(number))
                self._warn(fault + _ABOUT_UNSEEN[self._repairs])
        source = "trace" if self._traced else "file"
        return [Seed(content=self._first[number], edit=f"{source} {number + 1}") for number in numbers]

    def _name(self, number: int) -> str:
        return str([*self._spec.about["seed_files"], "the trace"][number])

    @cached_property
    def _files(self) -> list[bytes]:
        return [given.data for given in self._spec.inputs if given.name.startswith((SEED, TRACE))]

    @cached_property
    def _target(self) -> images.Pixels:
        return images.from_png(self._spec.input("target"))

    @cached_property
    def _lanes(self) -> "Lanes":
        from evstore.problems.svg.lanes import Lanes

        settings = self._spec.settings
        lanes = Lanes(
            self._target, DrawingRules.of(settings), settings["loss_weights"], self._traced, self._palette
        )
        if settings.get("settles"):
            self._settle(lanes.canvas)
        return lanes

    def _settle(self, canvas: "Canvas") -> None:
        """Keep what a lone seed has right. Of several seeds, keep one only if it is right all over."""
        seeds = [seed for svg in self._files if isinstance(seed := self._shown(svg, canvas), Genome)]
        if not seeds:
            return
        from evstore.problems.svg.settling import in_own_colours

        wrong = canvas.faults(seed := canvas.closest(seeds), self._traced)
        if self._repairs or not wrong.any():
            cleaned = [images.from_png(given.data) for given in self._spec.inputs if given.name == CLEANED]
            wanted = cleaned[0] if cleaned else self._target
            if cleaned or self._traced:
                wanted = in_own_colours(wanted, canvas.picture())
            self._settled = seed, wrong, wanted
            canvas.settle(*self._settled)

    @cached_property
    def _appraiser(self) -> "Appraiser":
        """It is first used after `_lanes`, which settles the target."""
        from evstore.problems.svg.judging import Appraiser

        name = self._spec.settings["evaluator"]
        if name not in (*BUILT_IN, self._trusted):
            raise BadInput(f"This run is judged by a model. To load it, add --evaluator {name}")
        appraiser = Appraiser(name, self._target, self._spec.settings["loss_weights"])
        if self._settled is not None:
            appraiser.settle(*self._settled)
        return appraiser
