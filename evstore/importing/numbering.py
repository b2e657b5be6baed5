"""From a source's ids to ours, which count from 0 with each parent before its children."""

from collections.abc import Sequence

import polars as pl

from evstore.errors import BadInput

ROUND_DRAWS = 100


def numbered(rows: pl.DataFrame, held: pl.Series | None = None) -> pl.DataFrame:
    """The rows in our order, with `id`, `parent_id`, `donor_id` and a round. `held` ids keep their places."""
    if held is not None:
        places = held.to_frame("source_id").with_row_index("place")
        rows = rows.join(places, on="source_id", how="left", maintain_order="left")
        rows = rows.sort("place", nulls_last=True, maintain_order=True).drop("place")
    linked = _linked(rows)
    if linked.select((pl.max_horizontal("parent_id", "donor_id") >= pl.col("id")).any()).item():
        linked = _linked(rows[_parents_first(linked)])
    is_draw = (pl.col("origin") == "draw").cast(pl.Int32)
    counted = (is_draw.cum_sum() - is_draw) // ROUND_DRAWS
    return linked.with_columns(round=pl.col("round").forward_fill().backward_fill().fill_null(counted))


def _linked(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(id=pl.int_range(pl.len()))
    for link in ("parent", "donor"):
        if rows[link].null_count() == len(rows):
            rows = rows.with_columns(pl.lit(None, pl.Int64).alias(f"{link}_id"))
        else:
            ids = rows.select(pl.col("source_id").alias(link), pl.col("id").alias(f"{link}_id"))
            rows = rows.join(ids, on=link, how="left", maintain_order="left")
    return rows


def _parents_first(linked: pl.DataFrame) -> Sequence[int]:
    """The same order, but that an ancestor moves up to just before the first row that needs it."""
    links = list(zip(linked["parent_id"].to_list(), linked["donor_id"].to_list(), strict=True))
    order: dict[int | None, None] = {None: None}
    for row in range(len(links)):
        path = {} if row in order else {row: None}
        while path:
            last = next(reversed(path))
            needed = next((link for link in links[last] if link not in order), None)
            if needed is None:
                order[path.popitem()[0]] = None
            elif needed in path:
                raise BadInput(
                    f"The candidate {linked['source_id'][needed]!r} is its own ancestor. Mend its parent."
                )
            else:
                path[needed] = None
    return [row for row in order if row is not None]
