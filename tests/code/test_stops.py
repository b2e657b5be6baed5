"""What stops a job from outside is never stored as the candidate's fault."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import psutil
import pytest

from evstore.errors import Stopped
from evstore.problems.code.program import Program
from evstore.problems.code.running.outcomes import Job
from evstore.problems.code.running.supervisors import Limits, Supervisor
from tests.code.tasks import EVSTORE, log, one, repository, rig_for, run, score_task, step, wait_for

WAITS = """
    import os, signal, sys, time
    signal.signal(signal.SIGTERM, {handler})
    first = not os.path.exists(sys.argv[1])
    print(os.getpid(), file=open(sys.argv[1], "a"), flush=True)
    time.sleep(600 * first)
    print("score: 3")
"""


def send(number, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def waiting(tmp_path, handler="signal.SIG_DFL"):
    files = {"bench.py": WAITS.format(handler=handler)}
    return repository(tmp_path, files, fitness="{python} -S bench.py {task}/pids.log")


@pytest.mark.parametrize("handler", ["signal.SIG_DFL", "lambda *_: os._exit(1)"])
def test_sigterm_to_every_process_leaves_no_outcome(tmp_path, handler):
    task, abandoned = waiting(tmp_path, handler), Event()
    with rig_for(task) as rig, ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(rig.score, Job(Program(), Program(), 0), abandoned)
        job = psutil.Process(int(wait_for(lambda: log(task, "pids"))[0]))
        time.sleep(1)
        send(signal.SIGTERM, [job, *job.parents()[:2]])
        time.sleep(0.5)
        abandoned.set()
        assert isinstance(scoring.exception(), Stopped)
    assert len(log(task, "pids")) == 1


def test_sigterm_to_the_holder_of_the_copies_takes_none_from_an_evaluation(tmp_path):
    with rig_for(waiting(tmp_path)) as rig, rig.launcher.copies.one("candidate", Program()) as copy:
        guard = psutil.Process(rig.launcher.copies._holder._guard.pid)
        send(signal.SIGTERM, [guard, *guard.children(recursive=True)])
        time.sleep(0.5)
        assert (copy.folder / "bench.py").exists()
    assert not copy.folder.exists()


def test_a_supervisor_that_is_told_to_stop_keeps_its_folder_until_its_owner_lets_go():
    supervisor = Supervisor(sys.executable, {})
    supervisor.start(Limits(60, 1000, 1), Event())
    assert not supervisor.has_ended()
    psutil.Process(supervisor._server).terminate()
    wait_for(supervisor.has_ended)
    (supervisor.scratch / "stdin").touch()
    supervisor.close()
    assert not supervisor.scratch.exists()


def test_a_failure_that_comes_after_the_signal_is_not_stored(tmp_path):
    bench = f"""
        import os, sys, time
        print(file=open(sys.argv[1], "a"), flush=True)
        if len(open(sys.argv[1]).read()) == 5:
            os.kill({os.getpid()}, 15)
            time.sleep(0.5)
            sys.exit("the database has gone")
        print("score: 1")
    """
    task = repository(tmp_path, {"bench.py": bench}, fitness="{python} -S bench.py {task}/calls.log")
    with pytest.raises(SystemExit):
        run(task, draws=4, lanes=1, workers=1)
    assert one(task.parent / "run.duckdb", "select count(*) from answers where answer like '%has gone%'") == 0


def test_a_job_that_is_killed_once_runs_again_and_one_that_kills_itself_crashes(tmp_path):
    task = waiting(tmp_path)
    with rig_for(task) as rig, ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(step, rig.score)
        psutil.Process(int(wait_for(lambda: log(task, "pids"))[0])).terminate()
        assert scoring.result().score == 3
        assert "killed by a signal" in step(rig.validate, {"pkg/core.py": "import os; os.kill(0, 15)"}).error


def test_a_suspended_job_neither_times_out_nor_fails_by_its_own_clock(tmp_path):
    bench = """
        import sys, time, pkg.core
        began = time.monotonic()
        print(file=open(sys.argv[1], "a"), flush=True)
        time.sleep(0.5 * (len(open(sys.argv[1]).read()) == 1))
        assert time.monotonic() < began + 3, "too slow"
        print("score: 1")
    """
    keys = {"fitness": "{python} -S bench.py {task}/calls.log", "timeout_s": 3, "validate": None}
    task, db = repository(tmp_path, {"bench.py": bench}, **keys), tmp_path / "run.duckdb"
    with psutil.Popen(
        [EVSTORE, "run", task, "--db", db, "--draws", "1", "--lanes", "1", "--workers", "1"]
    ) as search:
        wait_for(lambda: log(task, "calls"))
        job = [search, *search.children(recursive=True)]
        send(signal.SIGSTOP, job)
        time.sleep(3.5)
        send(signal.SIGCONT, job)
        assert search.wait() == 0
    assert one(db, "select count(*) from measurements where id = 0 and score is null") == 0


def test_memory_that_forked_children_share_counts_once(tmp_path):
    bench = """
        import os, time
        table = b"x" * 60 * 2**20
        for _ in range(3):
            if not os.fork():
                time.sleep(600)
        time.sleep(0.5)
        print("score: 1")
    """
    with rig_for(repository(tmp_path, {"bench.py": bench}, memory_mb=150)) as rig:
        assert step(rig.score).error is None


def test_an_evaluator_can_spawn_its_own_function(tmp_path):
    evaluator = """
        import multiprocessing, runpy
        from openevolve.evaluation_result import EvaluationResult

        def job(path):
            return EvaluationResult({"combined_score": runpy.run_path(path)["X"]})

        def evaluate(path):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.apply(job, [path])
    """
    with rig_for(score_task(tmp_path, evaluator=evaluator, config_yaml="evaluator: {timeout: 60}")) as rig:
        assert step(rig.score).score == 1
