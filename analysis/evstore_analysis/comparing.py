"""Groups of runs side by side, with medians and bootstrap intervals over their random seeds."""

import html
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from evstore import BadInput, Store
from evstore_analysis import bootstrap
from evstore_analysis.grouping import RULES, Group, Run, grouped, runs_named, setting_text
from evstore_analysis.wording import Table, clipped, counted, listed

_MOST_COLUMNS, _MOST_SETTINGS_ACROSS = 4, 8


class Comparison:
    def __init__(self, runs: list[Run], before_after: pl.DataFrame, by: Sequence[str]) -> None:
        self.runs = runs
        self.groups = grouped(runs, by)
        self.values = _values(runs, before_after)
        self.figures = list(self.values)
        results = [name for name in self.figures if name == "evaluator_score" or name.startswith("best ")]
        self.headline = max(results, key=lambda name: len(self.values[name]), default="draws")
        """The evaluator's score of the result or, if more runs have that, the best value of the objective."""
        rises = "higher_is_better" if self.headline == "evaluator_score" else "objective_rises"
        directions = {run[rises] for run in runs if run["run"] in self.values[self.headline]}
        self.higher_is_better = (
            directions.pop() if len(directions) == 1 and self.headline != "draws" else None
        )
        self.estimates = {
            (group.label, name): bootstrap.estimate(values)
            for group in self.groups
            for name in self.figures
            if (values := [value for _, value in self.samples(group, name)])
        }
        self.contrasts = {g.label: contrast for g in self.groups[1:] if (contrast := self._contrast(g))}

    @property
    def frame(self) -> pl.DataFrame:
        """A row for each group and figure: `group, figure, runs, median, low, high`."""
        rows = ((*key, *asdict(estimate).values()) for key, estimate in self.estimates.items())
        numbers = dict.fromkeys(("median", "low", "high"), pl.Float64)
        return pl.DataFrame(
            rows, {"group": pl.String, "figure": pl.String, "runs": pl.Int64} | numbers, orient="row"
        )

    def figure_named(self, name: str | None) -> str:
        if name is not None and name not in self.figures:
            raise BadInput(f"These runs have no figure {name!r}. They have: {', '.join(self.figures)}.")
        return name or self.headline

    def samples(self, group: Group, name: str) -> bootstrap.Sample:
        """Each run's random seed and figure. A copy of a run is no new evidence, so it counts once."""
        values = self.values[name]
        samples = (
            (run["random_seed"], values[run["run"]]) for run in _distinct(group) if run["run"] in values
        )
        return sorted(samples, key=lambda sample: (sample[0] or 0, sample[1]))

    def tables(self) -> list[Table]:
        """A column for each group or, when there are many, a row."""
        labels = [group.label for group in self.groups]
        differing = [
            [
                clipped(name, 60),
                *(listed([setting_text(v) for v in group.settings[name]]) for group in self.groups),
            ]
            for name in self.groups[0].settings
        ]
        counts = ["runs", *(f"{len(group.runs):,}" for group in self.groups)]
        figures = [[name, *(self._text(label, name) for label in labels)] for name in self.figures]
        settings = [Table("Settings that differ", ["setting", *labels], differing)] if differing else []
        title = "Medians, with 95% intervals over random seeds" if self.repeated else "Figures"
        if len(labels) <= _MOST_COLUMNS:
            tables = [*settings, Table(title, ["figure", *labels], [counts, *figures])]
        else:
            tables = [_for_many_groups(table) for table in settings] + [
                Table(
                    title + ", continued" * bool(at),
                    ["", *labels],
                    [counts] * (not at) + figures[at : at + 3],
                ).turned("group")
                for at in range(0, len(figures), 3)
            ]
        return tables + [self._contrasts_table()] * (self.repeated and bool(self.contrasts))

    @property
    def repeated(self) -> bool:
        return any(len(group.runs) > 1 for group in self.groups)

    @property
    def notes(self) -> list[str]:
        """What would make the tables mislead."""
        return list(self._notes())

    def as_dict(self) -> dict[str, Any]:
        groups = [
            {
                "group": group.label,
                "runs": [run["run"] for run in group.runs],
                "settings": group.settings,
                "figures": {
                    n: asdict(e) for n in self.figures if (e := self.estimates.get((group.label, n)))
                },
                "against_baseline": asdict(c) if (c := self.contrasts.get(group.label)) else None,
            }
            for group in self.groups
        ]
        about = {"headline": self.headline, "higher_is_better": self.higher_is_better}
        return about | {"differing": list(self.groups[0].settings), "groups": groups, "notes": self.notes}

    def __repr__(self) -> str:
        return "\n".join([repr(self.frame), *self.notes])

    def _repr_html_(self) -> str:
        notes = (f"<p>{html.escape(note)}</p>" for note in self.notes)
        return "".join([*(table.as_html() for table in self.tables()), *notes])

    def _text(self, label: str, name: str) -> str:
        estimate = self.estimates.get((label, name))
        return "-" if estimate is None else estimate.text(name)

    def _contrast(self, group: Group) -> bootstrap.Contrast | None:
        ours, theirs = self.samples(group, self.headline), self.samples(self.groups[0], self.headline)
        if not ours or not theirs or self.higher_is_better is None:
            return None
        return bootstrap.contrast(ours, theirs, self.higher_is_better)

    def _contrasts_table(self) -> Table:
        baseline, way = self.groups[0], "higher" if self.higher_is_better else "lower"
        rows = [
            [group.label, contrast.difference.text(""), contrast.verdict, listed(_apart(group, baseline))]
            for group in self.groups
            if (contrast := self.contrasts.get(group.label))
        ]
        title = f"{self.headline} against {baseline.label} ({way} is better)"
        return Table(title, ["group", "difference", "verdict", "differs in"], rows)

    def _notes(self) -> Iterator[str]:
        baseline, *others = self.groups
        if confounded := [group for group in others if len(_apart(group, baseline)) > 1]:
            names = list(dict.fromkeys(name for group in confounded for name in _apart(group, baseline)))
            yield (
                f"Confounded: more than one setting ({listed(names)}) separates {baseline.label} from"
                f" {listed([group.label for group in confounded], '; ')}."
            )
        if mixed := [n for n in baseline.settings if any(len(g.settings[n]) > 1 for g in self.groups)]:
            yield f"Mixed: a group's runs differ in {listed(mixed)}, not only in their seeds."
        if copies := sum(len(group.runs) - len(_distinct(group)) for group in self.groups):
            yield f"Counted once: {counted(copies, 'run')} with the random seed and digest of another."
        if pooled := next((names for group in self.groups if len(names := _namesakes(group)) > 1), None):
            yield (
                f"Pooled: {listed(pooled)} are in one group, as names do not count. To set them apart,"
                " give them different settings, or use --by run."
            )
        runs = self.runs
        if unfinished := [run["run"] for run in runs if run["status"] != "finished"]:
            yield f"Not finished, but counted: {listed(unfinished)}."
        if lacking := [run["run"] for run in runs if run["run"] not in self.values[self.headline]]:
            yield f"No {self.headline}, so left out of it: {listed(lacking)}."
        if self.higher_is_better is None and self.headline != "draws":
            yield f"A higher {self.headline} is better in only some runs, so there is no verdict."
        if not self.repeated:
            yield "Each group has one run, so there are no intervals. Add runs with other random seeds."


def compare(store: Store, by: str | Sequence[str] = ()) -> Comparison:
    """Group the store's runs by every setting but the random seed, or `by` some."""
    return Comparison(runs_named(store), store.before_after, [by] if isinstance(by, str) else by)


def _values(runs: Sequence[Run], before_after: pl.DataFrame) -> dict[str, dict[str, float]]:
    """For each figure, its value in each run that has one."""
    readings = [(run["run"], "evaluator_score", run["best_score"]) for run in runs]
    readings += [
        (run["run"], f"best {clipped(run['objective'], 40)}", run["best_objective"])
        for run in runs
        if run["kind"] != "scores"
    ]
    readings += [(run["run"], name, run[name]) for name in ("draws", "seconds") for run in runs]
    values: dict[str, dict[str, float]] = {}
    for run, name, value in (*readings, *before_after.select("run", "measure", "value").rows()):
        own = values.setdefault(name, {})
        if value is not None and math.isfinite(value):
            own[run] = float(value)
    # An imported run with no evaluator has its objective for a score, which is better called by its name.
    if all(run["kind"] == "imported" and run["best_score"] == run["best_objective"] for run in runs):
        del values["evaluator_score"]
    return {name: own for name, own in values.items() if own}


def _for_many_groups(settings: Table) -> Table:
    if len(settings.rows) <= _MOST_SETTINGS_ACROSS:
        return settings.turned("group")
    holders: dict[tuple[str, str], list[str]] = {}
    for name, *values in settings.rows:
        for label, value in zip(settings.header[1:], values, strict=True):
            holders.setdefault((name, value), []).append(label)
    rows = [
        [*key, listed(labels, "; ", 3)] for key, labels in holders.items() if key[1] != setting_text(None)
    ]
    return Table(settings.title, ["setting", "value", "groups"], rows)


def _distinct(group: Group) -> list[Run]:
    marks = (run["run"] if run["random_seed"] is None else run["digest"] for run in group.runs)
    return list(dict(zip(marks, group.runs, strict=True)).values())


def _namesakes(group: Group) -> list[str]:
    """One run for each name that recorded or imported runs have, apart from its numbers."""
    names = (run["run"] for run in reversed(group.runs) if run["rules"] is None)
    return sorted({re.sub(r"[\W\d_]+", "", name.rpartition(":")[2]): name for name in names}.values())


def _apart(group: Group, baseline: Group) -> list[str]:
    """The settings in which they differ. Going from one preset of the rules to the other is one change."""
    names = group.differences(baseline)
    arms = [{run["rules"] for run in each.runs} for each in (group, baseline)]
    if arms in ([{"before"}, {"after"}], [{"after"}, {"before"}]):
        return ["rules", *(name for name in names if name not in RULES)]
    return names
