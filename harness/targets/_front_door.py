"""The built-in target's live turns, served by a `Guard` as a router's requests are."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, as_completed
from contextlib import suppress
from threading import Thread
from types import SimpleNamespace
from typing import NamedTuple, get_args

import msgspec
from msgspec.structs import replace

from harness.policy import Api, Decision, Dispatch, Guard, Proposal, Reply, UnservedError
from harness.providers.events import events_in
from harness.targets.events import Attempt, BackendReply, Turn, TurnAnswer, fields_in_common
from harness.targets.protocol import Backends

_REPORTED = fields_in_common(Decision, TurnAnswer)
_CHUNK_BYTES = 509
"""A prime, so that chunks end anywhere in an event."""
_END_OF_AN_EVENT = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")


class _Transport(NamedTuple):
    """How a router's HTTP client brings an answer."""

    keeps_events_whole: bool = False
    streams_every_body: bool = False
    raises_for_status: bool = False


_TRANSPORTS = (
    _Transport(),
    _Transport(keeps_events_whole=True, raises_for_status=True),
    _Transport(streams_every_body=True),
)


class _StatusError(Exception):
    """As the providers' SDKs raise it."""

    def __init__(self, reply: BackendReply) -> None:
        self.response = SimpleNamespace(status_code=reply.status, headers=reply.headers, content=reply.body.encode())


class LiveTurn:
    def __init__(self, guard: Guard, turn: Turn, backends: Backends) -> None:
        assert turn.request
        self._guard = guard
        self._turn = turn
        self._request = turn.request
        self._backends = backends
        # A step that is played in all four APIs meets every transport.
        self._transport = _TRANSPORTS[(turn.number + get_args(Api).index(turn.request.api)) % len(_TRANSPORTS)]
        self._dispatches: list[Dispatch] = []
        self._is_reading = False
        """Whether a backend's reply is open, and has more to give."""
        self._early_answer = Future[TurnAnswer]()
        """What a pending turn answers while it waits to be settled."""
        self._arrival = Future[None]()
        self._end = Future[TurnAnswer]()

    def play(self) -> TurnAnswer:
        """A pending turn plays in a thread, and waits with its backend's answer until it is settled."""
        if self._turn.dispatch != "pending":
            return self._serve()
        Thread(target=_fulfil, args=(self._end, self._serve), daemon=True).start()
        return next(as_completed((self._early_answer, self._end))).result()

    def settle(self, arrives: bool) -> None:
        if arrives:
            self._arrival.set_result(None)
        else:
            self._arrival.cancel()
        with suppress(CancelledError):
            self._end.result()

    def _serve(self) -> TurnAnswer:
        turn = self._turn
        request = self._request
        got = b""
        try:
            reply = self._guard.serve(
                request.api,
                request.headers,
                request.body,
                self._send,
                proposal=Proposal(model=turn.proposal, scores=turn.scores),
                identity=turn.identity,
                candidates=turn.candidates,
                constraints=turn.constraints,
                role=turn.role,
            )
        except UnservedError as error:
            answer = self._answer(self._dispatches[0], b"") if self._dispatches else answer_of(error.decision)
            return replace(
                answer, relayed=BackendReply(status=error.status, headers=error.headers, body=error.body.decode())
            )
        breaks = False
        has_flowed = False
        try:
            for chunk in [reply.body] if isinstance(reply.body, bytes) else reply.body:
                has_flowed |= self._is_reading
                got += chunk
                if request.leaves:
                    reply.body.close()
                    break
        except OSError:
            breaks = True
        relayed = BackendReply(
            status=reply.status, headers=reply.headers, body=got.decode(errors="replace"), breaks=breaks
        )
        answer = self._answer(self._dispatches[-1], got)
        return replace(answer, relayed=relayed, held_back=not has_flowed, left_open=self._is_reading)

    def _send(self, dispatch: Dispatch) -> Reply:
        self._dispatches.append(dispatch)
        time = self._guard.policy.clock()
        reply = self._backends(Attempt(model=dispatch.model, body=dispatch.body, time=time, headers=dispatch.headers))
        if not reply.status:
            raise ConnectionResetError
        if reply.status != 200 and self._transport.raises_for_status:
            raise _StatusError(reply)
        if reply.status == 200 and self._turn.dispatch == "pending" and not self._early_answer.done():
            self._early_answer.set_result(self._answer(dispatch, reply.body.encode()))
            self._arrival.result()
        is_streamed = self._request.stream or self._transport.streams_every_body
        body = self._chunks(reply) if is_streamed else reply.body.encode()
        return Reply(status=reply.status, headers=reply.headers, body=body, close=self._stop_reading)

    def _chunks(self, reply: BackendReply) -> Iterator[bytes]:
        data = reply.body.encode()
        if self._transport.keeps_events_whole:
            chunks = list(filter(None, _END_OF_AN_EVENT.split(data)))
        else:
            chunks = [data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES)]
        for number, chunk in enumerate(chunks, 1):
            self._is_reading = number < len(chunks)
            yield chunk
        if reply.breaks:
            raise ConnectionResetError

    def _stop_reading(self) -> None:
        self._is_reading = False

    def _answer(self, dispatch: Dispatch, got: bytes) -> TurnAnswer:
        payloads = events_in(got) if self._request.stream or not got else [msgspec.json.decode(got)]
        return replace(answer_of(dispatch.decision), body=dispatch.body, response=tuple(payloads))


def answer_of(decision: Decision | None) -> TurnAnswer:
    if decision is None:
        return TurnAnswer(model="")
    return TurnAnswer(**{name: getattr(decision, name) for name in _REPORTED})


def _fulfil(future: Future[TurnAnswer], work: Callable[[], TurnAnswer]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:  # Otherwise the thread that waits for the future would hang.
        future.set_exception(error)
