"""The page's tables, each of a bounded size."""

from evstore import Store
from evstore.figures import figure, number
from evstore_analysis import sql
from evstore_analysis.comparing import Comparison
from evstore_analysis.grouping import Run
from evstore_analysis.wording import Table, clipped

MOST_SIDE_BY_SIDE = 6
_MOST_ROWS, _MOST_COLUMNS, _MOST_TABLES = 100, 13, 10
MEANINGS = {
    "measured_as_parent": "passed the screen, yet the same as their parent",
    "no_op_draws": "of all draws, the same as their parent",
    "no_op_reward": "of all reward, paid to no-ops",
    "reorder_weight": "mean weight of the reorder operator",
    "stacked_translates": "most added to one element of the result",
    "relative_path_elements": "in the seeds",
    "node_files": "candidates worth a file",
    "node_bytes": "their size",
    "evaluator_score": "of the result",
    "null_diffs": "edits that changed nothing",
    "games_on_null_diffs": "games or evaluations spent on them",
    "null_diffs_passed": "those that passed",
}


def all_runs(runs: list[Run]) -> Table:
    rows = [
        [
            *(
                clipped(str("-" if run[n] is None else run[n]), 60)
                for n in ("run", "kind", "status", "random_seed")
            ),
            number(run["draws"]),
            figure("seconds", run["seconds"]),
            number(run["best_objective"] if run["best_score"] is None else run["best_score"]),
        ]
        for run in reversed(runs)
    ]
    header = ["run", "kind", "status", "random seed", "draws", "seconds", "result"]
    return _cut(Table("All runs, newest first", header, rows))


def before_after(comparison: Comparison) -> Table:
    """A column for each run or, when there are many, a row."""
    is_long = len(comparison.runs) > MOST_SIDE_BY_SIDE
    runs = comparison.runs[::-1] if is_long else comparison.runs
    values = {
        (n, run): v for p in comparison.problems for n, own in p.values.items() for run, v in own.items()
    }
    rows = [
        [name, *(figure(name, values.get((name, run["run"]))) for run in runs)]
        for name in MEANINGS
        if name in comparison.figures
    ]
    table = Table("Before and after", ["measure", *(clipped(run["run"], 40) for run in runs)], rows)
    return _cut(table.turned("run") if is_long else table)


def groups(comparison: Comparison) -> list[Table]:
    """Where each group is one run, the before/after table has the figures already."""
    count = _MOST_TABLES if comparison.repeated else int(len(comparison.groups) > 1)
    return [_cut(table) for table in comparison.tables()[:count]]


def ideas(store: Store, run: str) -> Table:
    rows = [
        [clipped(idea, 120), clipped(status, 20), clipped(", ".join(tries or ()), 100), *map(number, games)]
        for idea, status, tries, *games in sql.query(store, "ideas", run=run).rows()
    ]
    return _cut(Table("Ideas", ["idea", "status", "tries", "won", "lost"], rows))


def _cut(table: Table) -> Table:
    header, *rows = (row[:_MOST_COLUMNS] for row in (table.header, *table.rows[:_MOST_ROWS]))
    sizes = ((len(rows), len(table.rows), "rows"), (len(header), len(table.header), "columns"))
    cuts = "".join(f" ({kept} of {total:,} {unit})" for kept, total, unit in sizes if kept < total)
    return Table(table.title + cuts, header, rows)
