"""Groups of runs side by side, on one problem or on many."""

import html
from dataclasses import asdict
from functools import cached_property
from typing import Any

import polars as pl

from evstore import BadInput, Store
from evstore_analysis.comparing import tables
from evstore_analysis.comparing.budgets import LeftOut
from evstore_analysis.comparing.conclusions import conclusions
from evstore_analysis.comparing.design import Choices, Design, chosen
from evstore_analysis.comparing.notes import notes
from evstore_analysis.comparing.overall import Friedman, Ranking, scoreline, summary_forms
from evstore_analysis.comparing.standings import Standings
from evstore_analysis.comparing.verdicts import Contrast, Question, answered
from evstore_analysis.grouping import Group, Run, runs_named
from evstore_analysis.wording import Table, listed

_ESTIMATE = {"runs": pl.Int64, "median": pl.Float64, "low": pl.Float64, "high": pl.Float64}
_VERDICT = {
    "problem": pl.String, "group": pl.String, "baseline": pl.String, "figure": pl.String, "runs": pl.Int64,
    "difference": pl.Float64, "low": pl.Float64, "high": pl.Float64, "paired": pl.Boolean,
    "verdict": pl.String, "test": pl.String, "p": pl.Float64, "p_adjusted": pl.Float64,
    "seeds_needed": pl.Int64,
}  # fmt: skip
_RANK = {"group": pl.String, "mean_rank": pl.Float64} | dict.fromkeys(
    ("wins", "losses", "undecided", "ahead"), pl.Int64
)


class Comparison:
    """What `compare` returns. `frame`, `verdicts` and `ranks` are its numbers, and `notes` its caveats."""

    def __init__(self, store: Store, choices: Choices) -> None:
        wanted = chosen(runs_named(store, choices.runs), choices.where)
        if not (kept := [run for run in wanted if not run["excluded"]]):
            raise BadInput(
                "Every one of these runs is excluded. `evstore label DB RUN --include` undoes that."
            )
        self.design = Design(kept, choices)
        every = [Standings(store, label, runs, self.design) for label, runs in self.design.problems.items()]
        self.left_out = [LeftOut(run["run"], "excluded") for run in wanted if run["excluded"]]
        self.left_out += [each for problem in every for each in problem.entrants.left_out]
        self.problems = [problem for problem in every if problem.runs] or every[:1]
        if choices.reference is not None and not any(problem.fronts for problem in every):
            raise BadInput(
                "--reference is for runs with several objectives, and these have one. Leave it out."
            )
        counted = {run["run"] for problem in self.problems for run in problem.runs}
        self.runs: list[Run] = [run for run in kept if run["run"] in counted]
        members = ((g, [run for run in g.runs if run["run"] in counted]) for g in self.design.groups)
        self.groups = [Group(group.label, runs, group.settings) for group, runs in members if runs]
        self.baseline = self.design.groups[0].label
        self.overall: dict[str, Contrast] = {}
        """Each group against the baseline over all problems, if there are several."""
        labels = [group.label for group in self.groups]
        self.ranking = Ranking(self.problems, labels) if self.is_across and len(labels) > 1 else None
        self._judge()

    @property
    def is_across(self) -> bool:
        """Whether there are several problems."""
        return len(self.problems) > 1

    @property
    def repeated(self) -> bool:
        """Whether any group has more than one run."""
        return any(len(group.runs) > 1 for group in self.groups)

    @property
    def figures(self) -> list[str]:
        """The names in the `figure` column of `frame`."""
        return list(dict.fromkeys(name for problem in self.problems for name in problem.values))

    @property
    def frame(self) -> pl.DataFrame:
        """The medians: `group, figure, runs, median, low, high`, and `problem` if there are several."""
        rows = [
            (*key, *asdict(estimate).values(), problem.label)
            for problem in self.problems
            for key, estimate in problem.estimates.items()
        ]
        schema = {"group": pl.String, "figure": pl.String} | _ESTIMATE | {"problem": pl.String}
        frame = pl.DataFrame(rows, schema, orient="row")
        return frame if self.is_across else frame.drop("problem")

    @property
    def verdicts(self) -> pl.DataFrame:
        """A row for each problem and group but the baseline. One over all problems has no `problem`."""
        found = [(p.label or None, p.headline, p.contrasts) for p in self.problems]
        rows = [
            (problem, label, self.baseline, figure, *fields.pop("difference").values(), *fields.values())
            for problem, figure, contrasts in [*found, (None, "place", self.overall)]
            for label, contrast in contrasts.items()
            for fields in [asdict(contrast)]
        ]
        return pl.DataFrame(rows, _VERDICT, orient="row")

    @property
    def ranks(self) -> pl.DataFrame:
        """Across problems, each group's mean rank, and its wins and losses against the baseline."""
        means = self.ranking.means if self.ranking else {}
        rows = [
            (group.label, means.get(group.label), *asdict(scoreline(self.problems, group.label)).values())
            for group in (self.groups if self.ranking else ())
        ]
        return pl.DataFrame(rows, _RANK, orient="row")

    @cached_property
    def friedman(self) -> Friedman | None:
        """The test of all groups over all problems. None with one problem, or if any is confounded."""
        return self.ranking.friedman() if self.ranking else None

    @cached_property
    def notes(self) -> list[str]:
        """What the tables do not say, such as the runs that were left out."""
        return list(notes(self))

    @property
    def conclusions(self) -> list[str]:
        """Which group is ahead, by how much, and whether that is a verdict."""
        return list(conclusions(self))

    def tables(self, in_full: bool = True) -> list[Table]:
        """Without `in_full`, several problems share one table, with a row for each, as in a paper."""
        return tables.tables(self, in_full)

    def markdown(self) -> str:
        """The tables and the notes, as Markdown."""
        return tables.markdown(self)

    def latex(self) -> str:
        """The tables as LaTeX, for the packages booktabs and graphicx. The notes are comments."""
        return tables.latex(self)

    def flat(self) -> pl.DataFrame:
        """`frame`, `verdicts` and `ranks` as one frame, which is what `--format csv` prints."""
        problem = pl.lit(self.problems[0].label or None, pl.String)
        frame = self.frame if self.is_across else self.frame.with_columns(problem=problem)
        ranks = self.ranks.with_columns(problem=pl.lit(None, pl.String), figure=pl.lit("place"))
        keys = ["problem", "group", "figure"]
        names = {"runs": "runs_tested", "low": "difference_low", "high": "difference_high"}
        rows = pl.concat([frame, ranks], how="diagonal") if self.is_across else frame
        joined = rows.join(self.verdicts.rename(names), keys, "left", nulls_equal=True, maintain_order="left")
        return joined.select(*keys, pl.exclude(keys))

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints. Across problems, the figures are under `problems`."""
        problems = [_described(problem) for problem in self.problems]
        whole = {key: value for key, value in problems[0].items() if key != "problem"}
        if self.is_across:
            ranks = {row.pop("group"): row for row in self.ranks.to_dicts()}
            whole = {
                key: value if all(p[key] == value for p in problems) else None for key, value in whole.items()
            }
            whole["groups"] = [_group(g, {}, self.overall) | ranks.get(g.label, {}) for g in self.groups]
        return whole | {
            "differing": list((self.groups or self.design.groups)[0].settings),
            "baseline": self.baseline,
            "across": self.design.across,
            "problems": problems if self.is_across else [],
            "friedman": self.friedman and asdict(self.friedman),
            "left_out": [asdict(each) for each in self.left_out],
            "notes": self.notes,
        }

    def figure_named(self, name: str | None, problem: Standings) -> str:
        """`name` if it is one of `figures`, and without one the figure that judges `problem`."""
        if name is not None and name not in self.figures:
            raise BadInput(f"These runs have no figure {name!r}. They have: {listed(self.figures, most=30)}.")
        return name or problem.headline

    def __repr__(self) -> str:
        return self.markdown()

    def _repr_html_(self) -> str:
        paragraphs = (f"<p>{html.escape(note)}</p>" for note in self.notes)
        return "".join([*(table.as_html() for table in self.tables(in_full=False)), *paragraphs])

    def _judge(self) -> None:
        questions: dict[tuple[Standings | None, str], Question] = {
            (problem, label): question
            for problem in self.problems
            for label, question in problem.questions.items()
        }
        summaries: dict[tuple[Standings | None, str], tuple[Question, ...]] = {
            (None, group.label): forms
            for group in (self.groups if self.is_across else ())
            if (forms := summary_forms(self.problems, group.label))
        }
        for (problem, label), contrast in answered(questions, summaries).items():
            (self.overall if problem is None else problem.contrasts)[label] = contrast


def _described(problem: Standings) -> dict[str, Any]:
    groups = [
        _group(
            group,
            {name: asdict(e) for name in problem.values if (e := problem.estimates.get((group.label, name)))},
            problem.contrasts,
        )
        for group in problem.groups
    ]
    return {
        "problem": problem.label,
        "headline": problem.headline,
        "higher_is_better": problem.higher_is_better,
        "budget": problem.entrants.budget,
        "reference": problem.fronts and problem.fronts.reference,
        "groups": groups,
    }


def _group(group: Group, figures: dict[str, Any], contrasts: dict[str, Contrast]) -> dict[str, Any]:
    return {
        "group": group.label,
        "runs": [run["run"] for run in group.runs],
        "settings": group.settings,
        "figures": figures,
        "against_baseline": asdict(contrast) if (contrast := contrasts.get(group.label)) else None,
    }
