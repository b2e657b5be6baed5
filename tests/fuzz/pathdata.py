"""Fuzzes the path parser: `python -m tests.fuzz.pathdata -max_total_time=60`, with atheris installed."""

import math
import sys


def check(text):
    """Raises unless every stage takes the text, gives finite numbers, and reads back what it writes."""
    from evstore.problems.svg.markup import pathdata, transforms

    path = pathdata.absolute(pathdata.parse(text))
    written = pathdata.format_path(path)
    again = pathdata.absolute(pathdata.parse(written))
    assert [letter for letter, _ in again] == [letter for letter, _ in path]
    assert pathdata.format_path(again) == written
    assert not pathdata.has_relative(written)
    for variant in (path, pathdata.transformed(path, transforms.Matrix(-1, 0.5, 0.25, 2, 3, 4))):
        curves = pathdata.cubics(variant)
        assert all(letter in "MLCZ" and all(map(math.isfinite, values)) for letter, values in curves)
        assert all(map(math.isfinite, pathdata.bounds(variant)))


def main():
    import atheris

    with atheris.instrument_imports(include=["evstore"]):
        check("")
    # Coverage cannot see into a regular expression, so bytes stand for pieces of a path and not for letters.
    pieces = [*"MmLlHhVvCcSsQqTtAaZz0123456789.-+e,\n#", *[" "] * 4, *[" 0", " 1", " 5 5", " 1 1 0 0 1 "] * 3]
    pieces += ["e38", "e-12", "e-320", "e999", " 2.99999999999e38", " 9.9999999e-13", "\u0665"]

    def one_input(data):
        check("M" + "".join(pieces[byte % len(pieces)] for byte in data))

    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
