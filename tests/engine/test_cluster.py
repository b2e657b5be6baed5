import math
import os

import pytest

import evstore
from evstore import problems
from evstore.examples import FOLDER, as_experiment
from evstore.search.launch import start
from evstore.search.options import Budget, Request
from evstore.search.workers import Workers
from tests.engine.cluster import cluster
from tests.engine.tampering import digest
from tests.toys import Bits


@pytest.mark.parametrize(("target", "rounds"), [(None, 6), (FOLDER / "score", 6)], ids=["drawing", "code"])
def test_a_cluster_that_loses_a_worker_gives_the_local_digest(tmp_path, target, rounds):
    def search(name, watch=None, **where):
        options = Request({"target": target, **where})
        options = options if target else as_experiment(options)
        start(problems, tmp_path / "run.duckdb", options, ["after"], (), Budget(rounds=rounds), name, watch)

    search("local", workers=2)
    with cluster(tmp_path) as (address, workers):
        killed_at = []

        def kill_midway(progress):
            if progress.round >= 2 and not killed_at:
                killed_at.append(progress.round)
                workers[0].kill()

        search("cluster", kill_midway, cluster=address)
    assert killed_at[0] < rounds
    assert digest(tmp_path / "run.duckdb", "cluster") == digest(tmp_path / "run.duckdb", "local")
    assert len(evstore.replay(tmp_path / "run.duckdb")) == 2


def test_a_scheduler_with_no_workers_is_named_and_not_waited_for_for_ever(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("evstore.search.cluster._FIRST_WAIT_S", 0.1)
    quiet = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=0, **quiet) as empty,
        pytest.warns(UserWarning, match="has no workers. Waiting"),
        pytest.raises(evstore.Halted, match="dask worker tcp://"),
    ):
        evstore.run(Bits(), tmp_path / "run.duckdb", draws=64, cluster=empty.scheduler_address)
    assert list(tmp_path.iterdir()) == []


def test_lazy_workers_start_only_once_a_job_is_slow(monkeypatch):
    def process(_):
        return os.getpid()

    monkeypatch.setattr("evstore.search.workers.cpu_count", lambda: 2)
    with Workers(lazy=True) as workers:
        workers.hold(None)
        for slow_s in (math.inf, -1):
            monkeypatch.setattr("evstore.search.workers._WORTH_A_PROCESS_S", slow_s)
            assert workers.submit(process)() == os.getpid()
        assert workers.submit(process)() != os.getpid()
