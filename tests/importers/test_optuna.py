import json

import optuna
import pytest

import evstore
from evstore_analysis.importers import TableOptions, tables

optuna.logging.set_verbosity(optuna.logging.CRITICAL)


def objective(trial):
    x, kind = trial.suggest_int("x", -3, 3), trial.suggest_categorical("kind", ["a", "b"])
    if trial.number == 2:
        raise ValueError
    if trial.number == 3:
        trial.report(1000, 0)
        raise optuna.TrialPruned
    return x + (kind == "a") / 4


@pytest.fixture
def study():
    made = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(1))
    made.optimize(objective, 20, catch=ValueError)
    return made


def test_a_real_study_is_the_same_in_each_format(bench, study):
    frame = study.trials_dataframe()
    frame.to_csv(csv := bench.folder / "trials.csv")
    frame.to_parquet(parquet := bench.folder / "trials.parquet")
    frame.to_json(lines := bench.folder / "trials.jsonl", orient="records", lines=True, date_format="iso")
    frame.to_csv(european := bench.folder / "european.csv", sep=";", decimal=",")
    done = bench.add(csv, parquet, lines, european, maximize="value")
    assert [imported.outcome for imported in done] == ["added"] + ["unchanged"] * 3
    assert bench.rows("select draws, best, best_score from runs") == [
        (20, study.best_trial.number, study.best_value)
    ]
    odd = bench.rows("select verdict, value, pruned_value from candidates where id in (2, 3) order by id")
    assert odd == [("invalid", None, None), (None, None, 1000)]
    assert bench.column("select count(same_as_parent) + count(gain) from candidates") == [0]
    distinct = len({tuple(trial.params.items()) for trial in study.trials})
    assert bench.column("select count(distinct fingerprint) from candidates") == [distinct]
    with evstore.open(bench.db) as store:
        assert json.loads(store.content()) == study.best_params


def test_the_direction_is_not_guessed(bench, study):
    (done,) = bench.add(bench.write("trials.csv", study.trials_dataframe().to_csv()))
    assert "--maximize" in done.notes[-1]
    assert bench.rows("select count(value), count(loss), any_value(best) from candidates, runs") == [
        (18, 0, None)
    ]


def test_a_running_trial_joins_its_run_when_it_has_ended(bench, study):
    slow = study.ask()
    study.optimize(objective, 2)
    (done,) = bench.add(bench.write("trials.csv", study.trials_dataframe().to_csv()), maximize="value")
    assert (done.new, done.missing["unfinished trials, left for a later import"]) == (22, 1)
    objective(slow)
    study.tell(slow, 99)
    (done,) = bench.add(bench.write("trials.csv", study.trials_dataframe().to_csv()), maximize="value")
    assert (done.outcome, done.new) == ("extended", 1)
    assert bench.rows("select id, source_id from candidates, runs where id = best") == [(22, "20")]


def test_several_objectives(bench):
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=optuna.samplers.RandomSampler(1))
    study.optimize(lambda trial: (trial.suggest_float("x", 0, 1), trial.number), 4)
    bench.add(bench.write("trials.csv", study.trials_dataframe().to_csv()), maximize="values_1")
    assert bench.rows("select values_0, values_1 from candidates order by id") == [
        tuple(t.values) for t in study.trials
    ]
    assert bench.column("select best from runs") == [3]


def front_of(bench):
    return sorted(map(int, bench.column("select source_id from front join candidates using (run, id)")))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("by_sampler", [False, True])
@pytest.mark.parametrize("directions", [["minimize"], ["minimize", "maximize"]])
def test_the_best_and_the_front_are_the_studys_own(bench, by_sampler, directions):
    def constrained(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        trial.set_user_attr("run", trial.number % 3)
        trial.set_user_attr("id", 1)
        if not by_sampler:
            trial.set_constraint("floor", 0.4 - x)
        return [x, x * y][: len(directions)]

    limits = (lambda trial: (0.4 - trial.params["x"], -1)) if by_sampler else None
    sampler = optuna.samplers.NSGAIISampler(seed=1, constraints_func=limits)
    study = optuna.create_study(directions=directions, sampler=sampler)
    study.optimize(constrained, 20)
    ways = {"minimize": "value"} if len(directions) == 1 else {"minimize": "values_0", "maximize": "values_1"}
    bench.add(bench.write("trials.csv", study.trials_dataframe().to_csv()), **ways)
    assert front_of(bench) == sorted(trial.number for trial in study.best_trials)
    assert bench.column("select best from runs")[0] in front_of(bench)
    assert bench.column("select count(*) from candidates where not feasible") == [
        sum(trial.params["x"] < 0.4 for trial in study.trials)
    ]
    assert "feasibility" in evstore.replay(bench.db)[0].derived


@pytest.mark.parametrize(
    ("start", "end", "elapsed_s"),
    [
        (1_700_000_000, 1_700_000_060, 60),
        (1_700_000_000_000, 1_700_000_000_500, 0.5),
        ("1/2/24", "1/3/24", None),
    ],
)
def test_times_are_read_in_their_unit_or_else_counted_as_missing(bench, start, end, elapsed_s):
    trial = {"number": 0, "value": 1, "state": "COMPLETE", "datetime_start": start, "datetime_complete": end}
    path = bench.write("trials.jsonl", json.dumps(trial | {"Unnamed: 5": 0}))
    (source,) = tables.read(path, TableOptions())
    assert source.candidates["elapsed_s"].item() == elapsed_s
    assert (source.missing.total(), source.measures.columns) == (elapsed_s is None, ["value"])
