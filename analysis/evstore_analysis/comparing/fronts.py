"""Runs with several objectives, which are judged by the hypervolume of their fronts."""

from collections.abc import Mapping, Sequence

import numpy as np

from evstore import BadInput, Store
from evstore_analysis import sql
from evstore_analysis.comparing.inference import Numbers
from evstore_analysis.grouping import Run

_MARGIN = 0.1


class Fronts:
    """The fronts of runs with the same objectives, each up to the count of candidates in `spent`.

    The default reference point lies a tenth of each objective's range beyond the worst on any of the fronts.
    Points are held with every objective to be minimised, and `signs` turns them back.
    """

    def __init__(
        self, store: Store, runs: Sequence[Run], spent: Mapping[str, int], reference: Sequence[float] | None
    ) -> None:
        self.names: list[str] = runs[0]["objectives"]
        self.signs = np.where(runs[0]["objectives_rise"], -1.0, 1.0)
        rows = sql.query(store, "compare_advances", runs=[run["run"] for run in runs])
        self._advances = {
            run: (part["id"].to_numpy(), part["until"].to_numpy(), np.array(part["losses"].to_list()))
            for (run,), part in rows.partition_by("run", as_dict=True).items()
        }
        self.last = {run["run"]: self.front(run["run"], spent[run["run"]]) for run in runs}
        if reference is not None and (len(reference) != len(self.names) or not np.isfinite(reference).all()):
            raise BadInput(f"The reference point needs a number for each of: {', '.join(self.names)}.")
        self._corner = self._beyond() if reference is None else self.signs * reference
        self.reference: list[float] = (self.signs * self._corner).tolist()

    def front(self, run: str, count: int) -> Numbers:
        """Among the run's first `count` candidates."""
        if run not in self._advances:
            return np.empty((0, len(self.names)))
        ids, until, losses = self._advances[run]
        return np.asarray(losses[(ids < count) & (until >= count)])

    def hypervolume(self, run: str, count: int) -> float:
        import moocore  # type: ignore[import-untyped]

        points = self.front(run, count)
        return float(moocore.hypervolume(points, ref=self._corner)) if len(points) else 0.0

    def _beyond(self) -> Numbers:
        points = np.concatenate(list(self.last.values()))
        if not len(points):
            return np.zeros(len(self.names))
        ranges = np.ptp(points, axis=0)
        return np.asarray(points.max(axis=0) + np.where(ranges > 0, _MARGIN * ranges, 1))
