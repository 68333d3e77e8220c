"""One attempt: sends it, holds back what only opens a stream, and then relays the answer.

The client sees nothing until there is output, so until then the request can go anywhere else. Each piece is saved
before it is relayed: a client may run a tool as soon as it sees the call, and its result must not arrive first.

An answer passes through these states, and only `_advance` changes them:

    SILENT --any event--> OPENED --output--> OUTPUT --last event--> FINISHED
                                                ^-------output-------'

The last arrow is for an answer with several choices, of which one has finished. An error that the backend reports
leaves the state where it is, and nothing after it counts. `send` holds the pieces while the state is SILENT or OPENED.
"""

import json
import re
from collections import deque
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.serving.commands import END, LATE, Broken, Close, Dispatch, Read, Relay, RelayWhile, Respond, Steps
from harness.policy.serving.failures import Examiner, Failure, RawAnswer
from harness.policy.serving.headers import for_the_client, joined_headers
from harness.policy.serving.reply import WHAT_TO_RETURN, Reply, is_whole
from harness.policy.wire import Api, format_of
from harness.policy.wire.items import Stage
from harness.policy.wire.reported import error_in, status_of
from harness.policy.wire.streams import TEXT, StreamDecoder, as_bytes, parsed
from harness.policy.wire.usage import Meter, Usage

MAX_HOLD_SECONDS = 10
MAX_HELD_BYTES = 4 * 1024 * 1024
MAX_HELD_PIECES = 50_000
MAX_ERROR_BYTES = 1024 * 1024
_AFTER_AN_ERROR_SECONDS = 0.5

_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\x78\x9c")
_LINE_WITHOUT_ITS_END = re.compile(rb"event: ?[\w.]+|data: ?\{.*\}")


class UnreadableAnswerError(TypeError):
    """`send` has returned what is no answer of any API. That is the router's mistake, or else the backend's."""


class State(IntEnum):
    SILENT = 0
    OPENED = 1
    OUTPUT = 2
    FINISHED = 3


class Progress(Struct, frozen=True):
    """What an answer has brought since the last save."""

    payloads: list[object]
    is_accepted: bool = False
    """Whether the backend has just shown that it takes the request. This is so only once."""
    has_new_usage: bool = False
    """Whether the answer has just finished, or has just corrected its count of tokens."""
    headers: Mapping[str, str] = {}
    """The reply's, in the first progress alone."""
    is_whole: bool = False
    """Whether the answer has just turned out to be a success. This is so only once."""
    failure: Failure | None = None
    """How the answer has just failed, when it was too late to go elsewhere."""


SaveProgress = Callable[[Progress], Steps[None]]


class Attempt:
    def __init__(self, api: Api, examiner: Examiner, clock: Callable[[], float], *, trusts_send: bool) -> None:
        self._format = format_of(api)
        self._examiner = examiner
        self.model = examiner.model
        self.sent_at = clock()
        self._trusts_send = trusts_send
        self._clock = clock
        self._decoder = StreamDecoder(self._format.PLAIN_FIELDS)
        self._state = State.SILENT
        self._error: dict[str, Any] | None = None
        self.meter = Meter(api)
        self._has_ended = False
        """Whether the connection has ended, whatever the state is."""
        self._has_last_line = not self._format.LAST_LINE
        self._broken: Broken | None = None
        self._headers: Mapping[str, str] = {}
        self._is_background = False
        self._held: deque[Any] = deque()
        self._last_piece: object = b""
        """The last piece that was not empty."""
        self._unsaved: list[object] = []
        self._has_told_acceptance = False
        self._has_told_success = False
        self._told_usage: Usage | None = None
        self._has_told_failure = False

    @property
    def is_silent(self) -> bool:
        """Whether the backend has yet to give any output, error or end."""
        return self._state < State.OUTPUT and not (self._error or self._has_ended or self._is_background)

    def send(self, dispatch: Dispatch) -> Steps[Reply | Failure]:
        """The client has seen nothing when it returns."""
        self._is_background = dispatch.body.get("background") is True
        reply: Reply | Broken = yield dispatch
        if isinstance(reply, Broken):
            return self._broke(reply)
        self._headers = reply.headers
        try:
            if self._is_success(reply):
                failure = yield from self._until_output(reply)
            else:
                failure = yield from self._read_error(reply)
        except UnreadableAnswerError:
            if not self._trusts_send:
                raise
            failure = self._examiner.unanswered("an answer that cannot be read", self._clock())
        if failure:
            yield Close()
        return failure or reply

    def relay(self, reply: Reply, save: SaveProgress) -> Steps[None]:
        """Gives the client the reply that `send` returned. Raises `OSError` if its stream breaks."""
        headers = for_the_client(reply.headers)
        yield from save(replace(self._take_progress(), headers=headers))
        yield Respond(replace(reply, headers=headers))
        while self._held:
            yield Relay(self._held.popleft())
        while not self._has_ended:
            is_amid_text = self._state is State.OUTPUT and self._decoder.is_amid_text
            piece = yield RelayWhile(self._decoder.is_plain) if is_amid_text else Read()
            if isinstance(piece, Broken):
                self._broken = piece
                piece = END
            self._take(piece)
            yield from save(self._take_progress())
            if piece is not END:
                yield Relay(piece)
        if self._broken and not self._has_had_its_last_event:
            error = TimeoutError if self._broken.has_timed_out else ConnectionError
            raise error(f"the stream of {self.model} broke with {self._broken.name}")
        if self._is_cut_short:
            raise ConnectionError(f"the stream of {self.model} ended before its last event")

    def _is_success(self, reply: Reply) -> bool:
        return 200 <= reply.status < 300

    def _read_error(self, reply: Reply) -> Steps[Failure]:
        body = bytearray(_as_text(reply.body) if is_whole(reply) else b"")
        while len(body) < MAX_ERROR_BYTES:
            # The status says enough, however the body ends.
            piece = yield Read(MAX_HOLD_SECONDS, ignores_errors=True)
            if piece is END or piece is LATE or isinstance(piece, Broken):
                break
            body += _as_text(piece)
        _check_uncompressed(body)
        return self._examiner.answered(
            RawAnswer(reply.status, joined_headers(reply.headers), bytes(body)), self._clock()
        )

    def _until_output(self, reply: Reply) -> Steps[Failure | None]:
        """Reads as far as it takes to know whether this backend serves the request."""
        if is_whole(reply):
            self._take_whole(reply.body)
        elif broken := (yield from self._hold()):
            return self._with_its_opening(self._broke(broken), reply)
        if self._error and self._state < State.OUTPUT:
            return (yield from self._after_an_early_error(reply))
        can_be_withheld = is_whole(reply) or self._state < State.OUTPUT
        if self._is_cut_short and can_be_withheld:
            summary = "an answer without JSON" if self._state is State.SILENT else "an answer that ends too soon"
            return self._with_its_opening(self._examiner.unanswered(summary, self._clock()), reply)
        return None

    def _with_its_opening(self, failure: Failure, reply: Reply) -> Failure:
        if is_whole(reply) or self._state is not State.OPENED:
            return failure
        body = b"".join(map(_as_text, self._held))
        return replace(failure, opening=RawAnswer(reply.status, for_the_client(reply.headers), body))

    def _after_an_early_error(self, reply: Reply) -> Steps[Failure | None]:
        failure = self._reported_failure(reply.status, b"")
        # Clients look for some errors, such as an overflow, only in the stream where their provider puts them.
        is_final = failure.kind in ("request", "unexplained") and not failure.refusal
        # Outside its stream, an error of no known status would be a 502, which clients send again and again.
        has_no_status = failure.reported is not None and failure.reported.status >= 500
        if is_final and (self._state is State.OPENED or (has_no_status and not is_whole(reply))):
            return None
        return self._reported_failure(reply.status, (yield from self._all_that_came(reply)))

    def _all_that_came(self, reply: Reply) -> Steps[bytes]:
        """The events that follow an error belong to it. Codex, for one, reads only the last."""
        if is_whole(reply):
            return _as_text(reply.body)
        body = bytearray().join(map(_as_text, self._held))
        deadline = self._clock() + _AFTER_AN_ERROR_SECONDS
        while not self._has_ended and len(body) < MAX_ERROR_BYTES and self._clock() < deadline:
            piece = yield Read(deadline - self._clock(), ignores_errors=True, is_optional=True)
            if piece is END or piece is LATE or isinstance(piece, Broken):
                break
            body += _as_text(piece)
        return bytes(body)

    def _reported_failure(self, status: int, body: bytes) -> Failure:
        assert self._error
        headers = joined_headers(self._headers)
        alone = RawAnswer(status_of(self._error), headers | {"content-type": "application/json"}, _as_text(self._error))
        return self._examiner.answered(RawAnswer(status, headers, body), self._clock(), reported=alone)

    def _hold(self) -> Steps[Broken | None]:
        """A model that thinks for long must not time its client out, so the hold is short."""
        piece = yield Read()
        deadline = self._clock() + MAX_HOLD_SECONDS
        size = 0
        while not (piece is LATE or isinstance(piece, Broken)):
            self._check_form(piece)
            self._take(piece)
            if piece is END:
                return None
            self._held.append(piece)
            size += len(_as_text(piece))
            is_full = size >= MAX_HELD_BYTES or len(self._held) >= MAX_HELD_PIECES
            if self._has_begun or is_full or self._clock() >= deadline:
                return None
            piece = yield Read(deadline - self._clock())
        return piece if isinstance(piece, Broken) else None

    @property
    def _has_begun(self) -> bool:
        """A background response has no output until it is fetched, so its first event must do."""
        return bool(self._error) or self._state >= (State.OPENED if self._is_background else State.OUTPUT)

    def _take_whole(self, body: Any) -> None:
        if isinstance(body, TEXT) and isinstance(document := parsed(as_bytes(body)), dict):
            body = document
        for piece in body if isinstance(body, list) else [body]:
            self._check_form(piece)
            self._take(piece)
        self._take(END)
        if isinstance(body, Mapping):
            self._advance("last")

    def _take(self, piece: object) -> None:
        self._has_ended = piece is END
        self._last_piece = piece or self._last_piece
        payloads = self._decoder.last_payloads() if self._has_ended else self._decoder.payloads(piece)
        for payload in payloads:
            self._take_payload(payload)
        self._unsaved += payloads
        if self._has_ended and self._decoder.is_one_object:
            self._advance("last")

    def _take_payload(self, payload: object) -> None:
        if payload == "[DONE]" and self._state is not State.SILENT:
            self._has_last_line = True
            self._advance("last")
        if not isinstance(payload, (dict, Mapping)):
            return
        has_counts = self.meter.take(payload)
        self._error = self._error or error_in(payload)
        if self._error:
            self.meter.is_final |= has_counts  # A response that has failed may still say what it used.
        else:
            self._advance(self._format.stage(payload))

    def _advance(self, stage: Stage) -> None:
        if self._error:
            return
        if stage == "opening":
            self._state = max(self._state, State.OPENED)
        else:
            self._state = State.FINISHED if stage == "last" else State.OUTPUT
        self.meter.is_final = self._state is State.FINISHED

    def _take_progress(self) -> Progress:
        is_accepted = self._state >= State.OUTPUT or self._is_background
        is_finished = self._state is State.FINISHED
        has_new_usage = is_finished and (self.meter.usage != self._told_usage or not self._has_told_success)
        progress = Progress(
            self._unsaved,
            is_accepted=is_accepted and not self._has_told_acceptance,
            has_new_usage=has_new_usage,
            is_whole=is_finished and not self._has_told_success,
            failure=None if self._has_told_failure else self._late_failure(),
        )
        self._unsaved = []
        self._has_told_acceptance = is_accepted
        self._has_told_failure |= progress.failure is not None
        if has_new_usage:
            self._has_told_success = True
            self._told_usage = self.meter.usage
        return progress

    def _late_failure(self) -> Failure | None:
        if self._error:
            return self._reported_failure(200, b"")
        if self._broken and not self._has_had_its_last_event:
            return self._broke(self._broken)
        return self._examiner.unanswered("an answer that ends too soon", self._clock()) if self._is_cut_short else None

    @property
    def _is_complete(self) -> bool:
        return self._state is State.FINISHED and not self._decoder.is_inside_json

    @property
    def _has_had_its_last_event(self) -> bool:
        """Nothing is then missing, however the connection ends."""
        return self._is_complete and (self._has_last_line or self._decoder.is_one_object)

    @property
    def _is_cut_short(self) -> bool:
        return self._has_ended and not (self._is_complete or self._error)

    def _check_form(self, piece: object) -> None:
        """Raises for a `send` that returns what cannot be read, since no other backend would fare better with it."""
        if not (piece is END or isinstance(piece, (*TEXT, Mapping))):
            raise UnreadableAnswerError(f"the answer from send yields {type(piece).__name__}; {WHAT_TO_RETURN}")
        if self._state is not State.SILENT or not isinstance(piece, TEXT):
            return
        if not self._last_piece:
            _check_uncompressed(as_bytes(piece))
        elif as_bytes(piece).startswith(b"data:") and _LINE_WITHOUT_ITS_END.fullmatch(_as_text(self._last_piece)):
            raise UnreadableAnswerError(f"the answer from send has lines without their ends; {WHAT_TO_RETURN}")

    def _broke(self, broken: Broken) -> Failure:
        return self._examiner.unanswered(broken.name, self._clock(), has_timed_out=broken.has_timed_out)


class PassThroughAttempt(Attempt):
    """Its answer may be anything, such as a file's content. So its status alone says that it is served, and whole."""

    def __init__(
        self, api: Api, examiner: Examiner, clock: Callable[[], float], *, trusts_send: bool, parses: bool
    ) -> None:
        """Unless it `parses` the answer, its progress has no payloads."""
        super().__init__(api, examiner, clock, trusts_send=trusts_send)
        self._parses = parses

    def _is_success(self, reply: Reply) -> bool:
        return super()._is_success(reply) or reply.status == 304

    def _until_output(self, reply: Reply) -> Steps[Failure | None]:
        self._advance("output")
        if is_whole(reply):
            self._take(reply.body)
            self._take(END)
        yield from ()
        return None

    def _take(self, piece: object) -> None:
        self._has_ended = piece is END
        if self._parses:
            self._unsaved += self._decoder.last_payloads() if self._has_ended else self._decoder.payloads(piece)

    @property
    def _is_cut_short(self) -> bool:
        return False


def _as_text(piece: object) -> bytes:
    return as_bytes(piece) if isinstance(piece, TEXT) else json.dumps(piece, default=str).encode()


def _check_uncompressed(start: bytes | bytearray) -> None:
    if start.startswith(_COMPRESSED):
        raise UnreadableAnswerError(f"the answer from send is compressed; {WHAT_TO_RETURN}")
