import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from evstore.errors import BadInput, Halted
from evstore.models import Client, Prompt, Sampling
from tests.models.server import (
    EMPTY,
    FILTERED,
    HANG,
    OVERLOADED,
    RATE_LIMIT,
    REFUSAL,
    Answer,
    ModelServer,
    cut_off,
    fails,
    says,
)

KEY = "sk-test-0123456789abcdef"
HELLO = Prompt("Be brief.", "Hello")


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


def test_a_call_carries_key_text_and_images_and_counts_tokens():
    with ModelServer.saying("Hi") as server:
        reply = Client(server.url).complete("m", Prompt("Draw.", "This", (b"png",)), Sampling(top_p=0.5), 7)
    assert (reply.text, reply.fault, reply.prompt_tokens, reply.reply_tokens) == ("Hi", None, 70, 30)
    (request,) = server.requests
    assert request.authorization == f"Bearer {KEY}"
    assert (request.text, request.images) == ("Draw.\nThis", ["data:image/png;base64,cG5n"])
    assert (request.body["top_p"], request.body["seed"]) == (0.5, 7)
    assert "temperature" not in request.body


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (cut_off("def f("), "cut-off"),
        (REFUSAL, "refused"),
        (FILTERED, "refused"),
        (fails(400, "Blocked.", "content_policy_violation"), "refused"),
        (EMPTY, "empty"),
        (says(None), "empty"),
        (Answer({"choices": []}), "rejected"),
        (Answer(b"<html>a login page</html>"), "rejected"),
        (fails(400, "Too long.", "context_length_exceeded", "messages"), "rejected"),
        (says([{"type": "text", "text": "in parts"}]), None),
    ],
)
def test_a_call_that_buys_nothing_says_why(answer, fault):
    with ModelServer.saying(answer) as server:
        assert Client(server.url).complete("m", HELLO).fault == fault
    assert len(server.requests) == 1


def test_rate_limits_and_overloads_are_waited_out():
    began = time.monotonic()
    with ModelServer.saying(fails(429, retry_after_ms=200), OVERLOADED, *[RATE_LIMIT] * 8, "Hi") as server:
        reply = Client(server.url).complete("m", HELLO)
    assert (reply.text, len(server.requests)) == ("Hi", 11)
    assert time.monotonic() - began >= 0.2


def test_a_time_out_is_tried_again():
    with ModelServer.saying(HANG, "Hi") as server:
        assert Client(server.url, timeout_s=0.5).complete("m", HELLO).text == "Hi"


def test_three_time_outs_in_a_row_stop_the_run():
    with ModelServer.saying(HANG) as server:
        client = Client(server.url, timeout_s=0.05, retries=0)
        assert [client.complete("m", HELLO).fault for _ in range(2)] == ["timed-out"] * 2
        with pytest.raises(Halted, match="3 calls in a row"):
            client.complete("m", HELLO)


@pytest.mark.parametrize(
    ("answer", "next_step"),
    [
        (fails(401, f"Incorrect API key provided: {KEY}."), "Check OPENAI_API_KEY"),
        (fails(404, "No such model."), "--model m"),
        (fails(429, "No quota.", "insufficient_quota"), "Add credit"),
        (RATE_LIMIT, "Try again later"),
    ],
)
def test_a_fault_that_lasts_stops_the_run_without_showing_the_key(answer, next_step):
    with ModelServer.saying(answer) as server, pytest.raises(Halted, match=next_step) as stop:
        Client(server.url).complete("m", HELLO)
    assert KEY not in "".join(traceback.format_exception(stop.value))


def test_a_server_that_is_gone_is_named_without_its_password():
    with ModelServer.saying("Hi") as server:
        url = server.url.replace("://", "://me:hunter2@")
    with pytest.raises(Halted, match="no connection") as stop:
        Client(url, retries=0).complete("m", HELLO)
    assert server.url in str(stop.value)
    assert "hunter2" not in str(stop.value)


def test_settings_that_a_model_does_not_take_are_renamed_or_left_out():
    def reasoning_model(request):
        for name in ("max_tokens", "temperature"):
            if name in request.body:
                return fails(400, f"Unsupported parameter: '{name}'.", "unsupported_parameter", name)
        return "Hi"

    with ModelServer(reasoning_model) as server, pytest.warns(UserWarning, match="`temperature`"):
        client = Client(server.url)
        for _ in range(2):
            assert client.complete("m", HELLO, Sampling(temperature=0.7, max_tokens=9)).text == "Hi"
    assert len(server.requests) == 4
    assert server.requests[-1].body["max_completion_tokens"] == 9


def test_a_key_that_is_echoed_in_an_error_is_hidden():
    with ModelServer(lambda request: fails(400, request.authorization)) as server:
        assert Client(server.url).complete("m", HELLO).text == "Bearer [hidden]"


def test_calls_in_flight_are_not_limited_by_cores():
    together = threading.Barrier(24, timeout=30)
    with ModelServer(lambda request: str(together.wait())) as server, ThreadPoolExecutor(24) as pool:
        client = Client(server.url)
        assert len(set(pool.map(lambda _: client.complete("m", HELLO).text, range(24)))) == 24


def test_no_key_and_no_address_are_refused_before_any_call(monkeypatch):
    with pytest.raises(BadInput, match="not a web address"):
        Client("localhost:8080")
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(BadInput, match="OPENAI_API_KEY"):
        Client()
