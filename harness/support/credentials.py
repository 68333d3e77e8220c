"""Knows a credential by the name of its field, or by its form inside a text."""

import re
from functools import lru_cache
from typing import Any

_NAME = re.compile(
    r"secret|passw|passphrase|credential|cookie|apikey|connection_?string|(access|auth|refresh|session)token"
    r"|(^|_)(tokens?|key|(api|access)_keys|o?auth|authorization|authentication|bearer|jwt|pwd|sas|dsn|headers)(_|$)"
    r"|^(server_url|mcp_servers)$"
)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")
_OF_THE_APIS = ("prompt_cache_key", "continuationToken", "continuation_token", "fallback_credit_token")
_HOLD_A_TOKEN = ("resumption", "fallback_credit_token")

_GONE = "REDACTED"
_FORM = re.compile(
    r"(?<=://)[^\s/@\"']++(?=@)"
    r"|(?<=Bearer )[\w.~+/=-]{16,}"
    r"|(?<![\w+/-])((sk-|gsk_|hf_|xai-|gh[opsu]_|github_pat_|xox[abp]-|AIza|ya29\.)[\w.-]{16,}"
    r"|A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,}+\.eyJ[\w-]++\.[\w-]+)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(-----END [A-Z ]*PRIVATE KEY-----|(?=\")|\Z)"
)
_IN_A_QUERY = re.compile(r"(?P<before>[?&](?P<name>[\w.-]++)=)[^\s&#\"'\\]+")
_IN_JSON = re.compile(r'(?P<before>"(?P<name>[\w.-]++)"\s*+:\s*+")(?:[^"\\]|\\.)++')


def holds_credential(fields: dict[str, Any], name: str, parent: str) -> bool:
    """`parent` is the name of the field that `fields` is in."""
    value = fields[name]
    if name == "value" and isinstance(label := fields.get("name"), str):
        name = label
    is_count = isinstance(value, int | float) and "token" in name.lower()
    is_schema = parent in ("properties", "$defs", "definitions") and isinstance(value, dict)
    is_state = name in _OF_THE_APIS or (name == "token" and parent in _HOLD_A_TOKEN)
    return _is_credential_name(name) and not (is_count or is_schema or is_state or isinstance(value, bool))


def redacted(text: str) -> str:
    text = _IN_A_QUERY.sub(lambda found: _assignment(found, "sig", "signature"), _FORM.sub(_GONE, text))
    return _IN_JSON.sub(_assignment, text)


def _assignment(found: re.Match[str], *also_endings: str) -> str:
    is_secret = _is_credential_name(found["name"]) or found["name"].lower().endswith(also_endings)
    return found["before"] + _GONE if is_secret else found[0]


@lru_cache(maxsize=1024)
def _is_credential_name(name: str) -> bool:
    return bool(_NAME.search(_WORD_BREAK.sub("_", name).lower()))
