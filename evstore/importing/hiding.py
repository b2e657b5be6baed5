"""Keeping keys out of the text that a source brings."""

import os
from collections.abc import Iterable

import polars as pl

from evstore.models.keys import Keys
from evstore.recording.settings import storable

_SHORTEST_KEY_BYTES = 8


class Hider:
    """It hides the source's own keys, those of our environment, and whatever has the look of one."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._keys = Keys({**os.environ, **{f"API_KEY_{n}": key for n, key in enumerate(secrets)}})

    def text(self, text: str) -> str:
        return str(storable({"text": self._keys.scrub(text)})["text"])

    def column(self, texts: pl.Series) -> pl.Series:
        distinct = texts.filter(texts.str.len_bytes() >= _SHORTEST_KEY_BYTES).unique()
        # Nearly always there is nothing to hide, which one pass over all the text shows.
        if self.text(whole := distinct.str.join("\n").item()) == whole:
            return texts
        return texts.replace(distinct, pl.Series([self.text(text) for text in distinct]))
