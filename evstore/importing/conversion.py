"""A source told as events."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from evstore import events
from evstore.errors import BadInput
from evstore.events.base import Event, schema
from evstore.events.spec import Spec
from evstore.importing.judging import fingerprints, judged, suffix_of
from evstore.importing.numbering import numbered
from evstore.importing.source import COLUMNS, Source
from evstore.problems import plain
from evstore.recording.hiding import Hider
from evstore.recording.measures import MOST_MEASURES
from evstore.store.recorded.records import rewards

Tables = dict[type[Event], pl.DataFrame]
_PROBES = 32
_SHORTEST_KEY_BYTES = 8


class Telling:
    """It holds what does not depend on the order of the candidates, which a run already held may fix."""

    def __init__(self, source: Source) -> None:
        self.source, hider = source, Hider(source.secrets)
        if source.measures.width > MOST_MEASURES:
            raise BadInput(f"A run can have {MOST_MEASURES} measures, and this has {source.measures.width}.")
        given = source.candidates.select(
            (pl.col(name) if name in source.candidates else pl.lit(None)).cast(kind).alias(name)
            for name, kind in COLUMNS.items()
        )
        if given["source_id"].n_unique() < len(given):
            twice = given.filter(pl.col("source_id").is_duplicated())["source_id"][0]
            raise BadInput(f"Several candidates have the id {twice!r}. Give each its own.")
        given = given.with_columns(_hidden(texts, hider) for texts in given.select(pl.col(pl.String)))
        finite = (values.cast(pl.Float64) for values in source.measures)
        self._measures = {values.name: values.set(~values.is_finite(), None) for values in finite}
        self._shown = {name: _printable(hider.text(name)) for name in self._measures}
        objective = self._measures.get(source.objective or "", pl.lit(None, pl.Float64))
        self.rows = given.with_columns(
            pl.col("failed", "called").fill_null(False),
            row=pl.int_range(pl.len()),
            fingerprint=fingerprints(given["content"]),
            objective=objective,
        ).with_columns(loss=pl.col("objective") * (-1 if source.higher_is_better else 1))
        self.spec = Spec(
            kind="imported",
            random_seed=source.random_seed,
            settings=hider.settings(source.settings | {"objective": self._shown.get(source.objective or "")}),
            operators=(),
            measures=None,
            higher_is_better=source.higher_is_better,
            about={"format": source.format, "suffix": source.suffix or suffix_of(given["content"])},
        )

    def probes(self) -> pl.DataFrame:
        """A few candidates from all over the run, each with its measures in order of size."""
        few = self.rows.filter((pl.col("row") < _PROBES) | (pl.col("row") % (pl.len() // _PROBES + 1) == 0))
        columns = [values.gather(few["row"]).to_list() for values in self._measures.values()]
        values = [sorted(c[row] for c in columns if c[row] is not None) for row in range(len(few))]
        return few.select(
            "source_id", "loss", "fingerprint", measures=pl.Series(values, dtype=pl.List(float))
        )

    def told(self, held: pl.Series | None = None) -> tuple[Tables, Counter[str]]:
        """Every event after the opening and before the end, and counts of what the source lacks."""
        rows = numbered(self.rows, held)
        measures = {name: values.gather(rows["row"]) for name, values in self._measures.items()}
        # In order of first use, so that a source that has grown names its measures as it did before.
        firsts = {name: values.is_not_null().arg_true().first() for name, values in measures.items()}
        names = sorted(
            (name for name, first in firsts.items() if first is not None),
            key=lambda name: (name != self.source.objective, firsts[name], name),
        )
        values = np.empty((len(rows), len(names)))
        for place, name in enumerate(names):
            values[:, place] = measures[name].to_numpy()
        rows = judged(self.source, rows, values[:, [name not in self.source.uncompared for name in names]])
        named = pl.DataFrame({"position": range(1, len(names) + 1), "name": [self._shown[n] for n in names]})
        tables: Tables = {events.Named: named}
        tables |= _candidates(rows, values) | _calls(rows) | _outcomes(rows)
        return {kind: typed(kind, table) for kind, table in tables.items()}, _missing(self.source, rows)


def typed(kind: type[Event], table: pl.DataFrame) -> pl.DataFrame:
    """Just the fields of an event."""
    fields = pl.DataFrame(schema(kind).empty_table()).schema
    filled = table.with_columns(pl.lit(None).alias(name) for name in fields if name not in table)
    return filled.select(pl.col(name).cast(dtype) for name, dtype in fields.items())


def _candidates(rows: pl.DataFrame, values: NDArray[np.float64]) -> Tables:
    drawn = rows.with_columns(
        parent="parent_id",
        donor="donor_id",
        operator=pl.col("operator").fill_null(
            pl.when(pl.col("origin").is_in(["seed", "copy"])).then("origin")
        ),
        measures=pl.Series(_lists(values)),
        size=pl.col("content").str.len_bytes(),
        charged=pl.col("origin") == "draw",
    )
    data = (pl.lit(plain.encode("").decode()) + pl.col("content")).cast(pl.Binary)
    return {events.Drawn: drawn, events.Kept: rows.select("id", data=data).drop_nulls()}


def _lists(values: NDArray[np.float64]) -> Any:
    """Each row up to its last measure, so that a measure that appears later leaves it as it was."""
    inside = np.logical_or.accumulate(~np.isnan(values[:, ::-1]), axis=1)[:, ::-1]
    ends = np.concatenate([[0], np.cumsum(inside.sum(axis=1))])
    return pa.LargeListArray.from_arrays(
        pl.Series(ends).to_arrow(), pl.Series(values[inside], nan_to_null=True).to_arrow()
    )


def _calls(rows: pl.DataFrame) -> Tables:
    calls = rows.filter("called").with_columns(
        pl.col("epoch", "lane").fill_null(0),
        step="id",
        kind=pl.lit("model"),
        key="source_id",
        request=pl.struct("model", "prompt").struct.json_encode(),
        answer=pl.struct("reply", "tokens", "error").struct.json_encode(),
        seconds="call_s",
    )
    return {events.Answered: calls, events.Called: calls}


def _outcomes(rows: pl.DataFrame) -> Tables:
    admitted = rows.select("round", "id", "gain", "parent_loss", "admitted").filter("admitted")
    parents = admitted["parent_loss"].to_numpy()
    paid = rewards(parents - admitted["gain"].to_numpy(), parents)
    epoch = pl.col("epoch").fill_null(0)
    scored = rows.select("round", epoch, "id", score="evaluator").filter(pl.col("score").is_finite())
    at_worst = pl.col("loss") + (0.5 / pl.lit(10.0).pow("decimals")).fill_null(0)
    leads = at_worst < at_worst.cum_min().forward_fill().shift().fill_null(np.inf)
    # Where there is an evaluator, the views choose by its scores.
    chosen = rows.select("round", "id", score="objective", leads=leads & scored.is_empty()).filter("leads")
    rounds = rows.group_by("round").agg(epoch.max(), pl.col("elapsed_s").max()).sort("round")
    return {
        events.Admitted: admitted.with_columns(reward=paid),
        events.Evicted: rows.select("id", round="evicted_round").drop_nulls(),
        events.Scored: scored.with_row_index("check_number"),
        events.Chosen: chosen,
        events.Folded: rounds.with_columns(pl.col("elapsed_s").cum_max()),
    }


def _missing(source: Source, rows: pl.DataFrame) -> Counter[str]:
    is_draw, made = pl.col("origin") == "draw", ~pl.col("failed")
    lacks = {
        "draws with no known parent": is_draw & pl.col("parent_id").is_null(),
        "candidates with an unknown donor": pl.col("donor").is_not_null() & pl.col("donor_id").is_null(),
        "draws that cannot be screened": is_draw & pl.col("verdict").is_null(),
        "draws with no operator": is_draw & pl.col("operator").is_null(),
        "draws with no word on admission": is_draw & pl.col("admitted").is_null(),
        "candidates with no content": made & pl.col("content").is_null(),
        "candidates with only rounded measures": pl.col("decimals").is_not_null(),
    }
    if source.objective is not None:
        lacks[f"candidates with no {source.objective}"] = pl.col("loss").is_null()
    return source.missing + Counter(
        rows.select(test.sum().alias(w) for w, test in lacks.items()).row(0, named=True)
    )


def _hidden(texts: pl.Series, hider: Hider) -> pl.Series:
    distinct = texts.filter(texts.str.len_bytes() >= _SHORTEST_KEY_BYTES).unique()
    # Nearly always there is nothing to hide, which one pass over all the text shows.
    if hider.text(whole := distinct.str.join("\n").item()) == whole:
        return texts
    return texts.replace(distinct, pl.Series([hider.text(text) for text in distinct]))


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)[1:-1]
