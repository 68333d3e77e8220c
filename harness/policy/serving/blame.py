"""Whom an error blames, and for how long."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.policy.config import Settings
from harness.policy.wire.facts import Facts
from harness.policy.wire.refusals import Refusal, refusal_in

Kind = Literal["down", "timed_out", "limited", "account", "request", "unexplained"]

_ACCOUNT_IN_A_400 = re.compile("credit balance is too low|API_KEY_INVALID")
_GEMINI_DELAY = re.compile(r'"retryDelay":\s*"([0-9.]+)s"')


class ErrorRule(Settings, frozen=True, kw_only=True):
    """A row of the table of blame. It holds for an error that has all that it names."""

    blames: Annotated[Literal["request", "account", "limit", "backend"], Meta(description="Whose fault it is.")]
    status: Annotated[int | None, Meta(description="The HTTP status.")] = None
    code: Annotated[str, Meta(description="The error's code or type.")] = ""
    words: Annotated[str, Meta(description="Words in the error, in any case.")] = ""


class Diagnosis(Struct, frozen=True, kw_only=True):
    kind: Kind
    wait: float | None = None
    """The seconds that the backend asked for."""
    refusal: Refusal | None = None
    refuses_the_key: bool = False


def diagnose(
    status: int,
    headers: Mapping[str, str],
    body: bytes,
    *,
    is_reported: bool,
    facts: Facts,
    rules: Sequence[ErrorRule],
    now: float,
) -> Diagnosis:
    """An error that `is_reported` inside a 200 has the status that it would have had outside."""
    words = body.decode(errors="replace")
    wait = _wait(headers, words, now)
    refusal = refusal_in(words)
    refuses_the_key = not refusal and (status == 401 or "API_KEY_INVALID" in words)
    return Diagnosis(kind=_kind(status, words, wait), wait=wait, refusal=refusal, refuses_the_key=refuses_the_key)


def _kind(status: int, words: str, wait: float | None) -> Kind:
    if status == 429 or (status in (503, 529) and wait is not None):
        return "limited"
    if status == 408 or status >= 500:
        return "down"
    return "account" if status < 400 or 401 <= status <= 404 or _ACCOUNT_IN_A_400.search(words) else "request"


def _wait(headers: Mapping[str, str], words: str, now: float) -> float | None:
    from email.utils import parsedate_to_datetime  # It is slow to import, and seldom needed.

    readings: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - now,
        lambda: float(_GEMINI_DELAY.findall(words)[0]),
    ]
    for seconds in readings:
        with suppress(LookupError, ValueError, OverflowError):
            if math.isfinite(wait := seconds()):
                return max(wait, 0)
    return None
