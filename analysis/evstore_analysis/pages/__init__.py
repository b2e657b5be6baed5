"""One HTML page about a store's runs. It needs no network, and its size is bounded."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from evstore import BadInput, Store
from evstore.exporting import check_destination, writing
from evstore.store.opening import Where
from evstore_analysis.auditing import audit
from evstore_analysis.comparing import compare


def report(store: Store, path: Where | None = None, runs: str | Sequence[str] = ()) -> Path:
    """Write the page, and return where. Without `path`, no file is replaced.

    Every run is in the tables and findings. `runs` are shown in full: by default the newest few.
    """
    names = (Path("report.html" if n == 1 else f"report-{n}.html") for n in count(1))
    target = next(name for name in names if not name.exists()) if path is None else Path(path).expanduser()
    with writing(target):
        check_destination(target, is_code=False, inputs=())
        if target.is_dir():
            raise BadInput(
                f"Cannot write {target}: it is a folder. Name a file, such as {target / 'report.html'}."
            )
        text = _page(store, [runs] if isinstance(runs, str) else runs)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8", errors="replace")
    return target


def _page(store: Store, runs: Sequence[str]) -> str:
    from evstore_analysis.pages.pictures import Easel

    with Easel() as easel:
        comparison, found = compare(store), audit(store)
        # By now the easel has loaded the chart libraries, which takes as long as those queries.
        from evstore_analysis.pages.page import page

        return page(store, comparison, found, runs, easel)
