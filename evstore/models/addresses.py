"""Where each model's calls go, and with which key. Only the user says so, never a file or a store."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from evstore.errors import BadInput
from evstore.secrets import is_secret, is_secret_name

OPENAI = "https://api.openai.com/v1"
KEY = "OPENAI_API_KEY"

Given = str | Sequence[str] | Mapping[str, str] | None
"""One value for all models, one for each in order, or values by model: as a mapping or as `MODEL=VALUE`."""

_FOR_A_MODEL = re.compile(r"((?:(?!://)[^=])+)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    key_name: str | None
    key: str = field(repr=False)

    @property
    def base(self) -> str:
        """Without its query, and without the path of the call itself, which people often paste with it."""
        url = urlsplit(self.url)
        return f"{url.scheme}://{url.netloc}{url.path.rstrip('/').removesuffix('/chat/completions')}"

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query, keep_blank_values=True))

    @property
    def headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": "evstore"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        if self.key and "api-version" in self.query:  # Azure
            headers["api-key"] = self.key
        accounts = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
        if self.key_name == KEY:
            headers |= {header: os.environ[name] for header, name in accounts.items() if os.environ.get(name)}
        return headers

    @property
    def shown(self) -> str:
        """Without the parts that can hold a key."""
        shown = re.sub(r"(?<=://)[^/]*@", "", self.base)
        return "/".join("..." if part in self.secrets else part for part in shown.split("/"))

    @property
    def secrets(self) -> list[str]:
        """The key and those in the address, in each form that a server may echo."""
        url = urlsplit(self.url)
        found = [self.key, unquote(url.password or url.username or "")]
        found += [part for part in url.path.split("/") if len(part) >= 20 and is_secret("key", part)]
        for name, _, value in (pair.partition("=") for pair in url.query.split("&")):
            if is_secret_name(name) or is_secret("key", value):
                found += [value, unquote(value), self.query.get(name, "")]
        return [form for value in found if len(value) > 3 for form in {value, quote(value, safe="")}]


def own_address(base_url: Given) -> bool:
    """Whether the user chose a server."""
    return bool(base_url or os.environ.get("OPENAI_BASE_URL"))


def key_names(key_env: Given) -> tuple[str, ...]:
    return tuple(value for _, value in _pairs(key_env))


def flags(flag: str, given: Given) -> list[str]:
    pairs = [(model, value) for model, value in _pairs(given) if not Address(value, None, "").secrets]
    return [word for model, value in pairs for word in (flag, f"{model}={value}" if model else value)]


def addresses(models: Sequence[str], base_url: Given, key_env: Given) -> dict[str | None, Address]:
    """By model. With no `models`, the one address is under None."""
    urls, names = _by_model(base_url, models, "--base-url"), _by_model(key_env, models, "--key-env")
    found: dict[str | None, Address] = {}
    for model in models or (None,):
        url = _checked(urls.get(model) or urls.get(None) or os.environ.get("OPENAI_BASE_URL") or OPENAI)
        at_openai = urlsplit(url).hostname == urlsplit(OPENAI).hostname
        name = names.get(model) or names.get(None)
        if name is not None and not (name.isidentifier() and os.environ.get(name, "").strip()):
            raise BadInput(
                "--key-env takes the name of an environment variable that holds a key, and this one is not "
                "set. Write, for example: export GROQ_API_KEY=..., and then --key-env GROQ_API_KEY."
            )
        # One provider's key is not sent to the server of another's model.
        if name is None and (at_openai or model is None or model not in urls):
            name = KEY
        key = os.environ.get(name, "").strip() if name else ""
        if at_openai and not key:
            raise BadInput(f"--model needs a key in {KEY}, or --base-url for a server of your own.")
        if not (key.isascii() and key.isprintable()):
            raise BadInput(f"{name} holds a character that no key has. Set it again.")
        found[model] = Address(url, name, key)
    return found


def _pairs(given: Given) -> list[tuple[str | None, str]]:
    if isinstance(given, Mapping):
        return list(given.items())
    values = [given] if isinstance(given, str) else given or ()
    matches = ((_FOR_A_MODEL.fullmatch(value), value.strip()) for value in values)
    return [(match[1].strip(), match[2].strip()) if match else (None, value) for match, value in matches]


def _by_model(given: Given, models: Sequence[str], flag: str) -> dict[str | None, str]:
    pairs, models = _pairs(given), list(dict.fromkeys(models))
    if len(set(pairs)) > 1 and len(pairs) == len(models) and all(model is None for model, _ in pairs):
        return {model: value for model, (_, value) in zip(models, pairs, strict=True)}
    found = dict(pairs)
    if len(found) < len(set(pairs)):
        raise BadInput(f"{flag} is given twice for one model. Say which each is for: {flag} MODEL=VALUE.")
    if not found.keys() <= {None, *models}:
        raise BadInput(f"{flag} MODEL=VALUE must begin with one of this run's models: {', '.join(models)}.")
    return found


def _checked(address: str) -> str:
    try:
        url = urlsplit(address)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and address.isprintable():
            return address
    except ValueError:
        pass
    raise BadInput("--base-url is not a web address. It should look like http://localhost:8080/v1.")
