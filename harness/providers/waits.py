"""How providers tell a client of its rate limit: what is left of it, and how long to wait."""

import math
from datetime import UTC, datetime
from email.utils import format_datetime
from typing import Literal

from harness.providers.errors import Wording
from harness.providers.parts import Api, Json

WaitInBody = Literal["words", "retry_delay", "resets_in_seconds", "resets_at"]
WaitForm = Literal[
    WaitInBody,
    "retry-after",
    "retry-after-date",
    "retry-after-ms",
    "x-ratelimit-reset",
    "anthropic-ratelimit-reset",
    "anthropic-ratelimit-unified",
    "x-codex-reset-at",
]

_UNSPENT_SECONDS = 3000
"""A form with several windows also reports one that is not used up. It resets this much later, and is no wait."""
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


def with_wait(wording: Wording, form: WaitForm, now: float, seconds: int) -> Wording:
    """`now` is in Unix time. A moment is rounded up, so that whoever waits for it is not early."""
    end = math.ceil(now + seconds)
    if form == "words":
        return wording._replace(message=f"{wording.message} Please try again in {seconds}.0s.")
    fields: dict[str, Json] = {
        "retry_delay": {
            "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}]
        },
        "resets_in_seconds": {"resets_in_seconds": seconds},
        "resets_at": {"resets_at": end},
    }
    if form in fields:
        return wording._replace(fields=wording.fields | fields[form])
    return wording._replace(headers=_headers(form, seconds, end))


def _headers(form: WaitForm, seconds: int, end: int) -> dict[str, str]:
    later = end + _UNSPENT_SECONDS
    match form:
        case "retry-after-date":
            return {"retry-after": format_datetime(datetime.fromtimestamp(end, UTC), usegmt=True)}
        case "retry-after-ms":
            return {"retry-after-ms": str(seconds * 1000)}
        case "x-ratelimit-reset":
            return {
                "x-ratelimit-remaining-requests": "0",
                "x-ratelimit-reset-requests": _duration(seconds),
                "x-ratelimit-remaining-tokens": "9000",
                "x-ratelimit-reset-tokens": _duration(seconds + _UNSPENT_SECONDS),
            }
        case "anthropic-ratelimit-reset":
            return {
                "anthropic-ratelimit-requests-remaining": "0",
                "anthropic-ratelimit-requests-reset": _timestamp(end),
                "anthropic-ratelimit-tokens-remaining": "9000",
                "anthropic-ratelimit-tokens-reset": _timestamp(later),
            }
        case "anthropic-ratelimit-unified":
            return {
                "anthropic-ratelimit-unified-5h-utilization": "1.0",
                "anthropic-ratelimit-unified-5h-reset": str(end),
                "anthropic-ratelimit-unified-7d-utilization": "0.4",
                "anthropic-ratelimit-unified-7d-reset": str(later),
            }
        case "x-codex-reset-at":
            return {
                "x-codex-primary-used-percent": "100",
                "x-codex-primary-reset-at": str(end),
                "x-codex-secondary-used-percent": "40",
                "x-codex-secondary-reset-at": str(later),
            }
    # Retry-After wins over a window that is spent.
    return {
        "retry-after": str(seconds),
        "x-ratelimit-remaining-tokens": "0",
        "x-ratelimit-reset-tokens": _duration(seconds + _UNSPENT_SECONDS),
    }


def _duration(seconds: int) -> str:
    return f"{seconds // 60}m{seconds % 60}s" if seconds >= 60 else f"{seconds}s"


def _timestamp(moment: int) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def quota_headers(api: Api) -> dict[str, str]:
    """The API's headers on rate limits, if it has any. Their counts are the same in every API."""
    if api not in _NAMES:
        return {}
    return {_NAMES[api].format(unit=unit, measure=measure): count for (unit, measure), count in _COUNTS.items()}
