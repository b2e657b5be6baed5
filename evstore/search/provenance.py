"""Where a run came from: the code's commit, the command line and the libraries' versions."""

import platform
import shlex
import subprocess
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from evstore.secrets import Secrets

_GIT_STATUS = ("git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no")
_GIT_WAIT_S = 10


def provenance(secrets: Secrets) -> dict[str, Any]:
    """For a run's `about`. `git` is None outside a repository, and `dirty` is about tracked files."""
    loaded = {name.partition(".")[0] for name in list(sys.modules)} - sys.stdlib_module_names
    versions = {name: found for name in sorted(loaded) if name[:1] != "_" and (found := _version(name))}
    words = [word.encode(errors="replace").decode() for word in sys.orig_argv]
    return {
        "git": _git(),
        "command": shlex.join(secrets.hide_settings({"command": words})["command"]),
        "versions": versions | {"python": platform.python_version()},
    }


@cache
def _version(module: str) -> str | None:
    """As the module says, unless that is only the start of its distribution's, as DEAP's is."""
    said = getattr(sys.modules.get(module), "__dict__", {}).get("__version__")
    if isinstance(said, str) and said.count(".") > 1:
        return said
    try:
        return metadata.version(module)
    except metadata.PackageNotFoundError:
        return said if isinstance(said, str) else None


def _git() -> dict[str, Any] | None:
    """Of the repository that holds the script, or else the working folder."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    try:
        homes = [Path(script).resolve().parent] if script and not _is_installed(Path(script)) else []
        folder = next((home for home in [*homes, Path.cwd()] if _is_in_repository(home)), None)
        if folder is None:
            return None
        done = subprocess.run(_GIT_STATUS, cwd=folder, capture_output=True, check=True, timeout=_GIT_WAIT_S)
    except (OSError, subprocess.SubprocessError):
        return None
    lines = done.stdout.decode(errors="replace").splitlines()
    commit = lines[0].removeprefix("# branch.oid ")
    return {"commit": commit if commit.isalnum() else None, "dirty": any(line[0] != "#" for line in lines)}


def _is_installed(script: Path) -> bool:
    return script.is_relative_to(sys.prefix) or "site-packages" in script.parts


def _is_in_repository(folder: Path) -> bool:
    return any((place / ".git").exists() for place in (folder, *folder.parents))
