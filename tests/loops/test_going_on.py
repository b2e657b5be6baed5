"""Noisy runs through the real engine: their replay, forgeries of them, and what resume and fork take up."""

import shutil

import pytest

import evstore
from evstore.problems.code.running.pacing import Pacer
from evstore.search.flight import Flights
from evstore.search.outside import Outside
from tests.code.tasks import game_task, one, rows, run, toml, write
from tests.engine.tampering import edit, reseal

SCORE = """
BEGIN { srand(seed); total = 100 + noise * (rand() + rand() + rand() - 1.5) * 2 }
$2 == "on" { total += $3 }
END { print "score:", total }
"""


def switch_task(folder, effects, noise=0, **keys):
    """Idea k switches line k on. An evaluation's noise follows from its seed."""
    keys |= {"source": "knobs.txt", "maximize": "score"}
    keys |= {"fitness": f"awk -v seed={{seed}} -v noise={noise} -f score.awk knobs.txt"}
    keys |= {"ideas": [f"s/^k{k} off/k{k} on/" for k in range(len(effects))]}
    keys |= {"propose": """sh -c 'read -r idea; sed "$idea" knobs.txt > new; mv new knobs.txt'"""}
    knobs = "".join(f"k{k} off {effect}\n" for k, effect in enumerate(effects))
    return write(folder / "task", {"evstore.toml": toml(**keys), "score.awk": SCORE, "knobs.txt": knobs})


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    noisy = switch_task(tmp_path_factory.mktemp("noisy"), [6, 0.5, 0, -0.5, -6] * 4, noise=1)
    ideas = ["results('WWWWD')", "results('LLDLL')"]
    games = game_task(tmp_path_factory.mktemp("games"), ideas, games="auto", repeats=6)
    return {"scores": run(noisy, lockstep=True), "games": run(games)}


def test_a_noisy_run_with_mixes_replays_and_its_result_is_the_edits_that_it_lists(stores, cli):
    db = stores["scores"]
    assert one(db, "select count(*) from measurements where phase = 'mix'") >= 12
    assert evstore.replay(db)[0].levels["strategy"] == "checked"
    cli("export", db, "-o", db.with_name("best"))
    on = [
        line.split()[0]
        for line in db.with_name("best").joinpath("knobs.txt").read_text().splitlines()
        if " on " in line
    ]
    assert sorted(on) == sorted(idea[3:].split()[0] for (idea,) in rows(db, "select idea from kept_edits"))
    assert {"k0", "k5", "k10", "k15"} <= set(on)


@pytest.mark.parametrize(
    ("kind", "forgery"),
    [
        ("scores", "update log_gated set verdict = 'discard' where verdict = 'keep' and round = 1"),
        ("scores", "update log_judged set outcome = 'keep' where outcome = 'discard' and round = 2"),
        ("scores", "update log_admitted set id = id + 4 where id = 1"),
        ("scores", "update log_admitted set reward = reward + 1 where id = 1"),
        ("scores", "update log_folded set weights = [0.5] where round = 1"),
        ("scores", "update log_proved set gain = gain + 1"),
        ("games", "update log_judged set outcome = 'fitness-pass' where outcome = 'fitness-fail'"),
        ("games", "update log_drawn set verdict = 'no-op' where id = 2"),
        ("games", "update log_admitted set id = 2 where id = 1"),
        ("games", "update log_admitted set reward = reward + 1 where id = 1"),
        ("games", "update log_folded set weights = [0.5] where round = 1"),
    ],
)
def test_a_resealed_forgery_is_found_even_if_the_store_claims_another_version(
    stores, tmp_path, kind, forgery
):
    copy = tmp_path / "run.duckdb"
    shutil.copy(stores[kind], copy)
    assert edit(copy, forgery) != [(0,)]
    edit(copy, "update log_started set engine = 1")
    reseal(copy, "task")
    with pytest.raises(evstore.Difference) as raised:
        evstore.replay(copy)
    assert "seal" not in raised.value.details["field"]


def test_a_fork_takes_its_lanes_and_pool_size(tmp_path):
    task = switch_task(tmp_path, [1] * 6)
    db = run(task, lanes=3, lockstep=True)
    evstore.fork(db, task, at=0, draws=6, lanes=2, pool_size=2, workers=2).close()
    in_round = "select count(*) from candidates where origin = 'draw' and round = 1 group by run order by run"
    assert rows(db, in_round) == [(3,), (2,)]
    alive = "select count(*) from (select run, id from log_admitted except select run, id from log_evicted)"
    first, forked = rows(db, f"{alive} group by run order by run")
    assert first > forked == (2,)


def test_an_agent_is_called_no_more_often_than_the_cap_even_when_it_must_try_again(tmp_path):
    keys = {"source": "knobs.txt", "fitness": "echo score: 1", "maximize": "score"}
    keys["propose"] = "sh -c 'echo called >> {task}/calls.log'"
    task = write(tmp_path / "task", {"evstore.toml": toml(**keys), "knobs.txt": "k0\n"})
    db = run(task, max_model_calls=11)
    assert len((task / "calls.log").read_text().split()) == one(db, "select count(*) from model_calls") == 11


def test_the_mixes_get_their_time_but_at_most_two_fifths_of_the_budget():
    pacer = Pacer(Flights(2), 8, None)
    pacer.evaluations_s.append(4.0)

    def stops(left_s, evaluations):
        return pacer.is_time_to_prove(Outside(time_left_s=lambda: left_s), evaluations)

    assert [stops(left_s, 10) for left_s in (None, 400, 21, 19)] == [False, False, False, True]
    assert [stops(left_s, 240) for left_s in (161, 159)] == [False, True]
    assert not stops(1, 0)
