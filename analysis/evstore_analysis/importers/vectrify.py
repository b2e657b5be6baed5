"""A vectrify run folder: `lineage.csv`, the drawings in `nodes/`, `stats.csv` and `search.log`."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import polars as pl

from evstore.errors import BadInput
from evstore.importing import Goal, SourceRun
from evstore_analysis.importers import cells
from evstore_analysis.importers.folders import Folder, read_text
from evstore_analysis.importers.reading import parse_csv
from evstore_analysis.importers.roles import plain

_READERS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "id": cells.counts,
    "parent": cells.ids,
    "secondary_parent": cells.ids,
    "epoch": cells.counts,
    "score": cells.numbers,
    "summary": cells.words,
    "evicted": cells.ids,
}
_HEADER = b"id,parent,secondary_parent,epoch,score,"
_NODE_FILE = re.compile(r"[^_]+_(\d+)\.(svg|dot|typ)")
_REJECTED = re.compile(r"\[(LLM\S* )?REJECTED\] node=(\d{1,18}) score=(\S+)")
_INVALID = re.compile(r"\[LLM\S* INVALID\] task=(\d+)")
_TOTALS = ("elapsed", "pool_rejected_count", "invalid_count")
_ROUND_NODES = 100


def recognises(path: Path) -> bool:
    """A run's folder, or its `lineage.csv`."""
    if not path.is_file():
        return bool(Folder(path).files("lineage.csv"))
    with path.open("rb") as file:
        return path.name == "lineage.csv" and file.read(len(_HEADER)) == _HEADER


def read(path: Path) -> SourceRun:
    folder = Folder(path.parent if path.is_file() else path)
    rows = _lineage("".join(folder.texts("lineage.csv")))
    names = ["score", *(name for name in rows.columns if name not in {*_READERS, "round"})]
    evictions = (
        rows.filter(pl.col("evicted").is_not_null())
        .select("id", evicted_round="round")
        .unique("id", keep="first")
    )
    nodes = rows.filter(pl.col("evicted").is_null()).join(
        evictions, on="id", how="left", maintain_order="left"
    )
    files = {m[1]: file for file in folder.files("nodes/*") if (m := _NODE_FILE.fullmatch(file.name))}
    log = "".join(folder.texts("search.log"))
    is_seed = pl.col("parent").fill_null("0") == "0"
    kept = nodes.select(
        "epoch",
        "round",
        "evicted_round",
        # vectrify writes 0 for a measure that a node lacks. No drawing has a size or complexity of 0.
        *(pl.col(name) if name == "score" else pl.col(name).replace(0.0, None) for name in names),
        source_id=pl.col("id").cast(pl.String),
        parent=pl.when(~is_seed).then("parent"),
        donor=pl.col("secondary_parent").replace("0", None),
        origin=pl.when(is_seed).then(pl.lit("seed")).otherwise(pl.lit("draw")),
        operator=pl.when(~is_seed).then(pl.col("summary").str.strip_prefix("Mutation: ")),
        edit="summary",
        content=pl.Series(
            [read_text(files[str(id)]) if str(id) in files else None for id in nodes["id"]], dtype=pl.String
        ),
        admitted=True,
        failed=pl.col("score").is_infinite(),
        called=pl.col("summary").str.starts_with("llm"),
    )
    dropped = _dropped(log)
    candidates = pl.concat([kept, dropped], how="diagonal_relaxed").sort(
        pl.col("source_id").cast(pl.Int64, strict=False), nulls_last=True, maintain_order=True
    )
    totals = _totals(folder)
    unrecorded = int(totals.get("pool_rejected_count", 0) + totals.get("invalid_count", 0)) - len(dropped)
    return SourceRun(
        name=folder.path.name,
        format="vectrify",
        candidates=candidates.drop(names).with_columns(pl.col("epoch").forward_fill()),
        measures=candidates.select(names),
        goal=Goal.declared("score"),
        no_op="measures",
        suffix=next((file.suffix for file in files.values()), ".svg"),
        status="finished" if "Shutting down workers" in log or "Search started" not in log else None,
        elapsed_s=totals.get("elapsed"),
        configs=[log],
        missing=+Counter({"rejected or invalid attempts that vectrify only counted": unrecorded}),
    )


def _columns(text: str) -> dict[str, pl.Series]:
    """Those of a CSV file, less the half of a line that a killed run may have left."""
    rest, _, last = text.rpartition("\n")
    whole = text if last.count(",") >= text.partition("\n")[0].count(",") else rest
    return {plain(column.name): column for column in parse_csv(whole)}


def _lineage(text: str) -> pl.DataFrame:
    """Nodes, and between them evictions, which have only an id and `evicted`."""
    given = _columns(text)
    if lacking := sorted(_READERS.keys() - given.keys()):
        raise BadInput(f"Its lineage.csv has no column {lacking[0]}, so vectrify 0.1 did not write it.")
    rows = pl.DataFrame({name: reader(given.pop(name)) for name, reader in _READERS.items()})
    given.pop("content_md5", None)
    rows = rows.with_columns(**{n: cells.numbers(c) for n, c in given.items() if cells.is_numeric(c)})
    rows = rows.filter(pl.col("id").is_not_null())
    node = pl.when(pl.col("evicted").is_null()).then("id")
    stretch = pl.struct(pl.col("epoch").forward_fill(), node.forward_fill() // _ROUND_NODES)
    return rows.with_columns(round=stretch.rle_id())


def _dropped(log: str) -> pl.DataFrame:
    """The draws that only the log tells of. It names neither their parents nor their drawings."""
    rejected = [(node, score, bool(model), False) for model, node, score in _REJECTED.findall(log)]
    invalid = [(f"task-{task}", None, True, True) for task in _INVALID.findall(log)]
    kinds = {"source_id": pl.String, "score": pl.String, "called": pl.Boolean, "failed": pl.Boolean}
    return pl.DataFrame([*rejected, *invalid], kinds, orient="row").with_columns(
        pl.col("score").cast(pl.Float64, strict=False),
        origin=pl.lit("draw"),
        operator=pl.when("called").then(pl.lit("llm edit")),
        admitted=False,
    )


def _totals(folder: Folder) -> dict[str, float]:
    """The last of each running total in `stats.csv`."""
    text = folder.text("stats.csv") or ""
    try:
        given = _columns(text) if text.strip() else {}
        totals = {name: cells.numbers(given[name]).drop_nulls() for name in _TOTALS if name in given}
    except BadInput as error:
        raise BadInput(f"Its stats.csv cannot be read, so mend it or move it away. {error}") from None
    return {
        name: values.filter(values.is_finite())[-1]
        for name, values in totals.items()
        if values.is_finite().any()
    }
