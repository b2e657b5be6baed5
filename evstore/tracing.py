"""Turning images into SVG drawings, with no store unless one is asked for."""

import math
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory

from evstore.errors import BadInput, Halted
from evstore.problems.svg import images, tracing
from evstore.problems.svg.options import Colouring, Colours
from evstore.store.header import check_not_store

Where = str | os.PathLike[str]
_BRIEF_DRAWS = 30_000


def trace(
    image: Where,
    output: Where | None = None,
    *,
    colours: Colours | None = None,
    background: str | None = None,
    time_s: float | None = None,
    db: Where | None = None,
    colors: Colours | None = None,
) -> str:
    """Trace an image, and return the drawing as SVG text.

    Args:
        image: The path of a PNG, JPEG or other picture.
        output: A file to write the drawing to. One that exists is replaced.
        colours: The most colours that it may have, or a list of the only ones, written as in CSS.
        background: `"none"` leaves out the colour that lies round the picture's border.
        time_s: Go on to search for a closer drawing for this many seconds.
        db: A store in which to record the search as a run. Without it, none is kept.
        colors: Another spelling of `colours`.

    Example:
        >>> from PIL import Image
        >>> Image.new("RGB", (8, 8), "navy").save("square.png")
        >>> '<rect fill="#000080"' in evstore.trace("square.png", "square.svg", colours=2)
        True
    """
    if colours is not None and colors is not None:
        raise BadInput("colours and colors are one option. Give only one of them.")
    job = TraceJob(colors if colours is None else colours, background, time_s, db)
    if output is not None:
        _check_output(Path(output), [Path(image)], job)
    drawing = job.drawing(Path(image))
    if output is not None:
        _write(drawing, iter([Path(output)]), replaces=True)
    return drawing


@dataclass(frozen=True)
class TraceJob:
    """What is asked of each image. The fields are the arguments of `trace`."""

    colours: Colours | None = None
    background: str | None = None
    time_s: float | None = None
    db: Where | None = None

    def __post_init__(self) -> None:
        Colouring.of(self.colours, self.background)
        if self.time_s is not None and not 0 < self.time_s < math.inf:
            raise BadInput(f"The time must be a number above 0, not {self.time_s}.")

    @property
    def searches(self) -> bool:
        return self.time_s is not None or self.db is not None

    def drawing(self, image: Path) -> str:
        if self.searches:
            return self._searched(image)
        return tracing.trace(images.read_image(image), Colouring.of(self.colours, self.background)).decode()

    def _searched(self, image: Path) -> str:
        from evstore.api import run

        images.read_image(image)  # `run` would take a folder for a code task
        with (
            TemporaryDirectory() as scratch,
            run(
                image,
                self.db or Path(scratch, "run.duckdb"),
                name=image.stem if image.stem.strip() and image.stem.isprintable() else None,
                time_s=self.time_s,
                draws=None if self.time_s else _BRIEF_DRAWS,
                colours=self.colours,
                background=self.background,
                warn=lambda _: None,  # the only warning is that a run's name was taken
            ) as store,
        ):
            status, best = store.runs.select("status", "best").row(0)
            if status != "finished":
                raise KeyboardInterrupt
            return str(store.content(best))


@dataclass(frozen=True)
class Traced:
    """What became of one image: the file that was written, or why there is none."""

    image: Path
    place: int
    total: int
    path: Path | None = None
    fault: str | None = None


def trace_files(
    sources: Sequence[Path], output: str | None, job: TraceJob, say: Callable[[str], None]
) -> Iterator[Traced]:
    """Trace images, and those in folders, on all cores.

    `output` is a file if it ends in .svg, and otherwise a folder. Without it each drawing goes beside its
    image. Only a file that `output` names is replaced. `say` is told of a wait for the compiler.
    """
    from evstore.problems.svg.loading import waits

    listed = list(dict.fromkeys(image for source in sources for image in images.listed(source)))
    named = output is not None and output.lower().endswith(".svg") and not Path(output).is_dir()
    if named and len(listed) > 1:
        raise BadInput(f"-o {output} is one file, but there are {len(listed)} images. Name a folder.")
    if output is not None:
        _check_output(Path(output), listed, job)
        if not named and (Path(output).is_file() or (Path(output).suffix and _is_new_file(output))):
            raise BadInput(f"-o {output} is neither an .svg file nor a folder. End it in .svg or in /.")
    for reason in (reasons := list(waits(job.searches))):
        say(reason)
    drawings = _drawings(listed, job, compiles=bool(reasons))
    for place, (image, made) in enumerate(zip(listed, drawings, strict=True), 1):
        if isinstance(made, BadInput):
            yield Traced(image, place, len(listed), fault=str(made))
            continue
        folder = image.parent if output is None else Path(output)
        names = chain([image.stem], (f"{image.stem}-{number}" for number in count(2)))
        paths = iter([folder]) if named else (folder / f"{name}.svg" for name in names)
        yield Traced(image, place, len(listed), _write(made, paths, replaces=named))


def _is_new_file(output: str) -> bool:
    return not output.endswith(("/", os.sep)) and not Path(output).is_dir()


def _drawings(listed: list[Path], job: TraceJob, compiles: bool) -> Iterator[str | BadInput]:
    from loky import ProcessPoolExecutor, cpu_count

    attempt, workers = partial(_attempt, job), min(cpu_count(), len(listed) + compiles)
    if workers == 1 or job.searches:  # a search has workers of its own
        yield from map(attempt, listed)
        return
    pool = ProcessPoolExecutor(
        workers,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        if compiles:
            pool.submit(_compile_ahead)
        for future in [pool.submit(attempt, image) for image in listed]:
            yield future.result()
    except BrokenExecutor:
        raise Halted("A worker died, perhaps for lack of memory. Trace fewer images at once.") from None
    finally:
        pool.shutdown(kill_workers=True)


def _compile_ahead() -> None:
    """Compile the last stages, which a photograph goes straight to, while another worker does the first."""
    from evstore.problems.svg.tracing.subjects import warm_for_photos

    warm_for_photos()


def _attempt(job: TraceJob, image: Path) -> str | BadInput:
    try:
        return job.drawing(image)
    except BadInput as error:
        return error


def _check_output(output: Path, listed: Sequence[Path], job: TraceJob) -> None:
    check_not_store(output)
    if output.resolve() in {Path(given).resolve() for given in (*listed, job.db) if given is not None}:
        raise BadInput(f"Writing {output} would replace an input. Choose another name.")


def _write(drawing: str, paths: Iterator[Path], replaces: bool) -> Path:
    """To the first of the paths that is free, or to the first if it `replaces`."""
    while True:
        path = next(paths)
        try:
            if not path.parent.exists():
                path.parent.mkdir(parents=True)
            with path.open("wb" if replaces else "xb") as file:
                file.write(drawing.encode())
        except OSError as error:
            if replaces or not os.path.lexists(path) or not isinstance(error, FileExistsError):
                raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
        else:
            return path
