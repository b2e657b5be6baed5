"""A number, from the forms in which libraries hand one out."""

import math
from array import array
from typing import Any

from evstore.errors import BadInput


def number(value: Any, what: str) -> float:
    """None is NaN. It may be alone in a tuple, list, array or tensor. Unlike `float`, it takes no text."""
    if type(value) is float:
        return value
    found = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    if hasattr(found, "as_py") or hasattr(found, "to_list"):
        found = found.as_py() if hasattr(found, "as_py") else found.to_list()
    if isinstance(found, list | tuple):
        if len(found) > 1:
            raise BadInput(f"{what} must be one number, and has {len(found)}. Give each a name of its own.")
        return number(found[0], what) if found else math.nan
    if found is None or type(found).__name__ == "NAType":
        return math.nan
    try:
        return float(array("d", [found])[0])
    except OverflowError:
        return math.inf if found > 0 else -math.inf
    except (TypeError, ValueError):
        raise BadInput(f"{what} must be a number or None, not {value!r}.") from None
