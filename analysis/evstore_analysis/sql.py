"""The package's SQL files."""

from importlib.resources import files
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from evstore import Store

_answers: WeakKeyDictionary[Store, dict[tuple[str, str], pl.DataFrame]] = WeakKeyDictionary()


def source(folder: str, name: str) -> tuple[str, str]:
    """What a file's first comment says, and its query."""
    header, _, select = (
        (files("evstore_analysis") / folder / f"{name}.sql").read_text("utf-8").partition("\n\n")
    )
    return header.removeprefix("-- "), select.strip()


def query(store: Store, name: str, **parameters: Any) -> pl.DataFrame:
    """A store is a snapshot, so an answer holds for as long as it lives. Several charts share theirs."""
    answers, key = _answers.setdefault(store, {}), (name, repr(parameters))
    if key not in answers:
        answers[key] = store.sql(source("queries", name)[1], parameters or None)
    return answers[key]
