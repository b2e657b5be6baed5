"""A comparison as tables of text, for the terminal, a page or a paper."""

from typing import TYPE_CHECKING

from evstore.figures import number
from evstore_analysis.browsing.glossary import figure_title
from evstore_analysis.comparing.design import apart
from evstore_analysis.comparing.latex import as_latex
from evstore_analysis.comparing.standings import Standings
from evstore_analysis.comparing.verdicts import BETTER, UNCLEAR, WORSE, Contrast
from evstore_analysis.grouping import Group, setting_text
from evstore_analysis.wording import Table, clipped, counted, listed, markdown_text

if TYPE_CHECKING:
    from evstore_analysis.comparing.comparison import Comparison

_MOST_COLUMNS, _MOST_SETTINGS_ACROSS = 4, 8
_MARKS = {BETTER: " (+)", WORSE: " (-)", UNCLEAR: " (=)"}


def tables(comparison: "Comparison", in_full: bool) -> list[Table]:
    if not comparison.groups:
        return []
    if not comparison.is_across:
        (problem,) = comparison.problems
        return [
            *_settings(problem.groups),
            *_figures(problem),
            *([results(problem)] if problem.contrasts else []),
        ]
    each = [results(problem) for problem in comparison.problems] if in_full else [_by_problem(comparison)]
    return [
        *(_settings(comparison.groups) if in_full else []),
        *each,
        *([_overall(comparison)] if comparison.ranking else []),
    ]


def markdown(comparison: "Comparison") -> str:
    parts = [table.as_markdown() for table in tables(comparison, in_full=False)]
    return "\n\n".join([*parts, "\n".join(f"- {markdown_text(note)}" for note in comparison.notes)]).strip()


def latex(comparison: "Comparison") -> str:
    bold = _leaders(comparison) if comparison.is_across else ()
    parts = [as_latex(table, () if n else bold) for n, table in enumerate(tables(comparison, in_full=False))]
    comments = "\n".join(f"% {clipped(note, 2000)}" for note in comparison.notes)
    return "\n\n".join([*parts, comments]).strip()


def results(problem: Standings) -> Table:
    """The headline figure of each group on one problem, and its verdict."""
    rows = []
    for group in problem.groups:
        estimate, contrast = (
            problem.estimates.get((group.label, problem.headline)),
            problem.contrasts.get(group.label),
        )
        against = ["", "", "baseline" if group is problem.baseline else "", ""]
        if contrast and problem.baseline:
            differing = listed(apart(group, problem.baseline))
            against = [contrast.difference.text(), _p(contrast), _verdict(contrast), differing]
        own = [f"{estimate.runs:,}", estimate.text(problem.headline)] if estimate else ["0", "-"]
        rows.append([group.label, *own, *against])
    header = ["group", "runs", "median [95%]", "difference [95%]", "p", "verdict", "differs in"]
    return Table((f"{problem.label}: " if problem.label else "") + _measured(problem), header, rows)


def _measured(problem: Standings) -> str:
    budget = problem.entrants.budget
    way = {True: " (higher is better)", False: " (lower is better)", None: ""}[problem.higher_is_better]
    return figure_title(problem.headline) + (f" after {counted(budget, 'candidate')}" if budget else "") + way


def _p(contrast: Contrast) -> str:
    return "" if contrast.p_adjusted is None else f"{contrast.p_adjusted:.2g}"


def _verdict(contrast: Contrast) -> str:
    return contrast.verdict + (f" ({contrast.seeds_needed} would do)" if contrast.seeds_needed else "")


def _by_problem(comparison: "Comparison") -> Table:
    labels, problems = [group.label for group in comparison.groups], comparison.problems
    is_alike = len({_measured(problem) for problem in problems}) == 1
    rows = [
        [name, *([_measured(problem)] if not is_alike else []), *_cells(problem, labels)]
        for name, problem in zip(short_labels([problem.label for problem in problems]), problems, strict=True)
    ]
    title = f"Median {_measured(problems[0]) if is_alike else 'results'}"
    if any(estimate.low is not None for problem in problems for estimate in problem.estimates.values()):
        title += ", with 95% intervals"
    if any(contrast.test for problem in problems for contrast in problem.contrasts.values()):
        baseline = short_labels(labels)[labels.index(comparison.baseline)]
        title += f". Against {baseline}: (+) better, (-) worse, (=) no clear difference"
    return Table(title, ["problem", *(["figure"] if not is_alike else []), *short_labels(labels)], rows)


def _leaders(comparison: "Comparison") -> set[tuple[int, int]]:
    """The row and column in `_by_problem` of each problem's best median."""
    first = 1 + (len({_measured(problem) for problem in comparison.problems}) > 1)
    found = set()
    for row, problem in enumerate(comparison.problems):
        estimates = (problem.estimates.get((group.label, problem.headline)) for group in comparison.groups)
        medians = {column: own.median for column, own in enumerate(estimates, first) if own}
        if len(medians) > 1 and problem.higher_is_better is not None:
            best = (max if problem.higher_is_better else min)(medians.values())
            found |= {(row, column) for column, median in medians.items() if median == best}
    return found


def _cells(problem: Standings, labels: list[str]) -> list[str]:
    """To three digits, or as many more as it takes to tell the medians apart."""
    estimates = [problem.estimates.get((label, problem.headline)) for label in labels]
    medians = {estimate.median for estimate in estimates if estimate}
    digits = next((n for n in (3, 4) if len({f"{median:.{n}g}" for median in medians}) == len(medians)), 5)
    marks = [_MARKS.get(c.verdict, "") if (c := problem.contrasts.get(label)) else "" for label in labels]
    return [e.rounded(digits).text() + mark if e else "-" for e, mark in zip(estimates, marks, strict=True)]


def short_labels(labels: list[str]) -> list[str]:
    """`DE` for `algorithm=DE`, where all are words for one setting."""
    names, _, values = zip(*(label.partition("=") for label in labels), strict=True)
    are_words = len(set(names)) == 1 and all(value[:1].isalpha() and "=" not in value for value in values)
    return list(values) if are_words else labels


def _overall(comparison: "Comparison") -> Table:
    rows, names = [], short_labels([group.label for group in comparison.groups])
    for name, (label, rank, *counts) in zip(names, comparison.ranks.rows(), strict=True):
        contrast = comparison.overall.get(label)
        against = [*map(str, counts), _p(contrast), _verdict(contrast)] if contrast else [""] * 6
        against[-1] = "baseline" if label == comparison.baseline else against[-1]
        rows.append([name, "-" if rank is None else f"{rank:.2f}", *against])
    title = f"Over {len(comparison.problems)} problems (rank 1 is the best)"
    if test := comparison.friedman:
        title += f". Friedman test: statistic {number(round(test.statistic, 2))}, p = {test.p:.2g}"
    header = ["group", "mean rank", "wins", "losses", "undecided", "median ahead", "p", "verdict"]
    return Table(title, header, rows)


def _settings(groups: list[Group]) -> list[Table]:
    """A column for each group or, when there are many, a row."""
    labels = [group.label for group in groups]
    rows = [
        [clipped(name, 60), *(listed([setting_text(v) for v in group.settings[name]]) for group in groups)]
        for name in groups[0].settings
    ]
    table = Table("Settings that differ", ["setting", *labels], rows)
    if not rows or len(labels) <= _MOST_COLUMNS:
        return [table] if rows else []
    if len(rows) <= _MOST_SETTINGS_ACROSS:
        return [table.turned("group")]
    holders: dict[tuple[str, str], list[str]] = {}
    for name, *values in rows:
        for label, value in zip(labels, values, strict=True):
            holders.setdefault((name, value), []).append(label)
    rows = [[*key, listed(own, "; ", 3)] for key, own in holders.items() if key[1] != setting_text(None)]
    return [Table(table.title, ["setting", "value", "groups"], rows)]


def _figures(problem: Standings) -> list[Table]:
    labels = [group.label for group in problem.groups]
    counts = ["runs", *(f"{len(group.runs):,}" for group in problem.groups)]
    rows = [
        [
            figure_title(name),
            *(e.text(name) if (e := problem.estimates.get((label, name))) else "-" for label in labels),
        ]
        for name in problem.values
    ]
    title = "Medians" if any(len(group.runs) > 1 for group in problem.groups) else "Figures"
    if any(estimate.low is not None for estimate in problem.estimates.values()):
        title += ", with 95% intervals over runs"
    if len(labels) <= _MOST_COLUMNS:
        return [Table(title, ["figure", *labels], [counts, *rows])]
    return [
        Table(
            title + (", continued" if at else ""),
            ["", *labels],
            ([counts] if not at else []) + rows[at : at + 3],
        ).turned("group")
        for at in range(0, len(rows), 3)
    ]
