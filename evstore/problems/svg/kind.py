"""What the engine calls to run an SVG search, and to read one back."""

from ctypes.util import find_library
from dataclasses import replace
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evstore.errors import BadInput
from evstore.events.spec import Spec, given
from evstore.problems.svg.drawing import edits, storing
from evstore.problems.svg.drawing.genome import Genome
from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.operators import OPERATORS
from evstore.problems.svg.options import Colouring, DrawingOptions, DrawingRules
from evstore.search.loop import Loop
from evstore.search.walks.settings import walk_settings

if TYPE_CHECKING:
    from evstore.problems.svg.walker import SvgWalker

WHAT, OPTIONS, RULES = "a drawing search", DrawingOptions, DrawingRules
EXECUTES = True
MEASURES = ("colour", "edge", "shape", "detail")


def prepare(options: DrawingOptions) -> Spec:
    from evstore.problems.svg import images, model_seeds
    from evstore.problems.svg.evaluators import BUILT_IN, LOSS, evaluator
    from evstore.problems.svg.markup.files import read_seeds
    from evstore.problems.svg.markup.read import to_bytes
    from evstore.problems.svg.markup.render import load_cairo
    from evstore.problems.svg.opening import opening
    from evstore.problems.svg.settings import POLICY_WINDOW, constants
    from evstore.problems.svg.walker import CLEANED, SEED, TRACE

    if options.target is None:
        raise BadInput("An SVG search needs a target. Give the path of an image.")
    colouring = Colouring.of(options.colours, options.background)
    pixels = images.read_image(options.target)
    files = read_seeds(options.sources, options.warn)
    if not find_library("cairo"):  # Loading it takes far longer than finding it.
        load_cairo()
    if (options.evaluator or LOSS) not in BUILT_IN:
        evaluator(options.evaluator or LOSS)
    about_models = model_seeds.settings(options)
    traces, repairs = not (files or options.models), len(files) == 1 and not options.models
    start = opening(pixels, colouring, traces, repairs)
    pixels, (height, width) = start.target, pixels.shape[:2]
    target = given("target", images.to_png(pixels), width.to_bytes(4) + pixels.tobytes())
    seeds = [given(f"{SEED}{number}", to_bytes(root)) for number, (_, root) in enumerate(files, 1)]
    shapes = max((sum(1 for _ in root.iter("*")) for _, root in files), default=None if traces else 0)
    origin = sha256("".join(seed.identity for seed in seeds).encode()).hexdigest()[:12] if seeds else "traces"
    if start.trace is not None:
        seeds.append(given(TRACE, start.trace))
        shapes = start.trace.count(b"/>")
    if start.cleaned is not None:
        seeds.append(given(CLEANED, images.to_png(start.cleaned), start.cleaned.tobytes()))
    settings = walk_settings(options, **constants(pixels, shapes, options.evaluator or LOSS))
    settings |= about_models | {
        "width": width,
        "height": height,
        "evaluator": options.evaluator or LOSS,
        "target": target.identity[:12],
        "from": origin,
        "repairs": repairs or start.trace is not None,
        "remembers_seeds": not traces,
        "settles": bool(files) or start.trace is not None,
        "background": options.background,
        "palette": [f"#{colour:06x}" for colour in start.palette],
    }
    return Spec(
        kind="svg",
        random_seed=options.random_seed,
        settings=settings,
        operators=tuple(OPERATORS),
        measures=MEASURES,
        policy_window=POLICY_WINDOW,
        inputs=(target, *seeds),
        about={"target": str(options.target), "seed_files": [name for name, _ in files]}
        | model_seeds.about(options),
    )


def retuned(spec: Spec, options: DrawingOptions) -> Spec:
    """An earlier release's run keeps its own target and evaluator, and goes on with today's operators."""
    return replace(spec, operators=tuple(OPERATORS))


def preload() -> None:
    from evstore.problems.svg.loading import preload_kernel

    for module in ("walker", "lanes", "judging", "markup.surface"):
        import_module(f"{__package__}.{module}")
    preload_kernel()


def problem(spec: Spec, options: DrawingOptions) -> "SvgWalker":
    from evstore.problems.svg.model_seeds import Artist
    from evstore.problems.svg.walker import SvgWalker

    return SvgWalker(spec, Artist.of(spec, options), options.evaluator, options.warn)


def loop(spec: Spec, problem: Any | None) -> Loop[Any]:
    from evstore.search.walks.loop import WalkLoop

    return WalkLoop(spec, problem)


class Drawings:
    suffix = ".svg"
    dump = staticmethod(storing.dump)
    load = staticmethod(storing.load)
    apply = staticmethod(edits.apply)

    def value(self, content: Genome) -> str:
        return to_svg(content).decode()

    def write(self, content: Genome, path: Path) -> None:
        path.write_bytes(to_svg(content))


def contents(spec: Spec) -> Drawings:
    return Drawings()
