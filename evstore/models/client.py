"""One chat call, with every way that it can go wrong turned into a `Reply` or a stop."""

import re
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from evstore.errors import Halted
from evstore.models.addresses import Address, Given, addresses
from evstore.models.messages import Complaint, Prompt, Reply
from evstore.models.money import NOT_YET_KNOWN
from evstore.models.prices import listed_price
from evstore.models.server import NO_CONNECTION, TIMED_OUT, ChatServer
from evstore.models.settings import Sampling
from evstore.secrets import HIDDEN, Secrets

FAILURES_IN_A_ROW = 3

_UNSUPPORTED = re.compile(
    r"unsupported|(not|n't) (be )?(support|allow|permit)|unknown|unrecogni[sz]ed|unexpected|extra|deprecated"
    r"|only (the default|\S+ is allowed)|cannot both",
    re.IGNORECASE,
)
_TOO_MANY = re.compile(r"too (large|big|high)|at most|maximum|exceed|less than|valid range|<=", re.IGNORECASE)
_THE_LIMIT = re.compile(
    r"max_(completion_|new_|output_)?tokens|(in|for) the (completion|output)|[1-9]\d* output tokens"
)
_CONTEXT = re.compile(
    r"context length (?:is|of) (?:only )?(\d+).*?(\d+) "
    r"(?:input tokens|in the messages|of text input|tokens from the input)",
    re.DOTALL,
)
_AT_MOST = re.compile(r"(?:at most|or equal to|<=|\d > |\[1, ?)[ `]*(\d+)")
_FEWEST_TOKENS, _CAPPED_TOKENS = 256, 32_000
_IMAGE_TOKENS = 3000
_ASSUMED_DOLLARS_A_TOKEN = 150e-6
"""For a model's first reply, if it has no listed price. Hardly any listed model is dearer."""
_CHARACTERS_A_TOKEN = 4


class Client:
    """Safe to share among threads. Addresses and keys come from the user alone, never from a file.

    `complete` returns a `Reply`, with a `fault` if this call bought nothing. It raises `Halted` when no call
    can succeed for now: a bad key or model name, no quota, or a server that stays down or busy.
    Under a `max_cost`, no reply of a model with a listed price may be longer than `most_cost` expects, and
    no other longer than the `dollars` of its call would buy, to judge by the model's earlier bills.
    """

    def __init__(
        self,
        base_url: Given = None,
        models: Sequence[str] = (),
        *,
        keys: Given = None,
        timeout_s: float = 600,
        retries: int = 5,
        max_cost: float | None = None,
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        self._addresses = addresses(models, base_url, keys)
        self._servers = {place: ChatServer(place, timeout_s, retries) for place in self._addresses.values()}
        self.known_secrets = [secret for place in self._servers for secret in place.secrets]
        self._secrets = Secrets(self.known_secrets, warn=lambda _: None)
        self._max_cost, self._warn = max_cost, warn
        self._lock = threading.Lock()
        self._unsupported: set[tuple[str, str]] = set()
        self._failures: dict[str, int] = {}
        self._said: set[str] = set()
        self._longest: dict[str, tuple[int, float]] = {}
        """By model: the tokens of its longest reply, and the cost of that whole call."""

    def complete(
        self,
        model: str,
        prompt: Prompt,
        sampling: Sampling | None = None,
        seed: int | None = None,
        dollars: float | None = None,
    ) -> Reply:
        sampling = self._capped(model, sampling)
        # This also loads the prices, which is slow: a kill would lose a reply that waited for them.
        if self._price(model, 0, 0) is None and dollars is not None:
            sampling = self._within(dollars, model, sampling)
        tuning = msgspec.to_builtins(sampling)
        if seed is not None:
            tuning["seed"] = seed % 2**31
        reply = self._call(model, prompt, tuning)
        if reply.unreached:
            reply = replace(reply, text=self._shown(reply.text))
        with self._lock:
            failures = self._failures[model] = self._failures.get(model, 0) + 1 if reply.unreached else 0
        if failures >= FAILURES_IN_A_ROW:
            raise self._halt(model, f"{failures} calls in a row failed. The last: {reply.text}")
        if reply.cost is None and reply.prompt_tokens is not None and reply.reply_tokens is not None:
            cost = self._price(model, reply.prompt_tokens, reply.reply_tokens, reply.cached_tokens)
            return replace(reply, cost=cost)
        if reply.cost is not None and not reply.unreached:
            self._note_bill(model, reply.reply_tokens or len(reply.text) // _CHARACTERS_A_TOKEN, reply.cost)
        return reply

    def most_cost(self, model: str, prompt: Prompt, sampling: Sampling | None = None) -> float | None:
        """The listed price of this call if its reply is as long as it may be. No token is under a byte."""
        read = len(prompt.text.encode(errors="replace")) + _IMAGE_TOKENS * len(prompt.images)
        listed = self._price(model, read, self._capped(model, sampling).max_tokens or _CAPPED_TOKENS)
        return NOT_YET_KNOWN if listed is None and model not in self._longest else listed

    def close(self) -> None:
        for server in self._servers.values():
            server.close()

    def _address(self, model: str) -> Address:
        return self._addresses.get(model) or self._addresses[None]

    def _price(self, model: str, read: int, written: int, cached: int = 0) -> float | None:
        return listed_price(self._address(model).shown, model, read, written, cached)

    def _capped(self, model: str, sampling: Sampling | None) -> Sampling:
        sampling = sampling or Sampling()
        if self._max_cost is None or sampling.max_tokens or not (each := self._price(model, 0, 1)):
            return sampling
        most = max(_FEWEST_TOKENS, min(_CAPPED_TOKENS, int(self._max_cost / 4 / each)))
        self._say_once(f"To keep to --max-cost, a reply of {model} may have at most {most:,} tokens.")
        return replace(sampling, max_tokens=most)

    def _within(self, dollars: float, model: str, sampling: Sampling) -> Sampling:
        """A call's whole cost is put down to its reply, so a token costs no more than that makes it."""
        tokens, cost = self._longest.get(model, (1, _ASSUMED_DOLLARS_A_TOKEN))
        if not cost:
            return sampling
        most = min(sampling.max_tokens or _CAPPED_TOKENS, int(tokens * dollars / cost))
        return replace(sampling, max_tokens=max(most, 1))

    def _note_bill(self, model: str, tokens: int, cost: float) -> None:
        with self._lock:
            self._longest[model] = max(self._longest.get(model, (1, 0.0)), (max(tokens, 1), cost))

    def _call(self, model: str, prompt: Prompt, tuning: dict[str, Any]) -> Reply:
        server = self._servers[self._address(model)]
        while True:
            if (model, "max_tokens") in self._unsupported and "max_tokens" in tuning:
                tuning["max_completion_tokens"] = tuning.pop("max_tokens")
            tuning = {name: value for name, value in tuning.items() if (model, name) not in self._unsupported}
            answer = server.ask({"model": model, "messages": prompt.messages, **tuning})
            if isinstance(answer, Reply):
                return answer
            if answer.status == TIMED_OUT:
                return Reply(answer.message, "timed-out", cost=answer.cost)
            if answer.status not in (400, 413, 422):
                shown = answer._replace(message=self._shown(answer.message))
                raise self._halt(model, _with_next_step(shown, model, self._address(model)))
            if not (self._lowered(model, answer, tuning) or self._dropped(model, answer, tuning)):
                return Reply(answer.message, "refused" if "content_" in answer.code else "rejected")

    def _lowered(self, model: str, said: Complaint, tuning: dict[str, Any]) -> bool:
        """Lower the limit on this one reply, if that is what the server asks."""
        name = next((name for name in ("max_tokens", "max_completion_tokens") if name in tuning), None)
        named = _THE_LIMIT.search(f"{said.param} {said.message}")
        if name is None or not named or not _TOO_MANY.search(said.message):
            return False
        if context := _CONTEXT.search(said.message):
            room = int(context[1]) - int(context[2])
        else:
            room = int(most[1]) if (most := _AT_MOST.search(said.message)) else tuning[name]
        tuning[name] = room if room < tuning[name] else tuning[name] // 2
        if tuning[name] < _FEWEST_TOKENS:
            return False
        self._say_once(f"{model} has no room for `max_tokens`, so each call asks for as many as will fit.")
        return True

    def _dropped(self, model: str, said: Complaint, tuning: dict[str, Any]) -> bool:
        """Reasoning models take no temperature, and some servers no seed."""
        named = [said.param] if said.param in tuning else [name for name in tuning if name in said.message]
        if not named or not _UNSUPPORTED.search(f"{said.code} {said.message}"):
            return False
        name = named[-1]
        self._unsupported.add((model, name))
        if name not in ("seed", "max_tokens"):
            self._say_once(f"{model} does not take `{name}`, so it is left out.")
        return True

    def _say_once(self, text: str) -> None:
        with self._lock:
            new = text not in self._said
            self._said.add(text)
        if new:
            self._warn(text)

    def _shown(self, said: str) -> str:
        """A server's words hold no key of ours, however much like a word it is."""
        for secret in sorted(self.known_secrets, key=len, reverse=True):
            said = said.replace(secret, HIDDEN)
        return self._secrets.hide(said)[:500]

    def _halt(self, model: str, why: str) -> Halted:
        return Halted(f"The model server at {self._address(model).shown}: {why}")


def _with_next_step(said: Complaint, model: str, address: Address) -> str:
    if said.status == NO_CONNECTION:
        return f"no connection ({said.message}). Start it, or mend --base-url."
    if said.status in (401, 403):
        step = f"Check {address.key_name}." if address.key_name else f"Give --key-env {model}=VARIABLE."
    elif said.status in (404, 405):
        step = f"Check --model {model} and --base-url, which usually ends in /v1."
    elif said.status == 402 or said.code == "insufficient_quota":
        step = "Add credit to the account."
    else:
        step = "Try again later."
    return f"{said.status}, {said.message} {step}"
