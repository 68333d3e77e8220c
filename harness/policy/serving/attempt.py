"""One attempt: sends it, holds back what only opens a stream, and then commits, records and relays the answer.

The client sees nothing until there is output, so until then the request can go anywhere else. Each piece is recorded
before it is relayed: a client may run a tool as soon as it sees the call, and its result must not arrive first.
"""

import json
import re
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from harness.policy.rules.decision import Decision
from harness.policy.serving.commands import END, LATE, Answer, Close, Dispatch, Read, Relay, RelayWhile, Steps, UseStore
from harness.policy.serving.failures import Failure, answered
from harness.policy.serving.headers import for_the_client
from harness.policy.serving.policy import Policy
from harness.policy.serving.reply import WHAT_TO_RETURN, Reply, is_transport_error, is_whole, may_have_billed
from harness.policy.wire import Api, format_of
from harness.policy.wire.items import Usage
from harness.policy.wire.progress import Progress
from harness.policy.wire.reported import status_of
from harness.policy.wire.streams import TEXT, StreamDecoder, as_bytes, parsed

LONGEST_HOLD_SECONDS = 10
MOST_HELD_BYTES = 4 * 1024 * 1024
MOST_HELD_PIECES = 50_000
LONGEST_ERROR_BYTES = 1024 * 1024

_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\x78\x9c")
_LINE_WITHOUT_ITS_END = re.compile(rb"event: ?[\w.]+|data: ?\{.*\}")


class Attempt:
    def __init__(self, policy: Policy, api: Api, decision: Decision, on_finish: Callable[[Usage], object]) -> None:
        """`on_finish` uses the store. It is called before the client sees the end of a whole answer."""
        self._policy, self._api, self._decision, self._on_finish = policy, api, decision, on_finish
        self._tap, self._progress = StreamDecoder(format_of(api).PLAIN_FIELDS), Progress(api)
        self._held: deque[Any] = deque()
        self._last_piece: object = b""
        """That was not empty."""
        self._unrecorded: list[object] = []
        self._is_background = self._has_ended = self._is_committed = False
        self._finished_with: Usage | None = None

    def send(self, dispatch: Dispatch) -> Steps[Reply | Failure]:
        """The client has seen nothing when it returns."""
        self._is_background = dispatch.body.get("background") is True
        try:
            reply: Reply = yield dispatch
            failure = yield from self._until_output(reply) if 200 <= reply.status < 300 else self._refused(reply)
        except Exception as error:
            if not is_transport_error(error):
                raise
            failure = self._unanswered(type(error).__name__, has_timed_out=may_have_billed(error))
        if failure:
            yield Close()
        return failure or reply

    def serve(self, reply: Reply) -> Steps[None]:
        yield from self._record()
        yield Answer(replace(reply, headers=for_the_client(reply.headers)))
        yield from self._relay()

    def _refused(self, reply: Reply) -> Steps[Failure]:
        body = bytearray(_as_text(reply.body) if is_whole(reply) else b"")
        # The status says enough, however the body ends.
        with suppress(Exception):
            while len(body) < LONGEST_ERROR_BYTES and (piece := (yield Read(LONGEST_HOLD_SECONDS))) not in (END, LATE):
                body += _as_text(piece)
        _check_uncompressed(body)
        return answered(self._decision.model, reply.status, reply.headers, bytes(body), self._policy.clock())

    def _until_output(self, reply: Reply) -> Steps[Failure | None]:
        progress = self._progress
        if is_whole(reply):
            self._take_whole(reply.body)
        else:
            yield from self._hold()
        if progress.error and not progress.has_output:
            headers = {**for_the_client(reply.headers), "content-type": "application/json"}
            status, body = status_of(progress.error), _as_text(progress.error)
            failure = answered(self._decision.model, status, headers, body, self._policy.clock())
            # Clients look for some errors, such as an overflow, only in the stream where their provider puts them.
            stays_in_the_stream = progress.has_opened and failure.kind == "request" and not failure.refusal
            return None if stays_in_the_stream else failure
        is_unseen = is_whole(reply) or not progress.has_output
        if self._is_cut_short and is_unseen:
            return self._unanswered("an answer that ends too soon" if progress.has_opened else "an answer without JSON")
        return None

    def _take_whole(self, body: Any) -> None:
        if isinstance(body, TEXT) and isinstance(document := parsed(as_bytes(body)), dict):
            body = document
        for piece in body if isinstance(body, list) else [body]:
            self._check_form(piece)
            self._take(piece)
        self._take(END)
        if isinstance(body, Mapping) and not self._progress.error:
            self._progress.reach("last")

    def _hold(self) -> Steps[None]:
        """A model that thinks for long must not time its client out, so the hold is short."""
        progress, clock, size = self._progress, self._policy.clock, 0
        piece = yield Read()
        deadline = clock() + LONGEST_HOLD_SECONDS
        while piece is not LATE:
            self._check_form(piece)
            self._take(piece)
            if piece is END:
                return
            self._held.append(piece)
            size += len(_as_text(piece))
            has_begun = progress.has_output or progress.error or (self._is_background and progress.has_opened)
            if has_begun or clock() >= deadline or size >= MOST_HELD_BYTES or len(self._held) >= MOST_HELD_PIECES:
                return
            piece = yield Read(deadline - clock())

    def _relay(self) -> Steps[None]:
        while self._held:
            yield Relay(self._held.popleft())
        while not self._has_ended:
            is_amid_output = self._progress.has_output and not self._progress.is_finished
            try:
                piece = yield RelayWhile(self._tap.is_plain) if is_amid_output and self._tap.is_amid_text else Read()
            except Exception as error:
                if not is_transport_error(error):
                    raise
                broken = TimeoutError if may_have_billed(error) else ConnectionError
                raise broken(f"the stream of {self._decision.model} broke with {type(error).__name__}") from None
            self._take(piece)
            yield from self._record()
            if piece is not END:
                yield Relay(piece)
        if self._is_cut_short:
            raise ConnectionError(f"the stream of {self._decision.model} ended before its last event")

    def _take(self, piece: object) -> None:
        self._has_ended = piece is END
        self._last_piece = piece or self._last_piece
        payloads = self._tap.last_payloads() if self._has_ended else self._tap.payloads(piece)
        self._progress.note(payloads)
        self._unrecorded += payloads
        if self._has_ended and self._tap.is_one_object and not self._progress.error:
            self._progress.reach("last")

    def _record(self) -> Steps[None]:
        policy, decision, progress = self._policy, self._decision, self._progress
        writes: list[Callable[[], object]] = []
        if not self._is_committed and (progress.has_output or self._is_background):
            self._is_committed = True
            writes.append(partial(policy.commit, decision))
        payloads, self._unrecorded = self._unrecorded, []
        if payloads and (heard := policy._listen(decision, self._api, *payloads)).is_news:
            writes.append(partial(policy._write, decision, heard))
        if progress.is_finished and self._finished_with != progress.usage:
            self._finished_with = progress.usage
            writes.append(partial(self._on_finish, progress.usage))
        if writes:
            yield UseStore(lambda: [write() for write in writes])

    @property
    def _is_cut_short(self) -> bool:
        is_complete = self._progress.is_finished and not self._tap.is_inside_json
        return self._has_ended and not (is_complete or self._progress.error)

    def _check_form(self, piece: object) -> None:
        """No other backend would fare better with a `send` that returns this."""
        if not (piece is END or isinstance(piece, (*TEXT, Mapping))):
            raise TypeError(f"the answer from send yields {type(piece).__name__}; {WHAT_TO_RETURN}")
        if self._progress.has_opened or not isinstance(piece, TEXT):
            return
        if not (earlier := self._last_piece):
            _check_uncompressed(as_bytes(piece))
        elif as_bytes(piece).startswith(b"data:") and _LINE_WITHOUT_ITS_END.fullmatch(_as_text(earlier)):
            raise TypeError(f"the answer from send has lines without their ends; {WHAT_TO_RETURN}")

    def _unanswered(self, summary: str, *, has_timed_out: bool = False) -> Failure:
        model, now = self._decision.model, self._policy.clock()
        return Failure(model=model, kind="timed_out" if has_timed_out else "down", summary=summary, time=now)


def _as_text(piece: object) -> bytes:
    return as_bytes(piece) if isinstance(piece, TEXT) else json.dumps(piece, default=str).encode()


def _check_uncompressed(start: bytes | bytearray) -> None:
    if start.startswith(_COMPRESSED):
        raise TypeError(f"the answer from send is compressed; {WHAT_TO_RETURN}")
