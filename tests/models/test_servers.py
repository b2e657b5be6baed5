"""Real servers' faults, addresses, keys and bills, each against a scripted server on loopback."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evstore.errors import BadInput, Halted
from evstore.models import Client, Prompt, Sampling
from evstore.models.money import Spend
from tests.models.server import Answer, ModelServer, fails, says

KEY, OTHER_KEY = "sk-test-0123456789abcdef", "other-9f8e7d6c5b4a3210"
HELLO = Prompt("Be brief.", "Hello")
SOON = {"retry-after-ms": 1}
OUTAGE = Answer({"error": {"code": 502, "message": "Provider returned error"}}, headers=SOON)


def broken_off(**choice):
    answer = says("```python\nX = 1\n", cost=0.25)
    answer.body["choices"][0] |= choice
    return Answer(answer.body, headers=SOON)


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("MINE", OTHER_KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.mark.parametrize(
    "fault",
    [
        OUTAGE,
        Answer({"error": "overloaded"}, headers=SOON),
        Answer({"error": {"code": 429, "message": "Slow down."}, "choices": []}, headers=SOON),
        Answer(b"\n \n", headers=SOON),
        broken_off(finish_reason="error"),
        Answer(b'{"choices": [{"message": {"content": "Hal', headers=SOON),
        Answer({"object": "error", "message": "The engine died.", "code": 500}, headers=SOON),
        Answer({"detail": "No worker is up."}, headers=SOON),
        broken_off(finish_reason="abort"),
        broken_off(error={"code": 500, "message": "Lost the provider."}),
    ],
)
def test_an_error_inside_a_200_is_the_servers_fault(fault):
    with ModelServer.saying(fault, "Hi") as server:
        assert Client(server.url).complete("m", HELLO).text == "Hi"
    with ModelServer.saying(fault) as server, pytest.raises(Halted, match="Try again later"):
        Client(server.url).complete("m", HELLO)


def test_an_error_inside_a_200_keeps_its_meaning_and_its_cost():
    no_credit = Answer({"error": {"code": 402, "message": "No credit."}})
    with ModelServer.saying(no_credit) as server, pytest.raises(Halted, match="Add credit"):
        Client(server.url).complete("m", HELLO)
    with ModelServer.saying(broken_off(finish_reason="error"), says("Hi", cost=0.5)) as server:
        assert Client(server.url).complete("m", HELLO).cost == 0.75


@pytest.mark.parametrize("form", ["named", "in order", "mapping"])
def test_each_model_has_its_own_server_and_gets_no_key_but_its_own(form):
    with ModelServer.saying("A") as one, ModelServer.saying("B") as two:
        urls = {
            "named": [f"org/b:free={two.url}", f"a={one.url}"],
            "in order": [one.url, two.url],
            "mapping": {"a": one.url, "org/b:free": two.url},
        }
        client = Client(urls[form], ["a", "org/b:free"], keys=["a=MINE"])
        assert [client.complete(model, HELLO).text for model in ("a", "org/b:free")] == ["A", "B"]
    assert [server.requests[0].authorization for server in (one, two)] == [f"Bearer {OTHER_KEY}", ""]


@pytest.mark.parametrize(
    ("urls", "keys", "why"),
    [
        (["http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"], None, "twice"),
        (["c=http://127.0.0.1:1/v1"], None, "one of this run's models: a"),
        ("http://127.0.0.1:1/v1", OTHER_KEY, "name of an environment variable"),
        ("http://127.0.0.1:1/v1", "NOT_SET_ANYWHERE", "not set"),
    ],
)
def test_addresses_and_keys_that_are_unclear_are_refused(urls, keys, why):
    with pytest.raises(BadInput, match=why) as refusal:
        Client(urls, ["a"], keys=keys)
    assert OTHER_KEY not in str(refusal.value)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_address_keeps_its_query(ending):
    with ModelServer.saying("Hi") as server:
        Client(f"{server.url}/deployments/d{ending}?api-version=2024-10-21").complete("m", HELLO)
    assert server.requests[0].path == "/v1/deployments/d/chat/completions?api-version=2024-10-21"
    assert server.requests[0].headers["api-key"] == KEY


@pytest.mark.parametrize("query", ["api-key=hunter", "code=hunter%2B0a1b2c3d4e5f6a7b", "a=1&sig=hunter"])
def test_a_key_in_an_address_is_not_echoed(query):
    with ModelServer(lambda request: fails(400, f"Invalid URL (POST {request.path})")) as server:
        said = Client(f"{server.url}?{query}").complete("m", HELLO).text
    assert "Invalid URL" in said
    assert "hunter" not in said


@pytest.mark.parametrize(
    ("message", "lowered"),
    [
        (
            "'max_tokens' or 'max_completion_tokens' is too large: 16000. This model's maximum context "
            "length is 8192 tokens and your request has 500 input tokens (16000 > 8192 - 500).",
            7692,
        ),
        (
            "This model's maximum context length is 8192 tokens. However, you requested 16500 tokens "
            "(500 in the messages, 16000 in the completion).",
            7692,
        ),
        ("max_tokens is too large: 16000. This model supports at most 4096 completion tokens.", 4096),
        ("max_tokens is too large", 8000),
        (
            "This model's maximum context length is 8192 tokens. However, you requested 16000 output tokens "
            "and your prompt contains 500 input tokens.",
            7692,
        ),
        ("The maximum context length is 8192 tokens (500 of text input, 16000 in the output).", 7692),
        (
            "It exceeds the maximum context length of 8192 tokens: 500 tokens from the input messages and "
            "16000 tokens for the completion.",
            7692,
        ),
    ],
)
def test_a_limit_that_is_too_large_is_lowered_for_that_call_and_never_dropped(message, lowered):
    told = []
    with ModelServer.saying(fails(400, message), "Hi") as server:
        client = Client(server.url, warn=told.append)
        assert [client.complete("m", HELLO, Sampling(max_tokens=16000)).text for _ in "12"] == ["Hi", "Hi"]
    assert [request.body["max_tokens"] for request in server.requests] == [16000, lowered, 16000]
    assert len(told) == 1


def test_a_bad_value_is_not_taken_for_a_setting_that_the_model_lacks():
    with ModelServer.saying(fails(400, "temperature must be under 2", param="temperature")) as server:
        assert Client(server.url).complete("m", HELLO, Sampling(temperature=3)).fault == "rejected"
    assert len(server.requests) == 1


def eight_calls(client):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda _: client.complete("m", HELLO).text, range(8)))


@pytest.mark.parametrize("status", [429, 503])
def test_a_server_that_turns_away_all_but_one_call_is_not_flooded(status):
    slot = threading.Lock()

    def script(request):
        if not slot.acquire(blocking=False):
            return fails(status, "No slot is free.")
        time.sleep(0.15)
        slot.release()
        return "Hi"

    with ModelServer(script) as server:
        assert eight_calls(Client(server.url, retries=0)) == ["Hi"] * 8
    assert len(server.requests) <= 15  # 9, unless the machine is too slow to hear the first refusal in time


def test_a_call_that_waits_in_a_servers_queue_is_not_sent_again():
    slot = threading.Lock()

    def script(request):
        with slot:
            time.sleep(0.4)
        return "Hi"

    with ModelServer(script) as server:
        assert eight_calls(Client(server.url, timeout_s=2)) == ["Hi"] * 8
    assert len(server.requests) == 8


def test_thinking_that_is_only_in_the_total_is_counted_and_priced():
    with ModelServer.saying("Hi", says("Hi", total_tokens=1070)) as server:
        plain, thoughtful = (Client(server.url).complete("gpt-4o", HELLO) for _ in "12")
    assert (thoughtful.tokens, thoughtful.reply_tokens) == (1070, 1000)
    assert thoughtful.cost > 10 * plain.cost > 0


@pytest.mark.parametrize(
    ("model", "answer", "cost"),
    [
        ("gpt-4o", says("Hi", cost=0.5), 0.5),
        ("gpt-4o", says("Hi", cost=0), 0),
        ("m", says("Hi", cost={"total_cost": 0.5}), 0.5),
        ("m", says("Hi", cost=0.25, is_byok=True, cost_details={"upstream_inference_cost": 1}), 1.25),
        ("m", Answer(says("Hi").body, headers={"x-litellm-response-cost": "0.5"}), 0.5),
        ("openai/gpt-4o", says("Hi"), pytest.approx(70 * 2.5e-6 + 30 * 10e-6)),
        (
            "gpt-4o",
            says("Hi", prompt_tokens_details={"cached_tokens": 70}),
            pytest.approx(70 * 1.25e-6 + 3e-4),
        ),
        ("m", says("Hi"), None),
        ("m", says("Hi", cost=-1), None),
        ("gpt-oss-20b", says("Hi"), None),
        ("gpt-4o", Answer({"choices": says("Hi").body["choices"]}), None),
    ],
)
def test_the_cost_is_the_servers_or_the_listed_one_or_unknown(model, answer, cost):
    with ModelServer.saying(answer) as server:
        reply = Client(server.url).complete(model, HELLO)
    assert (reply.text, reply.cost) == ("Hi", cost)


def test_under_a_cap_the_longest_reply_costs_no_more_than_was_expected():
    def script(request):
        return says("Hi", prompt_tokens=5, completion_tokens=request.body["max_tokens"], total_tokens=None)

    with ModelServer(script) as server:
        client = Client(server.url, max_cost=0.1, warn=lambda _: None)
        assert 0.02 < client.complete("gpt-4o", HELLO).cost <= client.most_cost("gpt-4o", HELLO) < 0.03


@given(st.floats(0, 20), st.lists(st.floats(0.01, 1), min_size=1, max_size=60))
def test_calls_in_flight_never_take_a_run_past_its_cap(cap, costs):
    spend, flying = Spend(), []
    for cost in costs:
        while flying and not spend.allows(cap, [spend.reserve(cap, 1.0)] * len(flying), 1.0):
            spend = spend.after(flying.pop(0))
        if spend.allows(cap, [1.0] * len(flying), 1.0):
            flying.append(cost)
        else:
            assert "--max-cost" in spend.why_stop(cap, 1.0)
    assert spend.total + sum(flying) <= cap + 1e-9


def test_with_no_listed_price_one_call_goes_alone_and_must_report_its_cost():
    assert Spend().allows(1, [], None)
    assert not Spend().allows(1, [Spend().reserve(1, None)], None)
    assert Spend().after(0.1).allows(1, [0.2], None)
    assert "no cost" in Spend().after(None).why_stop(1, None)
