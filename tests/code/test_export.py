import shutil
import subprocess

import pytest

from evstore.errors import BadInput, Damaged
from evstore.problems.code.contents import ProgramContents, load_files
from evstore.problems.code.program import Program, Source, Watch, dump
from tests.code.tasks import write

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
