import json
import shutil
import statistics

import pytest

import evstore
from evstore_analysis import charts, compare
from tests.analysis.loops import ending_at

LOSSES = {0.1: [10, 14, 11, 90, 12], 0.5: [5, 6, 4, 8, 7], 2: [9, 15, 13, 80, 11]}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    db = tmp_path_factory.mktemp("sweep") / "run.duckdb"
    for rate, losses in LOSSES.items():
        for seed, loss in enumerate(losses):
            size = {"size": 50 if rate == 2 else 10}
            ending_at(db, loss, seed, settings={"rate": rate, "seed": seed, "pool": size, "same": [1, 2]})
    return db


def compared(db, by=()):
    with evstore.open(db) as store:
        return compare(store, by)


def test_groups_ignore_the_seed_and_give_medians_within_intervals(sweep):
    comparison = compared(sweep)
    assert [list(group.settings) for group in comparison.groups] == [["pool.size", "rate"]] * 3
    for group, losses in zip(comparison.groups, LOSSES.values(), strict=True):
        estimate = comparison.estimates[group.label, "best loss"]
        assert (estimate.runs, estimate.median) == (5, statistics.median(losses))
        assert min(losses) <= estimate.low < estimate.median < estimate.high <= max(losses)
    assert [contrast.verdict for contrast in comparison.contrasts.values()] == [
        "better",
        "no clear difference",
    ]
    assert comparison.frame.equals(compared(sweep).frame)


def test_a_groups_curve_ends_at_its_median(sweep):
    with evstore.open(sweep) as store:
        points = charts.group_curves(store, compare(store)).data
    assert points.filter(candidate=1)["value"].to_list() == list(map(statistics.median, LOSSES.values()))


def test_a_confounded_comparison_says_so(sweep, cli):
    text = cli("compare", sweep, "--by", "rate").stdout
    assert "Confounded: more than one setting (pool.size, rate) separates rate=0.1 from rate=2." in text
    assert "Mixed: a group's runs differ in rate" in cli("compare", sweep, "--by", "pool.size").stdout


def test_an_unknown_setting_is_refused_with_the_nearest(sweep, cli):
    assert "Did you mean rate?" in cli("compare", sweep, "--by", "rat", status=2).stderr


def test_a_copy_of_a_run_does_not_narrow_the_interval(sweep, tmp_path):
    twice = compared([sweep, shutil.copy(sweep, tmp_path / "copy.duckdb")])
    assert twice.frame.equals(compared(sweep).frame)
    assert any(note.startswith("Counted once: 15 runs") for note in twice.notes)


def test_a_missing_figure_is_left_out_and_a_rising_one_keeps_its_sign(tmp_path):
    db = tmp_path / "run.duckdb"
    ending_at(db, 2000, seed=1, higher_is_better=True)
    with evstore.record(db, "failed", 2, higher_is_better=True) as run:
        run.draw(measures={"loss": None})
    comparison = compared(db)
    estimate = comparison.estimates["all runs", "best loss"]
    assert (estimate.runs, estimate.median, estimate.low) == (1, 2000, None)
    assert "No best loss, so left out of it: failed." in comparison.notes


def test_recorded_runs_with_other_names_and_the_same_settings_are_pointed_out(sweep, tmp_path):
    for name in ("annealing", "genetic", "genetic"):
        ending_at(tmp_path / "run.duckdb", 1, name=name)
    assert any(
        n.startswith("Pooled: annealing, genetic are") for n in compared(tmp_path / "run.duckdb").notes
    )
    assert not any(note.startswith("Pooled") for note in compared(sweep).notes)


def test_the_two_arms_differ_in_the_rules_alone(drawing, cli):
    result = json.loads(cli("compare", drawing, "--json").stdout)
    assert result["differing"] == ["colour", "keep", "move", "normalize", "reward", "screen"]
    assert [group["group"] for group in result["groups"]] == ["rules=before", "rules=after"]
    with evstore.open(drawing) as store:
        scores = store.runs["best_score"].to_list()
    assert [group["figures"]["evaluator_score"]["median"] for group in result["groups"]] == scores
    assert "Confounded" not in cli("compare", drawing, "--by", "rules").stdout


def test_runs_of_every_kind_can_be_set_side_by_side(drawing, games, scores, recorded, imported, cli):
    text = cli("compare", drawing, games, scores, recorded, imported).stdout
    assert "Confounded" in text
    assert max(map(len, text.split("Confounded")[0].splitlines())) < 200
