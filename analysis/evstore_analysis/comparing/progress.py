"""How the runs of one problem got to their results."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.comparing.inference import Numbers
from evstore_analysis.comparing.standings import HYPERVOLUME, SCORE, Standings

_FINE, _COARSE = 16384, 256
"""As in `compare_curve.sql`."""


@dataclass(frozen=True)
class Courses:
    """For each group, a row for each run: its headline figure after each count of candidates in `marks`.

    Figures are turned by `sign` so that lower is better, and are infinite until the run has one.
    """

    marks: list[int]
    losses: dict[str, Numbers]
    sign: int


def courses(store: Store, problem: Standings, points: int) -> Courses:
    """Each ends at the figure that the table has for the run. One that stopped early keeps its last."""
    values = problem.values.get(problem.headline, {}) if problem.headline != "draws" else {}
    spent = {run["run"]: problem.entrants.spent(run) for run in problem.runs if run["run"] in values}
    sign, last = -1 if problem.higher_is_better else 1, max(spent.values(), default=1)
    even, early = np.linspace(1, last, points // 2 + 1), np.geomspace(1, last, points // 2 + 1)
    marks = np.concatenate([even, early]).round().astype(int)
    marks = np.unique([*np.where(marks < _FINE, marks, marks - marks % _COARSE), last])
    losses = np.full((len(spent), len(marks)), np.inf)
    rows = dict(zip(spent, losses, strict=True))
    if problem.fronts and problem.headline == HYPERVOLUME:
        for run, row in rows.items():
            row[:] = [-problem.fronts.hypervolume(run, min(mark, spent[run])) for mark in marks]
    elif spent:
        asked = {"runs": list(spent), "counts": list(spent.values()), "marks": marks.tolist()}
        found = sql.query(store, "compare_curve", scored=problem.headline == SCORE, **asked)
        places = found["run"].replace_strict(list(spent), range(len(spent)), return_dtype=pl.Int64)
        losses[places.to_numpy(), np.searchsorted(marks, found["spent"].to_numpy())] = found[
            "loss"
        ].to_numpy()
        np.minimum.accumulate(losses, axis=1, out=losses)
    for run, row in rows.items():
        # The best score seen may have been measured again, or have lost to a smaller drawing.
        row[marks >= spent[run]] = sign * values[run]
    members = {g.label: [rows[run["run"]] for run in g.runs if run["run"] in rows] for g in problem.groups}
    return Courses(marks.tolist(), {label: np.array(own) for label, own in members.items() if own}, sign)
