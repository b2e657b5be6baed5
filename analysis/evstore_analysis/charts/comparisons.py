"""Charts of a comparison. A group has one colour in all of them, and each problem has a panel of its own."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import polars as pl

from evstore import BadInput, Store
from evstore_analysis.browsing import glossary
from evstore_analysis.charts import style
from evstore_analysis.charts.style import Chart
from evstore_analysis.comparing import Comparison
from evstore_analysis.comparing.inference import Numbers
from evstore_analysis.comparing.progress import courses
from evstore_analysis.comparing.standings import Standings
from evstore_analysis.comparing.tables import short_labels
from evstore_analysis.wording import capitalised, clipped

_MOST_BANDS, _TARGETS, _DECADES = 6, 41, 8
_PANEL_WIDTH, _PANEL_HEIGHT = 200, 150
_CURVE = {"group": pl.String, "candidate": pl.Int64} | dict.fromkeys(("value", "low", "high"), pl.Float64)


def group_curves(store: Store, comparison: Comparison) -> Chart:
    """Convergence: each group's median result so far, which ends at the table's, and its middle half.

    With several objectives, the result is the hypervolume of the front.

    Args:
        store: The one that was compared.
        comparison: What `compare` returned.
    """
    panels = [curves_panel(store, comparison, problem) for problem in comparison.problems]
    return _arranged(comparison, panels, "so far", "Median and middle half of each group")


def group_spread(comparison: Comparison, figure: str | None = None) -> Chart:
    """Each run of a `comparison`, and each group's median and interval, of one `figure` or the result."""
    panels = [spread_panel(comparison, problem, figure) for problem in comparison.problems]
    height = 30 * len(comparison.groups) + (0 if comparison.is_across else 90)
    return _arranged(comparison, panels, "", "Each run, the median and its 95% interval", figure, height)


def group_fronts(comparison: Comparison) -> Chart:
    """For each group of a `comparison`, the front of its median run, on the first two objectives."""
    panels = [fronts_panel(comparison, problem) for problem in comparison.problems]
    if not any(problem.fronts for problem in comparison.problems):
        raise BadInput("These runs have one objective, so they have no fronts. Try `group_spread`.")
    return _arranged(comparison, panels, "", "The median run of each group", "Fronts")


def targets_reached(store: Store, comparison: Comparison, targets: Sequence[float] | None = None) -> Chart:
    """The ECDF of targets: the share that each group's runs had reached, averaged over problems.

    Args:
        store: The one that was compared.
        comparison: What `compare` returned.
        targets: Values of the result. By default a problem has 41. Their distance from the best result of any
            run falls by equal factors, from that of the median first candidate to that of the next best
            result, but by no more than eight powers of ten.
    """
    problems = comparison.ranking.problems if comparison.ranking else comparison.problems
    every = [own for p in problems if (own := courses(store, p, _points(len(comparison.groups)))).losses]
    last = max((own.marks[-1] for own in every), default=1)
    marks = np.unique(np.geomspace(1, last, _points(len(comparison.groups))).round().astype(int))
    shares: dict[str, list[Numbers]] = {}
    for own in every:
        goals = (
            _targets(np.concatenate(list(own.losses.values())))
            if targets is None
            else own.sign * np.array(targets)
        )
        places = np.searchsorted(own.marks, marks, "right") - 1
        for label, losses in own.losses.items():
            shares.setdefault(label, []).append((losses[:, places, None] <= goals).mean(axis=(0, 2)))
    points = [
        (label, mark, share)
        for label, own_shares in shares.items()
        for mark, share in zip(marks.tolist(), np.mean(own_shares, axis=0).tolist(), strict=True)
    ]
    rows = pl.DataFrame(
        points, {"group": pl.String, "candidate": pl.Int64, "share": pl.Float64}, orient="row"
    )
    lines = alt.Chart(rows).mark_line(interpolate="step-after")
    lines = lines.encode(
        x=alt.X(
            "candidate:Q",
            title="candidates",
            scale=alt.Scale(type="log", nice=False),
            axis=style.decades(1, last),
        ),
        y=alt.Y(
            "share:Q", title=None, scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%", tickCount=4)
        ),
        color=_colour(comparison),
        tooltip=["group:N", "candidate:Q", alt.Tooltip("share:Q", format=".1%")],
    )
    subtitle = "Share over all runs" + (f" and {len(every)} problems" if len(every) > 1 else "")
    return style.styled(lines, "Targets reached", subtitle, style.HEIGHT + _legend_height(comparison))


def group_ranks(comparison: Comparison) -> Chart:
    """Each group's mean rank over the problems of a `comparison`, and its rank on each."""
    if comparison.ranking is None:
        raise BadInput("Ranks need two groups and two problems. Name the problems' setting with `across`.")
    means, ranks = comparison.ranking.means, comparison.ranking.ranks
    each = pl.DataFrame({"group": list(means) * len(ranks), "rank": ranks.ravel()})
    each = each.group_by("group", "rank", maintain_order=True).len("problems")
    y = alt.Y(
        "group:N",
        sort=sorted(means, key=lambda label: means[label]),
        title=None,
        axis=alt.Axis(labelExpr=_shown(comparison)),
    )
    scale = alt.Scale(domain=[0.7, len(means) + 0.3], nice=False)
    x = alt.X("rank:Q", title="rank (1 is the best)", scale=scale, axis=alt.Axis(tickMinStep=1, format="d"))
    dots = alt.Chart(each).mark_circle(opacity=0.45)
    size = alt.Size("problems:Q", legend=None, scale=alt.Scale(range=[0, 420]))
    mean = alt.Chart(pl.DataFrame({"group": list(means), "rank": list(means.values())})).encode(x=x, y=y)
    layers = alt.LayerChart(
        layer=[
            dots.encode(
                x=x, y=y, size=size, color=_colour(comparison, False), tooltip=["rank:Q", "problems:Q"]
            ),
            mean.mark_tick(color=style.INK, thickness=2.5, size=24),
            mean.mark_text(color=style.INK, dy=-19, fontSize=11).encode(
                text=alt.Text("rank:Q", format=".2f")
            ),
        ]
    )
    subtitle = f"The mean over {len(ranks)} problems. A circle's area counts problems"
    return style.styled(layers, "Ranks", subtitle, 100 + 48 * len(means))


def curves_panel(store: Store, comparison: Comparison, problem: Standings) -> Chart:
    own = courses(store, problem, _points(len(comparison.groups) * len(comparison.problems)))
    points = [
        (label, *point)
        for label, losses in own.losses.items()
        for quartiles in [np.quantile(own.sign * losses, [0.25, 0.75], axis=0, method="nearest").tolist()]
        for point in zip(own.marks, np.median(own.sign * losses, axis=0).tolist(), *quartiles, strict=True)
    ]
    rows = pl.DataFrame(points, _CURVE, orient="row").filter(pl.col("value").is_finite())
    rows = rows.with_columns(pl.when(pl.col(end).is_finite()).then(end).alias(end) for end in ("low", "high"))
    base = alt.Chart().encode(x=style.along("candidate", "candidates"), color=_colour(comparison))
    shown = pl.concat([rows["value"], rows["low"], rows["high"]])
    line = base.mark_line(point=rows.height == len(own.losses)).encode(
        y=style.upward("value", shown), tooltip=["group:N", "candidate:Q", "value:Q"]
    )
    if len(comparison.groups) > len(style.COLOURS):
        line = line.encode(strokeDash=alt.StrokeDash("group:N", legend=None))
    band = base.mark_area(opacity=0.15).encode(y=style.upward("low", shown), y2="high:Q")
    return alt.LayerChart(data=rows, layer=[band, line] if len(own.losses) <= _MOST_BANDS else [line])


def spread_panel(comparison: Comparison, problem: Standings, figure: str | None = None) -> Chart:
    name = comparison.figure_named(figure, problem)
    stride = len(comparison.runs) // style.MOST_ROWS + 1
    samples = [(g.label, value) for g in problem.groups for _, value in problem.samples(g, name)[::stride]]
    runs = pl.DataFrame(samples, {"group": pl.String, "value": pl.Float64}, orient="row")
    runs = runs.filter(pl.col("value").is_finite())
    ends = [(label, e.median, e.low, e.high) for (label, own), e in problem.estimates.items() if own == name]
    estimates = pl.DataFrame(
        ends, {"group": pl.String} | dict.fromkeys(("value", "low", "high"), pl.Float64), orient="row"
    )
    estimates = estimates.with_columns(pl.col(pl.Float64).replace([np.inf, -np.inf], None))
    y = alt.Y(
        "group:N",
        sort=[group.label for group in problem.groups],
        title=None,
        axis=alt.Axis(labelLimit=170, labelExpr=_shown(comparison)),
    )
    scale, axis = style.fitted(runs["value"])
    x, colour = alt.X("value:Q", title=None, scale=scale, axis=axis), _colour(comparison, False)
    return alt.LayerChart(
        layer=[
            alt.Chart(estimates)
            .mark_rule(opacity=0.22, size=14)
            .encode(y=y, x="low:Q", x2="high:Q", color=colour),
            alt.Chart(runs)
            .mark_circle(opacity=0.7, size=36)
            .encode(y=y, x=x, color=colour, tooltip="value:Q"),
            alt.Chart(estimates).mark_tick(color=style.INK, thickness=2, size=18).encode(y=y, x="value:Q"),
        ]
    )


def fronts_panel(comparison: Comparison, problem: Standings) -> Chart:
    fronts, points = problem.fronts, []
    most = max(style.MOST_ROWS // (len(comparison.groups) * len(comparison.problems)), 20)
    for group in problem.groups if fronts else ():
        assert fronts is not None
        volumes = problem.values["hypervolume"]
        if runs := sorted(
            (r["run"] for r in group.runs if r["run"] in volumes), key=lambda run: volumes[run]
        ):
            front = sorted((fronts.signs * fronts.last[runs[len(runs) // 2]]).tolist())
            points += [(group.label, x, y) for x, y, *_ in front[:: len(front) // most + 1]]
    rows = pl.DataFrame(points, {"group": pl.String, "x": pl.Float64, "y": pl.Float64}, orient="row")
    first, second = (clipped(name, 40) for name in (fronts.names[:2] if fronts else ("", "")))
    dots: alt.Chart = alt.Chart(rows).mark_circle(size=26, opacity=0.8)
    return dots.encode(
        x=alt.X("x:Q", title=first, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4)),
        y=alt.Y("y:Q", title=second, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4)),
        color=_colour(comparison),
        tooltip=["group:N", "x:Q", "y:Q"],
    )


def _arranged(
    comparison: Comparison,
    panels: Sequence[Chart],
    suffix: str,
    subtitle: str,
    name: str | None = None,
    height: int | None = None,
) -> Chart:
    headlines = {(problem.headline, problem.higher_is_better) for problem in comparison.problems}
    headline, rises = headlines.pop() if len(headlines) == 1 else ("results", None)
    title = f"{capitalised(glossary.figure_title(name or headline))} {suffix}".strip()
    subtitle += f". {style.direction(rises)}" if rises is not None and name in (None, headline) else ""
    if not comparison.is_across:
        return style.styled(panels[0], title, subtitle, height or style.HEIGHT + _legend_height(comparison))
    sized = [
        panel.properties(
            title=alt.Title(label, fontSize=12, fontWeight="normal", frame="group", limit=_PANEL_WIDTH),
            width=_PANEL_WIDTH,
            height=height or _PANEL_HEIGHT,
        )
        for label, panel in zip(short_labels([p.label for p in comparison.problems]), panels, strict=True)
    ]
    return style.titled(alt.concat(*sized, columns=3), title, subtitle)


def _colour(comparison: Comparison, with_legend: bool = True) -> alt.Color:
    labels = [group.label for group in comparison.groups]
    legend = style.legend(pl.Series(labels, dtype=pl.String)) if with_legend else None
    if legend is not None:
        legend["labelExpr"] = _shown(comparison)
    return alt.Color("group:N", scale=alt.Scale(domain=labels), legend=legend)


def _shown(comparison: Comparison) -> str:
    """The Vega expression for a group's label as the tables have it."""
    labels = [group.label for group in comparison.groups] or [""]
    return f"substring(datum.label, {len(labels[0]) - len(short_labels(labels)[0])})"


def _legend_height(comparison: Comparison) -> int:
    return style.legend_height(pl.Series([group.label for group in comparison.groups], dtype=pl.String))


def _points(curves: int) -> int:
    return min(max(style.MOST_ROWS // max(curves, 1), 4), 100)


def _targets(losses: Numbers) -> Numbers:
    known = np.where(np.isfinite(losses), losses, np.nan)[np.isfinite(losses).any(axis=1)]
    if not len(known):
        return np.zeros(1)
    firsts, best = known[np.arange(len(known)), np.isfinite(known).argmax(axis=1)], np.nanmin(known)
    widest, ends = np.median(firsts) - best, known[:, -1] - best
    nearest = ends[ends > 0].min(initial=widest) / widest if widest > 0 else 1
    decades = min(-np.log10(nearest), _DECADES) or _DECADES
    return np.asarray(best + widest * np.logspace(0, -decades, _TARGETS))
