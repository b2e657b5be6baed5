import pytest

import evstore
from evstore import problems
from evstore.examples import FOLDER, as_experiment
from evstore.search.launch import start
from evstore.search.options import Budget, Request
from tests.engine.cluster import cluster
from tests.engine.tampering import digest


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
