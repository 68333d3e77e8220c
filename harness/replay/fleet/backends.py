"""A fleet's backends as a replica's HTTP client meets them: slow, and failing as the scenario's timeline says."""

import asyncio
import math
from collections.abc import AsyncIterator
from functools import partial
from typing import NamedTuple, get_args

from msgspec import UNSET

from harness.corpus.steps.fleet import Breakdown, Fleet, Outage
from harness.policy import Dispatch, Reply
from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript, Providers, Response
from harness.providers.errors import ONLY_AS_A_STATUS, Wording, unlisted, wording_of
from harness.providers.parts import Api, Failure
from harness.providers.waits import WaitInBody, with_wait
from harness.replay.fleet.clock import EPOCH, now
from harness.replay.fleet.journal import ClientCall, Send

_LATENCY_SECONDS = 0.05
_GARBAGE = b"<html>It works!</html>"
_IN_A_STREAM: dict[str, Failure] = {"stream": "error_after_opening", "output": "error_after_output"}


class _Fault(NamedTuple):
    """What goes wrong with one send."""

    name: str = ""
    failure: Failure | None = None
    """The failure that the emulator is scripted to give."""
    wording: Wording | None = None
    wait: int = 0


class FleetBackends:
    def __init__(self, providers: Providers, api: Api, fleet: Fleet) -> None:
        self._providers = providers
        self._api = api
        self._fleet = fleet

    async def send(self, call: ClientCall, dispatch: Dispatch) -> Reply:
        backend = next(backend for backend, name in call.names.items() if name == dispatch.model)
        fault = self._fault(call, backend)
        failures = {backend: fault.failure} if fault.failure else {}
        self._providers.script = FaultScript(reply=call.step.reply, failures=failures, wording=fault.wording)
        response = self._providers.handle(backend, self._api, dispatch.body, stream=call.step.stream)
        (entry,) = self._providers.take_journal()

        send = Send(
            call=call,
            backend=backend,
            name=dispatch.model,
            body=dispatch.body,
            edits=dispatch.edits,
            entry=entry,
            began=now(),
        )
        call.sends.append(send)
        call.rule = dispatch.decision.rule
        if entry.failure:
            send.blame = fault.wording.blame if fault.wording else "backend"
            send.failure = fault.name
            send.wait = fault.wait
        try:
            return await self._reply(send, response, fault.name)
        except asyncio.CancelledError:
            send.ended = now()
            raise

    def _fault(self, call: ClientCall, backend: str) -> _Fault:
        """A backend that is out does not get as far as reading the request."""
        outage = _outage_of(self._fleet, backend, now())
        if outage and outage.fails != "cut_after_end":
            return self._of_outage(outage, is_stream=call.step.stream)
        refused = call.step.refused
        if not refused or (refused == "expired_key" and backend not in self._fleet.passes_keys):
            return _Fault(outage.fails if outage else "")
        failure: Failure = "error_after_opening" if refused.endswith("_in_stream") and call.step.stream else "400"
        if refused == "unlisted" or refused == "unlisted_in_stream":
            return _Fault(refused, failure, unlisted(self._api, "That gadget is beyond the pale.", 400))
        return _Fault(refused, failure, wording_of("safety" if refused == "safety_in_stream" else refused, self._api))

    def _of_outage(self, outage: Outage, *, is_stream: bool) -> _Fault:
        if outage.fails in get_args(Breakdown):
            breaks_late: dict[str, Failure] = {"cut": "cut", "unfinished": "unfinished", "stalls": "cut"}
            return _Fault(outage.fails, breaks_late.get(outage.fails, "silence") if is_stream else "silence")
        if outage.fails == "unlisted":
            wording = unlisted(self._api, outage.words, outage.status)
        else:
            wording = wording_of(outage.fails, self._api)  # type: ignore[arg-type]  # It is no breakdown.
        wait = 0
        if outage.wait:
            wait = math.ceil(outage.at + outage.seconds - now())
            wording = with_wait(wording, outage.wait, EPOCH + now(), wait)
        needs_a_status = outage.fails in ONLY_AS_A_STATUS or (outage.wait and outage.wait not in get_args(WaitInBody))
        failure = _IN_A_STREAM.get(outage.where, "500") if is_stream and not needs_a_status else "500"
        return _Fault(outage.fails, failure, wording, wait)

    async def _reply(self, send: Send, response: Response, fault: str) -> Reply:
        if fault == "hangs" or (fault == "stalls" and not response.status):
            await self._time_out(send)
        is_slow = response.status == 200 and not response.is_stream
        await asyncio.sleep(_seconds_for(send) if is_slow else _LATENCY_SECONDS)
        frames = response.frames(self._api)
        send.written = _GARBAGE if fault == "garbage" else b"".join(frames)
        if not response.is_stream:
            _end(send)
            send.has_output = is_slow
        if not (response.status or fault == "garbage"):
            raise ConnectionRefusedError if fault == "dead" else ConnectionResetError
        send.is_open = True
        kind = "text/event-stream" if response.is_stream else "application/json"
        return Reply(
            status=response.status or 200,
            headers={"content-type": kind} | response.headers,
            body=self._stream(send, response, frames, fault) if response.is_stream else send.written,
            close=partial(_close, send),
        )

    async def _stream(self, send: Send, response: Response, frames: list[bytes], fault: str) -> AsyncIterator[bytes]:
        """The opening comes at once, the output after half of the time, and the end after the rest."""
        adapter = APIS[self._api]
        outputs = [place for place, event in enumerate(response.payloads) if adapter.is_output(event)]
        opening = adapter.OPENING_EVENTS
        end_of_output = outputs[0] + 1 if outputs else opening
        if opening:
            yield b"".join(frames[:opening])
        if fault == "stalls":
            await self._time_out(send)
        if outputs:
            await asyncio.sleep(_seconds_for(send) / 2)
            send.has_output = True
            if end_of_output < len(frames):
                yield b"".join(frames[opening:end_of_output])
                await asyncio.sleep(_seconds_for(send) / 2)
            else:
                end_of_output = opening
        _end(send)
        if rest := b"".join(frames[end_of_output:]):
            yield rest
        if response.is_cut or fault == "cut_after_end":
            raise ConnectionResetError

    async def _time_out(self, send: Send) -> None:
        await asyncio.sleep(self._fleet.timeout_seconds)
        send.has_timed_out = True
        _end(send)
        raise TimeoutError


def _outage_of(fleet: Fleet, backend: str, moment: float) -> Outage | None:
    current = (one for one in fleet.outages if one.backend == backend and one.at <= moment < one.at + one.seconds)
    return next(current, None)


def _end(send: Send) -> None:
    send.is_over = True
    send.ended = now()


def _close(send: Send) -> None:
    send.is_open = False
    send.ended = min(send.ended, now())


def _seconds_for(send: Send) -> float:
    """How long the model needs for its answer."""
    seconds = send.call.step.takes_seconds
    return 1 if seconds is UNSET else seconds
