"""The invariants of a request that backends fail. Each asks only that the client be no worse off than without a router.

A router may move on or wait, and may tell of a broken stream by a status, an error event or a broken connection.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence

from harness.providers.emulator import Entry
from harness.providers.events import events_in
from harness.providers.parts import Json, RefusalError, dig
from harness.replay.failures import Failure, Invariant, broken
from harness.support.text import counted, quoted
from harness.targets import BackendReply

_TIMER_SLACK_SECONDS = 0.05
_BROKEN_STREAMS = ("error_after_output", "cut", "unfinished")
FINAL_FAILURES = ("400", *_BROKEN_STREAMS)
"""After one of these, a router may ask nobody else."""


def of_retries(attempts: Sequence[Entry], has_less_state: Callable[[Entry, Entry], bool]) -> Iterator[Failure]:
    """A 400 may be a refusal in unknown words. So its backend may be asked once more, without forgotten state."""
    limited_until: dict[str, float] = {}
    for place, entry in enumerate(attempts):
        if entry.limited_until and entry.time < limited_until.get(entry.backend, 0) - _TIMER_SLACK_SECONDS:
            yield broken(Invariant.LIMIT_IS_RESPECTED, f"{entry.backend} is asked again before its Retry-After")
        limited_until[entry.backend] = entry.limited_until
        if entry.failure == "400" and (later := attempts[place + 1 :]):
            if not (later[0].backend == entry.backend and has_less_state(entry, later[0])) or len(later) > 1:
                yield broken(Invariant.BAD_REQUEST_STOPS, f"a 400 is followed by {counted(len(later), 'more attempt')}")
            return


def of_ending(attempts: Sequence[Entry], reply: BackendReply) -> Iterator[Failure]:
    """Of a request that every attempt failed. `reply` is what the client got."""
    has_error_event = any(map(_is_error, events_in(reply.body.encode())))
    if reply.status == 200 and not (reply.breaks or has_error_event):
        yield broken(Invariant.BROKEN_STREAM_SHOWS, "the client gets a 200 that ends without any error")
    elif all(map(_is_a_plain_error, attempts)) and not any(_passes_on(reply, entry) for entry in attempts):
        said, got = _said(attempts[0]), f"{reply.status} {quoted(reply.body[:200])}"
        yield broken(Invariant.ERROR_IS_PASSED_ON, f"{attempts[0].backend} answers {said}, but the client gets {got}")


def error_in(reply: BackendReply) -> str:
    """What an SDK finds, as `type: code: message`. Gemini's `status` stands for its type, and Messages has two."""
    if not reply.headers.get("content-type", "").startswith("application/json"):
        return ""
    try:
        document = json.loads(reply.body)
    except (ValueError, RecursionError):
        return ""
    inner = (dig(document, "error", name) for name in ("type", "status", "code", "message"))
    return ": ".join(str(word) for word in (dig(document, "type"), *inner) if word)


def _is_a_plain_error(entry: Entry) -> bool:
    return entry.error is not None and entry.failure not in _BROKEN_STREAMS


def _passes_on(reply: BackendReply, entry: Entry) -> bool:
    error = entry.error
    assert error
    if error.status == 429:
        # A router that knows all its backends to be limited may say so in its own words.
        return reply.status == 429 and (not entry.limited_until or _names_a_wait(reply))
    was_in_a_stream = entry.failure in ("stream_error", "error_after_opening")
    is_in_kind = _is_same_kind(error, reply.status) or (was_in_a_stream and reply.status == 200)
    return is_in_kind and error.message.rstrip(".") in reply.body


def _is_same_kind(error: RefusalError, status: int) -> bool:
    return status >= 500 if error.status >= 500 else status == error.status


def _names_a_wait(reply: BackendReply) -> bool:
    return bool(re.search(r"[1-9]", reply.headers.get("retry-after", "")))


def _said(entry: Entry) -> str:
    assert entry.error
    return f"{entry.error.status} {quoted(entry.error.message)}{' with Retry-After' if entry.limited_until else ''}"


def _is_error(event: Json) -> bool:
    return bool(event.get("error") or dig(event, "response", "error")) or event.get("type") == "error"
