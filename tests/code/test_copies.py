"""What a copy holds, what is left of one evaluation for the next, and what never reaches the task."""

import shutil
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest

from evstore.errors import BadInput, Halted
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


def test_a_write_into_ignored_data_stays_in_its_copy_however_many_files_it_has(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "_MOST_BUILT_FILES", 3)
    bench = """
        import glob, os
        print("score:", len(glob.glob("data/*") + glob.glob("build/*")), "size:", os.path.getsize("data/0"))
        open("data/0", "a").write("more"); open("data/new", "w"); os.remove("data/1")
    """
    files = {f"{folder}/{n}": "" for n in range(5) for folder in ("data", "build")} | {"bench.py": bench}
    before = snapshot(task := committed(repository(tmp_path, files)))
    with rig_for(task) as rig:
        assert [(one.score, one.measures) for one in (step(rig.score), step(rig.score))] == [
            (5, {"size": 0})
        ] * 2
    assert snapshot(task) == before


def test_data_past_the_limit_is_refused_unless_it_is_linked(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_DATA_FILES", 3)
    bench = "import os\nprint('score:', len(os.listdir('data')) * os.path.islink('data'))"
    files = {f"data/{n}": "" for n in range(5)} | {"bench.py": bench}
    committed(repository(tmp_path, files))
    for link, said in (
        (None, r'link = \["data"\]'),
        ("pkg", "part of the source"),
        ("../task", "no file or"),
    ):
        with pytest.raises(BadInput, match=said), rig_for(repository(tmp_path, files, link=link)):
            pass
    with rig_for(repository(tmp_path, files, link="data/")) as rig:
        assert [step(rig.score).score for _ in range(2)] == [5, 5]


def test_large_data_is_copied_once_and_a_write_to_it_stops_the_run_and_spares_the_users(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(listing, "OWN_DATA_MB", 1)
    task = committed(repository(tmp_path, {"data/large": bytes(2 << 20), "data/small": "mine"}))
    before = snapshot(task)
    writes = "SPEED = len(open('data/large').read()); MORE = 0; open('data/{}', 'w')".format
    with rig_for(task) as rig:
        assert 'link = ["data"]' in rig.launcher.copies.slow_to_copy()
        for name in ("small", "new"):
            assert step(rig.score, {"pkg/core.py": writes(name)}).score == 2 << 20
        with pytest.raises(Halted, match="wrote to data/large"):
            step(rig.score, {"pkg/core.py": writes("large")})
    assert snapshot(task) == before


def test_the_links_of_node_packages_lead_into_the_copy(tmp_path):
    tool = '#!/bin/sh\ncd "$(dirname "$(readlink -f "$0")")" && echo score: $(cat ../own/core.py) | tee log\n'
    files = {".gitignore": "node_modules", "node_modules/tool/run": tool, "pkg/core.py": "1"}
    task = committed(repository(tmp_path, files, fitness="node_modules/.bin/tool"))
    (task / "node_modules/tool/run").chmod(0o755)
    (task / "node_modules/.bin").mkdir()
    (task / "node_modules/.bin/tool").symlink_to("../tool/run")
    (task / "node_modules/own").symlink_to("../pkg")
    with rig_for(task) as rig:
        assert [step(rig.score, {"pkg/core.py": text}).score for text in "23"] == [2, 3]
    assert not (task / "node_modules/tool/log").exists()


BESIDE_ITSELF = """
    from pathlib import Path
    import helper
    HERE = Path(__file__).resolve().parent
    def evaluate(path):
        (HERE / "temp").mkdir()
        (HERE / "notes.txt").write_text("the evaluator's")
        return {"combined_score": int((HERE.parent / "common/number").read_text()), "where": str(HERE / "a")}
"""


def test_an_evaluator_writes_beside_its_file_in_the_copy_and_reads_what_lies_above(tmp_path):
    helper = "open(__file__ + '.cache', 'x').close()"
    task = write(score_task(tmp_path, "0", BESIDE_ITSELF), {"notes.txt": "mine", "helper.py": helper})
    before = snapshot(write(tmp_path, {"common/number": "7"}))
    with rig_for(task) as rig:
        assert [(one.score, one.text) for one in (step(rig.score), step(rig.score))] == [(7, "where: a")] * 2
    assert snapshot(tmp_path) == before
    assert not (task / "temp").exists()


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
