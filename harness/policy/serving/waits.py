"""The forms in which a backend names a wait. Each is read as seconds from now, and what cannot be read is none."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from harness.policy.wire.error_body import ErrorBody

MAX_NAMED_WAIT_SECONDS = 31 * 24 * 3600
"""No window is longer than a month."""

_UNITS = {"ms": 0.001, "millisecond": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_UNITS |= {"h": 3600, "hour": 3600, "d": 86400, "day": 86400}
_AMOUNT = re.compile(rf"([0-9]{{1,12}}(?:\.[0-9]{{1,12}})?) ?({'|'.join(_UNITS)})s?(?![a-z])")
_DURATION = re.compile(rf"(?:{_AMOUNT.pattern}(?:,? (?:and )?)?){{1,4}}")
_TRY_AGAIN = re.compile(rf"(?:try again|retry) (?:in|after) ({_DURATION.pattern})")
_REGAIN_ACCESS = re.compile(r"regain access on ([0-9-]{10}) at ([0-9:]{5}) utc")

_EARLIEST_UNIX_TIME = 1e9


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    if (milliseconds := number_in(headers.get("retry-after-ms", ""))) is not None:
        return _bounded(milliseconds / 1000)
    value = headers.get("retry-after", "")
    seconds = number_in(value)
    if seconds is None and value:
        seconds = _until_http_date(value, now)
    return None if seconds is None else _bounded(seconds)


def wait_in(error: ErrorBody, now: float) -> float | None:
    """A span comes before a time, since the backend's clock may differ from ours."""
    try_again = _TRY_AGAIN.search(error.text)
    regain = _REGAIN_ACCESS.search(error.text)
    waits = still_ahead(
        [
            _duration(error.waits.get("retryDelay", "")),
            number_in(error.waits.get("resets_in_seconds", "")),
            until_reset(error.waits.get("resets_at", ""), now),
            _duration(try_again[1]) if try_again else None,
            until_reset(f"{regain[1]}T{regain[2]}Z", now) if regain else None,
        ]
    )
    return waits[0] if waits else None


def until_reset(value: str, now: float) -> float | None:
    """Providers give a span, a date, or a Unix time in seconds or milliseconds."""
    number = number_in(value)
    if number is None:
        return _duration(value) or _until_iso_date(value, now)
    if number >= _EARLIEST_UNIX_TIME * 1000:
        return number / 1000 - now
    return number - now if number >= _EARLIEST_UNIX_TIME else number


def _until_iso_date(value: str, now: float) -> float | None:
    try:
        return _until(datetime.fromisoformat(value), now)
    except (ValueError, OverflowError):
        return None


def _until_http_date(value: str, now: float) -> float | None:
    from email.utils import parsedate_to_datetime  # It is slow to import, and seldom needed.

    try:
        return _until(parsedate_to_datetime(value), now)
    except (ValueError, OverflowError, IndexError):
        return None


def _until(moment: datetime, now: float) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now


def _duration(value: str) -> float | None:
    if not _DURATION.fullmatch(value):
        return None
    return sum(float(amount) * _UNITS[unit] for amount, unit in _AMOUNT.findall(value))


def number_in(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def still_ahead(waits: Iterable[float | None]) -> list[float]:
    return [_bounded(wait) for wait in waits if wait is not None and wait > 0]


def _bounded(seconds: float) -> float:
    return min(max(seconds, 0), MAX_NAMED_WAIT_SECONDS)
