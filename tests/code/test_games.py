import ast
import itertools
import runpy
import subprocess

import pytest

import evstore
from evstore.errors import Halted
from evstore.problems.code.loops.matches import standing
from evstore.problems.code.task.definition import Settings
from evstore.rules.majority import FITNESS, REGRESSION, outcome_of
from tests.code.tasks import BOT, EVSTORE, SOURCE, game_task, log, one, rows, run, write

# Ideas that never pass, so that all of them meet the same parent.
NOTHING = "pass"
COMMENT = "add('# stronger')"
NOTES = "write('Done.', 'NOTES.md')"
DOCSTRING = "change('A bot', 'A strong bot')"
NOT_UTF8 = "write(b'# \\xe9\\n', 'bot/latin.py', 'wb')"
NULL_THEN_REAL = "add('A = 1' if 'no semantic change' in feedback else '# soon')"
CLOSE = "results('WWLLL')"
DRAWS = "results('WDDDD')"
NULL_CLOSE_NULL = "tries == 2 and results('WLWLL')"
INVALID = "add('BANNED = 1')"
MENDED = "add('A = 2' if 'BANNED is banned' in feedback else 'BANNED = 2')"
CRASHES = "add('raise ValueError(\"out of minerals\")')"
NO_WINNER = "add('print(1); raise SystemExit')"
FLAKY = "add('import os; m = f\"{TASK}/{SEED}.mark\"; os.path.exists(m) or os.mkdir(m) or 1 / 0')"
VALIDATE = "sh -c 'if grep -q BANNED bot/main.py; then echo BANNED is banned >&2; exit 1; fi'"


class Night:
    def __init__(self, folder, ideas, **keys):
        self.task = game_task(folder, ideas, validate=VALIDATE, **keys)
        self.db = run(self.task)
        with evstore.open(self.db) as store:
            self.results, self.standings = store.sql("from results"), store.sql("from improvements")

    def outcomes(self, idea):
        return self.results.filter(improvement=idea).select("outcome", "games").rows()

    def detail(self, idea):
        return self.results.filter(improvement=idea)["detail"][0]

    def standing(self, idea):
        return (
            self.standings.filter(improvement=idea)
            .select("status", "retry_count", "consecutive_null_diffs")
            .row()
        )

    def feedback(self, idea):
        return [said for asked, said in map(ast.literal_eval, log(self.task, "proposals")) if asked == idea]


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    ideas = [NOTHING, COMMENT, NOTES, DOCSTRING, NOT_UTF8, NULL_THEN_REAL, CLOSE, DRAWS, NULL_CLOSE_NULL]
    return Night(tmp_path_factory.mktemp("night"), [*ideas, INVALID, MENDED, CRASHES, NO_WINNER, FLAKY])


@pytest.mark.parametrize("idea", [NOTHING, COMMENT, NOTES])
def test_a_null_diff_gets_feedback_plays_no_game_and_is_evicted_the_second_time(night, idea):
    assert ["no semantic change" in said for said in night.feedback(idea)] == [False, True, True] * 2
    assert night.outcomes(idea) == [("screen-null-diff", 0)] * 2
    assert night.standing(idea) == ("evicted", 0, 2)


def test_after_one_null_diff_an_idea_is_active_and_its_draw_is_charged(night):
    with evstore.open(night.db, at=2) as store:
        first = store.sql(
            "select status, retry_count, consecutive_null_diffs from improvements where number = 0"
        )
    assert first.rows() == [("active", 0, 1)]
    screened = "select distinct verdict, charged, admitted from candidates where same_as_parent"
    assert rows(night.db, screened) == [("no-op", True, False)]


@pytest.mark.parametrize("idea", [DOCSTRING, NOT_UTF8])
def test_a_real_edit_goes_straight_to_its_games(night, idea):
    assert night.feedback(idea) == [""]
    assert night.outcomes(idea) == [("fitness-fail", 4)]
    assert night.standing(idea) == ("evicted", 1, 0)


@pytest.mark.parametrize("idea", [NULL_THEN_REAL, MENDED])
def test_a_second_attempt_that_heeds_the_feedback_plays(night, idea):
    assert len(night.feedback(idea)) == 2
    assert night.outcomes(idea) == [("fitness-fail", 4)]


def test_a_close_idea_comes_back_until_its_third_evaluation(night):
    assert night.outcomes(CLOSE) == [("fitness-close", 5)] * 3
    assert night.standing(CLOSE) == ("evicted", 3, 0)


def test_a_drawn_game_is_not_a_win(night):
    (row,) = night.results.filter(improvement=DRAWS).to_dicts()
    assert (row["outcome"], row["losses"]) == ("fitness-fail", 0)


def test_games_reset_the_count_of_null_diffs(night):
    null = ("screen-null-diff", 0)
    assert night.outcomes(NULL_CLOSE_NULL) == [null, ("fitness-close", 5), null, null]
    assert night.standing(NULL_CLOSE_NULL) == ("evicted", 1, 2)


@pytest.mark.parametrize(
    ("idea", "said"),
    [(INVALID, "BANNED is banned"), (CRASHES, "ValueError: out of minerals"), (NO_WINNER, '{"winner"')],
)
def test_a_crash_keeps_its_stderr_and_evicts(night, idea, said):
    assert night.outcomes(idea) == [("crash", 0)]
    assert said in night.detail(idea)
    assert night.standing(idea) == ("evicted", 1, 0)


def test_a_game_that_crashes_is_played_once_more(night):
    assert night.outcomes(FLAKY) == [("fitness-fail", 4)]
    finished, replayed = rows(night.db, "select count(*), count(*) filter (replayed) from games")[0]
    assert (replayed, len(log(night.task, "games"))) == (4, finished + 4 + 2 * 2)


def test_replay_asks_nobody_and_the_source_is_untouched(night):
    before = log(night.task, "proposals"), log(night.task, "games")
    assert len(evstore.replay(night.db)) == 1
    assert (log(night.task, "proposals"), log(night.task, "games")) == before
    assert {path.name: path.read_text() for path in (night.task / "bot").iterdir()} == {"main.py": SOURCE}
    assert one(night.db, "select count(*) from model_calls") == len(before[0])


def test_the_very_edits_that_passed_are_stacked_and_a_conflict_comes_back(tmp_path, cli):
    wins = "results('WWWWW'); write(idea, 'NOTES.md'); "
    a, b, clash, banned = (
        wins + "change('A = 0', f'A = {os.getpid()}')",
        wins + "change('B = 0', 'B = \"BANNE\"'); write('1', 'bot/table.py')",
        wins + "change('A = 0', 'A = -1')",
        wins + "change('C = 0', 'C = 1'); write('2', 'bot/extra.py')",
    )
    task = game_task(tmp_path, [a, b, clash, banned], validate="sh -c '! ls bot/table.py bot/extra.py'")
    db = run(task, draws=4)
    assert rows(db, "select id, phase, outcome from results where phase != 'fitness'") == [
        (3, "stack", "stack-conflict"),
        (4, "stack", "stack-conflict"),
        (5, "regression", "regression-pass"),
    ]
    assert rows(db, "select status from improvements") == [("promoted",)] * 2 + [("active",)] * 2
    assert len(log(task, "proposals")) == 4
    cli("export", db, "--id", 1, "-o", tmp_path / "tested")
    cli("export", db, "-o", tmp_path / "best")
    tested = (tmp_path / "tested/bot/main.py").read_text()
    assert (tmp_path / "best/bot/main.py").read_text() == tested.replace("B = 0", 'B = "BANNE"')
    assert (tmp_path / "best/bot/table.py").read_text() == "1"


def test_a_stack_that_loses_is_rolled_back(tmp_path):
    source = SOURCE + 'RESULTS = "WWWWW" if A + B == 1 else "LLLLL"\n'
    db = run(game_task(tmp_path, ["change('A = 0', 'A = 1')", "change('B = 0', 'B = 1')"], source, games=1))
    assert (
        rows(db, "select outcome from results where phase = 'regression'") == [("regression-rollback",)] * 3
    )
    assert rows(db, "select distinct status, retry_count from improvements") == [("evicted", 3)]
    assert one(db, "select best from runs") == 0


def test_with_the_screen_off_the_identical_candidate_plays(tmp_path, cli):
    task = game_task(tmp_path, [NOTHING])
    cli("run", task, "--db", db := tmp_path / "run.duckdb", "--no-screen-null-diff")
    assert rows(db, "select outcome, games from results") == [("fitness-fail", 4)]
    assert rows(db, "select verdict, same_as_parent from candidates where id = 1") == [("changed", True)]


def test_a_proposer_that_is_down_evicts_nothing_and_loses_nothing(tmp_path):
    limited = "os.path.exists(f'{task}/morning') or sys.exit('rate limit'); add('A = 1')"
    twice = "tries < 3 and sys.exit('rate limit'); add('B = 1')"
    task = game_task(tmp_path, [limited, twice])
    with pytest.raises(Halted, match=r"(?s)Three times in a row.*rate limit"):
        run(task)
    db = tmp_path / "run.duckdb"
    assert rows(db, "select distinct status, retry_count from improvements") == [("active", 0)]
    assert rows(db, "select improvement, winner, pending from games") == [(twice, "parent", True)] * 4
    assert rows(db, "select prompt, pending from model_calls") == [(f"{twice}\n", True)]
    (task / "morning").touch()
    evstore.resume(db, task).close()
    assert (len(log(task, "proposals")), len(log(task, "games"))) == (3 + 3 + 1, 8)
    assert rows(db, "select outcome from results") == [("fitness-fail",)] * 2
    assert rows(db, "select pending, count(*) from games group by all") == [(False, 8)]


def test_a_command_tops_up_the_ideas_until_it_has_no_new_one(tmp_path):
    task = game_task(
        tmp_path, "printf '%s\\n' 'add(\"A = 1\")' '' 'add(\"A = 2\")' 'add(\"A = 3\")'", games=3
    )
    db = run(task, lanes=2)
    assert rows(db, "select round, count(*) from results group by all order by all") == [
        (1, 2), (2, 1),
    ]  # fmt: skip
    assert one(db, "select reason from runs") == "no idea is left"


def test_without_a_proposer_mutations_play_the_games(tmp_path):
    source = 'POWER = 1\nRESULTS = "WWWWW" if POWER > 1 else "LLLLL"\n'
    db = run(game_task(tmp_path, None, source, propose=None, games=1), draws=8)
    with evstore.open(db) as store:
        assert store.sql("select best_score from runs").item() >= 1
    assert len(evstore.replay(db)) == 1


@pytest.mark.parametrize(("phase", "games"), list(itertools.product([FITNESS, REGRESSION], range(1, 8))))
def test_games_stop_just_when_the_outcome_is_settled(phase, games):
    def possible(played):
        rest = itertools.product([0, 1], repeat=games - len(played))
        return {outcome_of(phase, sum(played) + sum(more), games) for more in rest}

    settings = Settings(source="bot", watch=(), proposer="command", games=games)
    for results in itertools.product([0, 1], repeat=games):
        count, winners = 0, [("parent", "candidate")[result] for result in results]
        while needed := standing(settings, phase, winners[:count])[1]:
            count += needed
        assert count == next(n for n in range(games + 1) if len(possible(results[:n])) == 1)


def test_the_real_command_screens_a_null_diff(tmp_path):
    task = game_task(tmp_path, [COMMENT, NOTHING])
    subprocess.run([EVSTORE, "run", task], cwd=tmp_path, check=True, capture_output=True)
    db = tmp_path / "run.duckdb"
    assert rows(db, "select distinct phase, outcome, games from results") == [
        ("fitness", "screen-null-diff", 0)
    ]
    assert (one(db, "select count(*) from games"), log(task, "games")) == (0, [])


def test_the_bundled_bot_gets_stronger_and_the_screen_ends_the_waste(tmp_path, cli):
    db, best = tmp_path / "run.duckdb", tmp_path / "best"
    cli("run", BOT, "--db", db, "--rules", "before", "--rules", "after", "--workers", 2, "-o", best)
    figures = {(run, measure): value for run, measure, value in rows(db, "from before_after")}
    for measure in ("games_on_null_diffs", "null_diffs_passed"):
        assert figures["before", measure] > 0 == figures["after", measure]
    assert "games_on_null_diffs" in cli("replay", db).stdout
    game = runpy.run_path(BOT / "play.py")
    new, first = game["load"](best), game["load"](BOT)
    assert sum(game["winner"](new, first, seed) == "candidate" for seed in range(40)) >= 34


def test_auto_games_go_through_the_gate_and_the_result_is_proved(tmp_path):
    strong, weak = "results('WWWWD')", "results('LLDLL')"
    db = run(game_task(tmp_path, [strong, weak], games="auto", repeats=12))
    outcomes = rows(db, "select outcome, games from results")
    assert [outcome for outcome, _ in outcomes] == ["fitness-pass", "fitness-fail", "regression-pass"]
    assert max(games for _, games in outcomes) < 12
    assert rows(db, "select id, proved, evaluations, score > 0.8 from gains") == [(1, True, 12, True)]
    assert len(evstore.replay(db)) == 1


def test_a_resumed_search_by_games_takes_new_ideas_and_a_candidate_of_your_own(tmp_path):
    task = game_task(tmp_path, [DOCSTRING], games=1)
    db = run(task)
    game_task(tmp_path, [DOCSTRING, "change('A = 0', 'A = 1')"], games=1)
    mine = write(tmp_path / "mine", {"bot/main.py": SOURCE.replace("LLLLL", "WWWWW")})
    with evstore.resume(db, task, sources=mine) as store:
        assert store.sql("select improvement, outcome from results where phase = 'regression'").rows() == [
            ("Your own candidate.", "regression-pass"),
            ("change('A = 0', 'A = 1')", "regression-pass"),
        ]
    assert len(evstore.replay(db)) == 1
