"""One HTML page about a store's runs. It needs no network, and its size is bounded."""

from collections.abc import Sequence
from itertools import count
from os import PathLike
from pathlib import Path

from evstore import BadInput, Store


def report(store: Store, path: str | PathLike[str] | None = None, runs: str | Sequence[str] = ()) -> Path:
    """Write the page, and return where. Without `path`, no file is replaced.

    Every run is in the tables and findings. `runs` are shown in full: by default the newest few.
    """
    from evstore_analysis.reporting.page import page

    names = (Path("report.html" if n == 1 else f"report-{n}.html") for n in count(1))
    target = next(name for name in names if not name.exists()) if path is None else Path(path).expanduser()
    try:
        if target.is_file():
            with target.open("rb") as file:
                if file.read(12)[8:] == b"DUCK":
                    raise BadInput(
                        f"{target} is a store, and the report would replace it. Choose another name."
                    )
        text = page(store, [runs] if isinstance(runs, str) else runs)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInput(f"Cannot write {target}: {error.strerror}.") from None
    return target
