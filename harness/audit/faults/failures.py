"""Faults in handling a backend's failure, and in what the client gets of it."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from harness.audit.faults.seeding import Factory, Fault, mishandles, misreads, misremembers
from harness.targets import BackendReply, PolicyTarget, Turn, TurnAnswer
from harness.targets.protocol import Backends


def _misreads_replies(change: Callable[[BackendReply], BackendReply]) -> Factory:
    class MisreadingReplies(PolicyTarget):
        def connect(self, backends: Backends) -> None:
            super().connect(lambda attempt: change(backends(attempt)))

    return MisreadingReplies


def _relays(change: Callable[[BackendReply], BackendReply]) -> Factory:
    def handle(turn: Turn, real: Callable[[Turn], TurnAnswer]) -> TurnAnswer:
        answer = real(turn)
        return replace(answer, relayed=answer.relayed and change(answer.relayed))

    return mishandles(Turn, handle)


def _takes(status: int, for_: int) -> Factory:
    return _misreads_replies(lambda reply: replace(reply, status=for_) if reply.status == status else reply)


def _without_cooldowns(snapshot: Any) -> Any:
    return replace(snapshot, health=replace(snapshot.health, by_model={}))


FAULTS = (
    Fault(
        "ignores-retry-after",
        "live sessions",
        "a 429 with a wait",
        _misreads_replies(lambda reply: replace(reply, headers={})),
    ),
    Fault("never-leaves-a-limit", "live sessions", "a limit on one backend alone", _takes(429, for_=400)),
    Fault("never-rests", "live sessions", "a new conversation during a limit", misremembers(_without_cooldowns)),
    Fault("retries-a-bad-request", "live sessions", "a step that fails with 400", _takes(400, for_=404)),
    Fault(
        "hides-errors",
        "live sessions",
        "an error of every backend's, on which the agent gives up",
        _relays(lambda reply: reply if reply.status == 200 else BackendReply(status=502, body="Bad gateway")),
    ),
    Fault(
        "ends-broken-streams-cleanly",
        "live sessions",
        "a stream without its last event",
        _relays(lambda reply: replace(reply, breaks=False)),
    ),
    Fault(
        "stays-stuck",
        "live sessions",
        "words of the user's in a loop whose model keeps failing",
        misreads(lambda request: replace(request, is_stuck=False)),
    ),
    Fault(
        "hands-off-at-once",
        "live sessions",
        "a tool's result whose model fails",
        misreads(lambda request: replace(request, is_stuck=True)),
    ),
)
