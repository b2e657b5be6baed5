"""The forms that replies take, each sent by a loopback server: what is read, and what is refused unpaid."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evstore.models import Prompt
from evstore.problems.code.editing.proposing import Proposer
from evstore.problems.code.editing.replies import summary_of
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Program, Source
from evstore.problems.code.task.definition import Settings, Task
from tests.fuzz import replies as fuzz
from tests.models.server import ModelServer

PY = """import math


def width():
    # the start
    w = 1.0
    if w > 0:
        w = math.sqrt(w)
    return w


def run():
    return width()
"""
PY_NEW = PY.replace("w = 1.0", "w = 7.0")
MARKED = PY.replace("def width", "# EVOLVE-BLOCK-START\ndef width").replace(
    "\n\ndef run", "# EVOLVE-BLOCK-END\ndef run"
)
MARKED_NEW = MARKED.replace("w = 1.0", "w = 7.0")
C = "#include <stdio.h>\nint gain(void) {\n\treturn 1;\n}\nint main(void) {\n\treturn gain();\n}\n"
C_NEW = C.replace("return 1", "return 3")
TWICE = "def a():\n    return 1\n\n\ndef b():\n    return 1\n"
DOCUMENTED = '"""Use:\n\n```{}\nrun()\n```\n"""\n' + PY_NEW
NOTES = "Title\n=======\n\nBe brief. Be kind.\n"
SCRIPT = "import math\nN = 3\nM = 4\nprint(N * M * math.pi)\n"
CLASS = "class A:\n    def f(self):\n        return 1\n\n    def g(self):\n        return 2\n"
C_MARKED = C.replace("int gain", "// EVOLVE-BLOCK-START\nint gain").replace(
    "int main", "// EVOLVE-BLOCK-END\nint main"
)
RAW = C_NEW + 'auto s = R"(\n```\nx\n```\n)";\n'
YAML = "rate: 0.1\nbatch: 32\nlayers: 4\n"
YAML_NEW = YAML + "ask: |\n  ```\n  x\n  ```\nlast: 1\n"


def fence(text, language="python"):
    return f"```{language}\n{text}```\n"


def block(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


def diff(*lines, name="p.py"):
    return "\n".join([f"--- a/{name}", f"+++ b/{name}", *lines, ""])


READ = {
    "a fence in a string": ("p.cpp", C, fence(RAW, "cpp") + "Done.", RAW),
    "a pair of fences set a little in": ("p.yaml", YAML, fence(YAML_NEW, "yaml"), YAML_NEW),
    "a closing fence that is askew": (
        "p.py",
        PY,
        f"```python\n{PY_NEW} ```\nRun:\n" + fence("ls\n", "sh"),
        PY_NEW,
    ),
    "the file's name in the fence": ("p.c", C, fence("p.c\n" + C_NEW, ""), C_NEW),
    "one constant of a script": ("p.py", SCRIPT, fence("N = 5\n"), SCRIPT.replace("3", "5")),
    "a far shorter script": ("p.py", SCRIPT, fence("print(37.7)\n"), "print(37.7)\n"),
    "a far shorter text": ("p.txt", NOTES, "Cut it down.\n" + fence("Be exact.\n", ""), "Be exact.\n"),
    "a remark that code is unchanged": (
        "p.py",
        PY,
        fence("# unchanged\n" + PY_NEW),
        "# unchanged\n" + PY_NEW,
    ),
    "a patch that names the function": (
        "p.py",
        TWICE,
        "*** Update File: p.py\n@@ def b():\n-    return 1\n+    return 2\n",
        TWICE[:-2] + "2\n",
    ),
    "bold markers": (
        "p.py",
        PY,
        "**<<<<<<< SEARCH**\nw = 1.0\n**=======**\nw = 7.0\n**>>>>>>> REPLACE**",
        PY_NEW,
    ),
    "a start line": ("p.py", PY, block(":start_line:6\n-------\n    w = 1.0", "    w = 7.0"), PY_NEW),
    "thoughts in brackets": ("p.py", PY, f"[THINK]{block('a', 'b')}[/THINK]{fence(PY_NEW)}", PY_NEW),
    "thoughts that only end": ("p.py", PY, f"{block('a', 'b')}No.</think>\n{fence(PY_NEW)}", PY_NEW),
    "an aside in another language": ("p.cpp", C, fence(C * 2, "c") + "Now:\n" + fence(C_NEW, "cpp"), C_NEW),
    "a longer usage example": ("p.py", PY, fence(PY_NEW) + fence("print(run())\n" * 40), PY_NEW),
    "the old file, then the new": ("p.py", PY, fence(PY) + fence(PY_NEW), PY_NEW),
    "a draft, then the last word": (
        "p.py",
        PY,
        fence(PY + "X = 1\n") + "The final version:\n" + fence(PY_NEW),
        PY_NEW,
    ),
    "an inner fence": ("p.py", PY, fence(DOCUMENTED.format("python")), DOCUMENTED.format("python")),
    "a bare inner fence": ("p.py", PY, fence(DOCUMENTED.format("")) + "Done.", DOCUMENTED.format("")),
    "a fence after prose": ("p.py", PY, "Here: " + fence(PY_NEW), PY_NEW),
    "thoughts in tags": ("p.py", PY, f"<thinking>{fence(PY + 'X = 1')}</thinking>{fence(PY_NEW)}", PY_NEW),
    "one function of several": ("p.py", PY, fence(PY_NEW[14 : PY.index("\n\ndef run")]), PY_NEW),
    "a lost end marker": ("p.py", MARKED, fence(MARKED_NEW.replace("# EVOLVE-BLOCK-END\n", "")), MARKED_NEW),
    "a lost start marker": (
        "p.py",
        MARKED,
        fence(MARKED_NEW.replace("# EVOLVE-BLOCK-START\n", "")),
        MARKED_NEW,
    ),
    "a diff": ("p.c", C, fence(diff("@@ -3,1 +3,1 @@", "-\treturn 1;", "+\treturn 3;"), "diff"), C_NEW),
    "a bare diff with wrong numbers": (
        "p.py",
        PY,
        "So:\n" + diff("@@ -90,9 +90,2 @@", " def width():", "-    w = 1.0", "+    w = 7.0") + "\nDone.",
        PY_NEW,
    ),
    "a diff with no header": ("p.py", PY, fence("-    w = 1.0\n+    w = 7.0\n", "diff"), PY_NEW),
    "a diff whose number decides": (
        "p.py",
        TWICE,
        diff("@@ -6 +6 @@", "-    return 1", "+    return 2"),
        TWICE[:-2] + "2\n",
    ),
    "a diff that only adds": (
        "p.py",
        PY,
        diff("@@ -1,0 +2 @@", "+import os"),
        PY.replace("\n", "\nimport os\n", 1),
    ),
    "an apply_patch": (
        "p.py",
        PY,
        "*** Begin Patch\n*** Update File: p.py\n@@ def width():\n-    w = 1.0\n+    w = 7.0\n*** End Patch",
        PY_NEW,
    ),
    "spaces and a comment": ("p.py", PY, block("    w=1.0  # one", "    w = 7.0"), PY_NEW),
    "a comment left out": (
        "p.py",
        PY,
        block("def width():\n    w = 1.0", "def width():\n    w = 7.0"),
        PY_NEW,
    ),
    "a first line that lost its margin": (
        "p.py",
        PY,
        block("w = 1.0\n    if w > 0:", "w = 7.0\n    if w > 0:"),
        PY_NEW,
    ),
    "one slip among several lines": (
        "p.py",
        PY,
        block(*(f"w = {n}\nif w > 0:\n    w = math.sqr(w)" for n in (1.0, 7.0))),
        PY_NEW,
    ),
    "spaces for tabs": ("p.c", C, block("    return 1; // one", "    return 3;"), C_NEW),
    "part of a line": ("p.txt", NOTES, block("Be kind.", "Be exact."), NOTES.replace("kind", "exact")),
    "a rule of equals signs": (
        "p.md",
        NOTES,
        block("Title\n=======", "Name\n======="),
        NOTES.replace("Title", "Name"),
    ),
    "a block given twice": ("p.py", PY, block("    w = 1.0", "    w = 7.0") * 2, PY_NEW),
    "other marker lengths": ("p.py", PY, "<<<< search\n    w = 1.0\n=====\n    w = 7.0\n>>>>>>>", PY_NEW),
    "a fenced text amid chatter": (
        "p.txt",
        NOTES,
        "Sure!\n" + fence("Be exact.\n", "") + "Enjoy.",
        "Be exact.\n",
    ),
    "a text with fences": (
        "p.md",
        fence("a\n", ""),
        fence(f"x\n{fence('b' + chr(10), '')}y\n", ""),
        "x\n```\nb\n```\ny\n",
    ),
}

REFUSED = {
    "one method of a class": (
        "p.py",
        CLASS,
        fence("class A:\n    def f(self):\n        return 5\n"),
        "lack A.g",
    ),
    "dots for a body": ("p.py", PY, fence(PY_NEW.replace("return width()", "...")), "leaves code out"),
    "dots in a comment": ("p.c", C, block("\treturn 1;", "\t// ..."), "leaves code out"),
    "a body said to be unchanged": (
        "p.py",
        PY,
        fence(PY_NEW.replace("return width()", "# (unchanged)\n    pass")),
        "leaves code out",
    ),
    "a usage example alone": ("p.py", PY, fence("from p import run\nprint(run())\n"), "would lack run"),
    "one key of a config": ("p.yaml", YAML, fence("rate: 0.2\n", "yaml"), "would lack batch, layers"),
    "a quotation alone": ("p.txt", NOTES, "Keep this.\n" + fence("Be kind.\n", ""), "only a piece"),
    "an example in a sentence": (
        "p.txt",
        NOTES,
        "Add\n" + fence("a\nb\nc\n", "") + "at the end.",
        "only a piece",
    ),
    "chatter in the fence": (
        "p.txt",
        NOTES,
        fence("Here is the new text:\nBe exact.\n", ""),
        "remarks outside",
    ),
    "the marks of a conflict": ("p.c", C, fence(f"<<<<<<< HEAD\n{C_NEW}>>>>>>> new\n", "c"), "<<<<<<< HEAD"),
    "an include outside": (
        "p.c",
        C_MARKED,
        fence("#include <math.h>\n" + C_MARKED.replace("1;", "3;"), "c"),
        "Put it between",
    ),
    "two whole files": ("p.py", PY, fence(PY_NEW) + fence(PY + "X = 1\n"), "could each be"),
    "a command alone": ("p.c", C, fence("gcc p.c\n", "sh"), "no code block"),
    "chatter for a text": ("p.txt", NOTES, "Sure, I can help with that!", "between fences"),
    "chatter that parses": ("p.py", PY, "Answer: yes", "no code block"),
    "code left out": ("p.py", PY, fence(PY_NEW + "# ... rest of the code unchanged\n"), "leaves code out"),
    "a few statements": ("p.py", PY, fence("w = 7.0\n"), "would lack run"),
    "a function of a C file": ("p.c", C, fence("int gain(void) { return 3; }\n", "c"), "would lack main"),
    "half a C file": ("p.c", C, "```c\n" + C_NEW[:-2], "braces"),
    "a lost marker and a changed tail": (
        "p.py",
        MARKED,
        fence(MARKED_NEW.replace("# EVOLVE-BLOCK-END\n", "") + "X = 1\n"),
        "markers",
    ),
    "a block that takes a marker": ("p.py", MARKED, block("# EVOLVE-BLOCK-END", ""), "markers"),
    "half an edit outside": (
        "p.py",
        MARKED,
        block("import math", "import os") + block("    w = 1.0", "    w = 7.0"),
        "outside",
    ),
    "a name from outside that is needed": (
        "p.py",
        MARKED,
        fence("N = 2\n" + MARKED.replace("1.0", "N")),
        "would lack N",
    ),
    "lines that fit twice": ("p.py", TWICE, block("    return 1", "    return 2"), "in 2 places"),
    "another number": ("p.py", PY, block("    w = 2.0", "    w = 7.0"), "nearest line is:\n    w = 1.0"),
    "a division taken for a comment": ("p.py", "x = a // 2\n", block("x = a // 3", "x = 1"), "not in the"),
    "a block with no opening": ("p.py", PY, block("w = 1.0", "w = 2") + block("a", "b")[15:], "no <<<<<<<"),
    "a diff that does not fit": ("p.c", C, fence(diff("@@ -3 +3 @@", "-x;", "+y;"), "diff"), "not in the"),
    "a diff of a new file": ("p.py", PY, "--- /dev/null\n+++ b/q.py\n@@ -0,0 +1 @@\n+X = 1\n", "adds"),
    "a secret": ("p.py", PY, fence(PY + "K = 'sk-proj-q7Zr2mKx9Lp4Vb8Nw3Tj5y'\n"), "would hold a secret"),
}


@pytest.fixture(scope="module")
def propose(tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")

    def proposal(path, old, reply):
        files = {path: old.encode()}
        chosen = Settings(source=path, watch=(), proposer="model", models=("m",))
        task = Task(folder=Path(folder), kind="scores", settings=chosen, files=files)
        options = CodeOptions(base_url=server.url, warn=lambda _: None)
        proposer = Proposer(task, Source(files, chosen.watched), chosen, options)
        try:
            return proposer.from_model(Program(), "m", Prompt("", reply), 0, None)
        finally:
            proposer.close()

    with ModelServer(lambda request: request.text) as server:
        yield proposal


@pytest.mark.parametrize("form", READ)
def test_what_is_clearly_meant_is_read(propose, form):
    path, old, reply, new = READ[form]
    proposal = propose(path, old, reply)
    assert proposal.error is None
    assert proposal.program.changes[path].decode() == new


@pytest.mark.parametrize("form", REFUSED)
def test_the_rest_is_refused_with_the_reason(propose, form):
    path, old, reply, why = REFUSED[form]
    proposal = propose(path, old, reply)
    assert why in proposal.error
    assert proposal.program is None
    assert "q7Zr2mKx" not in repr(proposal)


def test_what_a_whole_file_changes_outside_the_markers_is_named_as_left_out(propose):
    proposal = propose("p.py", MARKED, fence(MARKED_NEW.replace("return width()", "return 99")))
    assert proposal.program.changes["p.py"].decode() == MARKED_NEW
    assert proposal.left_out == ("p.py outside its EVOLVE-BLOCK markers",)
    assert propose("p.py", MARKED, fence("# A remark.\n" + MARKED_NEW)).left_out == ()


def test_the_summary_is_the_prose_around_the_code():
    reply = f"<think>Hm.</think>Sure!\nWiden it.\n\np.py\n{fence(block('a', 'b'))}\nIt packs more."
    assert summary_of(reply) == "Widen it. It packs more."


@settings(max_examples=150)
@given(st.lists(st.sampled_from(fuzz.PIECES), max_size=25))
def test_any_reply_is_refused_in_words_or_changes_only_what_it_may(pieces):
    fuzz.check("".join(pieces))
