import dataclasses
import os
import signal

import numpy as np
import polars as pl
import pytest

import evstore
from evstore.keywords import Searching, Starting
from evstore.problems import KINDS, kind_named
from evstore.search.options import AT_START
from tests.engine.tampering import digest
from tests.toys import BITS_DRAWS, Bits, Fatal


def test_one_seed_gives_one_digest_on_any_workers_and_another_seed_another(bits_store, tmp_path):
    for name, workers, seed in (("two", 2, 7), ("three", 3, 7), ("other", 1, 8)):
        evstore.run(
            Bits(), tmp_path / "a.duckdb", name=name, draws=BITS_DRAWS, random_seed=seed, workers=workers
        )
    digests = evstore.open(tmp_path / "a.duckdb").runs["digest"].to_list()
    assert digests[:2] == [digest(bits_store)] * 2
    assert digests[2] != digests[0]


def test_a_short_run_is_the_start_of_a_longer_one(bits_store, tmp_path):
    short = evstore.run(Bits(), tmp_path / "a.duckdb", draws=6 * 64 - 10, random_seed=7, workers=1)
    assert short.runs["draws"].item() == 6 * 64
    assert short.runs["digest"].item() == evstore.open(bits_store, at=6).runs["digest"].item()
    extended = evstore.resume(tmp_path / "a.duckdb", Bits(), draws=BITS_DRAWS, workers=1)
    assert extended.runs["digest"].item() == digest(bits_store)
    assert evstore.replay(tmp_path / "a.duckdb")[0].digest == digest(bits_store)
    assert [path.name for path in tmp_path.iterdir()] == ["a.duckdb"]


def test_a_fork_reaches_its_origins_digest_unless_a_rule_changed(bits_copy):
    same = evstore.fork(bits_copy, Bits(), at=7, workers=1).runs.row(0, named=True)
    assert (same["digest"], same["forked_from"], same["forked_at"]) == (
        digest(bits_copy, "after"),
        "after",
        7,
    )
    changed = evstore.fork(bits_copy, Bits(), at=7, run="after", rules={"reward": "before"}, workers=1)
    assert changed.runs.select("rules", "rounds").row(0) == ("custom", 20)
    uncharged = changed.candidates.filter(pl.col("origin") == "draw", ~pl.col("charged"))
    assert uncharged["round"].min() == 7
    assert len({run.digest for run in evstore.replay(bits_copy)}) == 2


def test_a_fork_outside_the_run_is_refused(bits_copy):
    before = bits_copy.read_bytes()
    with pytest.raises(evstore.BadInput, match="from 0 to 20"):
        evstore.fork(bits_copy, Bits(), at=21)
    assert bits_copy.read_bytes() == before


def test_a_dead_worker_changes_nothing(tmp_path):
    runs = [evstore.run(Fatal(tmp_path / "died"), tmp_path / "a.duckdb", draws=200, workers=2) for _ in "ab"]
    assert (tmp_path / "died").exists()
    assert runs[0].runs["digest"].item() == runs[1].runs["digest"].item()


@pytest.mark.parametrize("pool_size", [2, 30])
def test_patience_counts_checks_and_seeds_ignore_the_pool_size(tmp_path, pool_size):
    store = evstore.run(Bits(4), tmp_path / "a.duckdb", pool_size=pool_size, patience=3, seeds=6, workers=1)
    assert store.runs.select("reason", "best_score").row(0) == ("an epoch bought nothing", 0)
    assert (
        store.sql("select count(*) from candidates where origin = 'seed' group by round").rows() == [(6,)] * 2
    )
    checks = "select min(score) from evaluations where epoch = ? and not closing group by check_number"
    assert store.sql(checks, [0]).to_series().to_list().count(0) == 1 + 3
    assert store.sql(checks, [1]).height == 3


def test_the_result_is_the_best_that_the_evaluator_saw(bits_store):
    store = evstore.open(bits_store)
    seen = store.candidates.drop_nulls("front_score")
    assert set(seen["id"]) == set(store.evaluations["id"])
    assert sum(store.content()) == store.runs["best_score"].item() == seen["front_score"].min()
    lineage = store.lineage
    assert lineage["gain"].sum() == lineage["loss"][0] - lineage["loss"][-1] > 0


class Peak:
    operators = ("step",)
    higher_is_better = True

    def seed(self, random):
        return np.array([random.uniform(-9, 9), 0.0])

    def mutate(self, parent, operator, random):
        return parent + random.gauss(0, 0.5)

    def measure(self, candidate):
        return np.float32(5 - candidate[0] ** 2) if candidate[1] < 3 else float("nan")


def test_arrays_rising_measures_and_nan(tmp_path):
    store = evstore.run(Peak(), tmp_path / "a.duckdb", draws=600, workers=1)
    assert store.runs["best_score"].item() == store.candidates["score"].max() > 4.9
    assert store.content().shape == (2,)
    assert evstore.replay(tmp_path / "a.duckdb")


def test_a_problem_that_cannot_be_searched_is_refused_before_any_store(tmp_path):
    class Opaque(Bits):
        def seed(self, random):
            return dataclasses.make_dataclass("Point", ["x"])(1)

    for problem, cause in ((object(), "needs `operators`"), (Opaque(), "dump and load")):
        with pytest.raises(evstore.BadInput, match=cause):
            evstore.run(problem, tmp_path / "a.duckdb", workers=1)
    assert not list(tmp_path.iterdir())


def test_an_error_in_a_problem_keeps_the_rounds_before_it(tmp_path):
    class Brittle(Bits):
        def measure(self, candidate):
            assert sum(candidate) > 160, "too few"
            return super().measure(candidate)

    with pytest.raises(AssertionError, match="too few"):
        evstore.run(Brittle(), tmp_path / "a.duckdb", draws=10**5, workers=1)
    status, rounds = evstore.open(tmp_path / "a.duckdb").runs.select("status", "rounds").row(0)
    assert status == "halted" and rounds > 0


def test_a_run_is_named_after_its_target_and_a_clash_gets_a_number(tmp_path):
    for rules in (None, {"reward": "before"}, "before"):
        evstore.run(Bits(), tmp_path / "a.duckdb", draws=1, workers=1, rules=rules).close()
    assert evstore.open(tmp_path / "a.duckdb").runs["run"].to_list() == ["bits", "bits-2", "before"]


@pytest.mark.parametrize(
    ("number", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_is_raised_once_the_run_is_saved(tmp_path, number, raised):
    class Signalling(Bits):
        caller = os.getpid()

        def evaluate(self, candidate):
            if not (tmp_path / "sent").exists():
                (tmp_path / "sent").touch()
                os.kill(self.caller, number)
            return sum(candidate)

    with pytest.raises(raised):
        evstore.run(Signalling(), tmp_path / "a.duckdb", draws=10**6, workers=1)
    status, rounds = evstore.open(tmp_path / "a.duckdb").runs.select("status", "rounds").row(0)
    assert status == "interrupted" and rounds > 0


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"lane": 3}, "lane is not an option of .* Did you mean lanes"),
        ({"draw": 3}, "Did you mean draws"),
        ({"models": "a-model"}, "models is not an option of a search of your own problem"),
        ({"rules": {"colour": "before"}}, "no rule 'colour'"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(tmp_path, options, said):
    with pytest.raises(evstore.BadInput, match=said):
        evstore.run(Bits(), tmp_path / "a.duckdb", **options)
    assert not list(tmp_path.iterdir())


def test_a_fork_takes_new_lanes_and_pool_size_and_refuses_what_is_fixed(bits_copy):
    with evstore.fork(bits_copy, Bits(), at=18, lanes=2, pool_size=1, workers=1) as store:
        assert store.sql("select count(distinct lane) from candidates where round = 19").item() == 2
        assert store.sql("select settings ->> 'pool_size' from runs").item() == "1"
    assert len(evstore.replay(bits_copy)) == 2
    with pytest.raises(evstore.BadInput, match="random_seed is fixed"):
        evstore.fork(bits_copy, Bits(), random_seed=3)


def test_the_keywords_that_editors_see_are_the_options_of_the_kinds():
    options = [field for name in KINDS for field in dataclasses.fields(kind_named(name).OPTIONS)]
    assert {field.name for field in options} - {"target", "problem", "rules"} == Starting.__optional_keys__
    later = {field.name for field in options if field.metadata != AT_START}
    assert later - {"target", "problem", "rules"} == Searching.__optional_keys__
