"""A language model draws the seeds of an epoch, for as long as that pays and the cap on calls allows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from hashlib import sha256
from typing import Any

import msgspec

from evstore.errors import BadInput
from evstore.events.spec import Spec
from evstore.models import Client, Prompt, Reply, own_address
from evstore.models.addresses import Given
from evstore.models.money import Spend
from evstore.models.replies import fenced_blocks, without_thinking
from evstore.problems.svg.images import Pixels, flatten, is_opaque, shrink, to_png
from evstore.problems.svg.markup.fit import fit
from evstore.problems.svg.markup.read import read_svg, to_bytes
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.markup.tree import SHAPES, tag
from evstore.problems.svg.options import DrawingOptions
from evstore.search.outside import Outside
from evstore.search.walks.walker import Seed, Seeding
from evstore.secrets import Secrets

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
    goal = options.goal and Secrets(warn=options.warn).hide(options.goal)
    models = list(dict.fromkeys(options.models))
    return {"models": models, "goal": goal, "max_model_calls": cap, "max_cost": options.max_cost}


def about(options: DrawingOptions) -> dict[str, Any]:
    """For `Spec.about`. The address is never stored, only that there was one."""
    return {"own_server": bool(own_address(options.base_url))} if options.models else {}


@dataclass(frozen=True)
class Artist:
    models: tuple[str, ...]
    goal: str | None
    max_calls: int
    base_url: Given
    own_server: bool
    warn: Callable[[str], None] = warnings.warn
    key_env: Given = None
    max_cost: float | None = None
    costs: dict[str, float | None] = field(default_factory=dict)
    """By key: the dollars of each call that this process has made."""

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # Workers make no calls, so they are sent neither the address nor the terminal.
        return Artist, (self.models, self.goal, self.max_calls, None, self.own_server)

    @classmethod
    def of(cls, spec: Spec, options: DrawingOptions) -> "Artist | None":
        if not spec.settings.get("models"):
            return None
        models, goal, cap = (spec.settings[name] for name in ("models", "goal", "max_model_calls"))
        own_server, max_cost = bool(spec.about.get("own_server")), spec.settings.get("max_cost")
        return cls(
            tuple(models), goal, cap, options.base_url, own_server, options.warn, options.key_env, max_cost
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
        client = Client(self.base_url, self.models, keys=self.key_env, max_cost=self.max_cost, warn=self.warn)
        secrets, (height, width) = Secrets(client.known_secrets, warn=self.warn), target.shape[:2]
        spent = sum(map(len, seeding.called_ids))
        shown = shrink(target, SHOWN_SIDE_PX)
        pictures = [shown] if best is None else [shown, render(best, shown.shape[1], shown.shape[0])]
        images = tuple(to_png(flatten(picture)) for picture in pictures)
        hashes = [sha256(picture.tobytes()).hexdigest()[:16] for picture in pictures]
        task = _task(width, height, is_opaque(target), self.goal, best)

        asks = [
            (
                self.models[n % len(self.models)],
                Prompt(SYSTEM, f"{APPROACHES[n % len(APPROACHES)]} {task}", images),
            )
            for n in range(spent, spent + calls)
        ]

        def draw(lane: int) -> Seed[bytes]:
            (model, prompt), seed = asks[lane], (seeding.random_seed + lane) % 2**31
            request = {"model": model, "prompt": prompt.text, "pictures": hashes, "seed": seed}
            complete = partial(client.complete, model, prompt, seed=seed, dollars=allowed[lane])
            call = partial(_sketch, complete, secrets, (width, height))
            answer = outside.ask(lane, 0, "model", request, Sketch, call)
            if answer.value.cost is not None or not answer.value.unreached:
                self.costs[answer.key] = answer.value.cost
            content = None if answer.value.error else drawing_in(answer.value.reply or "", width, height)
            return Seed(content=content, edit=f"drawn by {model}", call=answer.key)

        seeds: list[Seed[bytes]] = []
        allowed: list[float | None] = []
        try:
            while together := self._affordable(client, asks[len(seeds) :], outside, seeds):
                allowed += together
                seeds += outside.lanes(draw, range(len(seeds), len(allowed)))
        finally:
            client.close()
        if wasted := sum(seed.content is None for seed in seeds):
            self.warn(
                f"{wasted} of {len(seeds)} model replies held no drawing. `model_calls.error` says why."
            )
        return seeds

    def _affordable(
        self, client: Client, asks: list[tuple[str, Prompt]], outside: Outside, seeds: list[Seed[bytes]]
    ) -> Sequence[float | None]:
        """What each may spend, of as many of the next calls as --max-cost allows together."""
        if self.max_cost is None:
            return [None] * len(asks)
        prices = [client.most_cost(*ask) for ask in asks]
        # A round that is resumed comes to its saved answers again, and counts each only then.
        ahead = {key for key, saved in outside.answers.items() if saved.round == outside.round}
        ahead -= {seed.call for seed in seeds}
        costs = (cost for key, cost in {**outside.costs, **self.costs}.items() if key not in ahead)
        spend = reduce(Spend.after, costs, Spend())
        held: list[float] = []
        while len(held) < len(prices) and spend.allows(self.max_cost, held, prices[len(held)]):
            held.append(spend.reserve(self.max_cost, prices[len(held)]))
        if prices and not held:
            self.warn(f"The model draws no more seeds: {spend.why_stop(self.max_cost, prices[0])}.")
        return held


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


def _sketch(complete: Callable[[], Reply], secrets: Secrets, size: tuple[int, int]) -> Sketch:
    reply = complete()
    if reply.unreached:
        return Sketch(error=f"{reply.fault}: {reply.text}", cost=reply.cost, unreached=True)
    error: str | None = reply.fault
    if error in (None, "cut-off"):  # the cut may have fallen in the prose after a whole drawing
        try:
            found = secrets.find(drawing_in(reply.text, *size))
            error = found and f"The drawing was refused, as it holds a secret: {found}."
        except BadInput as unusable:
            error = error or str(unusable)
    text = secrets.hide(reply.text)
    return Sketch(text, reply.tokens, error and secrets.hide(error), reply.prompt_tokens, reply.cost)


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
