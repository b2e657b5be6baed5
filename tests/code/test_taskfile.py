import pytest

from evstore.errors import BadInput
from evstore.problems.code import kind
from evstore.problems.code.options import CodeOptions
from tests.code.tasks import BOT, GAME, SCORE, game_task, log, score_task, write


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"fitness": None}, "`fitness` is missing"),
        ({"gmaes": 3}, "no key `gmaes`. Did you mean `games`?"),
        ({"timeout": 3}, "Did you mean `timeout_s`?"),
        ({"timeout_s.fitnes": 3}, "Did you mean `timeout_s.fitness`?"),
        ({"timeout_s.games": 3}, "Move it above"),
        ({"games": 0}, "`games`: expected `int` >= 1"),
        ({"games": "five"}, "`games`: expected `int`"),
        ({"ideas": []}, "`ideas` is empty"),
        ({"ideas": "castle earlier"}, "`ideas` runs `castle`, which is not on PATH"),
        ({"source": "bots"}, "does not exist. Did you mean bot?"),
        ({"source": ".."}, "`source` must be a file or folder inside"),
        ({"watch": ["*.rs"]}, "no file of `source` matches `watch`"),
        ({"validate": "no-such-linter ."}, "`validate` runs `no-such-linter`, which is not on PATH"),
        ({"validate": "true && true"}, "no shell runs it"),
        ({"validate": "echo 'oops"}, "no closing quotation"),
        ({"propose": "{python} {task}/agnt.py"}, "`propose` names {task}/agnt.py, but there is no file"),
        ({"propose": "{python} ../task/agent.py"}, "a copy of the task lacks"),
        ({"propose": "{task}/agent.py"}, "not executable"),
        ({"fitness": "{python} {task}/game.py {canddate}"}, "Did you mean {candidate}?"),
    ],
)
def test_a_bad_task_is_refused_before_anything_is_spent(tmp_path, cli, keys, said):
    task = game_task(tmp_path, **{"ideas": ["pass"]} | keys)
    refusal = cli("run", task, "--db", tmp_path / "run.duckdb", status=2).stderr
    assert said in refusal
    assert "evstore.toml" in refusal
    assert (log(task, "proposals"), (tmp_path / "run.duckdb").exists()) == ([], False)


def test_a_task_file_as_windows_saves_it_is_the_same_task(tmp_path):
    task = game_task(tmp_path, ["déjà vu"])
    clean, text = (
        kind.prepare(CodeOptions(target=task)),
        (task / "evstore.toml").read_text().replace("\\u00e9", "é"),
    )
    (task / "evstore.toml").write_bytes(
        text.replace('"bot"', "'.\\bot\\'").replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert kind.prepare(CodeOptions(target=task)) == clean
    (task / "evstore.toml").write_bytes(text.encode("utf-16"))
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        kind.prepare(CodeOptions(target=task))


def test_a_source_that_holds_a_key_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    with pytest.raises(BadInput, match=r"bot/main\.py holds a key"):
        kind.prepare(CodeOptions(target=game_task(tmp_path, ["pass"], "KEY = 'sk-0123456789abcdef'")))


@pytest.mark.parametrize("task", [BOT, SCORE])
def test_check_passes_the_bundled_tasks(cli, task):
    assert "a copy that cannot be imported fails" in cli("run", task, "--check").stdout


def test_check_finds_games_and_scores_that_do_not_use_the_copy(tmp_path, cli):
    games = write(
        game_task(tmp_path / "a", ["pass"]), {"game.py": GAME.replace("sys.argv[1]", "bot['TASK']")}
    )
    scores = score_task(
        tmp_path / "b", evaluator="from initial_program import X\nevaluate = lambda _: {'s': X}"
    )
    for task in (games, scores):
        assert "not using the copy" in cli("run", task, "--check", status=2).stderr
    assert (len(log(games, "games")), log(games, "proposals")) == (2, [])


def test_check_reports_a_source_that_fails_validate(tmp_path, cli):
    task = game_task(tmp_path, ["pass"], validate="sh -c 'echo too long; exit 3'")
    assert "validate exited with status 3\ntoo long" in cli("run", task, "--check", status=2).stderr
