"""The script that draws charts in a browser. vl-convert holds Vega, and packs it into one file."""

import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

# Without a snippet, vl-convert starts a JavaScript engine, which ends the process under `ulimit -v`.
_SNIPPET = "window.vegaEmbed = vegaEmbed;"


def vega_script() -> str:
    """Packing takes two seconds, so the file is kept among the user's caches."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "evstore")
    kept = folder / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text("utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle(_SNIPPET)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (partial := folder / uuid4().hex).write_text(script, "utf-8")
        partial.replace(kept)
    return script
