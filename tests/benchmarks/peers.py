"""Peers that need an environment of their own. Each is installed once, inside ours."""

import subprocess
import sys
from pathlib import Path

OPENEVOLVE, VECTRIFY = "openevolve==0.4.1", "vectrify==0.1.2"


def uv(*words):
    subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *words], check=True)


def installed(requirement):
    """The folder with its commands and its `python`."""
    folder = Path(sys.prefix, "peers", requirement.replace("==", "-"))
    if not (done := folder / "installed").exists():
        uv("venv", "--clear", "--python", sys.executable, folder)
        uv("pip", "install", "--compile-bytecode", "--python", folder, requirement)
        done.touch()
    return folder / "bin"
