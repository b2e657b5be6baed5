import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.analysis import onemax

RATES = (0.002, 0.03, 0.4)


def test_sixty_deap_runs_from_a_pool_are_compared_and_audited(tmp_path, cli):
    marked = [line for line in Path(onemax.__file__).read_text().splitlines() if line.endswith("# +")]
    assert len(marked) == 2
    db = tmp_path / "onemax.duckdb"
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for future in [pool.submit(onemax.evolve, db, rate, seed) for rate in RATES for seed in range(20)]:
            future.result()

    compared = json.loads(cli("compare", db, "--json").stdout)
    timid, sound, wild = compared["groups"]
    assert [(g["group"], len(g["runs"])) for g in compared["groups"]] == [(f"rate={r}", 20) for r in RATES]
    assert (compared["headline"], compared["differing"]) == ("best fitness", ["rate"])
    assert sound["against_baseline"]["verdict"] == "better"

    found = json.loads(cli("audit", db, "--json").stdout)
    paying = {case["run"] for case in found if case["finding"] == "paid-no-ops"}
    assert paying >= set(timid["runs"])
    assert len(paying & set(wild["runs"])) < 20
    assert "20 of 20 with rate=0.002" in " ".join(cli("audit", db).stdout.split())
