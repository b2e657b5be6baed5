"""What a copy holds, what is left of one evaluation for the next, and what never reaches the task."""

import shutil
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest

from evstore.errors import Halted
from evstore.problems.code.running import listing
from tests.code.tasks import committed, repository, rig_for, score_task, snapshot, step, write

BUILDS = """
    import os, shutil, time
    def evaluate(path):
        shutil.copy(path, "build/program.py")
        open("notes.txt", "w").close()
        time.sleep(0.1)
        return {"combined_score": int(open("build/program.py").read())}
"""


def test_evaluations_share_no_folder_and_relative_writes_stay_in_the_copy(tmp_path):
    task = write(score_task(tmp_path, "0", BUILDS), {"build/program.py": "mine", "notes.txt": "mine"})
    before = snapshot(task)
    with rig_for(task) as rig, ThreadPoolExecutor(3) as pool:
        scores = pool.map(lambda n: step(rig.score, {"initial_program.py": str(n)}).score, range(6))
        assert (list(scores), rig.task.at_once) == (list(range(6)), 1)
    assert snapshot(task) == before


MAKEFILE = "build/n: pkg/core.py\n\tmkdir -p build; cp $< $@; echo >> build/count\n"


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize("in_git", [True, False])
def test_build_output_is_kept_but_never_stale(tmp_path, in_git):
    fitness = "sh -c 'make -s; echo score: $(cat build/n); echo builds: $(wc -l < build/count)'"
    task = repository(tmp_path, {"Makefile": MAKEFILE, "pkg/core.py": "1", "build/n": "7"}, fitness=fitness)
    with rig_for(committed(task) if in_git else task) as rig:
        texts = "12324"
        outcomes = [step(rig.score, {"pkg/core.py": text}) for text in texts]
        assert [outcome.score for outcome in outcomes] == list(map(int, texts))
        assert outcomes[-1].measures["builds"] == (5 if in_git else 1)
        assert step(rig.score, {"pkg/core.py": "4"}, fresh=True).measures["builds"] == 1
    assert (task / "build/n").read_text() == "7"


def test_a_copy_is_reset_whatever_was_done_to_it(tmp_path):
    bench = "import glob, pkg.core\nprint('score:', len(glob.glob('**', recursive=True)))"
    wreck = (
        "import os, shutil; shutil.rmtree('tests'); os.symlink('pkg', 'tests'); os.remove('agent.py');"
        "os.makedirs('agent.py/x'); os.mkdir('pkg/__pycache__'); open('results.log', 'w')"
    )
    with rig_for(committed(repository(tmp_path, {"bench.py": bench}))) as rig:
        first = step(rig.score).score
        assert step(rig.score, {"pkg/core.py": wreck, "pkg/new/a.py": "#"}).score != first
        assert (step(rig.score).score, step(rig.validate).error) == (first, None)


FINDER = """
    import sys, importlib.util
    class EditableFinder:
        def find_spec(name, path=None, target=None):
            if name == "pkg":
                return importlib.util.spec_from_file_location(name, {path!r})
    sys.meta_path.append(EditableFinder)
"""


@pytest.mark.parametrize("how", ["path", "finder"])
def test_an_editable_install_loads_the_copy(tmp_path, how):
    task = repository(tmp_path, source="src", fitness="env/bin/python bench.py", validate=None)
    (task / "src").mkdir()
    (task / "pkg").rename(task / "src/pkg")
    venv.create(task / "env", symlinks=True)
    finder = {"finder.py": FINDER.format(path=str(task / "src/pkg/__init__.py")), "a.pth": "import finder"}
    write(next(task.glob("env/lib/*/site-packages")), finder if how == "finder" else {"a.pth": f"{task}/src"})
    with rig_for(task) as rig:
        assert step(rig.score, {"src/pkg/core.py": "SPEED = MORE = 4"}).score == 8


def test_data_that_is_too_large_to_copy_is_linked(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_DATA_FILES", 3)
    bench = "import os\nprint('score:', len(os.listdir('data')) * os.path.islink('data'))"
    files = {f"{folder}/{n}": "" for n in range(5) for folder in ("data", "build")} | {"bench.py": bench}
    with rig_for(committed(repository(tmp_path, files))) as rig:
        assert [step(rig.score).score for _ in range(2)] == [5, 5]
        assert rig.launcher.copies.too_large == ["data"]


def test_of_data_that_is_too_large_only_the_large_files_are_shared(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_DATA_MB", 1)
    task = committed(repository(tmp_path, {"data/large": bytes(2 << 20), "data/small": "mine"}))
    before, writes = (
        snapshot(task),
        "SPEED = len(open('data/large').read()); MORE = 0; open('data/{}', 'w')".format,
    )
    with rig_for(task) as rig:
        assert {step(rig.score, {"pkg/core.py": writes(name)}).score for name in ("small", "new")} == {
            2 << 20
        }
        assert snapshot(task) == before
        with pytest.raises(Halted, match="data/large changed"):
            step(rig.score, {"pkg/core.py": writes("large")})


def test_an_agent_sees_its_own_edit_alone_in_git(tmp_path):
    edit = "import os; open('pkg/core.py', 'a').write('#'); os.system('git status -s; git diff --shortstat')"
    litter = (
        "; os.mkdir('build'); open('build/made.py', 'w'); open('NOTES.md', 'w'); os.system('rm .git/HEAD')"
    )
    with rig_for(committed(repository(tmp_path, propose="{python} -S agent.py"))) as rig:
        for parent in ({"pkg/new.py": "A = 1\n"}, {}, {"pkg/core.py": "A = 2\n"}):
            stdin = edit + litter * (not parent)
            outcome = step(rig.propose, parent, stdin=stdin, extra={".evstore/history.md": b"Tried."})
            assert outcome.text.split() == ["M", "pkg/core.py", "1", "file", "changed,", "1", "insertion(+)"]
            assert outcome.program.changes.keys() == {"pkg/core.py", *parent}
            assert outcome.left_out == ("NOTES.md",) * (not parent)
