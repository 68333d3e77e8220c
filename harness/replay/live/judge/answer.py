"""What came back: a whole, true answer where one could be had, with all that the backend sent beside it."""

from collections.abc import Callable, Iterator

from harness.providers.apis import APIS
from harness.providers.chat import has_calls_under_one_index
from harness.providers.emulator import STREAM_FAILURES, Entry
from harness.providers.events import events_for_a_client, events_in
from harness.providers.parts import Counts, of_kind
from harness.providers.usage import told_in
from harness.providers.waits import quota_headers
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.live import meaning
from harness.replay.live.equivalents import has_header
from harness.replay.live.fields import Arrived, lost_fields, lost_headers
from harness.replay.live.judge.memory import RouterMemory
from harness.replay.live.judge.trip import RoundTrip
from harness.replay.live.meaning import Difference
from harness.support.text import counted, quoted

_COUNTS_OF_REASONING = ("reasoning_tokens", "thinking_tokens", "thoughtsTokenCount")


def failures(trip: RoundTrip, memory: RouterMemory, able_to_serve: Callable[[], str | None]) -> Iterator[Failure]:
    served = trip.served
    if trip.got is None:
        if (able := able_to_serve()) and not memory.has_forgotten_ties(trip):
            detail = f"the client gets no whole answer, although {able} could have given one"
            if served and _has_unnamed_events(trip):
                detail = (
                    "the client's SDK skips the stream's events, since their `event:` lines do not name their types"
                )
            yield broken(Invariant.SERVED, detail, cause=_why_unserved(trip))
        return
    # A backend that drops state in silence gives a router no sign that its guess was wrong.
    is_lossless = served and (not of_kind(served.lost, "held", "file") or memory.must_guess(trip))
    if not served:
        has_broken_off = any(entry.failure in STREAM_FAILURES for entry in trip.attempts)
        change = Difference(
            "an answer that no backend gave", "hides-broken-stream" if has_broken_off else "invents-answer"
        )
    elif not is_lossless:
        change = Difference("an answer made without its state", "moves-stored-state")
    elif found := meaning.of_the_answer(trip.api, trip.got, served, trip.prompt):
        change = found
    elif trip.api == "openai-chat" and trip.step.stream and has_calls_under_one_index(trip.payloads):
        change = Difference("two calls under one index, which the official SDKs join into one", "changes-calls")
    else:
        return
    invariant = Invariant.SERVED if is_lossless or able_to_serve() else Invariant.FAILS_CLEANLY
    yield broken(invariant, f"the client gets {change.what}", cause=change.cause)


def _has_unnamed_events(trip: RoundTrip) -> bool:
    stream = trip.relayed.body.encode() if trip.relayed else b""
    return len(events_for_a_client(trip.api, stream)) < len(events_in(stream))


def _why_unserved(trip: RoundTrip) -> str:
    if trip.served:
        return "breaks-answer"
    if trip.fault:
        return f"never-fails-over {trip.fault}"
    if trip.attempts:
        return "fails-needlessly"
    if trip.relayed and trip.relayed.status:
        return f"rejects-valid-request {trip.relayed.status}"
    return "rejects-valid-request"


def losses(trip: RoundTrip) -> Iterator[Failure]:
    if trip.has_left and trip.answer.left_open:
        detail = "the client has left, and seconds later the router's connection to the backend is still open"
        yield broken(Invariant.BACKEND_IS_FREED, detail, cause="keeps-backend-busy")
    if not (served := trip.served):
        return
    if trip.answer.held_back and (trip.step.reply.trickles or trip.step.leaves):
        detail = f"{served.backend} waits before its last output, and the client has got none of the earlier"
        yield broken(Invariant.STREAM_FLOWS, detail, cause="buffers-stream")
    if trip.got is None:
        return
    for what, cause in (*_of_the_stop(trip, served), *meaning.of_the_form(trip.api, trip.got, served)):
        yield broken(Invariant.SERVED, f"the client gets {what}", cause=cause)
    for what, cause in (*_of_extras(trip, served), *of_headers(trip, served)):
        yield broken(Invariant.ANSWER_ARRIVES, f"the client {what}", cause=cause)


def _of_the_stop(trip: RoundTrip, served: Entry) -> Iterator[Difference]:
    """A step's own `fields` may hold a stop reason, and are then what must arrive."""
    assert trip.got is not None
    adapter = APIS[trip.api]
    stop = adapter.stop_of(trip.got)
    if trip.step.reply.truncated:
        if stop != adapter.STOP_AT_THE_LIMIT:
            yield Difference(f"the stop reason {quoted(stop)} for an answer that met its limit", "changes-stop-reason")
    elif not (served.api == trip.api and adapter.stop_of(trip.step.reply.fields)):
        yield from meaning.of_the_stop(trip.api, stop, served, trip.prompt)


def of_headers(trip: RoundTrip, entry: Entry) -> Iterator[Difference]:
    """Checks that the headers which the step scripts arrive, under the names of the client's API."""
    reply = trip.step.reply
    wanted = quota_headers(trip.api) if reply.quota and quota_headers(entry.api) else {}
    wanted |= {name: value for name, value in reply.headers.items() if has_header(name, trip.api, entry.api)}
    for name, what in lost_headers(wanted, trip.relayed.headers if trip.relayed else {}):
        yield Difference(what, f"drops-answer-header {name}")


def _of_extras(trip: RoundTrip, served: Entry) -> Iterator[Difference]:
    reply = trip.step.reply
    if reply.usage:
        yield from _of_usage(trip, served, reply.usage)
    if reply.fields and served.api == trip.api and served.response:
        # Values such as the id and the model's name may change, but an SDK's types need the fields.
        sent, got = (
            {name for payload in side for name in payload if payload[name] is not None}
            for side in (served.response.payloads, trip.payloads)
        )
        for name in sorted(sent - got - reply.fields.keys()):
            yield Difference(f"lacks {name}", f"drops-answer-field {name}")
        for name, what in lost_fields(reply.fields, Arrived(trip.payloads)):
            yield Difference(what, f"drops-answer-field {name}")


def _of_usage(trip: RoundTrip, served: Entry, sent: Counts) -> Iterator[Difference]:
    if (usage := told_in(trip.api, trip.payloads)) is None:
        was_reported = served.response and told_in(served.api, served.response.payloads)
        why = "" if was_reported else f", since {served.backend} lacks stream_options.include_usage"
        yield Difference(f"gets no usage{why}", "drops-usage all")
        return
    got = usage._asdict()
    counts = [leaf.value for leaf in Arrived(trip.payloads).leaves if leaf.path[-1] in _COUNTS_OF_REASONING]
    got["reasoning"] = max((count for count in counts if isinstance(count, int)), default=0)
    for name, count in got.items():
        if count != (reported := getattr(sent, name)):
            what = f"is told of {counted(count, f'{name} token')}, where {served.backend} reported {reported:,}"
            yield Difference(what, f"drops-usage {name}")
