import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import psutil
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import evstore
from tests.engine.tampering import digest
from tests.toys import BITS_DRAWS, Bits

ROOT = Path(__file__).parents[2]


def victim(db, *words):
    command = [sys.executable, "-m", "tests.engine.victim", db, *map(str, words)]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def rounds_in(db):
    """Through plain DuckDB, as a stranger to evstore would look."""
    if not db.exists():
        return 0
    with duckdb.connect() as plain:
        plain.execute(f"attach '{db}' as s (read_only)")
        rounds, draws = plain.sql("select rounds, draws from s.runs where run = 'after'").fetchall()[0]
    assert draws == rounds * 64, "a reader saw part of a round"
    return rounds


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_any_order_of_run_kill_resume_fork_and_read_keeps_the_one_history(bits_store):
    with evstore.open(bits_store) as whole:
        seals = "select digest from log_seal where occasion in ('start', 'round') order by seq"
        unbroken = whole.sql(seals)["digest"]

    class Life(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder = tempfile.TemporaryDirectory()
            self.db, self.readers = Path(self.folder.name, "run.duckdb"), []

        @initialize(more=st.integers(1, 4))
        def start(self, more):
            self.kill(more, 0.0)

        @rule(more=st.integers(0, 4), delay_s=st.floats(0, 0.1))
        def kill(self, more, delay_s):
            wanted = rounds_in(self.db) + more
            with victim(self.db, BITS_DRAWS) as process:
                wait_until(lambda: rounds_in(self.db) >= wanted or process.poll() is not None)
                time.sleep(delay_s)
                workers = psutil.Process(process.pid).children() if process.poll() is None else []
                process.kill()
            wait_until(lambda: all(map(gone, workers)))

        @rule()
        def resume(self):
            draws = min(BITS_DRAWS, 64 * (rounds_in(self.db) + 2))
            evstore.resume(self.db, Bits(), run="after", draws=draws, workers=1)

        @rule(share=st.floats(0, 1))
        def fork(self, share):
            evstore.fork(self.db, Bits(), run="after", at=int(share * rounds_in(self.db)), workers=1)

        @rule()
        def leave_a_reader_open(self):
            self.readers.append(evstore.open(self.db))

        @invariant()
        def every_run_is_on_the_unbroken_history(self):
            for rounds, held in evstore.open(self.db).runs.select("rounds", "digest").rows():
                assert held == unbroken[rounds]

        def teardown(self):
            if self.db.exists():
                evstore.resume(self.db, Bits(), run="after", draws=BITS_DRAWS, workers=1)
                assert evstore.replay(self.db)[0].digest == unbroken[-1]
                assert list(self.db.parent.iterdir()) == [self.db]
            self.folder.cleanup()

    run_state_machine_as_test(
        Life, settings=settings(max_examples=3, stateful_step_count=5, phases=[Phase.generate])
    )


def test_ctrl_c_saves_a_result_and_then_raises(tmp_path):
    with victim(db := tmp_path / "run.duckdb", 10**9) as process:
        wait_until(lambda: rounds_in(db) > 2)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == ""
    store = evstore.open(db)
    assert (process.returncode, store.runs["status"].item()) == (130, "interrupted")
    assert sum(store.content()) == store.runs["best_score"].item() == store.stats["best_loss"].min()
    assert list(tmp_path.iterdir()) == [db]


def test_a_run_that_cannot_write_stops_clearly_and_resumes(tmp_path, bits_store):
    db = tmp_path / "run.duckdb"
    evstore.run(Bits(), db, draws=64, random_seed=7, workers=1, rules="after")
    with victim(db, BITS_DRAWS, db.stat().st_size + 1000) as process:
        said = process.communicate()[1]
    assert "Cannot write" in said and "evstore resume" in said and "Traceback" not in said
    evstore.resume(db, Bits(), draws=BITS_DRAWS, workers=1)
    assert digest(db) == digest(bits_store)
