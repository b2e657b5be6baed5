"""Fuzzes reply parsing: `python -m tests.fuzz.replies -max_total_time=60`, with atheris installed."""

import sys

HEAD, TAIL = b"import math\n# EVOLVE-BLOCK-START\n", b"# EVOLVE-BLOCK-END\nprint(f(2))\n"
MARKED = HEAD + b"def f(n):\n    x = 1\n\n    return n\n" + TAIL
PROGRAMS = (
    {"a.py": MARKED},
    {"a.py": MARKED.replace(b"\n", b"\r\n")},
    {"a.py": b"# coding: latin-1\nx = 1  # \xe9"},
    {"a.py": MARKED, "lib/b.py": b"x = 1\n"},
    {"a.txt": b""},
    {"a.c": b"int f(int n) {\n\treturn n;\n}\n"},
)
PIECES = [
    *("<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n", "```python\n", "```\n") * 3,
    *("# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n", "<think>", "\n</think>\n", "~~~\n", "````\n", "`"),
    *("import math\n", "def f(n):\n", "    x = 1\n", "x = 1\n", "    return n\n", "print(f(2))\n", "y = 2\n"),
    *(
        "a.py\n",
        "lib/b.py\n",
        "../c.py\n",
        "- ",
        "1. ",
        "\n",
        "\r\n",
        "\r",
        " ",
        "\t",
        "\f",
        "\0",
        "#",
        "(",
        "'",
    ),
    *("```diff\n", "--- a/a.py\n", "+++ b/a.py\n", "@@ -3,2 +3,2 @@\n", "@@ -1,0 +2 @@\n", "@@\n", "+", "-"),
    *(
        "*** Update File: a.py\n",
        "```c\n",
        "int f(int n) {\n",
        "\treturn n;\n",
        "}\n",
        "/*",
        '"' * 3,
        "x=1\n",
    ),
    *(
        "class A:\n",
        "    def f(self):\n",
        "    ...\n",
        "# unchanged\n",
        "@@ def f(n):\n",
        "  ```\n",
        "with\n",
    ),
    *("é", "\ufeff", "\u2028", "\ud800", "\udce9"),
]


def check(reply):
    """Raises unless the reply is refused in words, or changes only what it may."""
    from evstore.models.replies import listed
    from evstore.problems.code.editing.blocks import evolve_blocks
    from evstore.problems.code.editing.replies import BadReply, apply_reply, summary_of
    from evstore.rules.fingerprints import fingerprint

    assert all(item and item == item.strip() for item in listed(reply))
    assert "\n" not in summary_of(reply)
    for files in PROGRAMS:
        try:
            changed = apply_reply(files, reply).files
        except BadReply as refusal:
            assert str(refusal)
            continue
        assert changed and changed.keys() <= files.keys()
        for path, data in changed.items():
            assert len(fingerprint(data)) == 32
            if b"EVOLVE" in files[path]:
                text = data.replace(b"\r\n", b"\n")
                assert text.startswith(HEAD) and text.endswith(TAIL)
                lines = text.decode(errors="replace").split("\n")
                assert evolve_blocks(lines) == [range(2, len(lines) - 3)]


def main():
    import atheris

    with atheris.instrument_imports(include=["evstore.problems.code", "evstore.models"]):
        check("")
    # Bytes stand for whole lines, since coverage gives no way into a marker letter by letter.
    atheris.Setup(sys.argv, lambda data: check("".join(PIECES[byte % len(PIECES)] for byte in data)))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
