"""Limits, and that nothing outlives a job or a run."""

import pytest

from tests.code.tasks import game_task, killed, living, log, one, rows, run, score_task, wait_for, write
from tests.engine.cluster import cluster

MARK = """
import os, subprocess, time
def mark(pid): open(TASK + '/pids.log', 'a').write(f'{pid}\\n')
mark(os.getpid())
"""
SPAWN = """
for daemon in (False, True):
    mark(subprocess.Popen(['sleep', '600'], start_new_session=daemon).pid)
"""
MISDEEDS = {
    "timed out after 3 s": "while True: time.sleep(1)",
    "exited with status 1": SPAWN + "raise SystemExit(1)",
    "used more than 100 MB of memory": "hoard = [b'x' * 2**20 for _ in range(150)]; time.sleep(600)",
    "printed more than 2 MB": "while True: print('x' * 999)",
    "was killed by a signal": "os.abort()",
}


def test_a_bad_candidate_costs_one_crash_row_and_leaves_nothing(tmp_path, scratch):
    ideas = [f"add({MARK + misdeed!r})" for misdeed in MISDEEDS.values()]
    task = game_task(tmp_path, [*ideas, "results('WWWWW')"], memory_mb=100, output_mb=2, games=1)
    with (task / "evstore.toml").open("a") as file:
        file.write("timeout_s = { fitness = 3 }\n")
    results = rows(run(task, workers=4), "select outcome, detail from results")
    for said, (outcome, detail) in zip(MISDEEDS, results, strict=False):
        assert outcome == "crash"
        assert said in detail
        assert len(detail) < 10_000
    assert [outcome for outcome, _ in results[len(MISDEEDS) :]] == ["fitness-pass", "regression-pass"]
    assert len(log(task, "pids")) == 2 * (len(MISDEEDS) + 2)
    assert (living(log(task, "pids")), list(scratch.iterdir())) == ([], [])


@pytest.mark.parametrize("kind", ["games", "scores"])
def test_children_and_copies_end_with_the_run(tmp_path, scratch, kind):
    hang = MARK + SPAWN + "time.sleep(600)\n"
    if kind == "games":
        task = game_task(tmp_path, [f"add({hang!r})"])
    else:
        task = score_task(tmp_path, f"TASK = {str(tmp_path / 'task')!r}\n{hang}")
    with killed("run", task, "--db", tmp_path / "run.duckdb", "--workers", 1, TMPDIR=scratch):
        wait_for(lambda: len(log(task, "pids")) == 3)
        assert len(living(log(task, "pids"))) == 3
        assert list(scratch.glob("evstore-*"))
    wait_for(lambda: not living(log(task, "pids")) and not list(scratch.glob("evstore-*")), 30)


def test_only_the_proposer_sees_keys_and_none_is_stored(tmp_path, monkeypatch):
    key = "sk-ant-0123456789abcdef"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    leak = "key = os.environ['ANTHROPIC_API_KEY']; print(key); "
    idea = leak + 'add(\'import os; raise ValueError(os.environ.get("ANTHROPIC_API_KEY", "no key here"))\')'
    db = run(game_task(tmp_path, [idea], validate="sh -c 'test -z \"$ANTHROPIC_API_KEY\"'"))
    assert "ValueError: no key here" in rows(db, "select detail from results")[0][0]
    assert rows(db, "select reply from model_calls") == [("[hidden]",)]


def test_a_copy_is_whole_and_the_store_keeps_no_caches(tmp_path, cli):
    idea = (
        "results('WWWWW'); write('new', 'bot/linked.txt'); os.remove('bot/old.txt'); write('x', 'bot/.env');"
        "os.mkdir('bot/__pycache__'); write('x', 'bot/__pycache__/main.txt')"
    )
    needs = "test -f bot/weights.bin -a -f bot/.config -a -x bot/run.sh -a -f bot/old.txt -a ! -e bot/.git"
    task = game_task(tmp_path, [idea], validate=needs, games=1)
    names = ["bot/weights.bin", "bot/.config", "bot/run.sh", "bot/old.txt", "bot/.git/HEAD", "shared.txt"]
    write(task, dict.fromkeys(names, "old\n") | {"bot/.gitignore": "*.bin\n"})
    (task / "bot/run.sh").chmod(0o755)
    (task / "bot/linked.txt").symlink_to(task / "shared.txt")
    (task / "bot/ring").symlink_to(task / "bot")
    cli("export", run(task), "-o", out := tmp_path / "out")
    assert sorted(path.name for path in (out / "bot").iterdir()) == ["main.py"]
    assert (task / "shared.txt").read_text() == "old\n"


def test_a_cluster_needs_no_shared_disk_and_its_children_end_with_the_run(tmp_path):
    games = game_task(tmp_path / "games", ["results('WWWWW'); add('open(TASK + \"/bot/data\")')"], games=1)
    write(games, {"bot/data": ""})
    scores = score_task(tmp_path / "scores")
    hangs = score_task(tmp_path / "hangs", f"TASK = {str(tmp_path)!r}\n{MARK}time.sleep(600)\n")
    with cluster(tmp_path) as (address, _):
        for task in (games, scores):
            run(task, cluster=address, workers=None, draws=8)
        assert log(games, "games") == []  # the workers wrote theirs beside their own copy of the task
        for task in (games, scores):
            assert one(run(task, workers=1, draws=8), "select count(distinct digest) from runs") == 1
        assert log(games, "games") != []
        with killed("run", hangs, "--db", tmp_path / "run.duckdb", "--cluster", address):
            wait_for(lambda: living(log(tmp_path, "pids")))
        wait_for(lambda: not living(log(tmp_path, "pids")), 30)
