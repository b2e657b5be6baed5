import base64
from functools import partial

import numpy as np
import pytest

import evstore
from evstore.errors import BadInput, Halted
from evstore.models import Client
from evstore.problems.svg import model_seeds
from evstore.problems.svg.images import from_png, to_png
from evstore.problems.svg.model_seeds import Artist, drawing_in
from evstore.search.outside import Outside
from evstore.search.walks.walker import Seeding
from tests.models.server import EMPTY, FILTERED, HANG, RATE_LIMIT, REFUSAL, ModelServer, cut_off, fails, says
from tests.svg.inputs.pictures import LOGO, mean_error, rendered, svg

KEY = "sk-test-4f9a1c77e2b05d38"
ROUGH = svg(
    '<rect width="48" height="48" fill="ivory"/><circle cx="21" cy="21" r="14" style="fill:crimson"/>'
    '<path d="m16 44 10-25 18 16z" fill="navy"/>',
    48,
    48,
)
BLOT = svg('<rect width="9" height="9"/>')


@pytest.fixture
def search(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / "target.png").write_bytes(to_png(rendered(LOGO)))
    (tmp_path / "rough.svg").write_text(ROUGH)

    def run(server, **options):
        usual = {
            "draws": 1,
            "workers": 1,
            "lanes": 2,
            "seeds": 2,
            "max_model_calls": 20,
            "models": ("artist",),
        }
        return evstore.run(
            tmp_path / "target.png", tmp_path / "run.duckdb", base_url=server.url, **usual | options
        )

    return run


@pytest.mark.parametrize(
    "reply",
    [
        ROUGH,
        f"Here it is:\n\n```xml\n{ROUGH}\n```\nThe <svg> has three shapes.",
        f"<think>{BLOT}</think>\n{ROUGH}",
        f"A first try:\n```svg\n{BLOT}\n```\nBetter:\n```svg\n{ROUGH}\n```",
        ROUGH.replace(' xmlns="http://www.w3.org/2000/svg"', "").replace(
            "<rect", "<script>go()</script><rect"
        ),
    ],
)
def test_a_drawing_is_taken_out_of_its_wrapping_and_fitted(reply):
    drawing = drawing_in(reply, 96, 96)
    assert b"script" not in drawing
    assert mean_error(rendered(drawing), rendered(ROUGH)) < 0.1


def test_a_reply_may_not_embed_the_picture():
    data = "data:image/png;base64," + base64.b64encode(to_png(rendered(LOGO))).decode()
    with pytest.raises(BadInput, match="bitmap"):
        drawing_in(
            svg(f'<rect width="1" height="1"/><image width="96" height="96" href="{data}"/>'),
            96,
            96,
        )


@pytest.mark.parametrize(
    ("called_ids", "best_root", "calls"),
    [
        ([], None, 3),
        ([[0, 1, 2]], 3, 3),  # the model has not yet been shown a best drawing
        ([[0, 1, 2], [50, 51, 52]], 51, 2),
        ([[0, 1, 2], [50, 51, 52]], 1, 0),
        ([[0, 1, 2], [50, 51, 52], []], 51, 0),
    ],
)
def test_reseeding_goes_on_while_it_pays_and_the_cap_allows(called_ids, best_root, calls):
    seeding = Seeding(
        epoch=len(called_ids), count=3, random_seed=0, front=[], best_root=best_root, called_ids=called_ids
    )
    assert Artist(("artist",), None, 8, None, False).calls(seeding) == calls


def test_a_model_draws_the_seeds_and_replay_calls_nothing(search, tmp_path):
    with ModelServer.saying(RATE_LIMIT, f"```svg\n{ROUGH}\n```") as server:
        with search(server, goal="a sail at sunset", draws=2000) as store:
            calls = store.sql("select * from model_calls")
            assert (
                store.sql("select edit from candidates where origin = 'seed'")["edit"].to_list()
                == ["drawn by artist"] * 2
            )
            assert (
                store.sql("select value from before_after where measure = 'relative_path_elements'").item()
                == 0
            )
            result = store.content(store.runs["best"].item())
        assert calls["tokens"].to_list() == [100, 100]
        assert all("a sail at sunset" in prompt for prompt in calls["prompt"])
        assert (
            mean_error(rendered(str(result)), rendered(LOGO))
            < mean_error(rendered(ROUGH), rendered(LOGO)) / 2
        )
        (image,) = server.requests[-1].images
        assert np.array_equal(from_png(base64.b64decode(image.partition(",")[2])), rendered(LOGO))

        assert len(server.requests) == 3
        evstore.replay(tmp_path / "run.duckdb", execute=True)
        assert len(server.requests) == 3
    assert KEY.encode() not in (tmp_path / "run.duckdb").read_bytes()


def test_each_bad_reply_costs_one_call_and_says_why(search, tmp_path, monkeypatch):
    monkeypatch.setattr(model_seeds, "Client", partial(Client, timeout_s=1.5, retries=0))
    told = []
    replies = [
        REFUSAL,
        FILTERED,
        EMPTY,
        HANG,
        cut_off(ROUGH[:90]),
        "I like it.",
        svg("<path"),
        svg(""),
        fails(400, KEY),
    ]
    with (
        ModelServer.saying(*replies, cut_off(f"{ROUGH}\nIt shows")) as server,
        search(server, seeds=10, warn=told.append) as store,
    ):
        errors = store.sql("select error from model_calls")["error"].to_list()
        assert store.runs["status"].item() == "finished"
    assert len(server.requests) == 10
    assert errors.count(None) == 1
    assert told[-1].startswith("9 of 10 model replies")
    for cause in (
        "refused",
        "empty",
        "timed-out",
        "cut-off",
        "no <svg>",
        "well-formed",
        "draws nothing",
        "rejected",
    ):
        assert any(cause in error for error in errors if error), cause
    assert not any(KEY in error for error in errors if error)
    evstore.replay(tmp_path / "run.duckdb")


def test_a_model_sees_the_best_so_far_and_is_dropped_when_it_buys_nothing(search, tmp_path):
    options = {"sources": (tmp_path / "rough.svg",), "epochs": 4, "patience": 1, "draws": 10**6}
    with ModelServer.saying(BLOT) as server, search(server, **options) as store:
        assert store.sql("select max(epoch) from stats").item() == 3
        calls = store.sql("select epoch, gain from model_calls").rows()
    assert [epoch for epoch, _ in calls[:4]] == [0, 0, 1, 1]
    assert len(calls) < 8
    assert [len(request.images) for request in server.requests[:4]] == [1, 1, 2, 2]
    assert "<circle" in server.requests[3].text


def test_the_cap_holds_within_an_epoch_and_models_take_turns(search):
    with (
        ModelServer.saying(ROUGH) as server,
        search(server, seeds=5, max_model_calls=3, models=("a", "b")) as store,
    ):
        assert store.sql("select model from model_calls")["model"].to_list() == ["a", "b", "a"]
        assert store.sql("select count(*) from candidates where origin = 'seed'").item() == 5
    assert len(server.requests) == 3


def test_a_halted_run_resumes_without_paying_twice(search, tmp_path):
    with ModelServer.saying(ROUGH, fails(401), ROUGH) as server:
        with pytest.raises(Halted, match="OPENAI_API_KEY"):
            search(server)
        with pytest.raises(BadInput, match="--base-url"):
            evstore.resume(tmp_path / "run.duckdb", draws=1, workers=1)
        with evstore.resume(tmp_path / "run.duckdb", draws=1, workers=1, base_url=server.url) as store:
            assert store.sql("select count(*) from model_calls where error is null").item() == 2
    assert len(server.requests) == 3


@pytest.mark.parametrize(("usage", "calls", "why"), [({"cost": 0.1}, 3, "0.3 of"), ({}, 1, "no cost")])
def test_the_cap_on_cost_holds_within_an_epoch_and_on_resume(usage, calls, why):
    told, saved = [], {}

    def seeds(**outside):
        artist = Artist(("artist",), None, 20, server.url, True, told.append, max_cost=0.35)
        seeding = Seeding(epoch=0, count=6, random_seed=0, front=[], best_root=None, called_ids=[])
        door = Outside(save=lambda answer: saved.update({answer.key: answer}), **outside)
        return artist.seeds(seeding, door, rendered(LOGO), None)

    with ModelServer.saying(says(ROUGH, **usage)) as server:
        assert len(seeds()) == calls
        costs = dict.fromkeys(saved, usage.get("cost"))
        assert len(seeds(answers=dict(saved), costs=costs)) == calls  # the same round, resumed
        assert seeds(round=9, costs=costs) == []
    assert len(server.requests) == calls
    assert why in told[0]
