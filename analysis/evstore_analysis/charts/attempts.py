"""One run's attempts: each as a point over time, and all as a family tree."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import polars as pl

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.browsing.lineage import main_line, spread
from evstore_analysis.browsing.runs import has_front
from evstore_analysis.charts import style
from evstore_analysis.charts.style import Chart
from evstore_analysis.grouping import Run, runs_named
from evstore_analysis.sql import Row
from evstore_analysis.wording import clipped, counted

MOST_POINTS, _MOST_NODES, _STEPS, _CHILDREN = 1500, 400, 30, 8
_LEAVES_IN_A_COLUMN, _LEAVES_IN_A_ROW = 8, 4
_TOOLTIP = ["id:O", "outcome:N", "made by:N", alt.Tooltip("value:Q", format=".6~g")]
_NODE = {"id": pl.Int64, "outcome": pl.String, "made by": pl.String, "value": pl.Float64}


def attempt_points(store: Store, run: str | None = None, first: int = 0, last: int | None = None) -> Chart:
    """The candidates from id `first` to `last`, in the order that they were made, and the best so far.

    Of more than 1,500, it shows an even sample, the best of each stretch, and crashes.

    Args:
        store: An open store.
        run: The run's name. By default, the newest.
        first: The first id to show.
        last: The last id to show. By default, the newest.
    """
    one = runs_named(store, run)[-1]
    last = one["candidates"] - 1 if last is None else min(last, one["candidates"] - 1)
    stride = max(last - first, 0) // MOST_POINTS + 1
    # Ids have gaps where draws were abandoned, but a closing proof's own candidates lie far beyond.
    end = last if last < one["candidates"] - 1 else 2 * last + 100
    asked = {"first": first, "last": end, "stride": stride, "several": has_front(one)}
    rows = _nodes(sql.rows(store.reader, "attempt_points", run=one["run"], **asked))
    by_games = one["kind"] == "games"
    rises = one["objectives_rise"][0] if has_front(one) else one["objective_rises"]
    x = style.along("id", "candidate").scale(nice=False, zero=False, padding=8)
    y, beyond = _height(rows["value"].drop_nulls(), rises)
    colour, size = style.outcomes("outcome", rows["outcome"]), 46 if rows.height <= 400 else 18
    measured = alt.Chart(rows.drop_nulls("value")).mark_circle(size=size, opacity=0.85, aria=False)
    unmeasured = alt.Chart(rows.filter(pl.col("value").is_null())).mark_tick(
        thickness=2, size=12, opacity=0.9, aria=False, orient="vertical"
    )
    layers = [
        measured.encode(x=x, y=y, color=colour, tooltip=_TOOLTIP),
        unmeasured.encode(x=x, y=alt.value(-9), color=colour, tooltip=_TOOLTIP[:3]),
    ]
    if stride > 1:
        layers[0] = layers[0].add_params(alt.selection_interval(name="stretch", encodings=["x"]))
    if not by_games and not has_front(one):
        # Under noise a discard may score well by luck, which does not make it the best.
        standing = pl.when(pl.col("outcome") != "discard").then("value").forward_fill().alias("value")
        best = standing.cum_max() if rises else standing.cum_min()
        line = alt.Chart(rows.drop_nulls("value").select("id", best))
        layers.insert(
            0, line.mark_line(interpolate="step-after", color=style.MUTED, strokeWidth=1.2).encode(x=x, y=y)
        )
    name = (
        "Share of games won"
        if by_games
        else clipped(one["objectives"][0] if has_front(one) else one["objective"], 40)
    )
    subtitle = [
        f"{name}: {style.direction(rises).lower()}"
        + (". The line is the best so far" if len(layers) > 2 else "")
    ]
    subtitle += ["Ticks on top have no value"] if rows["value"].null_count() else []
    subtitle += [f"{counted(beyond, 'far worse point')} at the edge"] if beyond else []
    title = "Every attempt" if stride == 1 else f"One attempt in {stride:,}, and the best"
    return style.styled(alt.LayerChart(layer=layers), title, [subtitle[0], ". ".join(subtitle[1:])], 360)


def front_points(store: Store, run: Run) -> Chart:
    """The front of a run with several objectives, on the first two."""
    found = sql.rows(store.reader, "front_points", run=run["run"], most=MOST_POINTS)
    points = [(row["id"], "front", *row["objectives"][:2]) for row in found]
    rows = pl.DataFrame(
        points, {"id": pl.Int64, "outcome": pl.String, "x": pl.Float64, "y": pl.Float64}, orient="row"
    )
    rows = rows.filter(pl.col("x").is_finite(), pl.col("y").is_finite())
    across, upward = (
        f"{clipped(name, 30)} ({style.direction(rises).lower()})"
        for name, rises in zip(run["objectives"][:2], run["objectives_rise"], strict=False)
    )
    x, y = alt.X("x:Q", title=across).scale(zero=False), alt.Y("y:Q", title=upward).scale(zero=False)
    dots = alt.Chart(rows).mark_circle(size=40, color=style.GREEN, aria=False)
    dots = dots.encode(x=x.axis(tickCount=4), y=y.axis(tickCount=4), tooltip=["id:O", "x:Q", "y:Q"])
    return style.styled(dots, "The front", "No candidate beats one of these on every objective")


def lineage_tree(store: Store, run: str | None = None) -> Chart:
    """Each candidate hangs from its parent, and the line of the best is on top.

    Of more than 400, it shows up to 30 of the best's ancestors, each with its best children.

    Args:
        store: An open store.
        run: The run's name. By default, the newest.
    """
    one = runs_named(store, run)[-1]
    line = main_line(store.reader, one)
    is_whole = one["draws" if one["kind"] == "scores" else "candidates"] <= _MOST_NODES
    trunk = [ancestor["id"] for ancestor in (line if is_whole else (line[at] for at in spread(line, _STEPS)))]
    if is_whole:
        found = sql.rows(store.reader, "tree_whole", run=one["run"], ids=trunk)
    else:
        found = sql.rows(store.reader, "tree", run=one["run"], ids=trunk, children=_CHILDREN) if trunk else []
    parents = {row["id"]: row["parent"] for row in found} | dict(zip(trunk[1:], trunk, strict=False))
    places = _laid_out(parents, trunk)
    joins = [(row["id"], parents[row["id"]], row["parent"] != parents[row["id"]]) for row in found]
    joins += [(row["id"], row["donor"], True) for row in found if is_whole]
    edges = pl.DataFrame(
        [
            (*places[start], *places[id], id in trunk and start == parents[id], is_dashed)
            for id, start, is_dashed in joins
            if start in places
        ],
        dict.fromkeys(("x", "y", "x2", "y2"), pl.Float64) | dict.fromkeys(("trunk", "dashed"), pl.Boolean),
        orient="row",
    )
    nodes = _nodes(found).with_columns(
        pl.Series(axis, [places[row["id"]][at] for row in found], pl.Float64) for at, axis in enumerate("xy")
    )
    x = alt.X("x:Q", axis=None, scale=alt.Scale(nice=False, padding=10))
    y = alt.Y("y:Q", axis=None, scale=alt.Scale(reverse=True, nice=False, padding=10))
    rules = alt.Chart(edges).mark_rule(color=style.MUTED, aria=False)
    rules = rules.encode(
        x=x, y=y, x2="x2", y2="y2",
        opacity=alt.condition("datum.trunk", alt.value(1), alt.value(0.25)),
        strokeWidth=alt.condition("datum.trunk", alt.value(2), alt.value(1)),
        strokeDash=alt.condition("datum.dashed", alt.value([3, 3]), alt.value([1, 0])),
    )  # fmt: skip
    dots = alt.Chart(nodes).mark_circle(size=70 if nodes.height < 120 else 44, opacity=1, aria=False)
    dots = dots.encode(x=x, y=y, color=style.outcomes("outcome", nodes["outcome"]), tooltip=_TOOLTIP)
    subtitle = ["Children are to the right. The best's line is on top"]
    if edges["dashed"].any():
        subtitle.append("A dashed line is a merge" if is_whole else "A dashed line skips steps")
    depth = max((down for _, down in places.values()), default=0)
    return style.styled(
        alt.LayerChart(layer=[rules, dots]), "Lineage", subtitle, min(190 + 14 * int(depth), 620)
    )


def _nodes(rows: Sequence[Row]) -> pl.DataFrame:
    told = (
        (
            r["id"],
            "no-op" if r["no_op"] else r["outcome"],
            clipped(r["idea"] or r["operator"] or "", 90),
            r["value"],
        )
        for r in rows
    )
    frame = pl.DataFrame(told, _NODE, orient="row")
    return frame.with_columns(pl.when(pl.col("value").is_finite()).then("value").alias("value"))


def _height(values: pl.Series, rises: bool) -> tuple[alt.Y, int]:
    """A few disasters would flatten all the rest, so they are held at the edge, and counted."""
    scale, axis = style.fitted(values)
    losses = values.to_numpy() * (-1 if rises else 1)
    beyond = 0
    if len(losses) >= 10 and (rises or scale.to_dict(validate=False).get("type") != "log"):
        best, usual = float(losses.min()), float(max(np.quantile(losses, 0.7, method="nearest"), losses[0]))
        edge = usual + (usual - best)
        if usual > best and losses.max() > edge + 3 * (usual - best):
            beyond, ends = int(np.sum(losses > edge)), [best, edge]
            scale = alt.Scale(domain=sorted(-end for end in ends) if rises else ends, clamp=True, zero=False)
            axis = alt.Axis(tickCount=4, format=style.PLAIN)
    return alt.Y("value:Q", title=None, scale=scale, axis=axis), beyond


def _laid_out(parents: dict[int, int | None], trunk: Sequence[int]) -> dict[int, tuple[float, float]]:
    """Each node's generation and row. A branch takes the highest row that is free along its length.

    Many childless siblings share rows, side by side.
    """
    children: dict[int | None, list[int]] = {}
    lengths = dict.fromkeys(parents, 1)
    for id in sorted(parents, reverse=True):
        parent = parents[id] if parents[id] in parents else None
        children.setdefault(parent, []).append(id)
        if parent is not None:
            lengths[parent] = max(lengths[parent], lengths[id] + 1)
    across = max(1, min(_LEAVES_IN_A_ROW, 40 // max(lengths.values(), default=1)))

    def rows_of(id: int | None) -> list[list[int]]:
        own = sorted(children.get(id, ()), key=lambda child: (child not in trunk, -lengths[child], child))
        leaves = [child for child in own if lengths[child] == 1 and child not in trunk]
        step = across if len(leaves) > _LEAVES_IN_A_COLUMN else 1
        branches = [[child] for child in own[: len(own) - len(leaves)]]
        return branches + [leaves[at : at + step] for at in range(0, len(leaves), step)]

    places: dict[int, tuple[float, float]] = {}
    free: dict[int, int] = {}
    waiting = [(roots, 0, 0) for roots in reversed(rows_of(None))]
    while waiting:
        ids, depth, least = waiting.pop()
        row = max(least, *(free.get(depth + step, 0) for step in range(lengths[ids[0]])))
        places |= {id: (depth + at / (across + 1), row) for at, id in enumerate(ids)}
        free[depth] = row + 1
        waiting += [(own, depth + 1, row) for own in reversed(rows_of(ids[0]))]
    return places
