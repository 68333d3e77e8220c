"""The headers in which providers tell a client how much of its rate limit is left. Gemini has none."""

from harness.providers.parts import Api

_COUNTS = {
    ("requests", "limit"): "500",
    ("requests", "remaining"): "487",
    ("tokens", "limit"): "2000000",
    ("tokens", "remaining"): "1940000",
}
_NAMES: dict[Api, str] = {
    "openai-chat": "x-ratelimit-{measure}-{unit}",
    "openai-responses": "x-ratelimit-{measure}-{unit}",
    "anthropic-messages": "anthropic-ratelimit-{unit}-{measure}",
}


def quota_headers(api: Api) -> dict[str, str]:
    """The same counts in every API."""
    if api not in _NAMES:
        return {}
    return {_NAMES[api].format(unit=unit, measure=measure): count for (unit, measure), count in _COUNTS.items()}
