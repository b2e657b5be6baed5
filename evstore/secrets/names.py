"""Which names stand for a secret, and which values under them are plainly none."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Literal

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_OWNERS = (
    "api|access|secret|private|priv|auth|oauth|bearer|refresh|session|client|app|account|service|storage|master"
    "|admin|licen[sc]e|signing|encryption|subscription|bot|llm|openai|anthropic|claude|gemini|google|azure"
    "|aws|github|gh|gitlab|hf|hub|wandb|slack|openrouter"
)
_SURE = re.compile(
    rf"(password|passwd|passphrase|passcode|\bsecret( value)?|\bauthorization|\bcredential"
    rf"|\b({_OWNERS}) ?(key|token)"
    r"|\b(db|mysql|pg|smtp|mail|redis|admin|user) ?(pwd?|pass))s?$"
)
_POSSIBLE = re.compile(
    r"password|passwd|api ?key|(token|secret)\b"
    r"|\b(key|token|secret|auth|credential|pwd?|pass|pat|sig|cookie)s?\b"
)
_HARMLESS = re.compile(
    r"\b(cache|sort|primary|foreign|partition|group|index|lookup|hash|object|run|public|pub|random|p?rng|gpg"
    r"|idempotency|eos|bos|eot|pad|unk|sep|cls|mask|stop|start|end|special|max|min|num) (key|token)s?$"
    r"|\b(file|path|dir|name|id|env|var|url|type|sock|column|field|length|size)s?$|^(old ?)?pwd$|public key"
)
_LABELLING = re.compile(r"(?<!api)(?<!api_)(keys?|pass|sig)$")
_ALL_SECRET = re.compile(r"(key|token|secret|password)s$")
_PLACEHOLDER = re.compile(
    r"(sk-)?(|none|null|nil|true|false|yes|no|on|off|auto|default|empty|unset|unused|dummy|fake|test|local"
    r"|anything|ollama|lm-studio|placeholder|redacted|change_?me|tiger|foo|bar"
    r"|(my.?)?(pass(wd|word|phrase)?|pwd?|secret|token|(api.?)?key)|.*\.\.\."
    r"|not?[ _-].*|your[ _-].*|[x*.#-]+)"
    r"|\$\{.*\}|\$\(.*\)|(?-i:\$[A-Z_]+)|\{.*\}|<.*>|\[.*\]|%(\(\w+\))?s|%\w+%",
    re.IGNORECASE,
)
_PIECE = re.compile(r"[A-Za-z0-9]+")
_LONG_PIECE = re.compile(r"[A-Za-z0-9]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PLAIN_PIECE = re.compile(
    r".{1,4}|\d{1,8}|\d{0,3}([A-Z]{1,15}|[A-Z]{0,5}[a-z]{1,15}(\d{0,3}[A-Z][a-z]{2,15})*)(\d{1,4}[a-zA-Z]?)?"
)
_MODEL_KEY = re.compile(
    r"API_?(KEY|TOKEN)|^(OPENAI|AZURE_OPENAI|ANTHROPIC|CLAUDE|CODEX|COPILOT|GEMINI|OPENROUTER|MISTRAL|GROQ|LLM"
    r"|DEEPSEEK|XAI|COHERE|TOGETHER|LITELLM|HF|HUGGING_?FACE|AWS_BEARER)\w*_(KEY|TOKEN|SECRET|HEADERS)(_|$)"
    r"|^AWS_BEARER_TOKEN",
    re.IGNORECASE,
)


def words_of(name: str) -> str:
    """Such as `api key` for `apiKey`, `API_KEY` or `--api-key`."""
    return " ".join(_WORD.findall(name[-100:])).lower()


@lru_cache(maxsize=4096)
def certainty(name: str) -> Literal["sure", "possible"] | None:
    """`api_key` surely names a secret. `key` and `token` often name other things."""
    words = words_of(name)
    if _HARMLESS.search(words):
        return None
    return "sure" if _SURE.search(words) else "possible" if _POSSIBLE.search(words) else None


def is_secret_name(name: str) -> bool:
    """Whether a variable, setting or column of this name may hold a secret. `is_secret` says if it does."""
    return certainty(name) is not None


def is_secret(name: str, value: str) -> bool:
    """Whether `value` is a secret, given that it is the whole value of the variable or setting `name`."""
    kind, value = certainty(name), value.strip()
    if kind is None or is_placeholder(value):
        return False
    if kind == "possible":
        bare = value.removeprefix("Bearer ")
        is_one_word = len(bare) >= 8 and bare.isascii() and " " not in bare
        # Settings are full of `split_key = "fold3of10seed42"`. Variables of the environment are not.
        is_label = bool(_LABELLING.search(name)) and bare.islower() and not is_long_and_random(bare)
        return is_one_word and not is_label and is_random(bare)
    points_elsewhere = value.startswith(("/", "./", "~/")) or (value.isupper() and is_secret_name(value))
    return is_random(value) or not points_elsewhere


def is_secret_within(above: str, name: str, value: str) -> bool:
    """Whether it is a secret for standing, under any `name`, somewhere below the setting `above`."""
    if _HARMLESS.search(words_of(name)) or not is_secret(above, value):
        return False
    # All that `api_keys` holds is secret, but `credentials` also holds a user and a region.
    is_named = is_secret_name(name) or bool(_ALL_SECRET.search(words_of(above)))
    return is_random(value) or (is_named and certainty(above) == "sure")


def is_placeholder(value: str) -> bool:
    """Whether it stands where a secret would, as `EMPTY`, `${KEY}` and `your-key-here` do."""
    return len(value) < 200 and bool(_PLACEHOLDER.fullmatch(value))


def is_random(value: str) -> bool:
    """Whether some part of it is neither a word nor a small number, unlike those of `top1_accuracy`."""
    return any(
        len(piece) > 64 or not _PLAIN_PIECE.fullmatch(piece)
        for piece in _PIECE.findall(value)
        if piece.strip("xX0")
    )


def long_random_pieces(value: str) -> list[str]:
    """Its parts that could be a key by themselves."""
    return list(filter(is_random, _LONG_PIECE.findall(value)))


def is_long_and_random(value: str) -> bool:
    """Whether it has a part that could be a key by itself."""
    return bool(long_random_pieces(value))


def is_distinctive(value: str) -> bool:
    """Whether it can be hidden wherever it stands. To hide the password `postgres` so would mangle text."""
    return len(value) >= 12 or (len(value) >= 8 and not value.isalpha() and not value.isdigit())


def without_model_keys(environment: Mapping[str, str], names: Collection[str] = ()) -> dict[str, str]:
    """The environment less every model key, under its usual name, one of `names` or any other."""
    named = {
        name: environment[name].strip() for name in environment if name in names or _MODEL_KEY.search(name)
    }
    keys = [value for name, value in named.items() if is_distinctive(value) and not is_placeholder(value)]
    return {
        name: value
        for name, value in environment.items()
        if name not in named
        and not any(key in value for key in keys)
        and not (name == "OPENAI_BASE_URL" and re.search("[@?]", value))
    }
