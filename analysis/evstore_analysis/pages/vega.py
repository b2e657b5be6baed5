"""The script that draws charts in a browser. vl-convert holds Vega, and packs it into one file."""

import os
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

from evstore import BadInput

_PACK = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


def vega_script() -> str:
    """Packing takes two seconds, so the file is kept among the user's caches."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "evstore")
    kept = folder / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text("utf-8")
    # In a process of its own, which its JavaScript engine ends outright if address space is limited.
    packed = subprocess.run([sys.executable, "-P", "-c", _PACK], capture_output=True, check=False)
    if packed.returncode:
        raise BadInput(
            "vl-convert could not pack the script that draws charts. It fails under `ulimit -v`, so run"
            " this once without that limit."
        )
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (partial := folder / uuid4().hex).write_bytes(packed.stdout)
        partial.replace(kept)
    return packed.stdout.decode()
