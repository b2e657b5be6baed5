import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DRAWING = ("lxml", "cairosvg", "cairocffi", "PIL", "numba")
FORBIDDEN = {
    "evstore": ("evstore_cli", "evstore_analysis", "click"),
    "evstore/events": ("evstore.store", "evstore.search", "evstore.problems"),
    "evstore/search": ("evstore.problems", "evstore.models", "ast", *DRAWING),
    "evstore/store": ("evstore.problems", *DRAWING),
    "evstore/problems/svg": ("evstore.problems.code", "evstore.store"),
    "evstore/problems/code": ("evstore.problems.svg", "evstore.store"),
    "analysis": ("evstore_cli",),
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_imports_go_one_way(folder):
    paths = list((ROOT / folder).rglob("*.py"))
    banned = tuple(f"{name}." for name in FORBIDDEN[folder])
    assert paths
    assert [(p.name, name) for p in paths for name in imported(p) if f"{name}.".startswith(banned)] == []


def test_the_package_and_the_help_load_nothing_heavy():
    program = (
        "import sys, evstore\n"
        "from evstore_cli.main import main\n"
        "main(['--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'duckdb', 'polars', 'pyarrow', 'rich'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).returncode == 0
