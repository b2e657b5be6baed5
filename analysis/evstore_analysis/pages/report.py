"""One HTML file about a store's runs. It needs no network, and its size is bounded."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from itertools import count, zip_longest
from pathlib import Path

from evstore import BadInput, Store
from evstore.exporting import check_destination, writing
from evstore.store.opening import Where
from evstore_analysis.auditing import Audit
from evstore_analysis.browsing.runs import listed_runs
from evstore_analysis.comparing import compare
from evstore_analysis.grouping import Run, grouped, runs_named
from evstore_analysis.pages import panels
from evstore_analysis.pages.rendering import Links, render, static
from evstore_analysis.pages.vega import vega_script

MOST_IN_FULL, _USUALLY_IN_FULL = 12, 6
_CONTENTS_BYTES, _PAGE_BYTES = 1_800_000, 5_000_000


def report(store: Store, path: Where | None = None, runs: str | Sequence[str] = ()) -> Path:
    """Write one HTML page about the runs, and return where it is.

    Args:
        store: The runs, from `evstore.open`. Excluded ones are left out, unless `runs` names them.
        path: The file. By default it is `report.html` or a free name like it, so that no file is replaced.
        runs: The runs to show in full. By default, those with findings, and then the newest.

    Example:
        >>> with evstore.record("reported.duckdb") as run:
        ...     _ = run.draw(measures={"loss": 1.0})
        >>> evstore_analysis.report(evstore.open("reported.duckdb"), "report.html").name
        'report.html'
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


def _page(store: Store, names: Sequence[str]) -> str:
    named = {run["run"] for run in runs_named(store, names)} if names else set()
    if len(named) > MOST_IN_FULL:
        raise BadInput(
            f"A report shows {MOST_IN_FULL} runs in full, not {len(named)}. Name fewer, or write two."
        )
    with ThreadPoolExecutor(1) as pool:
        vega, link = pool.submit(vega_script), Links()
        runs = [run for run in listed_runs(store.reader) if not run["excluded"] or run["run"] in named]
        is_compared = not runs or sum(not run["excluded"] for run in runs) > 1
        comparison = panels.comparison_panel(store, compare(store), link) if is_compared else None
        found = panels.audited(store)
        in_full = [run for run in runs if run["run"] in named] or _representatives(runs, found)
        views = [panels.RunView(store, run, link, _CONTENTS_BYTES // len(in_full)) for run in in_full]
        sections = {
            view.name: [panels.panel(name, view) for name in panels.order(view.run)] for view in views
        }
        scripts = [vega.result(), static("page.js")]
    hashes = [b64encode(sha256(script.encode()).digest()).decode() for script in scripts]
    shared = {"style": static("page.css"), "scripts": scripts, "hashes": hashes, "comparison": comparison}
    while True:
        others = [case for case in found if case.run not in sections and case.run in {r["run"] for r in runs}]
        page = render("report", link, runs=runs, sections=sections, others=others, **shared)
        if len(page.encode(errors="replace")) < _PAGE_BYTES or len(sections) == 1 or named:
            return page
        del sections[next(iter(sections))]


def _representatives(runs: list[Run], found: Audit) -> list[Run]:
    """Those with findings, and then the newest of each group of settings, in the order that they started."""
    cases = Counter(case.run for case in found)
    busy = [run for run in runs if run["draws"]] or runs
    groups = [[run["run"] for run in reversed(group.runs)] for group in grouped(busy)]
    newest = [name for layer in zip_longest(*groups) for name in layer if name is not None]
    # Of many runs that differ only in their seed, one says enough.
    usual = newest[
        : _USUALLY_IN_FULL if len(newest) <= _USUALLY_IN_FULL else min(len(groups), _USUALLY_IN_FULL)
    ]
    faulty = [name for name in newest if cases[name]][:MOST_IN_FULL]
    taken = list(dict.fromkeys(faulty + usual))[: max(len(faulty), _USUALLY_IN_FULL)]
    return [run for run in runs if run["run"] in taken]
