"""Listed prices, from the table that comes with genai-prices. Nothing is downloaded."""

from contextlib import suppress
from functools import cache
from typing import Annotated
from urllib.parse import urlsplit

import msgspec

Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**12)]

_ONLY_SOLD = ("gpt-3", "gpt-4", "gpt-5", "gpt-6", "chatgpt", "o1", "o3", "o4", "claude", "gemini", "grok")
"""Behind an unknown address these are resold at their maker's price. Any other may run there for nothing."""


def listed_price(url: str, model: str, read: int, written: int, cached: int = 0) -> float | None:
    """The dollars that `model` at `url` charges for these tokens, or None if that is not listed."""
    if (listing := _listing(url, model)) is None:
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=read, output_tokens=written, cache_read_tokens=min(cached, read))
    return float(calc_price(usage, listing[1], provider_id=listing[0]).total_price)


@cache
def _listing(url: str, model: str) -> tuple[str, str] | None:
    """The provider, and its name for the model."""
    name = model.rpartition("/")[2]
    if urlsplit(url).scheme != "https" and not name.startswith(_ONLY_SOLD):
        return None  # spares a local server the import
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=1, output_tokens=1)
    with suppress(LookupError):
        return calc_price(usage, model, provider_api_url=url).provider.id, model
    with suppress(LookupError):
        if name.startswith(_ONLY_SOLD):
            return calc_price(usage, name).provider.id, name
    return None
