"""How the groups stand on one problem."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.comparing.budgets import entrants, lowest_losses
from evstore_analysis.comparing.design import Design
from evstore_analysis.comparing.fronts import Fronts
from evstore_analysis.comparing.inference import Sample, estimate, rank_test
from evstore_analysis.comparing.verdicts import Contrast, Question
from evstore_analysis.grouping import Group, Run, group_of, seed_of, varying
from evstore_analysis.wording import clipped

SCORE, HYPERVOLUME = "evaluator_score", "hypervolume"


class Standings:
    """`headline` is the figure that verdicts are about. It is taken at the common budget."""

    def __init__(self, store: Store, label: str, runs: Sequence[Run], design: Design) -> None:
        self.label = label
        self.entrants = entrants(store, runs, design.choices.budget)
        self.runs = self.entrants.runs
        counted = {run["run"] for run in self.runs}
        names = [name for name in varying(self.runs) if name not in design.serials]
        members = ((g.label, [run for run in g.runs if run["run"] in counted]) for g in design.groups)
        self.groups = [group_of(label, own, names) for label, own in members if own]
        self.baseline = next((g for g in self.groups if g.label == design.groups[0].label), None)
        self.fronts = self._fronts(store, design.choices.reference)
        self.values = self._values(store, design.choices.with_waste)
        """For each figure, its value in each run that has one."""
        results = [name for name in self.values if name in (SCORE, HYPERVOLUME) or name.startswith("best ")]
        self.headline = max(results, key=lambda name: len(self.values[name]), default="draws")
        self.higher_is_better = self._direction() if results else None
        self.estimates = {
            (group.label, name): estimate(values)
            for group in self.groups
            for name in self.values
            if (values := [value for _, value in self.samples(group, name)])
        }
        self.obstacles = {
            group.label: obstacle
            for group in self.groups[1:]
            if self.baseline and (obstacle := design.obstacle(group, self.baseline))
        }
        self.contrasts: dict[str, Contrast] = {}

    def samples(self, group: Group, name: str | None = None) -> Sample:
        values = self.values.get(name or self.headline, {})
        return [(seed_of(run), values[run["run"]]) for run in group.runs if run["run"] in values]

    @cached_property
    def questions(self) -> dict[str, Question]:
        theirs = self.samples(self.baseline) if self.baseline else []
        if not theirs or self.higher_is_better is None:
            return {}
        kinds = {label: obstacle.kind for label, obstacle in self.obstacles.items()}
        return {
            group.label: Question(rank_test(ours, theirs), self.higher_is_better, kinds.get(group.label))
            for group in self.groups[1:]
            if (ours := self.samples(group))
        }

    def _fronts(self, store: Store, reference: Sequence[float] | None) -> Fronts | None:
        several = [run for run in self.runs if len(run["objectives"] or ()) > 1]
        if len({(*run["objectives"], *run["objectives_rise"]) for run in several}) != 1:
            return None
        return Fronts(store, several, {run["run"]: self.entrants.spent(run) for run in several}, reference)

    def _values(self, store: Store, with_waste: bool) -> dict[str, dict[str, float]]:
        runs, spent = {run["run"]: run for run in self.runs}, self.entrants.spent
        cut = {name: spent(run) for name, run in runs.items() if spent(run) < run["candidates"]}
        losses = lowest_losses(store, list(cut.items()))
        early = sql.query(store, "compare_scores", runs=list(cut), counts=list(cut.values())) if cut else None
        scores = {} if early is None else dict(early.rows())
        readings: list[tuple[str, str, Any]] = []
        if self.fronts:
            readings += [
                (n, HYPERVOLUME, self.fronts.hypervolume(n, spent(runs[n]))) for n in self.fronts.last
            ]
        for name, run in runs.items():
            is_later = name in cut and (run["best"] or 0) >= cut[name]
            readings.append((name, SCORE, scores.get(name) if is_later else run["best_score"]))
        for name, run in runs.items():
            loss = losses.get((name, cut[name])) if name in cut else run["lowest_loss"]
            # To have found nothing feasible is a result, and the worst.
            loss = (
                math.inf if loss is None and (run["constrained"] or run["lowest_loss"] is not None) else loss
            )
            if loss is not None and run["kind"] != "scores" and len(run["objectives"] or ()) < 2:
                best = 0 - loss if run["objective_rises"] else loss
                readings.append((name, f"best {clipped(run['objective'], 40)}", best))
        readings += [(name, key, run[key]) for key in ("draws", "seconds") for name, run in runs.items()]
        others = sql.query(store, "compare_measures").rows() if with_waste else []
        readings += [row for row in others if row[0] in runs]
        values: dict[str, dict[str, float]] = {}
        for name, figure, value in readings:
            if value is not None and not math.isnan(value):
                values.setdefault(figure, {})[name] = float(value)
        # An imported run with no evaluator has its objective for a score, which is better called by its name.
        if all(run["kind"] == "imported" and run["best_score"] == run["best_objective"] for run in self.runs):
            values.pop(SCORE, None)
        return values

    def _direction(self) -> bool | None:
        """None if the runs disagree."""
        rises = "higher_is_better" if self.headline == SCORE else "objective_rises"
        ways = {run[rises] for run in self.runs if run["run"] in self.values[self.headline]}
        return True if self.headline == HYPERVOLUME else ways.pop() if len(ways) == 1 else None
