"""A language model draws the seeds of an epoch, for as long as that pays and the cap on calls allows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

import msgspec

from evstore.errors import BadInput
from evstore.events.spec import Spec
from evstore.models import Client, Prompt, own_address
from evstore.models.replies import fenced_blocks, without_thinking
from evstore.problems.svg.images import Pixels, flatten, is_opaque, shrink, to_png
from evstore.problems.svg.markup.fit import fit
from evstore.problems.svg.markup.read import read_svg, to_bytes
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.markup.tree import SHAPES, tag
from evstore.problems.svg.options import DrawingOptions
from evstore.search.outside import Outside
from evstore.search.walks.walker import Seed, Seeding

DEFAULT_CALLS = 20
SHOWN_SIDE_PX = 768
SHOWN_MARKUP_BYTES = 16_000
"""A longer drawing is shown only as a picture: a model would not write it out again."""

SYSTEM = (
    "You redraw pictures as SVG. A numerical search will then adjust every position and colour in your"
    " drawing, but it cannot restructure it. So what matters is having the right shapes in the right order:"
    " one element for each thing that a person would call a part of the picture. Use paths and basic shapes"
    " with plain fills, strokes or gradients. Use no filters, scripts, links or embedded images."
    " Reply with one complete SVG document and nothing else."
)
# Calls in one epoch differ even on a server that ignores the seed or samples greedily.
APPROACHES = (
    "Match the picture as closely as you can.",
    "Use as few shapes as will still show every part.",
    "Work from the back to the front, with whole shapes that overlap.",
    "Take special care over small parts, thin lines and lettering.",
    "Prefer circles, ellipses, rectangles and stroked lines wherever they fit.",
)


class Sketch(msgspec.Struct, frozen=True, omit_defaults=True):
    """A call's outcome, as it is stored."""

    reply: str | None = None
    tokens: int | None = None
    error: str | None = None
    prompt_tokens: int | None = None
    cost: float | None = None
    unreached: bool = False


def settings(options: DrawingOptions) -> dict[str, Any]:
    """What a run records about its models. A missing key or a bad address is found here, before it starts."""
    if not options.models:
        if options.max_cost is not None:
            raise BadInput("--max-cost caps the calls of a model. Give --model, or leave it out.")
        if options.goal:
            options.warn("--goal is not used: only a model reads it, and no --model was given.")
        return {}
    Client(options.base_url, options.models, keys=options.key_env)
    cap = options.max_model_calls
    if cap is None:
        cap = max(DEFAULT_CALLS, options.seeds)
        options.warn(f"The run makes at most {cap} model calls. --max-model-calls changes that.")
    return {"models": list(dict.fromkeys(options.models)), "goal": options.goal, "max_model_calls": cap}


def about(options: DrawingOptions) -> dict[str, Any]:
    """For `Spec.about`. The address is never stored, only that there was one."""
    return {"own_server": bool(own_address(options.base_url))} if options.models else {}


@dataclass(frozen=True)
class Artist:
    models: tuple[str, ...]
    goal: str | None
    max_calls: int
    base_url: str | None
    own_server: bool
    warn: Callable[[str], None] = warnings.warn

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # Workers make no calls, so they are sent neither the address nor the terminal.
        return Artist, (self.models, self.goal, self.max_calls, None, self.own_server)

    @classmethod
    def of(cls, spec: Spec, options: DrawingOptions) -> "Artist | None":
        if not spec.settings.get("models"):
            return None
        models, goal, cap = (spec.settings[name] for name in ("models", "goal", "max_model_calls"))
        return cls(
            tuple(models), goal, cap, options.base_url, bool(spec.about.get("own_server")), options.warn
        )

    def calls(self, seeding: Seeding[Any]) -> int:
        """How many calls an epoch opens with: none once a reseeding has failed to give the best drawing."""
        if len(seeding.called_ids) > 1 and seeding.best_root not in seeding.called_ids[-1]:
            return 0
        return max(0, min(seeding.count, self.max_calls - sum(map(len, seeding.called_ids))))

    def seeds(
        self, seeding: Seeding[Any], outside: Outside, target: Pixels, best: bytes | None
    ) -> list[Seed[bytes]]:
        """One for each call, fitted to the target. That of a reply with no drawing has no content."""
        calls = self.calls(seeding)
        if not calls:
            return []
        if self.own_server and not own_address(self.base_url):
            raise BadInput("This run's model is on a server of your own. Name it again with --base-url.")
        client, (height, width) = Client(self.base_url), target.shape[:2]
        spent = sum(map(len, seeding.called_ids))
        shown = shrink(target, SHOWN_SIDE_PX)
        pictures = [shown] if best is None else [shown, render(best, shown.shape[1], shown.shape[0])]
        images = tuple(to_png(flatten(picture)) for picture in pictures)
        hashes = [sha256(picture.tobytes()).hexdigest()[:16] for picture in pictures]
        task = _task(width, height, is_opaque(target), self.goal, best)

        def draw(lane: int) -> Seed[bytes]:
            model, seed = self.models[(spent + lane) % len(self.models)], (seeding.random_seed + lane) % 2**31
            prompt = Prompt(SYSTEM, f"{APPROACHES[(spent + lane) % len(APPROACHES)]} {task}", images)
            request = {"model": model, "prompt": prompt.text, "pictures": hashes, "seed": seed}
            call = partial(_sketch, client, model, prompt, seed, (width, height))
            answer = outside.ask(lane, 0, "model", request, Sketch, call)
            content = None if answer.value.error else drawing_in(answer.value.reply or "", width, height)
            return Seed(content=content, edit=f"drawn by {model}", call=answer.key)

        try:
            seeds = outside.lanes(draw, range(calls))
        finally:
            client.close()
        if wasted := sum(seed.content is None for seed in seeds):
            self.warn(f"{wasted} of {calls} model replies held no drawing. `model_calls.error` says why.")
        return seeds


def _task(width: int, height: int, opaque: bool, goal: str | None, best: bytes | None) -> str:
    lines = [f'Draw the first picture, with viewBox="0 0 {width} {height}".']
    if not opaque:
        lines.append("It is shown on white, but its background is transparent. Draw no background.")
    if goal:
        lines.append(f"The user's goal: {goal}")
    if best is not None:
        lines.append(
            "The second picture is the best drawing so far. Its numbers are already tuned, so mend its"
            " structure: add what is missing, and replace shapes of the wrong kind."
        )
        if len(best) <= SHOWN_MARKUP_BYTES:
            lines.append(f"```svg\n{best.decode().strip()}\n```")
    return "\n".join(lines)


def _sketch(client: Client, model: str, prompt: Prompt, seed: int, size: tuple[int, int]) -> Sketch:
    reply = client.complete(model, prompt, seed=seed)
    if reply.unreached:
        return Sketch(error=f"{reply.fault}: {reply.text}")
    error: str | None = reply.fault
    if error in (None, "cut-off"):  # the cut may have fallen in the prose after a whole drawing
        try:
            drawing_in(reply.text, *size)
            error = None
        except BadInput as unusable:
            error = error or str(unusable)
    return Sketch(reply.text, reply.tokens, error)


def drawing_in(reply: str, width: int, height: int) -> bytes:
    """The last drawing in a reply, fitted to the target. Raises BadInput if it has none that can be used."""
    text = without_thinking(reply)
    blocks = [block.text for block in fenced_blocks(text) if "</svg>" in block.text]
    root = read_svg((blocks[-1] if blocks else text).encode(errors="replace"), "The reply")
    tags = set(map(tag, root.iter()))
    if "image" in tags:
        raise BadInput("The reply embeds a bitmap.")
    if tags.isdisjoint(SHAPES | {"text"}):
        raise BadInput("The reply draws nothing.")
    return to_bytes(fit(root, width, height))
