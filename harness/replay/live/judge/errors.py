"""A request that backends fail. Each invariant asks only that the client be no worse off than without a router.

A router may move on or wait, and may tell of a broken stream by a status, an error event or a broken connection.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness.providers.apis import parts_of
from harness.providers.emulator import Entry
from harness.providers.events import events_for_a_client
from harness.providers.issued import key_of
from harness.providers.parts import Json, dig, of_kind, string
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.live.judge.answer import of_headers
from harness.replay.live.judge.memory import RouterMemory
from harness.replay.live.judge.trip import RoundTrip
from harness.support.text import counted, quoted
from harness.targets import BackendReply

_TIMER_SLACK_SECONDS = 0.05
_BROKEN_STREAMS = ("error_after_output", "cut", "unfinished")
_BLAME_THE_REQUEST = {"400": ("a 400", "retries-bad-request"), "safety": ("a safety block", "retries-blocked-prompt")}
FINAL_FAILURES = (*_BLAME_THE_REQUEST, *_BROKEN_STREAMS)
"""After one of these, a router may ask nobody else."""
_SHARE_THEIR_ERRORS = {"openai-chat", "openai-responses"}


def failures(trip: RoundTrip, memory: RouterMemory) -> Iterator[Failure]:
    yield from _of_retries(trip, memory)
    if _has_only_failed(trip):
        # A router that does not say how it replied has passed nothing on.
        yield from _of_the_ending(trip, trip.relayed or BackendReply(status=0, breaks=True))


def losses(trip: RoundTrip) -> Iterator[Failure]:
    """What the client's error lacks beyond its status and its words: the wait, headers or a code."""
    if not (trip.step.judges_failures and _has_only_failed(trip) and (reply := trip.relayed)):
        return
    passed_on = [entry for entry in trip.attempts if reply.status != 200 and _has_the_words(reply, entry)]
    wait = reply.headers.get("retry-after", "")
    if reply.status == 429 and wait.isdecimal() and int(wait) < trip.remaining_wait - _TIMER_SLACK_SECONDS:
        detail = f"the client is told to wait {wait} s, although every backend asks for {trip.step.retry_after} s"
        yield broken(Invariant.ERROR_IS_PASSED_ON, detail, cause="drops-retry-after")
    for entry in passed_on[-1:]:
        for what, cause in of_headers(trip, entry):
            yield broken(Invariant.ERROR_IS_PASSED_ON, f"the client {what}", cause=cause)
        if entry.api == trip.api or {entry.api, trip.api} <= _SHARE_THEIR_ERRORS:
            yield from _of_the_code(reply, entry)


def error_in(reply: BackendReply) -> str:
    """What an SDK finds, as `type: code: message`. Gemini's `status` stands for its type, and Messages has two."""
    if not reply.headers.get("content-type", "").startswith("application/json"):
        return ""
    document = _parsed(reply)
    inner = (dig(document, "error", name) for name in ("type", "status", "code", "message"))
    return ": ".join(str(word) for word in (dig(document, "type"), *inner) if word)


def _has_only_failed(trip: RoundTrip) -> bool:
    return trip.got is None and bool(trip.attempts) and all(entry.failure for entry in trip.attempts)


def _of_retries(trip: RoundTrip, memory: RouterMemory) -> Iterator[Failure]:
    """A 400 may be a refusal in unknown words. So its backend may be asked once more, without forgotten state."""
    limited_until: dict[str, float] = {}
    for place, entry in enumerate(trip.attempts):
        if entry.limited_until and entry.time < limited_until.get(entry.backend, 0) - _TIMER_SLACK_SECONDS:
            detail = f"{entry.backend} is asked again before its Retry-After"
            yield broken(Invariant.LIMIT_IS_RESPECTED, detail, cause="ignores-retry-after")
        limited_until[entry.backend] = entry.limited_until
        if entry.failure in _BLAME_THE_REQUEST and (later := trip.attempts[place + 1 :]):
            if (
                len(later) > 1
                or later[0].backend != entry.backend
                or not _has_less_state(entry, later[0], trip, memory)
            ):
                error, cause = _BLAME_THE_REQUEST[entry.failure]
                detail = f"{error} is followed by {counted(len(later), 'more attempt')}"
                yield broken(Invariant.BAD_REQUEST_STOPS, detail, cause=cause)
            return


def _has_less_state(first: Entry, second: Entry, trip: RoundTrip, memory: RouterMemory) -> bool:
    """Whether the second attempt goes without reasoning or ids that the router was made to forget."""
    sent, kept = (set(map(key_of, parts_of(entry.api, entry.body))) for entry in (first, second))
    state = of_kind(trip.story.parts, "reasoning", "item")
    return any(key_of(part) in sent - kept and memory.is_forgotten(part, trip) for part in state)


def _of_the_ending(trip: RoundTrip, reply: BackendReply) -> Iterator[Failure]:
    attempts = trip.attempts
    has_error_event = any(map(_is_error, events_for_a_client(trip.api, reply.body.encode())))
    if reply.status == 200 and not (reply.breaks or has_error_event):
        if attempts[-1].failure != "unfinished":
            detail = "the client gets a 200 that ends without any error"
            yield broken(Invariant.BROKEN_STREAM_SHOWS, detail, cause="hides-broken-stream")
        # The backend itself ended this stream without an error, so the client would have met that anyway.
        elif re.search(r"^data: ?\[DONE\]", reply.body, re.MULTILINE):
            detail = "the client gets [DONE] after a stream that its backend did not finish"
            yield broken(Invariant.BROKEN_STREAM_SHOWS, detail, cause="hides-broken-stream")
    elif all(map(_is_a_plain_error, attempts)) and not any(_passes_on(reply, entry) for entry in attempts):
        first = attempts[0]
        assert first.error
        if trip.may_be_a_breaker_s_error:
            return
        if reply.status == 429 and first.limited_until:
            detail = f"{first.backend} answers 429 with Retry-After, and the client's 429 lacks only that header"
            yield broken(Invariant.ERROR_IS_PASSED_ON, detail, cause="drops-retry-after")
            return
        said = f"{first.error.status} {quoted(first.error.message)}"
        got = "a connection that breaks" if reply.breaks else f"{reply.status} {quoted(reply.body[:200])}"
        lost = "words" if _has_the_status(reply, first) else "status"
        detail = f"{first.backend} answers {said}, but the client gets {got}"
        yield broken(Invariant.ERROR_IS_PASSED_ON, detail, cause=f"hides-error {lost}")


def _of_the_code(reply: BackendReply, entry: Entry) -> Iterator[Failure]:
    assert entry.response
    got = _parsed(reply)
    for name in ("type", "code", "status"):
        if (sent := string(entry.response.payloads, 0, "error", name)) and dig(got, "error", name) != sent:
            detail = f"the client's error.{name} is {quoted(dig(got, 'error', name))}, and not {quoted(sent)}"
            yield broken(Invariant.ERROR_IS_PASSED_ON, detail, cause=f"drops-error-code {name}")


def _is_a_plain_error(entry: Entry) -> bool:
    return entry.error is not None and entry.failure not in _BROKEN_STREAMS


def _passes_on(reply: BackendReply, entry: Entry) -> bool:
    if entry.failure == "429":
        # A router that knows all its backends to be limited may say so in its own words.
        return reply.status == 429 and (not entry.limited_until or _names_a_wait(reply))
    return _has_the_status(reply, entry) and _has_the_words(reply, entry)


def _has_the_status(reply: BackendReply, entry: Entry) -> bool:
    """Any failure of a server may stand for another."""
    assert entry.error
    if reply.status == 200:
        return entry.failure in ("stream_error", "error_after_opening")
    return reply.status >= 500 if entry.error.status >= 500 else reply.status == entry.error.status


def _has_the_words(reply: BackendReply, entry: Entry) -> bool:
    return entry.error is not None and entry.error.message.rstrip(".") in reply.body


def _names_a_wait(reply: BackendReply) -> bool:
    return bool(re.search(r"[1-9]", reply.headers.get("retry-after", "")))


def _parsed(reply: BackendReply) -> Any:
    try:
        return json.loads(reply.body)
    except (ValueError, RecursionError):
        return None


def _is_error(event: Json) -> bool:
    return bool(event.get("error") or dig(event, "response", "error")) or event.get("type") == "error"
