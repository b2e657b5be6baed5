"""One chat call, with every way that it can go wrong turned into a `Reply` or a stop."""

from __future__ import annotations

import base64
import os
import threading
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

import msgspec

from evstore.errors import BadInput, Halted
from evstore.models.keys import HIDDEN, Keys

if TYPE_CHECKING:
    import openai

Fault = Literal["cut-off", "refused", "empty", "timed-out", "rejected"]

MAX_REPLY_CHARS = 2_000_000
FAILURES_IN_A_ROW = 3
_PATIENT_RETRIES = 9
"""More tries after a rate limit. Without Retry-After they fill the minute that most limits count."""
_OPENAI = "https://api.openai.com/v1"


class Prompt(msgspec.Struct, frozen=True):
    system: str
    user: str
    images: tuple[bytes, ...] = ()
    """PNG files, shown after the text."""

    @property
    def text(self) -> str:
        """The prompt as it is stored."""
        return f"{self.system}\n\n{self.user}" if self.system else self.user


class Sampling(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is left as None is the server's to choose."""

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None


class Reply(msgspec.Struct, frozen=True):
    text: str
    """What the model wrote or, when it was `rejected` or `timed-out`, why there is nothing."""
    fault: Fault | None = None
    prompt_tokens: int | None = None
    reply_tokens: int | None = None

    @property
    def unreached(self) -> bool:
        """The fault is the server's, and the model wrote nothing."""
        return self.fault in ("timed-out", "rejected")

    @property
    def tokens(self) -> int | None:
        counts = [count for count in (self.prompt_tokens, self.reply_tokens) if count is not None]
        return sum(counts) if counts else None


class _Part(msgspec.Struct):
    text: str | None = None


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class Client:
    """Safe to share among threads. The address and key come from the user alone, never from a file.

    `complete` returns a `Reply`, with a `fault` if this call bought nothing. It raises `Halted` when no call
    can succeed for now: a bad key or model name, no quota, or a server that stays down or busy.
    """

    def __init__(self, base_url: str | None = None, *, timeout_s: float = 600, retries: int = 5) -> None:
        self._base_url = own_address(base_url) or _OPENAI
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._keys = Keys(address=self._base_url)
        self._where = _shown(self._base_url)
        if self._base_url == _OPENAI and not self._key:
            raise BadInput("--model needs a key in OPENAI_API_KEY, or --base-url for a server of your own.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise BadInput("OPENAI_API_KEY holds a character that no key has. Set it again.")
        self._timeout_s = timeout_s
        self._retries = retries
        self._lock = threading.Lock()
        self._api: openai.OpenAI | None = None
        self._unsupported: dict[str, frozenset[str]] = {}
        self._failures = 0

    def complete(
        self, model: str, prompt: Prompt, sampling: Sampling | None = None, seed: int | None = None
    ) -> Reply:
        tuning = msgspec.to_builtins(sampling or Sampling())
        if seed is not None:
            tuning["seed"] = seed % 2**31
        reply = self._call(model, _messages(prompt), tuning)
        with self._lock:
            self._failures = self._failures + 1 if reply.unreached else 0
            if self._failures >= FAILURES_IN_A_ROW:
                raise self._halt(f"{self._failures} calls in a row failed. The last: {reply.text}")
        return msgspec.structs.replace(reply, text=self._keys.scrub(reply.text))

    def close(self) -> None:
        if self._api is not None:
            self._api.close()
            self._api = None

    def _connect(self) -> openai.OpenAI:
        import openai

        with self._lock:
            if self._api is None:
                self._api = openai.OpenAI(
                    base_url=self._base_url,
                    api_key=self._key or "none",
                    timeout=openai.Timeout(self._timeout_s, connect=min(self._timeout_s, 10)),
                    max_retries=self._retries,
                )
            return self._api

    def _call(
        self, model: str, messages: list[dict[str, Any]], tuning: dict[str, Any], *, patient: bool = False
    ) -> Reply:
        import openai

        unsupported = self._unsupported.get(model, frozenset())
        if "max_tokens" in unsupported and "max_tokens" in tuning:
            tuning["max_completion_tokens"] = tuning["max_tokens"]
        tuning = {name: value for name, value in tuning.items() if name not in unsupported}
        api = self._connect().with_options(max_retries=_PATIENT_RETRIES) if patient else self._connect()
        try:
            # The typed `chat.completions.create` costs more CPU than the rest of a draw, and takes
            # whatever a server sends on trust. `post` keeps the retries and Retry-After.
            body = api.post(
                "/chat/completions", cast_to=bytes, body={"model": model, "messages": messages, **tuning}
            )
        except openai.APITimeoutError:
            return Reply(f"no reply within {self._timeout_s:g} s", "timed-out")
        except openai.APIConnectionError as error:
            raise self._halt(f"no connection ({error.__cause__}). Start it, or mend --base-url.") from None
        except openai.APIStatusError as error:
            if error.status_code == 429 and error.code != "insufficient_quota" and not patient:
                return self._call(model, messages, tuning, patient=True)
            said = self._keys.scrub(_complaint(error))
            said = (said.replace(self._key, HIDDEN) if len(self._key) > 3 else said)[:500]
            if error.status_code not in (400, 413, 422):
                raise self._halt(f"{error.status_code}, {said} {_next_step(error, model)}") from None
            # Reasoning models take no temperature, and some servers no seed.
            named = {name for name in tuning if name == error.param or (not error.param and name in said)}
            if not named:
                return Reply(said, "refused" if "content_" in str(error.code) else "rejected")
            self._unsupported[model] = unsupported | named
            return self._call(model, messages, tuning)
        return self._read(body)

    def _read(self, body: bytes) -> Reply:
        try:
            completion = msgspec.json.decode(body, type=_Completion)
        except (msgspec.DecodeError, UnicodeDecodeError):
            start = self._keys.scrub(body.decode(errors="replace"))[:300]
            return Reply(f"not a chat completion (does --base-url end in /v1?): {start}", "rejected")
        choice = completion.choices[0] if completion.choices else _Choice()
        message, usage = choice.message or _Message(), completion.usage or _Usage()
        content = message.content or ""
        text = content if isinstance(content, str) else "".join(part.text or "" for part in content)
        fault: Fault | None = None
        if message.refusal or choice.finish_reason == "content_filter":
            text, fault = message.refusal or text, "refused"
        elif choice.finish_reason == "length" or len(text) > MAX_REPLY_CHARS:
            fault = "cut-off"
        elif not text.strip():
            fault = "empty"
        return Reply(text[:MAX_REPLY_CHARS], fault, usage.prompt_tokens, usage.completion_tokens)

    def _halt(self, why: str) -> Halted:
        return Halted(self._keys.scrub(f"The model server at {self._where}: {why}"))


def own_address(base_url: str | None) -> str | None:
    """The server that the user chose, if any."""
    return base_url or os.environ.get("OPENAI_BASE_URL")


def _shown(base_url: str) -> str:
    """The address without the parts that can hold a key."""
    try:
        url = urlsplit(base_url)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    except ValueError:
        pass
    raise BadInput("--base-url is not a web address. It should look like http://localhost:8080/v1.")


def _messages(prompt: Prompt) -> list[dict[str, Any]]:
    content: str | list[dict[str, Any]] = prompt.user
    if prompt.images:
        urls = [f"data:image/png;base64,{base64.b64encode(png).decode()}" for png in prompt.images]
        content = [
            {"type": "text", "text": prompt.user},
            *({"type": "image_url", "image_url": {"url": url}} for url in urls),
        ]
    system = [{"role": "system", "content": prompt.system}] if prompt.system else []
    return [*system, {"role": "user", "content": content}]


def _complaint(error: openai.APIStatusError) -> str:
    body = error.body
    return str(body.get("message", body) if isinstance(body, dict) else body or error.message)


def _next_step(error: openai.APIStatusError, model: str) -> str:
    if error.status_code in (401, 403):
        return "Check OPENAI_API_KEY."
    if error.status_code in (404, 405):
        return f"Check --model {model} and --base-url, which usually ends in /v1."
    if error.status_code == 402 or error.code == "insufficient_quota":
        return "Add credit to the account."
    return "Try again later."
