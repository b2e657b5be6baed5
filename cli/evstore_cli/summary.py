"""What is printed when a search ends, and the before/after table."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from evstore.exporting import Exporter
from evstore.figures import figure
from evstore.search.launch import Ending
from evstore.search.runner import FINISHED, TIME_IS_SPENT
from evstore.store.reader import Reader
from evstore_analysis.browsing.gains import ending
from evstore_analysis.browsing.glossary import figure_title
from evstore_analysis.browsing.runs import is_code, listed_runs
from evstore_cli.terminal import show, show_table

_MOST_COLUMNS = 6


def figures(reader: Reader) -> dict[str, dict[str, float | None]]:
    by_run: dict[str, dict[str, float | None]] = {run: {} for run in reader.runs()}
    for row in reader.sql("from before_after").to_pylist():
        by_run[row["run"]][row["measure"]] = row["value"]
    return by_run


def show_figures(by_run: dict[str, dict[str, float | None]]) -> None:
    """A column for each run or, when there are many, a row, with the measures explained above."""
    measures = dict.fromkeys(
        name for row in by_run.values() for name, value in row.items() if value is not None
    )
    if len(by_run) <= _MOST_COLUMNS:
        rows = ([figure_title(m), *(figure(m, own.get(m)) for own in by_run.values()), m] for m in measures)
        show_table(["measure", *by_run, "name in SQL"], rows)
        return
    for name in measures:
        show(f"{name}: {figure_title(name)}")
    rows = ([run, *(figure(m, own.get(m)) for m in measures)] for run, own in by_run.items())
    show_table(["run", *measures], rows)


def finish(db: Path, outcomes: Sequence[Ending], output: Path | None) -> None:
    """Say how each run ended, write its result, and say what to try next. The last run gets `output`."""
    with Reader([db]) as reader:
        runs = {run["run"]: run for run in listed_runs(reader)}
        if len(outcomes) > 1:
            by_run = figures(reader)
            show_figures({outcome.run: by_run[outcome.run] for outcome in outcomes})
        for outcome in outcomes:
            run = runs[outcome.run]
            show(("\n" if len(outcomes) > 1 else "") + "\n".join(ending(reader, run)))
            if run["best"] is not None:
                exporter = Exporter(reader, outcome.run)
                path = exporter.free_path((output or db).parent, outcome.run)
                path = output if output and outcome is outcomes[-1] else path
                show(f"Result: {exporter.write(run['best'], path)}")
    store = shlex.quote(str(db))
    again = f"resume {store}" + (" TASK" if is_code(run) else "")
    if run["pending"] and run["reason"] == TIME_IS_SPENT:
        show(f"{run['pending']} paid answers belong to an unfinished round.")
        show(f"Next: evstore {again} --time SECONDS")
    elif run["status"] != FINISHED:
        show(f"Next: evstore {again}")
    else:
        show(f"Next: evstore {'log' if is_code(run) else 'replay'} {store}")
