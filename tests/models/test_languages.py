"""The screen in languages other than Python."""

import pytest

from evstore.problems.code.editing.screen import examine_file
from evstore.rules.fingerprints import verbatim


def same(suffix, one, other, languages=True):
    return len({examine_file(f"src/p.{suffix}", text.encode(), languages) for text in (one, other)}) == 1


@pytest.mark.parametrize(
    ("suffix", "one", "other"),
    [
        (
            "c",
            "int f(int a) { return a + -1; }",
            "// Adds.\nint f(int a)\n{\n\treturn a+-1; /* it's so */\n}\n",
        ),
        (
            "c",
            "#include <a.h>\n#define N 3\nint x;",
            "/* N */\n#include <a.h> // io\n\n#define N 3 // n\nint x;",
        ),
        ("c", "int x = -1;\n", "\ufeffint x=-1;\r\n"),
        ("cpp", 'auto s = R"(a)";', '/** @brief S.\n * @param a b */\nauto s = R"(a)"; // TODO: "x'),
        ("cu", "__global__ void f() {}", "// kernel\n__global__ void f() {\n}"),
        ("rs", "fn f<'a>(x: &'a str) -> u8 { 1 }", "// f\nfn f<'a>(x: &'a str) -> u8 {\n    1 /* one */\n}"),
        (
            "go",
            "package a\nfunc f() int { return 1 }",
            "// A.\npackage a\n\nfunc f() int {\n\treturn 1 // one\n}",
        ),
        (
            "java",
            "class A { int f() { return 1; } }",
            "/** A. */\nclass A\n{\n  int f() { return 1; } // f\n}",
        ),
        ("js", "const a = b / 2;\nf(a, /x/);", "// a\nconst a = b/2; // half\n\nf(a,\n  /x/);"),
        ("ts", "let a: Array<number> = [1];", "/** @returns a */\nlet a: Array<number> = [\n  1]; // a"),
        ("cs", "class A { int x = 1; }", "// A\nclass A\n{\n    int x = 1;\n}"),
        ("kt", "val a = 1\nval b = 2", "val a = 1 // a\n\nval b = 2"),
        ("swift", "let a = 1", "// a\nlet a = 1 // one"),
        ("zig", "const a = 1;", "// a\nconst a = 1; // one"),
    ],
)
def test_comments_and_layout_change_nothing(suffix, one, other):
    assert same(suffix, one, other)
    assert not same(suffix, one, other, languages=False)


@pytest.mark.parametrize(
    ("suffix", "one", "other"),
    [
        ("c", "int x = 1;", "int x = 2;"),
        ("c", "int x;", "#pragma omp simd\nint x;"),
        ("c", "#include <a.h>", "#include <b.h>"),
        ("c", "#define F(x) (x)", "#define F (x) (x)"),
        ("c", "#define A 1\nint x;", "#define A 1 int x;"),
        ("c", "#define A 1 \\\n+ 2", "#define A 1 \\\n\n+ 2"),
        ("c", '#define U "http://a"', '#define U "http://b"'),
        ("c", '#define U "a / b"', '#define U "a /b"'),
        ("c", '#define U "a/*b*/"', '#define U "a/*c*/"'),
        ("c", "#define S(x) #x\nchar *s = S(a+b);", "#define S(x) #x\nchar *s = S(a + b);"),
        ("c", "#if 0\nint a;\n#else\nint b;\n#endif", "#if 0\nint a;\n#else\nint c;\n#endif"),
        ("c", "int x = a - -b;", "int x = a--b;"),
        ("c", "int x = a / *p; /* */", "int x = a /*p; /* */"),
        ("c", "int a/**/b;", "int ab;"),
        ("c", "// a\nint x;", "// a \\\nint x;"),
        ("c", "// a\nint x;", "// a \\ \nint x;"),
        ("c", "int x = __LINE__;", "\nint x = __LINE__;"),
        ("c", 'char *s = "a  // b";', 'char *s = "a // b";'),
        ("c", "int x;", "int x; /* never closed"),
        ("c", "// EVOLVE-BLOCK-START\nint x;", "int x;"),
        ("cpp", 'auto s = R"(\n// a\n)";', 'auto s = R"(\n// b\n)";'),
        ("cpp", 'auto s = L"a";', 'auto s = L "a";'),
        ("cpp", "int n = 1'000; char *s = \"'//a\";", "int n = 1'000; char *s = \"'//b\";"),
        ("rs", "fn f() {}", "#[inline]\nfn f() {}"),
        ("rs", "/// ```\n/// f(1);\n/// ```\nfn f() {}", "/// ```\n/// f(2);\n/// ```\nfn f() {}"),
        ("rs", 'const S: &str = r#"" // a"#;', 'const S: &str = r#"" // b"#;'),
        ("rs", '#[doc = "a  b"]\nfn f() {}', '#[doc = "a b"]\nfn f() {}'),
        ("go", "func f() {}", "//go:noinline\nfunc f() {}"),
        ("go", "package a", "// +build linux\npackage a"),
        ("go", "//go:build linux\n\npackage a", "package a\n//go:build linux"),
        ("go", '// int f() { return 1; }\nimport "C"', '// int f() { return 2; }\nimport "C"'),
        ("go", 'import (\n"fmt"\n// int a;\n"C"\n)', 'import (\n"fmt"\n// int b;\n"C"\n)'),
        ("go", "func f() { return\ng() }", "func f() { return g() }"),
        ("go", "var s = `\n// a\n`", "var s = `\n// b\n`"),
        ("java", "int x; //", "int x; // \\u000a x = 1;"),
        ("java", 'String s = """\n  // a\n  """;', 'String s = """\n  // b\n  """;'),
        ("js", "function f() { return 1 }", "function f() { return /*\n*/ 1 }"),
        ("js", "a\n++b", "a++\nb"),
        ("js", "s = `a ${b} // c`", "s = `a ${b} // d`"),
        ("js", "if (a) /x  y/.test(s)", "if (a) /x y/.test(s)"),
        ("js", "r = /[//]a/", "r = /[//]b/"),
        ("js", "f()", "/*#__PURE__*/ f()"),
        ("jsx", "x = <a>http://a\n</a>", "x = <a>http://b\n</a>"),
        ("tsx", "x = <a>b, c</a>", "x = <a>b,c</a>"),
        ("js", "let a", "/**\n * @type {number}\n */\nlet a"),
        ("c", "int x;", "// clang-format off\nint x;"),
        ("ts", "f(1)", "// @ts-ignore\nf(1)"),
        ("ts", "f(1)", '/// <reference path="a.ts" />\nf(1)'),
        ("cs", 'var s = """\n// a\n""";', 'var s = """\n// b\n""";'),
        ("kt", "/* a */ val x = 1", "/* /* a */ val x = 1"),
        ("scala", "if a then\n  b\n  c", "if a then\n  b\nc"),
        ("sh", "echo a", "echo a # b"),
        ("txt", "a", "a // b"),
    ],
)
def test_a_directive_is_real_and_so_is_anything_in_doubt(suffix, one, other):
    assert not same(suffix, one, other)


def test_the_runs_of_earlier_releases_keep_their_fingerprints():
    assert examine_file("p.c", b"int x;", languages=False) == (verbatim(b"int x;"), None)
    assert examine_file("p.py", b"x = 1", languages=False) == examine_file("p.py", b"x=1", languages=True)
