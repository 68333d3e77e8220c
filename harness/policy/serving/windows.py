"""The headers in which a backend says how much of each window of its quota is left, and when that is reset."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from harness.policy.memory.quotas import MAX_AGE_SECONDS, Window
from harness.policy.serving.waits import number_in, still_ahead, until_reset


class _Gauge(NamedTuple):
    """A header that shows a window's use. The window's name fills in the other headers."""

    header: re.Pattern[str]
    reset: str
    limit: str = ""
    """The header with the whole, where the gauge counts what remains."""
    spent_at: int = 0
    """Its reading when nothing is left, where it counts what is used."""


_GAUGES = (
    _Gauge(re.compile(r"x-ratelimit-remaining(.*)"), "x-ratelimit-reset{}", limit="x-ratelimit-limit{}"),
    _Gauge(
        re.compile(r"anthropic-ratelimit-(.+)-remaining"),
        "anthropic-ratelimit-{}-reset",
        limit="anthropic-ratelimit-{}-limit",
    ),
    _Gauge(re.compile(r"anthropic-ratelimit-(.+)-utilization"), "anthropic-ratelimit-{}-reset", spent_at=1),
    _Gauge(re.compile(r"x-codex-(.+)-used-percent"), "x-codex-{}-reset-at", spent_at=100),
)
_PREFIXES = ("x-ratelimit-remaining", "anthropic-ratelimit-", "x-codex-")
_OF_EVERY_REQUEST = re.compile(r"unified-\d+[hd]|primary|secondary")
"""A subscription's other windows are those of one model, or of what is spent beyond it."""
_REFILL_SECONDS = 60
"""A key's limits refill within a minute."""
_AMPLE = 0.5
"""Such a limit swings with every request, which says nothing until it runs low."""
_MAX_WINDOWS = 16


class _Reading(NamedTuple):
    name: str
    is_of_a_key: bool
    left: float
    seconds: float | None
    """Until its reset."""


def until_windows_reset(headers: Mapping[str, str], now: float) -> float | None:
    """Every answer names the resets of all windows, so only those that are spent count."""
    return max(still_ahead(one.seconds for one in _readings(headers, now) if not one.left), default=None)


def windows_in(headers: Mapping[str, str], now: float) -> dict[str, Window]:
    """Those that the next request will count against. The headers' names must be in lower case."""
    windows: dict[str, Window] = {}
    for name, is_of_a_key, left, seconds in _readings(headers, now):
        if seconds is None:
            seconds = _REFILL_SECONDS if is_of_a_key else MAX_AGE_SECONDS
        is_ample = is_of_a_key and seconds <= _REFILL_SECONDS and left > _AMPLE
        if (is_of_a_key or _OF_EVERY_REQUEST.fullmatch(name)) and len(windows) < _MAX_WINDOWS:
            is_whole = is_ample or seconds <= 0
            windows[name[:64]] = Window(1 if is_whole else round(left, 3), now + min(seconds, MAX_AGE_SECONDS))
    return windows


def _readings(headers: Mapping[str, str], now: float) -> Iterator[_Reading]:
    for header, value in headers.items():
        for gauge in _GAUGES if header.startswith(_PREFIXES) else ():
            found = gauge.header.fullmatch(header)
            if found and (left := _left(gauge, value, headers.get(gauge.limit.format(found[1]), ""))) is not None:
                seconds = until_reset(headers.get(gauge.reset.format(found[1]), ""), now)
                yield _Reading(found[1], bool(gauge.limit), left, seconds)


def _left(gauge: _Gauge, value: str, limit: str) -> float | None:
    """What is used can pass its limit. A reading below zero only means that it is not known."""
    reading = number_in(value)
    if reading is None or reading < 0:
        return None
    if gauge.spent_at:
        return max(1 - reading / gauge.spent_at, 0)
    if not reading:
        return 0
    whole = number_in(limit)
    return min(reading / whole, 1) if whole and whole > 0 else None
