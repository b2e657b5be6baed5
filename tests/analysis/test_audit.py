"""Each finding fires on its fault, and not on the nearest healthy run."""

import json
import re
from contextlib import ExitStack
from itertools import product

import duckdb
import pytest

import evstore
from evstore_analysis import audit, sql
from evstore_analysis.auditing import FINDINGS
from evstore_analysis.auditing.queries import built_in
from evstore_analysis.importers import TableOptions, import_runs
from tests.analysis.faulty_loops import (
    LOOPS,
    converging,
    crashes,
    late_bloomer,
    noisy_gains,
    parentless_idler,
    plateau,
    proxy_drift,
)
from tests.toys import Bits


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    db = tmp_path_factory.mktemp("faults") / "run.duckdb"
    with ExitStack() as recorders:
        for loop in LOOPS:
            for faulty in (True, False):
                loop(recorders.enter_context(evstore.record(db, f"{loop.__name__}-{faulty}")), faulty)
    return db


def audited(db):
    with evstore.open(db) as store:
        return audit(store)


@pytest.fixture(scope="module")
def found(faults):
    return audited(faults)


def fired(found, run):
    return {case.finding: case for case in found if case.run == run}


def test_every_finding_has_a_loop():
    """Those that need model calls or a referee are in `test_audit_programs.py`."""
    assert {name for name, _ in LOOPS.values()} == set(FINDINGS) - {"tuning-only", "refused"}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_fault_is_found_with_its_cost(found, loop):
    name, draws = LOOPS[loop]
    assert fired(found, f"{loop.__name__}-True")[name].cost.draws == draws


@pytest.mark.parametrize("loop", LOOPS)
def test_its_healthy_twin_has_no_finding(found, loop):
    assert fired(found, f"{loop.__name__}-False") == {}


def test_a_difference_in_the_last_digits_is_a_plateau(found):
    assert fired(found, "rounding_errors-True")["plateau"].cost.draws == 160


def test_the_before_rules_pay_for_no_ops_in_a_drawing(drawing):
    found = audited(drawing)
    assert "paid-no-ops" in fired(found, "before")
    assert fired(found, "after") == {}


def test_the_before_rules_play_games_on_no_ops(games):
    found = audited(games)
    with evstore.open(games) as store:
        played = store.sql(
            "select value from before_after where run = 'before' and measure = 'games_on_null_diffs'"
        )
    assert fired(found, "before")["paid-no-ops"].cost.games >= played.item() > 0
    assert not {"paid-no-ops", "refused"} & fired(found, "after").keys()


def test_sound_runs_have_no_finding(scores, recorded):
    assert audited([scores, recorded]) == []


def test_comment_only_edits_are_found_in_an_openevolve_run(imported):
    (case,) = (c for c in audited(imported) if c.finding == "paid-no-ops" and "openevolve" in c.run)
    with evstore.open(imported, run=case.run) as store:
        parent = store.sql("select parent from candidates where id = ?", case.ids[:1]).item()
        assert store.content(case.ids[0]) != store.content(parent)
    assert case.figures["evaluated"] > 0
    assert case.cost.tokens > 0


def test_model_calls_that_stopped_paying_are_dead_spend(imported, games):
    (case,) = (case for case in audited([imported, games]) if case.figures.get("part") == "calls")
    assert "openevolve" in case.run
    assert case.cost.tokens > 0


@pytest.mark.parametrize(("draws", "parts"), [(1200, {"epochs", "stretch"}), (None, set())])
def test_epochs_past_the_optimum_are_dead_spend_unless_the_run_stops_itself(tmp_path, draws, parts):
    with evstore.run(Bits(8), tmp_path / "run.duckdb", draws=draws, patience=1, lanes=4, workers=1) as store:
        assert {case.figures["part"] for case in audit(store) if case.finding == "dead-spend"} == parts


def scripted_games(folder, winner):
    """One idea, whose games go as the expression says of `played`, the count of those before."""
    (folder / "bot.py").write_text("x = 1\n")
    (folder / "play.sh").write_text(
        f'played=$(cat "$1/played" 2>/dev/null | wc -l); echo >> "$1/played"\n'
        f'[ $(({winner})) = 1 ] && echo \'{{"winner": "candidate"}}\' || echo \'{{"winner": "parent"}}\'\n'
    )
    (folder / "evstore.toml").write_text(
        'source = "bot.py"\nideas = ["raise x"]\npropose = "sh -c \'echo x = 2 > bot.py\'"\n'
        'fitness = "sh {task}/play.sh {task} {parent}"\n'
    )
    with evstore.run(folder, folder / "run.duckdb", workers=1) as store:
        return list(audit(store))


def test_a_narrow_promotion_is_lucky(tmp_path):
    (case,) = scripted_games(tmp_path, "played % 5 >= 2")
    assert (case.finding, case.cost.games) == ("lucky-pass", 10)
    assert case.figures["chance"] == pytest.approx(386 / 1024)


def test_a_clean_sweep_is_not(tmp_path):
    assert scripted_games(tmp_path, "1") == []


def test_the_command_prints_evidence_cost_query_and_change(faults, cli):
    (case,) = json.loads(cli("audit", faults, "--run", "repeats-True", "--json").stdout)
    text = " ".join(cli("audit", faults, "--run", "repeats-True", "--queries").stdout.split())
    for part in (case["finding"], case["evidence"], case["change"], case["query"], "19 draws"):
        assert " ".join(part.split()) in text
    assert json.loads(cli("audit", faults, "--run", "repeats-False", "--json").stdout) == []


def test_each_query_runs_in_plain_duckdb(faults, found):
    with duckdb.connect(faults, read_only=True) as plain:
        counts = {name: len(plain.sql(sql.source("findings", name)[1]).fetchall()) for name in FINDINGS}
    assert counts == {name: sum(case.finding == name for case in found) for name in FINDINGS}


class Transformed:
    """Takes a loop as a recorder does, with every loss and score scaled and shifted, as rows of a table."""

    def __init__(self, name, scale, shift):
        self._name, self._moved = name, lambda value: None if value is None else value * scale + shift
        self.rows = []

    def draw(self, parent=None, operator=None, measures=None, content=None):
        row = {"run": self._name, "id": len(self.rows), "parent": parent, "operator": operator}
        row |= {"origin": "draw" if operator else "seed", "content": content and str(content)}
        self.rows.append(row | {"loss": self._moved(measures["loss"]), "admitted": False, "judge": None})
        return row["id"]

    def admit(self, id):
        self.rows[id]["admitted"] = True

    def score(self, id, score):
        self.rows[id]["judge"] = self._moved(score)


def test_no_finding_changes_when_the_objective_is_scaled_or_shifted(tmp_path):
    """Those that look at its values, but for `suspect-zero`, which is about the number 0."""
    loops = [converging, plateau, late_bloomer, proxy_drift, noisy_gains, parentless_idler]
    moves, rows = [(1, 0), (2**-20, 0), (8, -5000)], []
    for place, loop, faulty in product(range(len(moves)), loops, (True, False)):
        loop(run := Transformed(f"{loop.__name__}-{faulty} {place}", *moves[place]), faulty)
        rows += run.rows
    (table := tmp_path / "rows.json").write_text(json.dumps(rows))
    import_runs(table, tmp_path / "run.duckdb", options=TableOptions(columns=["evaluator=judge"]))
    found = audited(tmp_path / "run.duckdb")
    first, *others = (
        {(case.run[:-2], case.finding, case.cost.draws) for case in found if case.run.endswith(f" {place}")}
        for place in range(len(moves))
    )
    assert others == [first] * len(others)
    assert {run for run, *_ in first} == {f"{loop.__name__}-True" for loop in loops}


def test_progress_is_what_the_objectives_and_constraints_say(tmp_path):
    """No run betters its first objective after the first draw."""
    courses = {
        "front": ({"objectives": ["a", "b"]}, lambda n: {"a": n + 1, "b": 200 - n}),
        "nearing": ({"objectives": "a", "constraints": "b"}, lambda n: {"a": n + 1, "b": 200 - n}),
        "stuck": ({"objectives": ["a", "b"]}, lambda n: {"a": n + 1, "b": 200 - min(n, 15)}),
    }
    with ExitStack() as recorders:
        for name, (goal, measures) in courses.items():
            run = recorders.enter_context(evstore.record(tmp_path / "run.duckdb", name, **goal))
            for number in range(100):
                run.draw(operator="sample", measures=measures(number), content=[number])
    found = audited(tmp_path / "run.duckdb")
    assert [(case.run, case.finding, case.cost.draws) for case in found] == [("stuck", "dead-spend", 84)]


def test_a_measure_may_have_any_name_that_a_finding_uses(tmp_path):
    words = {word for name in FINDINGS for word in re.findall(r"[a-z_]{2,}", built_in(name).text)}
    for run, names in (("plain", []), ("wordy", sorted(words - {"loss"}))):
        with evstore.record(tmp_path / f"{run}.duckdb") as recorder:
            seed = recorder.draw(measures={"loss": 5} | dict.fromkeys(names, 1))
            for _ in range(10):
                recorder.admit(recorder.draw(seed, "copy", {"loss": 5} | dict.fromkeys(names, 1)))
    plain, wordy = (audited(tmp_path / f"{run}.duckdb") for run in ("plain", "wordy"))
    assert [case.evidence for case in wordy] == [case.evidence for case in plain] != []


def test_what_could_not_be_examined_is_listed_and_not_called_fine(faults):
    with evstore.open(faults, run="parentless_idler-False") as store:
        found = audit(store)
    missing = {gap.finding: gap.missing for gap in found.unexamined}
    assert (found, missing["cycling"]) == ([], "programs or diffs")
    looked_for = found.summary().partition("Looked for: ")[2].rstrip(".").split(", ")
    assert sorted([*looked_for, *missing]) == sorted(FINDINGS)
    assert "idle-favourite" in looked_for
    assert "for lack of programs or diffs" in found.text()


def test_an_excluded_run_is_audited_only_by_name(tmp_path, cli):
    with evstore.record(db := tmp_path / "run.duckdb", "bad") as run:
        crashes(run, faulty=True)
    cli("label", db, "bad", "--exclude")
    assert "Excluded: bad." in cli("audit", db).stdout
    assert len(json.loads(cli("audit", db, "--run", "bad", "--json").stdout)) == 1


def test_a_finding_of_ones_own(faults, tmp_path, cli):
    own = tmp_path / "long.sql"
    own.write_text("-- The run is long.\nselect run, draws, 0.5 as half, date '2020-01-01' as day from runs;")
    (case,) = json.loads(cli("audit", faults, "--run", "repeats-False", "--finding", own, "--json").stdout)
    assert (case["finding"], case["meaning"], case["cost"]["draws"]) == ("long", "The run is long.", 40)
    assert case["evidence"] == "half = 0.5, day = 2020-01-01"
    for text, cause in (
        ("drop view runs", "one SELECT"),
        ("select 1", "no column `run`"),
        ("selec", "syntax"),
    ):
        own.write_text(text)
        assert cause in cli("audit", faults, "--run", "repeats-False", "--finding", own, status=2).stderr
