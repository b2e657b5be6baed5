"""For both task formats: reading a small file into a typed struct, with errors that name the key."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from evstore.errors import BadInput

T = TypeVar("T")

MAX_TASK_FILE_KB = 256
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


def read_small(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TASK_FILE_KB * 1024 + 1)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_TASK_FILE_KB * 1024:
        raise BadInput(f"{path} is over {MAX_TASK_FILE_KB} kB, the limit for a task's settings.")
    return data


def typed(values: Any, kind: type[T], path: Path) -> T:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        cause = re.sub(r"^Object missing required field (.*)", r"\1 is missing", cause)
        cause = cause.replace("`object", "`table").replace(" | null", "")
        cause = re.sub(r"^Invalid enum value", 'Expected `int` or "auto", got', cause)
        where = f"{path}: `{key}" if key else str(path)
        raise BadInput(f"{where}: {cause[0].lower()}{cause[1:]}. Mend it and run again.") from None


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    matches = get_close_matches(word.lower().replace("-", "_"), list(known), 1, cutoff)
    return matches[0] if matches else None
