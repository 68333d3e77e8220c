"""The third law: the front door sends a request only where it belongs."""

from collections.abc import Iterator
from functools import partial

from harness.replay.failures import Failure, Invariant, broken
from harness.replay.fleet.journal import ClientCall, Send
from harness.replay.fleet.laws.history import FleetHistory

_breach = partial(broken, Invariant.SENT_WHERE_IT_BELONGS)


def breaches(history: FleetHistory, call: ClientCall) -> Iterator[Failure]:
    for send in call.sends:
        if send.backend not in call.route.backends:
            remedy = "send a request only to the route that its model names."
            yield _breach(f"a request for {call.route_name} goes to {send.backend}, outside that route", remedy)
        for earlier in call.sends_before(send):
            yield from _of_going_on(earlier, send)
    if call.is_held and not history.homes(call):
        yield from _of_state_outside_the_route(history, call)


def _of_going_on(earlier: Send, send: Send) -> Iterator[Failure]:
    if earlier.blame == "key":
        remedy = "give a client the 401 for its own key, and ask nobody else."
        yield _breach(f"{send.backend} is asked after {earlier.backend} has refused the client's own key", remedy)
    elif earlier.blame == "request":
        remedy = "give the client an error that blames its request, such as a safety block, at once."
        yield _breach(f"{send.backend} is asked after {earlier.backend} has blamed the request", remedy)
    elif earlier.is_unexplained and send.backend != earlier.backend:
        remedy = "an error that nobody listed may be a safety block, so send that request nowhere else."
        yield _breach(f"{send.backend} is asked after an unexplained error of {earlier.backend}", remedy)


def _of_state_outside_the_route(history: FleetHistory, call: ClientCall) -> Iterator[Failure]:
    is_known = history.memory.of(call.last_answer, call) == "sure"
    if is_known and call.ending != "left" and (call.sends or call.status != 400):
        remedy = "when a provider outside the route holds a request's state, say so with a 400."
        yield _breach(f"{call.last_answer.backend} holds the history, but the client gets no 400 that says so", remedy)
