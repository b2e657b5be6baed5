"""What is sent to a chat server and what comes back, and how both are written as JSON."""

import base64
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec

from evstore.models.prices import Dollars, Tokens

Fault = Literal["cut-off", "refused", "empty", "timed-out", "rejected"]

MAX_REPLY_CHARS = 2_000_000
_CUT_OFF = ("length", "max_tokens", "MAX_TOKENS", "model_length", "model_context_window_exceeded")


class Prompt(msgspec.Struct, frozen=True):
    system: str
    user: str
    images: tuple[bytes, ...] = ()
    """PNG files, shown after the text."""

    @property
    def text(self) -> str:
        """The prompt as it is stored."""
        return f"{self.system}\n\n{self.user}" if self.system else self.user

    @property
    def messages(self) -> list[dict[str, Any]]:
        content: str | list[dict[str, Any]] = self.user
        if self.images:
            urls = [f"data:image/png;base64,{base64.b64encode(png).decode()}" for png in self.images]
            content = [
                {"type": "text", "text": self.user},
                *({"type": "image_url", "image_url": {"url": url}} for url in urls),
            ]
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": content}]


class Reply(msgspec.Struct, frozen=True):
    text: str
    """What the model wrote, secrets and all. If it was `rejected` or `timed-out`, why there is nothing."""
    fault: Fault | None = None
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    """Its thinking included."""
    cached_tokens: int = 0
    cost: float | None = None

    @property
    def unreached(self) -> bool:
        """The fault is the server's, and the model wrote nothing that can be used."""
        return self.fault in ("timed-out", "rejected")

    @property
    def tokens(self) -> int | None:
        counts = [count for count in (self.prompt_tokens, self.reply_tokens) if count is not None]
        return sum(counts) if counts else None


class Complaint(NamedTuple):
    """A server's error, whether it came with a status of its own or inside an HTTP 200."""

    status: int
    message: str
    code: str = ""
    param: str | None = None
    wait_s: float | None = None
    cost: float | None = None


class _Part(msgspec.Struct):
    type: str = "text"
    text: str | None = None


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _PromptDetails(msgspec.Struct):
    cached_tokens: Tokens | None = None


class _CostDetails(msgspec.Struct):
    total_cost: Dollars | None = None
    upstream_inference_cost: Dollars | None = None


class _Bill(msgspec.Struct):
    prompt_tokens: Tokens | None = None
    completion_tokens: Tokens | None = None
    total_tokens: Tokens | None = None
    prompt_tokens_details: _PromptDetails | None = None
    cost: Dollars | _CostDetails | None = None
    estimated_cost: Dollars | None = None
    is_byok: bool | None = None
    cost_details: _CostDetails | None = None

    @property
    def dollars(self) -> float | None:
        cost = self.cost.total_cost if isinstance(self.cost, _CostDetails) else self.cost
        if cost is not None and self.is_byok and self.cost_details:  # OpenRouter gave only its own fee
            return cost + (self.cost_details.upstream_inference_cost or 0.0)
        return self.estimated_cost if cost is None else cost

    @property
    def written(self) -> int | None:
        """Some servers count a model's thinking in the total alone."""
        if self.total_tokens is None:
            return self.completion_tokens
        return max(self.completion_tokens or 0, self.total_tokens - (self.prompt_tokens or 0))


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: Any = None
    error: Any = None
    message: str | None = None
    detail: str | None = None
    """Some gateways send an error as this or `message` alone."""


def read_reply(body: bytes) -> Reply | Complaint:
    """What the body of an HTTP 200 comes to."""
    if not body.strip():
        return Complaint(502, "the reply had no body")
    try:
        completion = msgspec.json.decode(body, type=_Completion)
    except msgspec.ValidationError:
        completion = _Completion()
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        if body.lstrip().startswith(b"{"):
            return Complaint(502, "the reply broke off before its JSON was whole")
        completion = _Completion()
    bill = _Bill()
    with suppress(msgspec.ValidationError):  # a reply is not lost to a bill that cannot be read
        bill = msgspec.convert(completion.usage, _Bill, strict=False)
    choice = completion.choices[0] if completion.choices else _Choice()
    if (error := completion.error or choice.error) or choice.finish_reason in ("error", "network_error"):
        return _complaint(None, error or "the reply broke off with an error")._replace(cost=bill.dollars)
    if completion.choices is None and (completion.message or completion.detail):
        return read_complaint(None, body)
    if completion.choices is None:
        said = body.decode(errors="replace")
        return Reply(f"not a chat completion (does --base-url end in /v1?): {said}", "rejected")
    if not completion.choices:
        return Reply("the reply had no choices", "rejected", cost=bill.dollars)
    message = choice.message or _Message()
    content = message.content or ""
    text = content if isinstance(content, str) else "".join(p.text or "" for p in content if "text" in p.type)
    fault: Fault | None = None
    if message.refusal or (choice.finish_reason or "").startswith(("content_filter", "refusal")):
        text, fault = message.refusal or text, "refused"
    elif choice.finish_reason in _CUT_OFF or len(text) > MAX_REPLY_CHARS:
        fault = "cut-off"
    elif choice.finish_reason in ("abort", "insufficient_system_resource"):
        return Complaint(502, f"the reply broke off ({choice.finish_reason})", cost=bill.dollars)
    elif not text.strip():
        fault = "empty"
    cached = (bill.prompt_tokens_details or _PromptDetails()).cached_tokens or 0
    return Reply(text[:MAX_REPLY_CHARS], fault, bill.prompt_tokens, bill.written, cached, bill.dollars)


def read_complaint(status: int | None, body: bytes) -> Complaint:
    """What the body of an HTTP error says."""
    try:
        return _complaint(status, msgspec.json.decode(body))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Complaint(status or 502, body.decode(errors="replace").strip())


def _complaint(status: int | None, error: Any) -> Complaint:
    """With no `status`, that is the error's own code, or else a bad gateway's."""
    if isinstance(error, list) and error:  # as Gemini sends it
        error = error[0]
    fields = error if isinstance(error, dict) else {}
    fields = fields["error"] if isinstance(fields.get("error"), dict) else fields
    code, param = str(fields.get("code") or ""), fields.get("param")
    if status is None:
        status = int(code) if code.isdecimal() and len(code) == 3 and code[0] in "45" else 502
    message = fields.get("message") or fields.get("error") or fields.get("detail") or error
    return Complaint(status, str(message), code, param if isinstance(param, str) else None)
