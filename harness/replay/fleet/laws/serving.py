"""The second law: the front door fails only when nothing can serve."""

from collections.abc import Iterator
from functools import partial

from harness.replay.failures import Failure, Invariant, broken
from harness.replay.fleet.journal import ClientCall, Send
from harness.replay.fleet.laws.history import FleetHistory
from harness.replay.fleet.laws.loops import is_handoff, may_take_over, must_be_offered

_breach = partial(broken, Invariant.NO_NEEDLESS_FAILURE)
_HELD_SECONDS = 10
"""After so long, the opening of a stream is relayed, and no other backend can answer any more."""
_WARM_SECONDS = 250
_ROUNDING_SECONDS = 0.05


def breaches(history: FleetHistory, call: ClientCall) -> Iterator[Failure]:
    if call.answer is None and call.ending != "left":
        yield from _of_giving_up(history, call)
    for send in call.sends:
        yield from _of_a_wait(send)
        if call.may_move:
            yield from _of_a_cooldown(history, send)
        elif call.is_loop:
            yield from _of_a_loop(history, send)
    if call.sends and call.may_move and history.memory.store_works(call.began, call.began):
        yield from _of_a_needless_move(history, call)


def _of_giving_up(history: FleetHistory, call: ClientCall) -> Iterator[Failure]:
    if call.sends and _must_end_there(history, call):
        return
    for backend in must_be_offered(history, call):
        sends = [send for send in call.sends if send.backend == backend]
        if not history.is_up(backend, call) or call.step.refused:
            continue
        if not sends:
            remedy = "before a request fails, ask every backend that may take it, whatever its cooldown."
            yield _breach(f"the client gets no answer, although {backend} was up and was not asked", remedy)
            return
        if call.may_move and len(call.sends) == len({send.backend for send in call.sends}):
            remedy = "when a backend refuses the state of finished turns, ask once more without their reasoning."
            yield _breach(f"the client gets no answer, although {backend} only refused old reasoning", remedy)
            return


def _must_end_there(history: FleetHistory, call: ClientCall) -> bool:
    last = call.sends[-1]
    if last.has_output or (call.ending != "error" and last.ended - last.began >= _HELD_SECONDS):
        return True
    # A send that timed out may have been billed, so a second ends the request.
    if sum(send.has_timed_out for send in call.sends) > 1 or last.blame in ("request", "key"):
        return True
    unexplained = [send for send in call.sends if send.is_unexplained]
    # A loop that such errors have trapped should not have been sent there.
    issuer = call.last_answer.backend
    is_trapped = call.is_loop and history.health.has_trapped(call, issuer) and len(history.homes(call)) == 1
    return any(not (is_trapped and send.backend == issuer) for send in unexplained)


def _of_a_wait(send: Send) -> Iterator[Failure]:
    for earlier in send.call.sends_before(send):
        if earlier.backend == send.backend and send.began < earlier.began + earlier.wait - _ROUNDING_SECONDS:
            remedy = "go to another backend, or wait for as long as this one has said."
            yield broken(Invariant.LIMIT_IS_RESPECTED, f"{send.backend} is asked again before its wait is over", remedy)


def _of_a_cooldown(history: FleetHistory, send: Send) -> Iterator[Failure]:
    call = send.call
    if any(one.backend == send.backend for one in call.sends_before(send)):
        return
    if (reason := history.health.reason_to_avoid(send)) and (other := history.health.alternative(send)):
        remedy = "leave a backend alone while it cools down, on every replica, and let one request try it."
        yield _breach(f"{send.backend} is asked before {other}, although {reason}", remedy)


def _of_a_needless_move(history: FleetHistory, call: ClientCall) -> Iterator[Failure]:
    first = call.sends[0].backend
    preferred = call.preferred
    is_new = not call.last_answer.backend
    if is_new and preferred and first != preferred and history.health.is_clear(call, preferred, call.began):
        remedy = "end a cooldown at a success, try the backend when its time is over, and blame it only for its own."
        yield _breach(f"a new conversation passes over {preferred}, although nothing is left against it", remedy)
    warm = call.last_answer.backend
    source = history.memory.source(call.last_answer)
    if preferred or first == warm or not (source and call.unanswered):
        return
    is_alike = all((one.route_name, one.names) == (call.route_name, call.names) for one in (source, *call.unanswered))
    is_warm = call.began - source.began < _WARM_SECONDS and history.memory.store_works(source.began, call.began)
    has_stayed = all(send.backend == warm for one in call.unanswered for send in one.sends)
    if is_alike and is_warm and has_stayed and history.health.is_only_retried(call, warm):
        remedy = "a mere retry moves nothing, and nor does a user who interrupts."
        yield _breach(f"a conversation leaves {warm}, which has not been shown to fail", remedy)


def _of_a_loop(history: FleetHistory, send: Send) -> Iterator[Failure]:
    call = send.call
    issuer = call.last_answer.backend
    health = history.health
    asked = {one.backend for one in (*call.sends_before(send), *health.dead_ends(call))}
    if is_handoff(history, send):
        if not may_take_over(history, send):
            remedy = "hand a loop to the same model when its own is out for long, and to another once the user speaks."
            yield _breach(f"a tool loop is handed from {issuer} to {send.backend} too early", remedy)
        elif twin := next((one for one in history.homes(call) if one not in asked and _is_fit(history, call, one)), ""):
            what = f"a tool loop goes from {issuer} to {send.backend}, although {twin} can read its state"
            yield broken(Invariant.FAILOVER_IS_ORDERLY, what, "ask a loop's own boundary before any other.")
        return
    memory = history.memory
    is_known = memory.of(call.last_answer, call) == "sure" and not memory.is_renamed(call.last_answer, call)
    if not is_known or send.backend == issuer or issuer not in call.route.backends:
        return
    is_excused = issuer in asked or health.may_be_waiting(call, issuer) or health.may_have_trapped(call, issuer)
    if not is_excused or history.config.tuning.loop_failover == "reject":
        yield _breach(f"a tool loop goes to {send.backend} in place of {issuer}", "ask a loop's own backend first.")


def _is_fit(history: FleetHistory, call: ClientCall, backend: str) -> bool:
    is_known = history.memory.of(call.last_answer, call) == "sure"
    return is_known and history.is_up(backend, call) and history.health.is_clear(call, backend, call.ended)
