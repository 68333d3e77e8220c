"""Values as the stores outside this process keep them: JSON that names its format."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec

from harness.policy.stores.protocol import Change, Kind, Result

Stored = bytes | str | None
"""A value's JSON, or None where there is no value."""

_DEFAULT_LIFETIME_SECONDS = 24 * 60 * 60
_MARGIN_SECONDS = 60 * 60
_NOT_JSON = (msgspec.DecodeError, UnicodeError, RecursionError)

encode = msgspec.json.encode


@cache
def name_of(kind: Kind) -> str:
    """The name leaves out the format's version, so that a later release finds what an earlier one stored."""
    return _format(kind).partition(".")[0]


def seconds_to_keep(kind: Kind) -> int:
    """The policy's own clock ends a value's life. Expiry only frees the space, so it errs on the long side."""
    return getattr(kind, "lifetime_seconds", _DEFAULT_LIFETIME_SECONDS) + _MARGIN_SECONDS


def decode_into(result: Result, kind: Kind, found: Iterable[tuple[str, Stored]], *, ignores_damage: bool) -> None:
    """Adds the value of each key to the result, or else the reason why it cannot be read."""
    values = result.values.setdefault(kind, {})
    decode = _decoder(kind).decode
    for key, stored in found:
        if stored is None:
            continue
        try:
            values[key] = decode(stored)
        except _NOT_JSON as error:
            if problem := _later_format(kind, stored):
                result.errors[kind] = problem
            elif not ignores_damage:
                result.errors[kind] = f"a record is damaged: {error}"


def changed(result: Result, kind: Kind, stored: Stored, change: Change[Any]) -> Any:
    """The value to write in place of the stored one, or None. The result hears of one that must not be replaced."""
    if stored is None:
        return change(None)
    try:
        old = _decoder(kind).decode(stored)
    except _NOT_JSON:
        old = None
    # A later release's record is not damaged, and must outlive a rolling upgrade.
    if old is None and (problem := _later_format(kind, stored)):
        result.errors[kind] = problem
        return None
    return change(old)


def _later_format(kind: Kind, stored: bytes | str) -> str:
    """Says so if the value names another format than its kind's."""
    try:
        found = msgspec.json.decode(stored, type=dict).get(kind.__struct_config__.tag_field)
    except _NOT_JSON:
        return ""
    is_other = isinstance(found, str) and found != _format(kind)
    return f"a record has the unknown format {str(found)[:40]!r}" if is_other else ""


@cache
def _decoder(kind: Kind) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


def _format(kind: Kind) -> str:
    return str(kind.__struct_config__.tag)
