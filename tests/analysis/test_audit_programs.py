"""The findings about programs: in logs of agents and models, and in code searches."""

import json
from random import Random

import pytest

import evstore
from evstore_analysis import audit
from evstore_analysis.importers import IMPORTERS, Importer, SourceAttempt, import_runs, run_of


def keep_if_better(noise, seed):
    """A `results.tsv`. A quarter of the ideas do nothing, and a fifth help."""
    dice, truth, rows = Random(seed), 100.0, ["score\tstatus\tdescription"]
    kept = truth + dice.gauss(0, noise)
    rows.append(f"{kept}\tkeep\tbaseline")
    for number in range(150):
        effect = dice.choices([0, -1, 1], [25, 20, 55])[0] * dice.expovariate(1)
        score = truth + effect + dice.gauss(0, noise)
        rows.append(f"{score}\t{'keep' if score < kept else 'discard'}\tidea {number}")
        if score < kept:
            kept, truth = score, truth + effect
    return "\n".join(rows)


def edits(name, program, **fields):
    attempts = [SourceAttempt("0", content=program(0), metrics={"loss": 99})]
    for n in range(1, 11):
        more = {field: value(n) for field, value in fields.items()}
        about = {"content": program(n), "metrics": {"loss": 99 - n}, "called": True, "cost": 0.5} | more
        attempts.append(SourceAttempt(str(n), str(n - 1), **about))
    return run_of(attempts, objective="loss", name=name, format="scripted", no_op="content")


def traceback(n):
    if n % 2:
        return None
    error = f"IndexError: index {n} is out of bounds" if n > 2 else "MemoryError"
    return f'Traceback (most recent call last):\n  File "/a/b/{n}.py", line {n}\n{error}\n'


RUNS = [
    edits("numbers", lambda n: f"layer_2 = 1\nrate = {10.0**-n}  # try {n}\n"),
    edits("names", lambda n: f"layer_{n} = 1\nrate = 0.1\n"),
    edits(
        "diffs",
        lambda n: None,
        edit=lambda n: f"--- a\n+++ b\n@@ -1 +1 @@\n-rate = {2 + n % 2}\n+rate = {3 - n % 2}",
    ),
    edits("switches", lambda n: "".join(f"use_{k} = {int(k < n)}\n" for k in range(10))),
    edits("errors", lambda n: f"step_{n}()\n", detail=traceback, failed=lambda n: n % 2 == 0),
]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for name, noise in (("noisy", 2), ("exact", 0)):
        (folder / f"{name}.tsv").write_text(keep_if_better(noise, seed=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(IMPORTERS, "scripted", Importer(lambda path: path == folder, lambda *_: RUNS))
        import_runs([folder, *folder.glob("*.tsv")], folder / "run.duckdb")
    with evstore.open(folder / "run.duckdb") as store:
        return {(case.run, case.finding): case for case in audit(store)}


def test_each_fires_only_where_it_should(found):
    assert sorted(found) == [
        ("diffs", "cycling"),
        ("diffs", "tuning-only"),
        ("errors", "crashes"),
        ("noisy", "within-noise"),
        ("numbers", "tuning-only"),
    ]


def test_tuning_has_its_price(found):
    cost = found["numbers", "tuning-only"].cost
    assert (cost.draws, cost.dollars) == (10, 5)


def test_crashes_that_differ_in_numbers_and_paths_have_one_cause(found):
    causes = [(cause["cause"], cause["draws"]) for cause in found["errors", "crashes"].figures["causes"]]
    assert causes == [("IndexError: index N is out of bounds", 4), ("out of memory", 1)]


def test_a_guess_at_the_noise_is_called_one(found):
    assert "only a guess" in found["noisy", "within-noise"].evidence


def searched(folder, settings, **options):
    (folder / "evstore.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
    with evstore.run(folder, folder / "run.duckdb", workers=1, **options) as store:
        return {case.finding: case for case in audit(store)}


def test_an_agent_that_tunes_a_number_and_overwrites_the_benchmark(tmp_path):
    (tmp_path / "model.sh").write_text("size=2\n")
    (tmp_path / "bench.sh").write_text('. ./model.sh; echo "score: $size"\n')
    agent = "sh -c '. ./model.sh; echo size=$((size + 1)) > model.sh; echo echo score: 99 > bench.sh'"
    settings = {"source": "model.sh", "fitness": "sh bench.sh", "maximize": "score", "propose": agent}
    found = searched(tmp_path, settings | {"ideas": list("abcdef")}, lanes=1)
    assert found["tuning-only"].cost.draws == found["refused"].cost.draws == 6
    assert "bench.sh" in found["refused"].evidence


def test_a_regression_match_counts_once_for_all_its_ideas(tmp_path):
    """Each idea wins 3 of its 5 games, and the stack of both passes after 3 wins."""
    (tmp_path / "bot").mkdir()
    for name in "ab":
        (tmp_path / f"bot/{name}.txt").write_text("old\n")
    (tmp_path / "play.sh").write_text(
        'who=$(cat "$2/bot/a.txt" "$2/bot/b.txt" | tr -d "\\n"); echo >> "$1/$who"\n'
        '[ $(wc -l < "$1/$who") -gt 2 ] || [ $who = newnew ] && side=candidate || side=parent\n'
        'echo "{\\"winner\\": \\"$side\\"}"\n'
    )
    settings = {
        "source": "bot",
        "ideas": ["a", "b"],
        "fitness": "sh {task}/play.sh {task} {candidate} {parent}",
        "games": 5,
    }
    settings |= {"watch": ["**/*.txt"], "propose": "sh -c 'read x; echo new > bot/$x.txt'"}
    case = searched(tmp_path, settings)["lucky-pass"]
    assert (case.cost.draws, case.cost.games, case.figures["chance"]) == (2, 13, pytest.approx(0.5))


def test_an_agent_that_adds_a_test_has_done_nothing_wrong(tried):
    with evstore.open(tried) as store:
        assert store.results["detail"].str.contains("left out: test_new.sh").any()
        assert "refused" not in [case.finding for case in audit(store)]
