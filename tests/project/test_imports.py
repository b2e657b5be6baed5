import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import evstore

ROOT = Path(__file__).parents[2]
SOURCES = [path for folder in ("evstore", "cli", "analysis") for path in (ROOT / folder).rglob("*.py")]
LAYERS = (
    "errors", "events", "secrets", "store", "rules", "search", "replay",
    "models", "problems", "recording", "importing",
)  # fmt: skip
"""Each may import only those before it, so there is no cycle. The modules of the public names come last."""
DRAWING = ("lxml", "cairosvg", "cairocffi", "PIL", "numba")
FORBIDDEN = {
    "evstore": ("evstore_cli", "evstore_analysis", "click"),
    "evstore/search": ("ast", *DRAWING),
    "evstore/store": DRAWING,
    "evstore/problems/svg": ("evstore.problems.code",),
    "evstore/problems/code": ("evstore.problems.svg",),
    "analysis": ("evstore_cli",),
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_above_it(layer):
    paths = [*(ROOT / "evstore" / layer).rglob("*.py"), *(ROOT / "evstore").glob(f"{layer}.py")]
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], "figures"}
    ours = [(path.name, name) for path in paths for name in imported(path) if name.split(".")[0] == "evstore"]
    assert paths
    assert [(file, name) for file, name in ours if f"{name}.".split(".")[1] not in allowed] == []


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_no_folder_imports_what_is_anothers_job(folder):
    paths = list((ROOT / folder).rglob("*.py"))
    banned = tuple(f"{name}." for name in FORBIDDEN[folder])
    assert paths
    assert [(p.name, name) for p in paths for name in imported(p) if f"{name}.".startswith(banned)] == []


def test_no_class_name_is_used_twice():
    trees = (ast.parse(path.read_bytes()) for path in SOURCES)
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_package_and_the_help_load_nothing_heavy():
    program = (
        "import sys, evstore\n"
        "from evstore_cli.main import main\n"
        "main(['--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'duckdb', 'polars', 'pyarrow', 'rich'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).returncode == 0


def test_editors_see_each_public_name_where_it_is():
    stub = {}
    exec((ROOT / "evstore" / "__init__.pyi").read_text(), stub)
    assert {name: stub[name] for name in stub["__all__"]} == {n: getattr(evstore, n) for n in evstore.__all__}
