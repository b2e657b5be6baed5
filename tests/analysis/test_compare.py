import csv
import json
import math
import shlex
import shutil
import statistics
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from markdown_it import MarkdownIt
from pymoo.indicators.hv import HV
from scipy import stats

import evstore
from evstore_analysis import charts, compare
from evstore_analysis.importers import TableOptions, import_runs
from tests.analysis.loops import ending_at

LOSSES = {0.1: [10, 14, 11, 90, 12, 13], 0.5: [5, 6, 4, 8, 7, 9], 2: [9, 15, 13, 80, 11, 20]}


def stored(folder, runs):
    """A run for each (settings, seed, losses). One import makes them sooner than a recorder for each."""
    rows = [
        {"run": f"run-{number}", "random_seed": seed, "loss": loss, **settings}
        for number, (settings, seed, losses) in enumerate(runs)
        for loss in losses
    ]
    pl.DataFrame(rows, infer_schema_length=None).write_csv(folder / "runs.csv")
    names = [name for name in rows[0] if name not in ("run", "random_seed", "loss")]
    options = TableOptions(columns=[f"setting={name}" for name in names], minimize="loss")
    import_runs(folder / "runs.csv", folder / "run.duckdb", options=options)
    return folder / "run.duckdb"


def compared(db, *by, **options):
    with evstore.open(db) as store:
        return compare(store, by, **options)


def verdicts(comparison):
    return comparison.verdicts["verdict"].to_list()


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    runs = [
        ({"rate": rate, "pool": 50 if rate == 2 else 10}, seed, [1000, loss])
        for rate, losses in LOSSES.items()
        for seed, loss in enumerate(losses)
    ]
    return stored(tmp_path_factory.mktemp("sweep"), runs)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """B wins on every seed of four problems, and loses on the one whose losses are the largest."""
    dice = np.random.default_rng(1)
    ends = {"p1": (1, 1e-6), "p2": (10, 1), "p3": (1e-3, 1e-8), "p4": (5, 0.01), "p5": (1e4, 1e6)}
    runs = [
        ({"alg": alg, "problem": problem}, seed, [1e7, 3 * end, end * dice.uniform(1, 2)])
        for problem, pair in ends.items()
        for alg, end in zip("AB", pair, strict=True)
        for seed in range(8)
    ]
    return stored(tmp_path_factory.mktemp("suite"), runs)


def test_groups_ignore_the_seed_and_give_medians_within_intervals(sweep):
    comparison = compared(sweep)
    best = comparison.frame.filter(figure="best loss").drop("group", "figure").rows()
    assert best == [(6, statistics.median(own), min(own), max(own)) for own in LOSSES.values()]
    assert verdicts(comparison) == ["better", "no verdict: confounded"]
    assert comparison.verdicts["p"][0] == stats.wilcoxon(LOSSES[0.5], LOSSES[0.1]).pvalue


def test_problems_are_compared_one_by_one_and_then_by_rank(suite):
    for comparison in (compared(suite), compared(suite, "alg"), compared(suite, across="problem")):
        assert verdicts(comparison) == ["better"] * 4 + ["worse", "better"]
        assert comparison.ranks.rows() == [("alg=A", 1.8, 0, 0, 0, 0), ("alg=B", 1.2, 4, 1, 0, 4)]
        assert comparison.friedman.p == stats.binomtest(4, 5).pvalue


def test_one_algorithm_on_two_problems_is_not_compared_with_itself(suite):
    assert verdicts(compared(suite, where={"alg": "A", "problem": ["p1", "p2"]})) == []


def test_problems_under_any_other_name_get_no_verdict_but_a_command_that_gives_one(tmp_path, cli):
    runs = [
        ({"alg": a, "case": c}, s, [c * (9 + s + (a == "A"))])
        for a in "AB"
        for c in (1, 99)
        for s in range(7)
    ]
    db = stored(tmp_path, runs)
    for words, note in (((), "Crossed"), (("--by", "alg"), "Mixed")):
        result = json.loads(cli("compare", db, *words, "--json").stdout)
        assert {g["against_baseline"]["verdict"] for g in result["groups"][1:]} == {
            f"no verdict: {note.lower()}"
        }
        command = next(text for text in result["notes"] if text.startswith(note)).partition(": evstore ")[2]
        assert command.endswith("--by alg --across case")
    mended = json.loads(cli(*shlex.split(command), "--json").stdout)
    assert mended["groups"][1]["against_baseline"]["verdict"] == "better"


def test_a_confounded_comparison_names_the_command_that_gives_a_verdict(sweep, cli):
    text = cli("compare", sweep, "--by", "rate").stdout
    assert "Confounded: more than one setting (pool, rate) separates rate=0.1 from rate=2" in text
    command = next(line for line in text.splitlines() if "Confounded" in line).partition(": evstore ")[2]
    assert "no verdict" not in cli(*shlex.split(command)).stdout


def test_a_path_that_only_numbers_the_runs_mixes_nothing(tmp_path):
    runs = [
        (
            {"alg": alg, "out": f"runs/{alg}-{seed}", "site": "ab"[seed % 2] + str(seed)},
            seed,
            [end + seed / 10],
        )
        for alg, end in (("A", 5), ("B", 1))
        for seed in range(8)
    ]
    comparison = compared(stored(tmp_path, runs), "alg")
    assert comparison.design.serials == ["out"] and verdicts(comparison) == ["no verdict: mixed"]
    (other := tmp_path / "other").mkdir()
    without = [({"alg": own["alg"], "out": own["out"]}, *rest) for own, *rest in runs]
    comparison = compared(stored(other, without), "alg")
    assert verdicts(comparison) == ["better"] and "from seed to seed: out" in comparison.notes[0]


def test_an_algorithms_own_parameters_confound_nothing(tmp_path):
    own = {"DE": lambda dim: {"f": 0.5, "size": None}, "CMA": lambda dim: {"f": None, "size": 4 + dim}}
    runs = [
        ({"alg": alg, "dim": dim} | own[alg](dim), seed, [seed + 100 * (alg == "DE")])
        for alg in own
        for dim in (2, 5)
        for seed in range(8)
    ]
    assert verdicts(compared(stored(tmp_path, runs), baseline="DE")) == ["better"] * 3


def test_a_seed_that_is_lucky_on_every_problem_counts_once(tmp_path):
    luck = {"A": [1, 2, 3, 4, 5, 6, 7, 8], "B": [2, 3, 4, 5, 6, 7, 1, 1]}
    runs = [({"alg": a, "problem": p}, s, [luck[a][s]]) for a in luck for p in range(3) for s in range(8)]
    assert verdicts(compared(stored(tmp_path, runs)))[-1] == "no clear difference"


def test_many_problems_with_one_seed_each_get_a_verdict_over_all(tmp_path):
    runs = [({"alg": a, "problem": p}, 0, [p + (a == "A")]) for a in "AB" for p in range(8)]
    overall = compared(stored(tmp_path, runs)).verdicts.row(-1, named=True)
    assert (overall["verdict"], overall["test"], overall["p_adjusted"]) == ("better", "sign", 2 / 2**8)


def test_the_baseline_and_the_runs_can_be_chosen(suite, cli):
    words = ("--baseline", "B", "--where", "problem=p5", "--json")
    result = json.loads(cli("compare", suite, *words).stdout)
    assert [group["group"] for group in result["groups"]] == ["alg=B", "alg=A"]
    assert result["groups"][1]["against_baseline"]["verdict"] == "better"
    assert {"headline", "higher_is_better", "differing", "notes"} <= result.keys()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--by", "al"), "Did you mean alg?"),
        (("--baseline", "C"), "Give one of: alg=A; alg=B"),
        (("--where", "alg=C"), "They have: A, B"),
        (("--where", "alg"), "alg=VALUE"),
        (("--by", "alg", "--across", "alg"), "both"),
        (("--reference", "1,2"), "several objectives"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(suite, cli, words, message):
    assert message in cli("compare", suite, *words, status=2).stderr


def test_a_crashed_run_is_left_out_and_named(tmp_path):
    db = tmp_path / "run.duckdb"
    for name, seed, length in (("crashed", 1, 2), ("again", 1, 9), ("late", 2, 9), ("whole", 3, 9)):
        with suppress(OSError), evstore.record(db, name, seed) as run:
            for step in range(length):
                run.draw(operator="try", measures={"loss": 10.0**-step})
            if name in ("crashed", "late"):
                raise OSError
    comparison = compared(db)
    assert comparison.frame.filter(figure="best loss").select("runs", "median").row(0) == (3, 1e-8)
    assert [each.run for each in comparison.left_out] == ["crashed"]
    assert any(note.startswith("Left out: crashed") for note in comparison.notes)


def test_a_log_that_stops_short_is_left_out_when_it_was_run_again(tmp_path):
    for length in (1, 3):
        with evstore.record(tmp_path / "run.duckdb", f"length-{length}", 1) as run:
            run.draw_many(operator="try", measures={"loss": [28, 4, 4e-6][:length]})
    comparison = compared(tmp_path / "run.duckdb")
    assert comparison.frame.filter(figure="best loss").select("runs", "median").row(0) == (1, 4e-6)
    assert "Left out: length-1 (stopped at 1, and was run again as length-3)." in comparison.notes


def test_runs_are_compared_at_a_budget_that_all_reached(tmp_path):
    runs = [({"alg": "A"}, seed, [9, 5 + seed / 9]) for seed in range(6)]
    db = stored(tmp_path, runs + [({"alg": "B"}, seed, [9, 8, 7, 1]) for seed in range(6)])
    assert verdicts(compared(db)) == ["worse"]
    assert verdicts(compared(db, budget=4)) == ["better"]
    assert any("--budget 4" in note for note in compared(db).notes)


def test_an_excluded_run_is_left_out(sweep, tmp_path, cli):
    db = shutil.copy(sweep, tmp_path / "run.duckdb")
    name = compared(db).runs[0]["run"]
    cli("label", db, name, "--exclude")
    assert f"Left out: {name} (excluded)." in compared(db).notes
    assert compared(db).frame["runs"].min() == 5


def test_a_copy_of_a_run_does_not_narrow_the_interval(sweep, tmp_path):
    twice = compared([sweep, shutil.copy(sweep, tmp_path / "copy.duckdb")])
    assert twice.frame.equals(compared(sweep).frame)
    assert any(note.startswith("Counted once: 18 runs") for note in twice.notes)


def test_a_missing_figure_is_left_out_and_a_rising_one_keeps_its_sign(tmp_path):
    db = tmp_path / "run.duckdb"
    ending_at(db, 2000, seed=1, higher_is_better=True)
    with evstore.record(db, "failed", 2, higher_is_better=True) as run:
        run.draw(measures={"loss": None})
    comparison = compared(db)
    assert comparison.frame.row(0) == ("all runs", "best loss", 1, 2000, None, None)
    assert "No best loss, so left out of it: failed." in comparison.notes


def test_a_run_with_nothing_feasible_counts_as_the_worst(tmp_path, cli):
    db = tmp_path / "run.duckdb"
    for seed, broken in enumerate((0, 1, 1)):
        with evstore.record(db, settings={"seed": seed}, objectives=["loss"], constraints=["g"]) as run:
            run.draw(operator="try", measures={"loss": 1 - broken, "g": broken})
    assert compared(db).frame.row(0)[:4] == ("all runs", "best loss", 3, math.inf)
    assert "Infinity" not in cli("compare", db, "--json").stdout


def test_imported_runs_with_different_objectives_are_different_problems(tmp_path):
    for name, rows in (("loss", "3\n2\n1\n"), ("accuracy", "0.5\n")):
        (tmp_path / f"{name}.csv").write_text(f"{name}\n{rows}")
    import_runs(tmp_path.glob("*.csv"), tmp_path / "run.duckdb")
    bests = compared(tmp_path / "run.duckdb").frame.filter(pl.col("figure").str.starts_with("best"))
    assert bests.select("problem", "median").rows() == [("objective=accuracy", 0.5), ("objective=loss", 1)]


def test_at_a_budget_the_score_of_an_infeasible_candidate_does_not_count(tmp_path):
    with evstore.record(db := tmp_path / "run.duckdb", constraints=["g"]) as run:
        for score, broken in ((5, 0), (1, 1), (4, 0), (3, 0)):
            run.score(run.draw(operator="try", measures={"loss": score, "g": broken}), score)
    with evstore.open(db) as store:
        comparison = compare(store, budget=3)
        assert comparison.frame.row(0)[1:4] == ("evaluator_score", 1, 4)
        assert charts.group_curves(store, comparison).data["value"].to_list() == [5, 5, 4]


def test_several_objectives_are_judged_by_hypervolume(tmp_path):
    db, points = tmp_path / "run.duckdb", np.random.default_rng(0).uniform(size=(2, 40, 2))
    for alg, own in zip("AB", points, strict=True):
        with evstore.record(db, alg, 0, {"alg": alg}, objectives={"cost": "min", "speed": "max"}) as run:
            for cost, speed in own:
                run.draw(operator="try", measures={"cost": cost, "speed": -speed})
    with evstore.open(db) as store:
        comparison = compare(store, reference=(1.5, -1.5))
        curves = charts.group_curves(store, comparison).data
    volume = HV(ref_point=np.array([1.5, 1.5]))
    assert comparison.frame.filter(figure="hypervolume")["median"].to_list() == pytest.approx(
        [*map(volume, points)]
    )
    for count, value in curves.filter(group="alg=B").select("candidate", "value").rows():
        assert value == pytest.approx(volume(points[1][:count]))
    assert charts.group_fronts(comparison).data["y"].max() < 0


def test_every_group_has_a_curve_that_ends_at_the_tables_median(tmp_path, drawing):
    runs = [({"rate": n}, seed, [99, 50, n + seed**2, 70]) for n in range(12) for seed in range(2)]
    for db in (stored(tmp_path, runs), drawing):
        with evstore.open(db) as store:
            comparison = compare(store)
            ends = charts.group_curves(store, comparison).data.group_by("group").last()
        table = comparison.frame.filter(figure=comparison.problems[0].headline)
        assert dict(ends.select("group", "value").rows()) == dict(table.select("group", "median").rows())


def test_the_ecdf_counts_the_targets_that_were_given(suite):
    with evstore.open(suite) as store:
        rows = charts.targets_reached(store, compare(store), [100, 0.1]).data
    assert rows.filter(candidate=3)["share"].to_list() == pytest.approx([0.5, 0.7])
    assert rows.filter(candidate=1)["share"].to_list() == [0, 0]


def test_names_stay_text_in_every_format(tmp_path, cli):
    name = r"=a|b_*c*_ & 5% \x [y](z)<i>"
    db = stored(tmp_path, [({"=alg": alg}, 0, [1]) for alg in (name, "plain")])
    page = MarkdownIt().enable("table").render(cli("compare", db, "--format", "markdown").stdout)
    assert r"=a|b_*c*_ &amp; 5% \x [y](z)&lt;i&gt;</td>" in page
    assert (
        r"=a\textbar{}b\_{*}c{*}\_ \& 5\% \textbackslash{}x" in cli("compare", db, "--format", "latex").stdout
    )
    rows = list(csv.DictReader(cli("compare", db, "--format", "csv").stdout.splitlines()))
    assert (rows[0]["group"], rows[0]["median"]) == (f"'=alg={name}", "1.0")


def test_recorded_runs_with_other_names_and_the_same_settings_are_pointed_out(tmp_path):
    for name in ("annealing", "genetic", "genetic"):
        ending_at(tmp_path / "run.duckdb", 1, name=name)
    assert any(
        n.startswith("Pooled: annealing, genetic are") for n in compared(tmp_path / "run.duckdb").notes
    )
    assert [len(group.runs) for group in compared(tmp_path / "run.duckdb", "name").groups] == [1, 2]


def test_the_two_arms_differ_in_the_rules_alone(drawing, cli):
    result = json.loads(cli("compare", drawing, "--json").stdout)
    assert result["differing"] == ["colour", "keep", "move", "normalize", "reward", "screen"]
    assert [group["group"] for group in result["groups"]] == ["rules=before", "rules=after"]
    with evstore.open(drawing) as store:
        scores = store.runs["best_score"].to_list()
    assert [group["figures"]["evaluator_score"]["median"] for group in result["groups"]] == scores
    assert "Confounded" not in cli("compare", drawing, "--by", "rules").stdout


def test_runs_of_every_kind_can_be_set_side_by_side(drawing, games, scores, recorded, imported, cli):
    result = json.loads(cli("compare", drawing, games, scores, recorded, imported, "--json").stdout)
    assert len(result["problems"]) >= 4
    assert "better" not in {
        g["against_baseline"]["verdict"] for g in result["groups"] if g["against_baseline"]
    }


def test_latex_has_numbers_as_mathematics_and_each_problems_best_in_bold(suite):
    lines = compared(suite, "alg").latex().splitlines()
    for problem, bold in (("p1", 2), ("p5", 1)):
        (cells,) = (line.split(" & ") for line in lines if line.startswith(problem))
        assert [n for n, cell in enumerate(cells) if "boldmath" in cell] == [bold]
    assert r"{\times}10^{-6}" in "".join(lines) and "e-06" not in "".join(lines)


def test_the_first_sentence_names_the_leader(suite):
    for baseline in "AB":
        assert (
            compared(suite, "alg", baseline=baseline)
            .conclusions[0]
            .startswith("alg=B is ahead of alg=A on 4 of 5")
        )


def test_a_problem_is_called_by_its_name_and_only_without_one_by_its_goal(tmp_path):
    for db, is_named in ((tmp_path / "named.duckdb", True), (tmp_path / "bare.duckdb", False)):
        for name, constraints in (("free", None), ("fenced", ["g"])):
            settings = {"dim": len(name), "function": name} if is_named else None
            with evstore.record(db, settings=settings, objectives=["a", "b"], constraints=constraints) as run:
                run.draw(None, "sample", {"a": 1, "b": 2, "g": 0})
        labels = (
            {"function=free", "function=fenced"} if is_named else {"goal=a and b", "goal=a and b constrained"}
        )
        assert {problem.label for problem in compared(db).problems} == labels
