"""Values as the stores outside this process keep them: JSON that names its format."""

from functools import cache

import msgspec

from harness.policy.errors import StoreError
from harness.policy.memory.record import LIFETIME_SECONDS
from harness.policy.memory.store import State

_MARGIN_SECONDS = 60 * 60


class _DamagedError(StoreError):
    pass


@cache
def name_of(kind: type[msgspec.Struct]) -> str:
    """Without the format's version, so that a later release finds what an earlier one stored."""
    return _format(kind).partition(".")[0]


def seconds_to_keep(kind: type[State]) -> int:
    """The policy's own clock ends a value's life. Expiry only frees the space, so it errs on the long side."""
    return getattr(kind, "lifetime_seconds", LIFETIME_SECONDS) + _MARGIN_SECONDS


def unless_damaged(stored: bytes | str | None, kind: type[State]) -> State | None:
    try:
        return decoded(stored, kind)
    except _DamagedError:
        return None


def decoded(stored: bytes | str | None, kind: type[State]) -> State | None:
    if stored is None:
        return None
    try:
        return msgspec.json.decode(stored, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        damage = _DamagedError(f"a record is damaged: {error}")
    try:
        found = msgspec.json.decode(stored, type=dict).get(kind.__struct_config__.tag_field)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise damage from None
    if not isinstance(found, str) or found == _format(kind):
        raise damage
    # A later release's record is not damaged, and must outlive a rolling upgrade.
    raise StoreError(f"a record has the unknown format {found[:40]!r}")


def _format(kind: type[State]) -> str:
    return str(kind.__struct_config__.tag)
