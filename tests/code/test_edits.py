"""Replies, built-in mutations and stacking: the three ways in which a text changes."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evstore.models.replies import listed
from evstore.problems.code.editing.merging import merge
from evstore.problems.code.editing.mutations import MUTATIONS, mutate
from evstore.problems.code.editing.replies import BadReply, apply_reply

HEAD, TAIL = "import math\nX = 1\n# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n\nprint(f(2))\n"
BODY = "def f(n):\n    X = 1\n    return n\n"
OLD, NEW = HEAD + BODY + TAIL, HEAD + BODY.replace("return n", "return n * 2") + TAIL


def block(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


def applied(reply, old=OLD):
    return apply_reply({"p.py": old.encode()}, reply).files["p.py"].decode()


@pytest.mark.parametrize(
    "reply",
    [
        block("    return n", "    return n * 2"),
        "Sure!\n```python\n" + block("    return n  ", "    return n * 2") + "```\nDone.",
        block("    return n", "    return n * 2").replace("\n", "\r\n"),
        block("return n", "return n * 2"),
        block("    return n", "    return 0") + block("    return 0", "    return n * 2"),
        f"<think>\n{block('    return n', '    return 0')}\n</think>\n{block('return n', 'return n * 2')}",
        f"Here:\n```python\n{NEW}```\nRun it with\n```sh\npython p.py\n```",
        f"```\n{NEW}",
        NEW,
        f"```py\n{NEW.replace('import math', 'import os')}```",
        "```python\n" + BODY.replace("return n", "return n * 2") + "```",
        "```python\n" + "".join(line for line in NEW.splitlines(True) if "EVOLVE" not in line) + "```",
    ],
)
def test_forms_of_one_reply(reply):
    assert applied(reply) == NEW
    assert applied(reply, OLD.replace("\n", "\r\n")) == NEW.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("I would make it faster.", "no SEARCH/REPLACE block"),
        ("Sorry", "no SEARCH/REPLACE block"),
        (block("    return m", "    return 2"), "not in the program"),
        (block("", "pass"), "is empty"),
        (block("import math", "import os"), "outside the EVOLVE-BLOCK"),
        (block("# EVOLVE-BLOCK-START", "pass"), "markers of p.py were changed"),
        (block("    return n", "    return 2").replace(">>>>>>> REPLACE", ""), "no closing"),
        (block("    return n", "a\n=======\nb"), "exactly one"),
        (block("    X = 1", "    X = 1") * 501, "more than 500"),
    ],
    ids=lambda text: text[:20],
)
def test_a_reply_that_makes_no_program_says_why(reply, why):
    with pytest.raises(BadReply, match=why):
        applied(reply)


def test_a_match_inside_the_block_comes_before_one_outside():
    old = "X = 1\n# EVOLVE-BLOCK-START\nX = 1\n# EVOLVE-BLOCK-END\n"
    assert applied(block("X = 1", "X = 2"), old) == old.replace("START\nX = 1", "START\nX = 2")


def test_a_reply_names_one_of_several_files_and_can_make_no_other():
    files = {"bot/a.py": b"X = 1\n", "bot/b.py": b"X = 1\nY = 1\n"}
    assert apply_reply(files, "In `b.py`:\n" + block("X = 1", "X = 2")).files == {
        "bot/b.py": b"X = 2\nY = 1\n"
    }
    assert apply_reply(files, block("Y = 1", "Y = 2")).files == {"bot/b.py": b"X = 1\nY = 2\n"}
    assert apply_reply(files, "**bot/a.py**\n```python\nZ = 1\n```").files == {"bot/a.py": b"Z = 1\n"}
    with pytest.raises(BadReply):
        apply_reply(files, "../c.py\n```python\nZ = 1\n```")


def test_a_list_of_ideas_loses_its_bullets_and_its_preamble():
    assert listed("Some ideas:\n\n1. Castle early\n- Trade queens\nGood luck!") == [
        "Castle early",
        "Trade queens",
    ]


PROGRAM = '''# coding: latin-1
LIMIT = 10  # café
# EVOLVE-BLOCK-START
def f(a, b=2):
    """Doc."""
    name = "é" * 3; total = -1.5
    for n in range(4):
        if not a and (n) <= 2 ** b:  # why
            total += max(a,
                         n)
            a = 0 if b == 1 else f"{a + 1}"
    return total or True
# EVOLVE-BLOCK-END
print(f(1) + 2)
'''.replace("\n", "\r\n").encode("latin-1")


@pytest.mark.parametrize("operator", MUTATIONS)
def test_a_mutation_parses_stays_in_its_block_and_keeps_the_layout(operator):
    donor = {"p.py": PROGRAM.replace(b"b=2", b"b=3").replace(b"(4)", b"(5)")}
    made = {mutate(operator, {"p.py": PROGRAM}, seed, donor)["p.py"] for seed in range(60)}
    assert len(made - {PROGRAM}) >= 2
    for text in made:
        compile(ast.parse(text), "p.py", "exec")
        assert text.startswith(PROGRAM[: PROGRAM.index(b"def")])
        assert text.endswith(PROGRAM[PROGRAM.index(b"# EVOLVE-BLOCK-END") :])
        assert b"# why\r\n" in text
        assert b'"""Doc."""' in text


@given(st.dictionaries(st.integers(0, 11), st.tuples(st.booleans(), st.integers(0, 2))))
def test_edits_of_different_lines_stack(edits):
    def text(*sides):
        def lines(n):
            side, count = edits.get(n // 2, (None, 0)) if n % 2 else (None, 0)
            return [f"new {n} {i}\n" for i in range(count)] if side in sides else [f"old {n}\n"]

        return "".join(line for n in range(24) for line in lines(n)).encode()

    assert merge(text(), text(True), text(False)) == text(True, False)


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        (b"A\nb\n", b"a\nB\n", b"A\nB\n"),
        (b"A\nb\n", b"A\nb\n", b"A\nb\n"),
        (b"A\nb\n", b"Z\nb\n", None),
        (b"a\nb\nx\n", b"a\nb\ny\n", None),
        (b"a\nB", b"a\nb\nc\n", None),
    ],
)
def test_edits_that_meet(ours, theirs, both):
    assert merge(b"a\nb\n", ours, theirs) == both
