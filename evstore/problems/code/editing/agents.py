"""Coding agents: the commands that their names stand for, and the summary and bill in what they print."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from evstore.models.prices import Dollars, Tokens

COMMANDS = {
    "claude": "claude -p --output-format json --permission-mode acceptEdits",
    "codex": "codex exec --json --sandbox workspace-write --skip-git-repo-check -",
}
"""Each reads its prompt from stdin, and may edit the files of its working folder."""


def command(name: str) -> tuple[str, ...]:
    """The words that `propose = "NAME"` stands for."""
    return tuple(COMMANDS[name].split())


class Account(NamedTuple):
    """What an agent said of its work."""

    text: str
    tokens: int | None = None
    prompt_tokens: int | None = None
    cost: float | None = None
    error: str | None = None


class _AgentUsage(msgspec.Struct):
    input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    cache_creation_input_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None

    @property
    def read(self) -> int:
        return (
            self.input_tokens + (self.cache_creation_input_tokens or 0) + (self.cache_read_input_tokens or 0)
        )


class _Item(msgspec.Struct):
    type: str = ""
    text: str | None = None
    message: str | None = None


class _Line(msgspec.Struct):
    """Claude Code's result, one of Codex's events, or the last line of a script of the user's own."""

    type: str = ""
    subtype: str = ""
    is_error: bool = False
    result: str | None = None
    summary: str | None = None
    item: _Item | None = None
    error: _Item | str | None = None
    usage: _AgentUsage | None = None
    tokens: Tokens | None = None
    total_cost_usd: Dollars | None = None
    cost: Dollars | None = None


def account_in(stdout: str) -> Account:
    """What is not reported is None. Output with no JSON that we know is the text itself."""
    text, cost, error, tokens, prompt_tokens = None, None, None, None, None
    for line in _lines(stdout):
        message = line.item.text if line.item and line.item.type == "agent_message" else None
        text = next((said for said in (line.result, line.summary, message) if said is not None), text)
        cost = next((paid for paid in (line.total_cost_usd, line.cost) if paid is not None), cost)
        if usage := line.usage:
            prompt_tokens = (prompt_tokens or 0) + usage.read
            tokens = (tokens or 0) + usage.read + usage.output_tokens
        tokens = tokens if line.tokens is None else line.tokens
        if line.type == "result" and line.is_error:
            error = line.result or line.subtype or "it failed"
        elif line.type == "turn.failed":
            error = (line.error.message if isinstance(line.error, _Item) else line.error) or "it failed"
    return Account(stdout if text is None else text, tokens, prompt_tokens, cost, error)


def _lines(stdout: str) -> Iterator[_Line]:
    with suppress(msgspec.DecodeError, RecursionError):
        whole = msgspec.json.decode(stdout, type=_Line | list[_Line])
        yield from whole if isinstance(whole, list) else [whole]
        return
    for line in stdout.split("\n"):
        if line.startswith("{"):
            with suppress(msgspec.DecodeError, RecursionError):
                yield msgspec.json.decode(line, type=_Line)
