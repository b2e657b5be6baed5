"""Imported texts on their way into a store: without secrets, and with a fingerprint for each content."""

import json
from functools import cache

import polars as pl

from evstore.problems import plain
from evstore.problems.code.editing.screen import examine_file
from evstore.rules.fingerprints import verbatim
from evstore.secrets import Secrets

_SHORTEST_KEY_BYTES = 8


def hidden(texts: pl.Series, secrets: Secrets) -> pl.Series:
    distinct = texts.filter(texts.str.len_bytes() >= _SHORTEST_KEY_BYTES).unique()
    # Nearly always there is nothing to hide, which one pass over all the text shows.
    if secrets.find(distinct.str.join("\n").item()) is None:
        return texts
    return texts.replace(distinct, pl.Series([secrets.hide(text) for text in distinct]))


def stored(rows: pl.DataFrame, secrets: Secrets, suffix: str | None) -> pl.DataFrame:
    """`data`, `size` and `fingerprint` for rows whose `content` is already hidden, and their `files` not."""
    if rows["content"].null_count() == rows["files"].null_count() == len(rows):
        return rows.with_columns(
            data=pl.lit(None, pl.Binary), size=pl.lit(None, pl.Int64), fingerprint=pl.lit(None, pl.Int64)
        )

    @cache
    def mark(text: str) -> int:
        if suffix not in (None, ".py") and (meaning := file_mark(f"main{suffix}", text)) != verbatim(text):
            return plain.hashed(meaning.encode())
        return plain.mark_of(text, plain.encode(text))

    @cache
    def file_mark(name: str, text: str) -> str:
        return examine_file(name, text.encode(), languages=True)[0]

    def of_one(content: str | None, files: str | None) -> tuple[bytes | None, int | None]:
        if files is None:
            return (None, None) if content is None else (plain.encode(content), mark(content))
        texts = {name: secrets.hide(text) for name, text in json.loads(files).items()}
        return plain.encode(texts), plain.hashed(
            plain.encode({name: file_mark(name, t) for name, t in texts.items()})
        )

    data, marks = zip(*map(of_one, rows["content"], rows["files"]), strict=True)
    rows = rows.with_columns(
        data=pl.Series(data, dtype=pl.Binary), fingerprint=pl.Series(marks, dtype=pl.Int64)
    )
    return rows.with_columns(size=pl.Series([held and plain.size(held) for held in data], dtype=pl.Int64))


def suffix_of(contents: pl.Series) -> str:
    """What the first content looks like."""
    text = next(iter(contents.drop_nulls().head(1)), "")
    if plain.is_svg(text):
        return ".svg"
    return ".py" if plain.is_python(text) else ".txt"
