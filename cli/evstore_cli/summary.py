"""What is printed when a search ends, and the before/after table."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evstore.exporting import Exporter
from evstore.figures import figure, number
from evstore.search.launch import Ending
from evstore.search.runner import FINISHED, TIME_IS_SPENT
from evstore.store.reader import Reader
from evstore_cli.terminal import show, show_table

_MOST_COLUMNS = 6


def figures(reader: Reader) -> dict[str, dict[str, float | None]]:
    by_run: dict[str, dict[str, float | None]] = {run: {} for run in reader.runs()}
    for row in reader.sql("from before_after").to_pylist():
        by_run[row["run"]][row["measure"]] = row["value"]
    return by_run


def show_figures(by_run: dict[str, dict[str, float | None]]) -> None:
    """A column for each run or, when there are many, a row."""
    measures = dict.fromkeys(
        name for row in by_run.values() for name, value in row.items() if value is not None
    )
    table = [
        ["measure", *by_run],
        *([m, *(figure(m, row.get(m)) for row in by_run.values())] for m in measures),
    ]
    if len(by_run) > _MOST_COLUMNS:
        table[0][0] = "run"
        table = [list(column) for column in zip(*table, strict=True)]
    show_table(table[0], table[1:])


def finish(db: Path, outcomes: Sequence[Ending], output: Path | None) -> None:
    """Write each run's result, and say what to try next. Of several runs, the last gets `output`."""
    with Reader([db]) as reader:
        rows = {row["run"]: row for row in reader.sql("from runs").to_pylist()}
        if len(outcomes) > 1:
            by_run = figures(reader)
            show_figures({outcome.run: by_run[outcome.run] for outcome in outcomes})
            show()
        for outcome in outcomes:
            row = rows[outcome.run]
            show(_ending(row))
            if row["best"] is not None:
                exporter = Exporter(reader, outcome.run)
                path = exporter.free_path((output or db).parent, f"{(output or db).stem}-{outcome.run}")
                path = output if output and outcome is outcomes[-1] else path
                show(f"Result: {exporter.write(row['best'], path)}")
        last = rows[outcomes[-1].run]
        (waiting,) = reader.query("pending_count", run=last["run"])[0]
    again = f"resume {shlex.quote(str(db))}" + " TASK" * (last["kind"] in ("games", "scores"))
    if waiting and last["reason"] == TIME_IS_SPENT:
        show(f"{waiting} paid answers belong to an unfinished round.\nNext: evstore {again} --time SECONDS")
    else:
        show(f"Next: evstore {f'replay {shlex.quote(str(db))}' if last['status'] == FINISHED else again}")


def _ending(row: dict[str, Any]) -> str:
    why = f" ({row['reason']})" if row["reason"] else ""
    score = "" if row["best_score"] is None else f", best score {number(row['best_score'])}"
    return f"Run {row['run']} {row['status']}{why}: {row['draws']:,} draws in {row['seconds']:.1f} s{score}."
