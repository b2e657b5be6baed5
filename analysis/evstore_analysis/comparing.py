"""Groups of runs side by side, with medians and bootstrap intervals over their random seeds."""

import html
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evstore import BadInput, Store
from evstore.figures import figure
from evstore_analysis.grouping import RULES, Group, Run, grouped, runs_named, setting_text
from evstore_analysis.wording import Table, clipped, counted

_RESAMPLES = 4000
_LEAST_SEEDS = 5
"""With fewer, all the seeds agree by chance too often to call a difference."""
_MOST_COLUMNS, _MOST_SETTINGS_ACROSS = 4, 8


@dataclass(frozen=True)
class Estimate:
    """A median and its 95% interval, which one run does not have."""

    runs: int
    median: float
    low: float | None
    high: float | None

    def text(self, name: str) -> str:
        shown = figure(name, self.median)
        if self.low == self.high:
            return shown
        return f"{shown} [{figure(name, self.low)}, {figure(name, self.high)}]"


@dataclass(frozen=True)
class Contrast:
    """A group's headline figure less the baseline's."""

    difference: Estimate
    paired: bool
    verdict: str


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
            (group.label, name): _estimate(values)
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

    def samples(self, group: Group, name: str) -> list[tuple[int | None, float]]:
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
                *(_listed([setting_text(v) for v in group.settings[name]]) for group in self.groups),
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
        return tables + [self._contrasts()] * (self.repeated and bool(self.contrasts))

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
        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        tables = (
            f"<b>{html.escape(t.title)}</b>"
            f"<table>{row('th', t.header)}{''.join(row('td', r) for r in t.rows)}</table>"
            for t in self.tables()
        )
        return "".join([*tables, *(f"<p>{html.escape(note)}</p>" for note in self.notes)])

    def _text(self, label: str, name: str) -> str:
        estimate = self.estimates.get((label, name))
        return "-" if estimate is None else estimate.text(name)

    def _contrast(self, group: Group) -> Contrast | None:
        (seeds, ours), (base_seeds, theirs) = (
            ([seed for seed, _ in samples], np.array([value for _, value in samples]))
            for samples in (self.samples(g, self.headline) for g in (group, self.groups[0]))
        )
        if not seeds or not base_seeds or self.higher_is_better is None:
            return None
        paired = seeds == base_seeds and None not in seeds and len(set(seeds)) == len(seeds)
        if paired:
            difference = _estimate(list(ours - theirs))
        else:
            gaps = _medians(ours, 0) - _medians(theirs, 1)
            difference = _interval(min(len(ours), len(theirs)), np.median(ours) - np.median(theirs), gaps)
        if difference.low is None or difference.high is None or difference.runs < _LEAST_SEEDS:
            return Contrast(difference, paired, "too few seeds to tell")
        if difference.low <= 0 <= difference.high:
            return Contrast(difference, paired, "no clear difference")
        return Contrast(
            difference, paired, "better" if (difference.low > 0) == self.higher_is_better else "worse"
        )

    def _contrasts(self) -> Table:
        baseline, way = self.groups[0], "higher" if self.higher_is_better else "lower"
        rows = [
            [group.label, contrast.difference.text(""), contrast.verdict, _listed(_apart(group, baseline))]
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
                f"Confounded: more than one setting ({_listed(names)}) separates {baseline.label} from"
                f" {_listed([group.label for group in confounded], '; ')}."
            )
        if mixed := [n for n in baseline.settings if any(len(g.settings[n]) > 1 for g in self.groups)]:
            yield f"Mixed: a group's runs differ in {_listed(mixed)}, not only in their seeds."
        if copies := sum(len(group.runs) - len(_distinct(group)) for group in self.groups):
            yield f"Counted once: {counted(copies, 'run')} with the random seed and digest of another."
        runs = [run for group in self.groups for run in group.runs]
        if unfinished := [run["run"] for run in runs if run["status"] != "finished"]:
            yield f"Not finished, but counted: {_listed(unfinished)}."
        if lacking := [run["run"] for run in runs if run["run"] not in self.values[self.headline]]:
            yield f"No {self.headline}, so left out of it: {_listed(lacking)}."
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
    return {name: own for name, own in values.items() if own}


def _for_many_groups(settings: Table) -> Table:
    if len(settings.rows) <= _MOST_SETTINGS_ACROSS:
        return settings.turned("group")
    holders: dict[tuple[str, str], list[str]] = {}
    for name, *values in settings.rows:
        for label, value in zip(settings.header[1:], values, strict=True):
            holders.setdefault((name, value), []).append(label)
    rows = [
        [*key, _listed(labels, "; ", 3)] for key, labels in holders.items() if key[1] != setting_text(None)
    ]
    return Table(settings.title, ["setting", "value", "groups"], rows)


def _distinct(group: Group) -> list[Run]:
    marks = (run["run"] if run["random_seed"] is None else run["digest"] for run in group.runs)
    return list(dict(zip(marks, group.runs, strict=True)).values())


def _apart(group: Group, baseline: Group) -> list[str]:
    """The settings in which they differ. Going from one preset of the rules to the other is one change."""
    names = group.differences(baseline)
    arms = [{run["rules"] for run in each.runs} for each in (group, baseline)]
    if arms in ([{"before"}, {"after"}], [{"after"}, {"before"}]):
        return ["rules", *(name for name in names if name not in RULES)]
    return names


def _medians(values: NDArray[np.float64], stream: int) -> NDArray[np.float64]:
    """Of resamples. Raw PCG64 bits stay the same in every numpy, and so do the intervals."""
    bits = np.random.PCG64(stream).random_raw((_RESAMPLES, len(values)))
    return np.asarray(np.median(np.sort(values)[bits % len(values)], axis=1))


def _estimate(values: Sequence[float]) -> Estimate:
    return _interval(len(values), np.median(values), _medians(np.array(values), 0))


def _interval(runs: int, median: Any, resampled: NDArray[np.float64]) -> Estimate:
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist() if runs > 1 else (None, None)
    return Estimate(runs, float(median), low, high)


def _listed(names: Sequence[str], between: str = ", ", most: int = 6) -> str:
    more = f" and {len(names) - most:,} more" * (len(names) > most)
    return between.join(clipped(name, 60) for name in names[:most]) + more
