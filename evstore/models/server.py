"""Gets one request answered by one server, through its queue, its rate limits and its bad moments."""

from __future__ import annotations

import json
import random
import time
from collections.abc import Mapping
from concurrent.futures import wait
from contextlib import suppress
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

import msgspec

from evstore.models.addresses import Address
from evstore.models.messages import Complaint, Reply, read_complaint, read_reply
from evstore.models.prices import Dollars
from evstore.models.slots import Slots

if TYPE_CHECKING:
    import asyncio

    import httpx2

NO_CONNECTION, TIMED_OUT = 0, 1
"""In place of an HTTP status."""

_PATIENT_RETRIES = 10
"""More tries after a rate limit. Without Retry-After they fill the minute that most limits count."""
_LONGEST_QUEUE = 32
_LONGEST_WAIT_S = 120.0


class ChatServer:
    """Safe to share among threads. Requests run on an event loop, where a late one can be closed."""

    def __init__(self, address: Address, timeout_s: float, retries: int) -> None:
        self._address, self._timeout_s, self._retries = address, timeout_s, retries
        self._slots = Slots()
        self._lock = Lock()
        self._open: tuple[httpx2.AsyncClient, asyncio.AbstractEventLoop] | None = None

    def ask(self, body: dict[str, Any]) -> Reply | Complaint:
        """The reply, or the complaint that lasted. Its cost includes that of tries which broke off."""
        self._connect()
        tries, wasted = 0, 0.0
        while True:
            with self._slots.one():
                answer = self._send(body)
                if isinstance(answer, Reply):
                    self._slots.replied()
                    cost = None if answer.cost is None else answer.cost + wasted
                    return msgspec.structs.replace(answer, cost=cost)
                passing = _may_pass(answer)
                crowded = passing and answer.status in (429, 503, 529) and self._slots.turned_away()
            wasted += answer.cost or 0.0
            tries += not crowded
            if not passing or tries > self._retries + _PATIENT_RETRIES * (answer.status == 429):
                return answer._replace(cost=wasted or None)
            backoff_s = 0.0 if crowded else min(0.25 * 2**tries, 8.0) * random.uniform(0.75, 1.0)
            time.sleep(backoff_s if answer.wait_s is None else answer.wait_s)

    def close(self) -> None:
        with self._lock:
            opened, self._open = self._open, None
        if opened is not None:
            import asyncio

            http, loop = opened
            asyncio.run_coroutine_threadsafe(http.aclose(), loop).add_done_callback(
                lambda _: loop.call_soon_threadsafe(loop.stop)
            )

    def _connect(self) -> tuple[httpx2.AsyncClient, asyncio.AbstractEventLoop]:
        import asyncio

        import httpx2

        with self._lock:
            if self._open is None:
                http = httpx2.AsyncClient(
                    base_url=self._address.base,
                    params=self._address.query,
                    headers=self._address.headers,
                    timeout=httpx2.Timeout(None, connect=10),
                    limits=httpx2.Limits(max_connections=None),
                    # The library takes only `Authorization` off a request that is sent to another host.
                    follow_redirects="api-key" not in self._address.headers,
                )
                self._open = http, asyncio.new_event_loop()
                Thread(target=_serve, args=(self._open[1],), daemon=True).start()
            return self._open

    def _send(self, body: dict[str, Any]) -> Reply | Complaint:
        import asyncio

        http, loop = self._connect()
        first = seen = self._slots.replies
        sent = asyncio.run_coroutine_threadsafe(_post(http, body), loop)
        deadline = time.monotonic() + self._timeout_s
        while not wait([sent], min(1.0, self._timeout_s / 10)).done:
            # While the server answers others, this one may only be waiting in its queue.
            if seen < self._slots.replies and seen < first + _LONGEST_QUEUE:
                seen, deadline = self._slots.replies, time.monotonic() + self._timeout_s
            if time.monotonic() >= deadline and sent.cancel():
                return Complaint(TIMED_OUT, f"no reply within {self._timeout_s:g} s")
        return sent.result()


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    try:
        loop.run_forever()
    finally:
        loop.close()


async def _post(http: httpx2.AsyncClient, body: dict[str, Any]) -> Reply | Complaint:
    import httpx2

    try:
        raw = await http.post("/chat/completions", content=json.dumps(body))
    except httpx2.RequestError as error:
        return Complaint(NO_CONNECTION, str(error) or type(error).__name__)
    answer = read_reply(raw.content) if raw.is_success else read_complaint(raw.status_code, raw.content)
    if isinstance(answer, Complaint):
        return answer._replace(wait_s=_retry_after_s(raw.headers))
    with suppress(KeyError, msgspec.ValidationError):
        if answer.cost is None:
            cost = msgspec.convert(raw.headers["x-litellm-response-cost"], Dollars, strict=False)
            return msgspec.structs.replace(answer, cost=cost)
    return answer


def _may_pass(said: Complaint) -> bool:
    if said.status == 429:
        return said.code != "insufficient_quota"
    return said.status in (NO_CONNECTION, TIMED_OUT, 408, 409) or said.status >= 500


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if (wait_s := float(headers[name]) * unit_s) > 0:
                return min(wait_s, _LONGEST_WAIT_S)
    return None
