"""Brings a target's attempts to the emulated backends: by a call, or on loopback if it calls them itself."""

import atexit
from functools import cache
from typing import TYPE_CHECKING

from harness.providers.emulator import Providers
from harness.providers.parts import Api, Json
from harness.targets import Attempt, BackendReply, Turn, TurnAnswer
from harness.targets.http import start_server

if TYPE_CHECKING:
    from harness.providers.server import Server


def backend_reply(providers: Providers, api: Api, attempt: Attempt, *, stream: bool) -> BackendReply:
    response = providers.handle(attempt.model, api, attempt.body or {}, stream=stream, headers=attempt.headers)
    if response.stall == "before_answer":
        return BackendReply(status=0)  # The router's own time limit ends the wait.
    body = b"".join(response.frames(api)).decode()
    headers = {"content-type": "text/event-stream" if response.is_stream else "application/json"} | response.headers
    return BackendReply(status=response.status, headers=headers, body=body, breaks=response.is_cut)


def has_made_its_attempts(providers: Providers, answer: TurnAnswer) -> bool:
    """A target may be built on ours, and then answer with other attempts than the front door made."""
    sent = [entry.body for entry in providers.journal if entry.backend == answer.model]
    return bool(sent) and answer.body in (None, *sent) and not answer.other_attempts


def make_attempts(providers: Providers, turn: Turn, answer: TurnAnswer) -> list[Json]:
    """Makes the target's attempts for it. The client gets the first that a backend takes."""
    assert turn.request
    taken = []
    for attempt in (Attempt(model=answer.model, body=answer.body), *answer.other_attempts) if answer.model else ():
        body = turn.request.body if attempt.body is None else attempt.body
        taken.append(providers.handle(attempt.model, turn.request.api, body, stream=turn.request.stream))
    return next((response.payloads for response in taken if response.status == 200), [])


class _Host:
    def __init__(self) -> None:
        self.providers = Providers({})
        self.server: Server = start_server(lambda _: self.providers)
        atexit.register(self.server.close)


_host = cache(_Host)


def backend_urls(providers: Providers) -> dict[str, str]:
    """Scenarios play one at a time, so one server does for all."""
    _host().providers = providers
    return {name: _host().server.url(name) for name in providers.backends}
