"""Keeps keys out of candidates' environments, and out of any text that is stored or shown."""

import os
import re
from collections.abc import Mapping

HIDDEN = "[key]"

_MODEL_KEY = re.compile(
    r"API_?(KEY|TOKEN)|^(OPENAI|AZURE_OPENAI|ANTHROPIC|CLAUDE|CODEX|COPILOT|GEMINI|OPENROUTER|MISTRAL|GROQ"
    r"|DEEPSEEK|XAI|COHERE|TOGETHER|LITELLM|HF|HUGGING_?FACE|AWS_BEARER)\w*_(KEY|TOKEN|SECRET|HEADERS)(_|$)"
    r"|^AWS_BEARER_TOKEN",
    re.IGNORECASE,
)
_OTHER_SECRET = re.compile(r"(^|_)(TOKEN|SECRET|PASSWORD|ACCESS_KEY)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/@\s]+)@")


def _is_real(value: str) -> bool:
    # Local servers take any word for a key ("EMPTY", "anything"). Hiding that word would mangle code.
    return len(value) >= 16 or (len(value) >= 8 and not value.isalpha() and not value.isdigit())


class Keys:
    """The secrets in an environment, found once."""

    def __init__(self, environment: Mapping[str, str] = os.environ, address: str = "") -> None:
        found = {
            value.strip()
            for name, value in environment.items()
            if _MODEL_KEY.search(name) or _OTHER_SECRET.search(name)
        }
        found.update(_URL_PASSWORD.findall(f"{address} {environment.get('OPENAI_BASE_URL', '')}"))
        self._values = sorted(filter(_is_real, found), key=len, reverse=True)

    def scrub(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, HIDDEN)
        return text

    def scrub_bytes(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(os.fsencode(value), HIDDEN.encode())
        return data


def without_model_keys(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment less every model key, under its usual name or any other."""
    keys = {
        value.strip() for name, value in environment.items() if _MODEL_KEY.search(name) and _is_real(value)
    }
    return {
        name: value
        for name, value in environment.items()
        if not _MODEL_KEY.search(name)
        and not any(key in value for key in keys)
        and not (name == "OPENAI_BASE_URL" and _URL_PASSWORD.search(value))
    }
