"""The keys that can be told by their look alone.

Prefixes and lengths follow the rules of gitleaks (github.com/gitleaks/gitleaks, at b58d3f10). Those of Groq,
xAI, Replicate, NVIDIA and LangSmith, and the plain `sk-` that many model servers share, are added.
"""

import re
from collections.abc import Iterator
from functools import cache

from evstore.secrets.names import is_random

_ALNUM, _HEX, _URL_SAFE, _BASE64 = "[A-Za-z0-9]", "[a-f0-9]", r"[\w-]", "[A-Za-z0-9+/=]"

_SHAPES = {
    # prefixes: the alphabet of the rest, and its least length
    "sk-": (_URL_SAFE, 20),
    "hf_|api_org_|r8_|gsk_|xai-|pplx-|ico-": (_ALNUM, 30),
    "nvapi-|lsv2_(?:pt|sk)_|wandb_v1_|github_pat_|HRKU-AA|tk-us-|fo1_|fio-u-|sha256~": (_URL_SAFE, 36),
    "gh[pousr]_|npm_|pnu_|lin_api_|ntn_|glsa_|rdme_|CLOJARS_": (_ALNUM, 32),
    "gl(?:pat|dt|ft|rt|cbt|imt|oas|ptt|soat|ffct|agent)-|GR1348941|sq0atp-": (_URL_SAFE, 20),
    "ops_eyJ|fm[12][ar]?_|bedrock-api-key-": (_BASE64, 100),
    "glc_|sntrys_": (_BASE64, 32),
    "do[opr]_v1_|pul-|rubygems_|sntryu_|sgp_|shp(?:at|ca|pa|ss)_|shippo_(?:live|test)_": (_HEX, 32),
    "[sr]k_(?:live|test|prod)_": (_ALNUM, 16),
    "xox[abeoprs]-|xapp-|PMAK-|xkeysib-": (_URL_SAFE, 20),
    r"SG\.|hv[bs]\.|dp\.pt\.|dt0c01\.|pscale_(?:tkn|oauth|pw)_": (r"[\w.=-]", 40),
    "pypi-AgE": (_URL_SAFE, 50),
    "AGE-SECRET-KEY-1": ("[A-Z0-9]", 58),
    r"hooks\.slack\.com/(?:services|workflows|triggers)/": (_BASE64, 43),
    r"eyJ[\w-]{10,4000}+\.eyJ[\w-]{10,8000}+\.": (_URL_SAFE, 10),
}
_EXACT_SHAPES = {
    # Base64 may hold these prefixes by chance, so the rest must have just this length.
    "AKIA|ASIA|ABIA|ACCA": ("[A-Z0-9]", "16"),
    "LTAI": (_ALNUM, "20"),
    "AIza": (_URL_SAFE, "35"),
    "AKCp": (_ALNUM, "69"),
    "EZ[AT]K": (_ALNUM, "54"),
    "ABSK": (_BASE64, "109,271"),
    "dapi": (_HEX, "32"),
}

_SHORTEST, _BLOB = b"a" * 20, b"a" * 12_000
_KEY_CHARS = bytes(97 if re.match(rb"[\w.+/=~-]", bytes([byte])) else 32 for byte in range(256))
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN[ A-Z0-9]{0,40}PRIVATE KEY(?: BLOCK)?-----"
    rb"(?:[\w+/=\s\\:,]|-(?!-)){64,}+(?:-----END[ A-Z0-9]+-----)?"
)


@cache
def _pattern() -> re.Pattern[bytes]:
    shapes = "|".join(f"(?:{start})({rest}{{{least},}}+)" for start, (rest, least) in _SHAPES.items())
    exact = "|".join(f"(?:{start})({rest}{{{size}}})" for start, (rest, size) in _EXACT_SHAPES.items())
    return re.compile(rf"[ ./=~](?:{shapes}|(?<!/)(?:{exact})(?![\w+/-]))".encode())


def between_blobs(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The parts around any runs that are too long for a key, such as an encoded image, and their offsets."""
    runs, end = data.translate(_KEY_CHARS) if len(data) >= len(_BLOB) else b"", 0
    while (start := runs.find(_BLOB, end)) >= 0:
        yield end, data[end:start]
        if (end := runs.find(b" ", start)) < 0:
            return
    yield end, data[end:]


def keys_in(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each key of a known shape starts and ends. Only long runs of a key's characters are examined."""
    runs = data.translate(_KEY_CHARS)
    end = 0
    while (start := runs.find(_SHORTEST, end)) >= 0:
        end = runs.find(b" ", start)
        end = len(runs) if end < 0 else end
        start += data[start - 1 : start + 1] in (b"\\n", b"\\t")  # an escape in JSON is no part of a word
        for match in _pattern().finditer(b" " + data[start:end]):
            rest = match[match.lastindex or 0].decode()
            is_code = rest.isupper() and rest.isalnum() and len(set(rest)) > 4
            if (is_code or is_random(rest)) and "EXAMPLE" not in rest:
                yield start + match.start(), start + match.end() - 1
    if b"PRIVATE KEY" in data:
        yield from (match.span() for match in _PRIVATE_KEY.finditer(data))
