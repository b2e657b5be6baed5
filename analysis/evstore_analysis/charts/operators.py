"""Where one run's draws went."""

import altair as alt
import polars as pl

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.charts import style
from evstore_analysis.charts.style import Chart
from evstore_analysis.grouping import Run, runs_named

_MOST_OPERATORS = 20


def operator_weights(store: Store, run: str | None = None) -> Chart:
    """The policy over time. For a loop that evstore did not drive, the shares that were really drawn.

    Args:
        store: An open store.
        run: The run's name. By default, the newest.
    """
    one = _one(store, run)
    driven = one["rules"] is not None
    x = "round" if driven else "candidate"
    rows = _by_operator(
        sql.query(store, "operator_weights" if driven else "operator_shares", run=one["run"]), "amount"
    )
    rows = rows.group_by(x, "operator").agg(pl.col("amount").sum()).sort(x, "operator")
    # A stretch is drawn from its start, so the last one needs an end.
    starts = rows[x].unique().sort()
    last = rows.filter(pl.col(x) == pl.col(x).max())
    rows = pl.concat(
        [rows, last.with_columns(pl.col(x) + (starts[-1] - starts[-2] if len(starts) > 1 else 1))]
    )
    area = (
        alt.Chart(rows)
        .mark_area(interpolate="step-after")
        .encode(
            x=style.along(x),
            y=alt.Y("amount:Q", stack="normalize", title=None, axis=alt.Axis(format="%", tickCount=4)),
            color=alt.Color("operator:N", legend=style.legend(rows["operator"])),
            tooltip="operator:N",
        )
    )
    title = "Operator weights" if driven else "Operators' shares of the draws"
    return style.styled(area, title, "Over time", style.HEIGHT + style.legend_height(rows["operator"]))


def draw_fates(store: Store, run: str | None = None) -> Chart:
    """What became of each operator's draws.

    Args:
        store: An open store.
        run: The run's name. By default, the newest.
    """
    rows = _fates(store, run).group_by("operator", "fate").agg(pl.col("draws").sum())
    fates = style.outcome_colours(rows["fate"])
    bars = _stacked_bars(rows.sort("operator", "fate"), "operator", "fate", "draws", fates)
    return style.styled(
        bars, "What became of the draws", "By operator", style.rows_height(rows["operator"]) + 30
    )


def operator_gains(store: Store, run: str | None = None) -> Chart:
    """Each operator's share of the draws beside its share of the gain.

    Args:
        store: An open store.
        run: The run's name. By default, the newest.
    """
    amounts = pl.col("draws", "gain")
    totals = _fates(store, run).group_by("operator").agg(amounts.sum())
    totals = totals.sort("draws", "operator", descending=[True, False])
    rows = totals.with_columns((amounts / amounts.sum()).fill_nan(None)).unpivot(index="operator")
    bars = (
        alt.Chart(rows)
        .mark_bar()
        .encode(
            y=alt.Y("operator:N", sort=None, title=None),
            yOffset="variable:N",
            x=alt.X("value:Q", title=None, axis=alt.Axis(format="%", tickCount=4)),
            color=alt.Color("variable:N", scale=alt.Scale(range=["#9aa4b1", style.GREEN])),
            tooltip=["operator:N", "variable:N", alt.Tooltip("value:Q", format=".1%")],
        )
    )
    return style.styled(
        bars,
        "Which operators paid",
        "Share of the draws and of the gain",
        style.rows_height(rows["operator"]) + 30,
    )


def match_results(store: Store, run: str | None = None) -> Chart:
    """For a search by games, how each idea played.

    Args:
        store: An open store.
        run: The run's name. By default, the newest.
    """
    rows = sql.query(store, "matches", run=_one(store, run)["run"])
    rows = style.labelled(rows, "idea").unpivot(index="idea", variable_name="result", value_name="games")
    bars = _stacked_bars(
        rows, "idea", "result", "games", {"won": style.GREEN, "drawn": "#9aa4b1", "lost": style.RED}
    )
    return style.styled(bars, "Games against the parent", "By idea", style.rows_height(rows["idea"]))


def _one(store: Store, run: str | None) -> Run:
    return runs_named(store, run)[-1]


def _stacked_bars(rows: pl.DataFrame, bar: str, part: str, amount: str, colours: dict[str, str]) -> alt.Chart:
    place = pl.col(part).replace_strict(list(colours), range(len(colours)), return_dtype=pl.Int64)
    bars: alt.Chart = (
        alt.Chart(rows.with_columns(place=place if colours else pl.lit(0)))
        .mark_bar()
        .encode(
            y=alt.Y(f"{bar}:N", sort="-x", title=None),
            x=alt.X(f"sum({amount}):Q", title=amount, axis=alt.Axis(format=",d", tickCount=4, tickMinStep=1)),
            color=alt.Color(
                f"{part}:N",
                scale=alt.Scale(domain=list(colours), range=list(colours.values())),
                legend=style.legend(rows[part]),
            ),
            order="place:Q",
            tooltip=[f"{bar}:N", f"{part}:N", f"sum({amount}):Q"],
        )
    )
    return bars


def _fates(store: Store, run: str | None) -> pl.DataFrame:
    return _by_operator(sql.query(store, "fates", run=_one(store, run)["run"]), "draws")


def _by_operator(rows: pl.DataFrame, amount: str) -> pl.DataFrame:
    """The rarest of very many operators become one."""
    totals = rows.group_by("operator").agg(pl.col(amount).sum()).sort(amount, "operator", descending=True)
    if totals.height > _MOST_OPERATORS:
        named = pl.col("operator").is_in(totals["operator"].head(_MOST_OPERATORS - 1).to_list())
        rows = rows.with_columns(operator=pl.when(named).then("operator").otherwise(pl.lit("(others)")))
    return style.labelled(rows, "operator")
