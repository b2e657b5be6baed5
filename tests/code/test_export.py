import shutil
import subprocess

import pytest

from evstore.errors import BadInput, Damaged
from evstore.problems.code.contents import ProgramContents, load_files
from evstore.problems.code.program import Program, Source, dump
from evstore.problems.code.watching import Watch
from tests.code.tasks import committed, git, repository, run, snapshot, write

FIRST = {"bot/a.py": b"X = 1\r\nY = 1", "bot/my é.py": b"\xe9\n", "bot/gone.py": b"pass\n"}
CONTENTS = ProgramContents(Source(FIRST, Watch("bot", ["*.py"])))


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "--binary", "-p1", "-i"]], ids=["git", "patch"])
def test_the_patch_turns_the_task_into_the_exported_folder(tmp_path, tool):
    if not shutil.which(tool[0]):
        pytest.skip(f"{tool[0]} is not installed")
    changes = {
        "bot/a.py": b"X = 2\r\nY = 2",
        "bot/my é.py": b"\xe8\n",
        "bot/gone.py": None,
        "bot/new/__init__.py": b"",
    }
    program = Program(changes | {"bot/table.bin": b"\0\2\n"}, {"bot/table.bin": b"\0\1\n"})
    CONTENTS.write(CONTENTS.load(CONTENTS.dump(program)), tmp_path / "folder")
    CONTENTS.write(program, tmp_path / "best.patch")
    task = write(tmp_path / "task", FIRST | program.originals)
    subprocess.run([*tool, tmp_path / "best.patch"], cwd=task, check=True, capture_output=True)
    assert tree(task) == tree(tmp_path / "folder")


@pytest.mark.parametrize("path", ["../x.py", "bot/../../x.py", "/x.py", ".git/config", "a\\b.py", "a\nb", ""])
def test_no_stored_path_is_trusted(path):
    for load, value in ((CONTENTS.load, Program({path: b""})), (load_files, {path: b""})):
        with pytest.raises(Damaged, match="never stores"):
            load(dump(value))


def test_an_export_does_not_follow_a_link(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "out").mkdir()
    (tmp_path / "out/bot").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(BadInput, match="through a link"):
        CONTENTS.write(Program(), tmp_path / "out")
    assert tree(tmp_path / "elsewhere") == {}


def test_a_branch_has_a_commit_for_each_edit_and_the_working_tree_is_left_alone(tmp_path, cli):
    change = "t = open('pkg/core.py').read(); open('pkg/core.py', 'w').write(t.replace({!r}, {!r}))".format
    ideas = [change("SPEED = 1", "SPEED = 4"), change("MORE = 0", "MORE = 2"), change("True", "False")]
    task = repository(tmp_path / "repo", ideas=ideas, propose="{python} -S agent.py", attempts=1)
    top = committed(task.parent)
    begin, db = git(top, "rev-parse", "HEAD"), run(task, db=tmp_path / "run.duckdb")
    git(write(top, {"task/pkg/core.py": "LATER = 1"}), "commit", "-qam", "Go on by hand")
    git(write(top, {"staged": "1", "task/pkg/core.py": "unsaved"}), "add", "staged")
    before = snapshot(top), git(top, "status", "-sb")
    cli("export", db, "--branch", "faster")
    assert (snapshot(top), git(top, "status", "-sb")) == before
    assert git(top, "rev-parse", "faster~2") == begin
    assert git(top, "show", "faster:task/pkg/core.py").split()[2::3] == ["4", "True", "2"]
    messages = git(top, "log", "--format=%B", "faster")
    assert all(said in messages for said in (*ideas[:2], "parent: +3.", "parent: +2.", "afresh: +5."))
    assert "already" in cli("export", db, "--branch", "faster", status=2).stderr
    assert "cannot be the name" in cli("export", db, "--branch", "a..b", status=2).stderr
