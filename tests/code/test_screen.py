import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evstore.problems.code.program import Program, Source, Watch
from evstore.rules.fingerprints import fingerprint

MAIN = b'"""A bot."""\n\n\ndef move(x):\n    return x + 1 if x else "pass"\n'
FIRST = {"bot/main.py": MAIN, "bot/book.json": b'{"a": 1}'}


def is_null(changes):
    source = Source(FIRST, Watch("bot", ["**/*.py", "*.json"]))
    return source.fingerprint(Program(changes)) == source.fingerprint(Program())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"bot/main.py": MAIN + b"# better\n"},
        {"bot/main.py": MAIN.replace(b"x + 1", b"(x+\n 0x1)").replace(b"    ", b"\t")},
        {"bot/main.py": MAIN.replace(b"\n", b"\r\n")},
        {"bot/main.py": MAIN.replace(b'"pass"', b"u'pa' 'ss'")},
        {"bot/main.py": b"\xef\xbb\xbf" + MAIN},
        {"bot/main.py": b"# coding: latin-1\n# caf\xe9\n" + MAIN},
        {"bot/NOTES.md": b"I did it."},
    ],
)
def test_null_diffs(changes):
    assert is_null(changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"bot/main.py": MAIN.replace(b"A bot", b"A better bot")},
        {"bot/main.py": MAIN.replace(b"+ 1", b"+ 1.0")},
        {"bot/main.py": MAIN.replace(b"+ 1", b"+ True")},
        {"bot/main.py": MAIN.replace(b'"pass"', b'b"pass"')},
        {"bot/main.py": MAIN + b"def (\n"},
        {"bot/main.py": MAIN + b"# caf\xe9\n"},
        {"bot/main.py": MAIN + b"\0"},
        {"bot/main.py": MAIN.decode().encode("utf-16")},
        {"bot/main.py": None},
        {"bot/deep/new.py": b""},
        {"bot/main.py": None, "bot/moved.py": MAIN},
        {"bot/book.json": b'{"a":  1}'},
    ],
)
def test_real_diffs(changes):
    assert not is_null(changes)


def test_a_definition_inside_a_string_or_after_a_decorator_is_not_cut_out():
    assert fingerprint('x = """\n\ndef f(): pass\n"""') != fingerprint('x = """\n\ndef f():  pass\n"""')
    assert fingerprint("@cached\n\ndef f(): pass") == fingerprint("@cached\ndef f(): pass")


def test_deep_and_huge_programs_get_a_fingerprint():
    texts = [
        "x = " + "1 + " * 900 + "1",
        "x = " + "(" * 5000,
        "x = " + "-" * 50_000 + "1",
        "x = 0x" + "f" * 9000,
    ]
    assert len({fingerprint(text) for text in texts}) == 4


def test_a_fingerprint_is_the_same_on_every_python():
    assert (
        fingerprint("class A:\n    def f(self, *, n=1):\n        return f'{n:>3} é', [None]\n")
        == "28dc3002f2e3cce1ad0ba6fe1ef0962b"
    )


names = st.sampled_from(["a", "b", "total"])
atoms = names | st.integers(0, 99).map(str) | st.text("xy #'\"", max_size=3).map(repr)
expressions = st.recursive(
    atoms,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "*", "<", "and"]), inner)
        | st.builds("f({}, key={})".format, inner, inner)
        | st.builds("[{}, {}]".format, inner, inner)
    ),
    max_leaves=5,
)
statements = st.recursive(
    st.builds(lambda name, value: [f"{name} = {value}"], names, expressions),
    lambda inner: st.builds(
        lambda head, body: [head, *(f"    {line}" for lines in body for line in lines)],
        st.builds("if {}:".format, expressions) | st.builds("def g({}):".format, names),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=4,
)
programs = st.lists(statements, min_size=1, max_size=4).map(lambda all: "\n".join("\n".join(s) for s in all))


@given(programs, st.randoms(), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["  ", "\t"]))
def test_a_reformatted_program_is_null(program, dice, line_end, indent):
    lines = ast.unparse(ast.parse(program)).split("\n")
    text = "".join(
        indent * ((len(line) - len(line.lstrip())) // 4)
        + line.lstrip()
        + dice.choice(["", "  ", " # why", line_end, f"{line_end}# note"])
        + line_end
        for line in lines
    )
    assert fingerprint(text.encode()) == fingerprint(program)


@given(programs, st.data())
def test_a_program_with_one_node_changed_is_real(program, data):
    tree = ast.parse(program)
    kinds = (ast.Name, ast.Constant, ast.BinOp, ast.List)
    node = data.draw(st.sampled_from([node for node in ast.walk(tree) if isinstance(node, kinds)]))
    match node:
        case ast.Name():
            node.id += "_"
        case ast.Constant():
            node.value = repr(node.value)
        case ast.BinOp():
            node.op = ast.Sub()
        case ast.List():
            node.elts.pop()
    assert fingerprint(ast.unparse(tree)) != fingerprint(program)
