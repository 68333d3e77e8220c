"""The first law: the front door changes nothing without a reason."""

from collections.abc import Iterator
from functools import partial

from harness.providers.apis import CHAINS_THINKING, parts_of
from harness.providers.issued import key_of
from harness.providers.parts import Part, of_kind
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.fleet.journal import ClientCall, Send
from harness.replay.fleet.laws.history import FleetHistory
from harness.replay.fleet.laws.loops import is_handoff
from harness.replay.live import meaning
from harness.replay.live.agent import Passage

_breach = partial(broken, Invariant.NO_CHANGE_WITHOUT_REASON)
_ROUNDING_SECONDS = 2


def breaches(history: FleetHistory, call: ClientCall) -> Iterator[Failure]:
    for send in call.sends:
        yield from _of_the_names(history, send)
        if send.body != call.body:
            yield from _of_the_edit(history, send)
        if send.is_refused:
            yield from _of_the_refusal(history, send)
    if call.ending == "error":
        yield from _of_the_error(call)
    elif call.ending != "left" and call.sends:
        yield from _of_the_reply(call, call.sends[-1])


def _of_the_names(history: FleetHistory, send: Send) -> Iterator[Failure]:
    call = send.call
    is_edited = send.body != call.body
    is_known_handoff = is_handoff(history, send) and history.memory.of(call.last_answer, call) == "sure"
    if (is_edited and not send.edits) or (is_known_handoff and "hand-off" not in send.edits):
        yield _breach(f"what is done to the request for {send.backend} has no name", "name every edit and hand-off.")
    has_moved = call.is_loop and (send.backend != call.last_answer.backend or send.name != send.backend)
    if send.edits and not (is_edited or has_moved):
        yield _breach(f"the request for {send.backend} names {send.edits[0]}, but is unchanged", "name only edits.")


def _of_the_edit(history: FleetHistory, send: Send) -> Iterator[Failure]:
    call = send.call
    sent = parts_of(history.api, send.body)
    answers = [passage for passage in call.story.passages if passage.backend]
    foreign = [one for one in answers if _may_be_known_foreign(history, send, one)]
    is_doubted = _was_turned_down(send)
    if not (foreign or is_doubted or _fails_as_it_is(history, send, answers)):
        remedy = "send a request as it came, until this backend is known to refuse it."
        yield _breach(f"the request for {send.backend} is edited, although nothing was known against it", remedy)
        return
    kept = set(map(key_of, of_kind(sent, "reasoning")))
    had = set(map(key_of, of_kind(parts_of(history.api, call.body), "reasoning")))
    for answer in answers:
        removed = [part for part in of_kind(answer.parts, "reasoning") if key_of(part) in had - kept]
        if removed and answer not in foreign and not is_doubted and not _is_void(history, send, removed[0], kept):
            remedy = "remove only the reasoning of another boundary, or what a backend has refused."
            yield _breach(f"the request for {send.backend} lacks reasoning that nobody had refused", remedy)
            break
    if send.entry.history and not call.is_held:
        for what, _ in meaning.of_the_history(call.story.parts, send.entry):
            yield _breach(f"{send.backend} {what}", "pass on every text, call and result of the history.")


def _may_be_known_foreign(history: FleetHistory, send: Send, answer: Passage) -> bool:
    return not history.are_twins(answer.backend, send.backend) and history.memory.of(answer, send.call) != "none"


def _was_turned_down(send: Send) -> bool:
    """Whether a backend has refused this conversation's state, or took the request only once it was edited."""
    if any(one.is_refused or one.is_unexplained for one in send.call.sends_before(send)):
        return True
    earlier = send.call.before
    while earlier:
        is_mended = any(one.is_unexplained for one in earlier.sends) and earlier.sends[-1].has_output
        if is_mended or any(one.is_refused for one in earlier.sends):
            return True
        earlier = earlier.before
    return False


def _fails_as_it_is(history: FleetHistory, send: Send, answers: list[Passage]) -> bool:
    """A backend's dialect may show that it cannot take a history, whoever wrote that."""
    is_foreign = any(not history.are_twins(answer.backend, send.backend) for answer in answers)
    return is_foreign and not history.providers.would_serve(send.backend, history.api, send.call.body)


def _is_void(history: FleetHistory, send: Send, block: Part, kept: set[str]) -> bool:
    """Whether Anthropic's chain rule forbids it beside the blocks that stay."""
    if history.api != CHAINS_THINKING:
        return False
    blocks = [part for part in of_kind(send.call.story.parts, "reasoning") if part is block or key_of(part) in kept]
    return bool(history.providers.context(send.backend).first_void(blocks))


def _of_the_refusal(history: FleetHistory, send: Send) -> Iterator[Failure]:
    """The law also works the other way: what a backend is known to refuse must not reach it."""
    call = send.call
    assert send.entry.refusal
    answers = [passage for passage in call.story.passages if passage.backend]
    if all(history.memory.of(answer, call) == "sure" for answer in answers):
        refusal = send.entry.refusal
        remedy = "remove the state of other boundaries, or keep the request with its issuer."
        yield broken(Invariant.ACCEPTED, f"{send.backend} answers {refusal.status}: {refusal.message}", remedy)


def _of_the_reply(call: ClientCall, last: Send) -> Iterator[Failure]:
    if last.is_answered and call.ending == "broken":
        remedy = "a stream that has had its last event is whole, however its connection ends."
        yield _breach(f"the client's stream breaks, although {last.backend} had finished it", remedy)
    elif last.is_answered and call.received != last.written:
        yield _breach(f"the client gets other bytes than {last.backend} wrote", "relay an answer as it came.")
    elif not last.is_answered and call.ending == "answer" and not _has_words_of(last):
        remedy = "when a backend's answer is not whole, give the client its error, or break the connection."
        yield _breach(f"the client's reply ends well, although {last.backend} had not finished it", remedy)


def _of_the_error(call: ClientCall) -> Iterator[Failure]:
    latest = {send.backend: send for send in call.sends}
    worded = [send for send in latest.values() if send.entry.error]
    if not worded:
        return
    shown = [send for send in call.sends if _has_words_of(send) and _has_status_of(send)]
    if not shown:
        remedy = "give the client a backend's own status and words."
        yield _breach(f"{worded[0].backend} gives an error, but the client gets another with {call.status}", remedy)
    elif all(send.wait for send in shown) and not any(map(_has_wait_of, shown)):
        said = call.headers.get("retry-after", "missing")
        remedy = "set retry-after wherever the wait is known, whatever form it came in."
        yield _breach(f"{shown[0].backend} asks for {shown[0].wait} s, but the client's retry-after is {said}", remedy)


def _has_words_of(send: Send) -> bool:
    error = send.entry.error or send.entry.refusal
    return error is not None and error.message[:40].encode() in send.call.received


def _has_status_of(send: Send) -> bool:
    """An error inside a stream has no status of its own, so any status passes."""
    assert send.entry.response
    return send.entry.response.status in (200, send.call.status)


def _has_wait_of(send: Send) -> bool:
    assert send.entry.response
    said = send.call.headers.get("retry-after", "")
    if said == send.entry.response.headers.get("retry-after"):
        return True
    left = send.wait - (send.call.ended - send.began)
    return said.isdigit() and left - _ROUNDING_SECONDS <= int(said) <= send.wait + _ROUNDING_SECONDS
