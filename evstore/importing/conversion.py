"""A source told as events."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from evstore import events
from evstore.errors import BadInput
from evstore.events.base import Event, schema
from evstore.events.code import Judged
from evstore.events.spec import Spec
from evstore.importing.contents import hidden, stored, suffix_of
from evstore.importing.judging import judged
from evstore.importing.numbering import numbered
from evstore.importing.source import COLUMNS, SourceRun
from evstore.recording.measures import MOST_MEASURES
from evstore.rules.objectives import Constraint, Goal, Objective
from evstore.secrets import Secrets

Tables = dict[type[Event], pl.DataFrame]
_PROBES = 32
_DETAIL_CHARS = 4000


class Telling:
    """It holds what does not depend on the order of the candidates, which a run already held may fix."""

    def __init__(self, source: SourceRun, warn: Callable[[str], None]) -> None:
        self.source, secrets = source, Secrets(source.secrets, warn=warn)
        for text in source.configs:
            secrets.learn(text)
        if source.measures.width > MOST_MEASURES:
            raise BadInput(f"A run can have {MOST_MEASURES} measures, and this has {source.measures.width}.")
        given = source.candidates.select(
            (pl.col(name) if name in source.candidates else pl.lit(None)).cast(kind).alias(name)
            for name, kind in COLUMNS.items()
        )
        if given["source_id"].n_unique() < len(given):
            twice = given.filter(pl.col("source_id").is_duplicated())["source_id"][0]
            raise BadInput(f"Several candidates have the id {twice!r}. Give each its own.")
        given = given.with_columns(
            hidden(texts, secrets) for texts in given.drop("files").select(pl.col(pl.String))
        )
        finite = (values.cast(pl.Float64) for values in source.measures)
        self._measures = {values.name: values.set(~values.is_finite(), None) for values in finite}
        self._shown = {name: _printable(secrets.hide(name)) for name in self._measures}
        self._aims = [str(name) for name in source.goal.names] if source.goal else []
        self.rows = stored(given, secrets, source.suffix).with_columns(
            pl.col("failed", "called").fill_null(False), row=pl.int_range(pl.len())
        )
        goal = self._shown_goal()
        self.spec = Spec(
            kind="imported",
            random_seed=source.random_seed,
            settings=secrets.hide_settings(source.settings | {"objective": goal.names[0]}) | goal.settings(),
            operators=(),
            measures=None,
            higher_is_better=goal.higher_is_better,
            about={"format": source.format, "suffix": source.suffix or suffix_of(given["content"])},
        )

    def _shown_goal(self) -> Goal:
        if (goal := self.source.goal) is None:
            return Goal()
        return Goal(
            tuple(Objective(self._shown[str(aim.name)], aim.higher_is_better) for aim in goal.objectives),
            tuple(Constraint(self._shown[limit.name], limit.low, limit.high) for limit in goal.constraints),
        )

    def probes(self) -> pl.DataFrame:
        """A few candidates from all over the run, each with its measures in order of size."""
        few = self.rows.filter((pl.col("row") < _PROBES) | (pl.col("row") % (pl.len() // _PROBES + 1) == 0))
        columns = [values.gather(few["row"]).to_list() for values in self._measures.values()]
        values = [sorted(c[row] for c in columns if c[row] is not None) for row in range(len(few))]
        return few.select("source_id", "fingerprint", measures=pl.Series(values, dtype=pl.List(float)))

    def told(self, held: pl.Series | None = None) -> tuple[Tables, Counter[str]]:
        """Every event after the opening and before the end, and counts of what the source lacks."""
        rows = numbered(self.rows, held)
        measures = {name: values.gather(rows["row"]) for name, values in self._measures.items()}
        # In order of first use, so that a source that has grown names its measures as it did before.
        firsts = {name: values.is_not_null().arg_true().first() for name, values in measures.items()}
        others = (name for name, first in firsts.items() if first is not None and name not in self._aims)
        names = [*self._aims, *sorted(others, key=lambda name: (firsts[name], name))]
        values = np.empty((len(rows), len(names)))
        for place, name in enumerate(names):
            values[:, place] = measures[name].to_numpy()
        compared = values[:, [name not in self.source.uncompared for name in names]]
        rows, standings = judged(self.source, rows, compared)
        named = pl.DataFrame({"position": range(1, len(names) + 1), "name": [self._shown[n] for n in names]})
        tables: Tables = {events.Named: named}
        tables |= _candidates(rows, values) | _calls(rows) | _outcomes(self.source, rows)
        tables |= {kind: pl.DataFrame(columns, nan_to_null=True) for kind, columns in standings.items()}
        if {"idea", "outcome", "detail"} & set(self.source.candidates.columns):
            tables[Judged] = _results(rows)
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
        charged=pl.col("origin") == "draw",
    )
    return {events.Drawn: drawn, events.Kept: rows.select("id", "data").drop_nulls()}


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
        answer=pl.when(pl.col("cost").is_finite())
        .then(pl.struct("reply", "tokens", "error", "cost").struct.json_encode())
        .otherwise(pl.struct("reply", "tokens", "error").struct.json_encode()),
        seconds="call_s",
    )
    return {events.Answered: calls, events.Called: calls}


def _results(rows: pl.DataFrame) -> pl.DataFrame:
    made_nothing = pl.col("error").is_not_null() & pl.col("data").is_null()
    outcome = pl.when(made_nothing).then(pl.lit("no-reply")).when("failed").then(pl.lit("crash"))
    return rows.filter(pl.col("origin") != "copy").with_columns(
        improvement="idea",
        phase=pl.when(pl.col("origin") == "seed").then("origin").otherwise(pl.lit("fitness")),
        outcome=pl.coalesce("outcome", outcome, pl.lit("scored")),
        detail=pl.coalesce("detail", "error").str.tail(_DETAIL_CHARS),
        **dict.fromkeys(("games", "wins", "losses"), 0),
    )


def _outcomes(source: SourceRun, rows: pl.DataFrame) -> Tables:
    epoch = pl.col("epoch").fill_null(0)
    scored = rows.select("round", epoch, "id", score="evaluator").filter(pl.col("score").is_finite())
    rounds = rows.group_by("round").agg(epoch.max(), pl.col("elapsed_s").max()).sort("round")
    return {
        events.Admitted: rows.select("round", "id", "reward", "admitted").filter("admitted"),
        events.Evicted: rows.select("id", round="evicted_round").drop_nulls(),
        events.Scored: scored.with_row_index("check_number"),
        # Where there is an evaluator, the views choose by its scores.
        events.Chosen: _chosen(source, rows).filter(scored.is_empty()),
        events.Folded: rounds.with_columns(pl.col("elapsed_s").cum_max()),
    }


def _chosen(source: SourceRun, rows: pl.DataFrame) -> pl.DataFrame:
    """Each new best in turn, and last the source's own if that has lost its score."""
    loss = pl.when(pl.col("admitted") | (not source.best_is_admitted)).then("loss")
    at_worst = loss + (0.5 / pl.lit(10.0).pow("decimals")).fill_null(0)
    leads = at_worst < at_worst.cum_min().forward_fill().shift().fill_null(np.inf)
    is_own = (pl.col("source_id") == pl.lit(source.best, pl.String)) & pl.col("loss").is_null()
    sign = -1 if source.goal and source.goal.higher_is_better else 1
    scores = rows.select("round", "id", score=pl.col("loss") * sign, leads=leads, own=is_own)
    return pl.concat([scores.filter("leads"), scores.filter("own")])


def _missing(source: SourceRun, rows: pl.DataFrame) -> Counter[str]:
    is_draw, made = pl.col("origin") == "draw", ~pl.col("failed")
    lacks = {
        "attempts whose parent is not known": is_draw & pl.col("parent_id").is_null(),
        "candidates whose second parent is not known": pl.col("donor").is_not_null()
        & pl.col("donor_id").is_null(),
        "attempts of which it is not known whether they changed anything": is_draw
        & pl.col("verdict").is_null(),
        "attempts that do not name the operator that made them": is_draw & pl.col("operator").is_null(),
        "attempts that do not say whether they were kept": is_draw & pl.col("admitted").is_null(),
        "candidates with no code or other content": made & pl.col("data").is_null(),
        "candidates with only rounded measures": pl.col("decimals").is_not_null(),
    }
    if source.goal is not None:
        name = str(source.goal.names[0])
        lacks[f"candidates with no {name}"] = ~pl.lit(source.measures[name].is_finite().fill_null(False))
    return source.missing + Counter(
        rows.select(test.sum().alias(w) for w, test in lacks.items()).row(0, named=True)
    )


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)[1:-1]
