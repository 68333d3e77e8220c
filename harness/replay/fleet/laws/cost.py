"""The fourth law: the cost of a request is bounded."""

from collections.abc import Iterator
from functools import partial

from harness.replay.failures import Failure, Invariant, broken
from harness.replay.fleet.journal import ClientCall
from harness.replay.fleet.laws.history import FleetHistory
from harness.support.text import counted

_breach = partial(broken, Invariant.COST_IS_BOUNDED)


def breaches(history: FleetHistory, call: ClientCall) -> Iterator[Failure]:
    backends = len({send.backend for send in call.sends})
    turned_down = [send for send in call.sends if send.is_refused or send.is_unexplained]
    is_resent_edited = bool(turned_down) and any(send.body != turned_down[0].body for send in call.sends)
    allowed = backends + history.fleet.retries + (1 if is_resent_edited else 0)
    if len(call.sends) > allowed:
        what = f"one request is sent {len(call.sends)} times to {counted(backends, 'backend')}"
        remedy = "send a request once to each backend, `retries` times more in all, and once without refused state."
        yield _breach(f"{what}, with retries: {history.fleet.retries}", remedy)
    if unclosed := next((send for send in call.sends if send.is_open), None):
        remedy = "close every backend's reply, however its request ends."
        yield _breach(f"the reply of {unclosed.backend} is never closed", remedy)
