"""Passes an arm's answer on to the program, line by line as it arrives."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus

from aiohttp import web

from harness.measure.client import ABOUT_THE_KEY
from harness.measure.tasks.requests import end_to_end
from harness.policy import Api, UnservedError, api_error, joined_headers
from harness.providers.events import events_in
from harness.proxy.hiding import without_secrets, without_secrets_among_words


class RelayedAnswer:
    """Ignores a program that has hung up, so that the rest of the answer is still read, and its usage is known."""

    def __init__(self, request: web.BaseRequest, api: Api, keys: list[str], *, hides_usage: bool) -> None:
        self._request = request
        self._api = api
        self._keys = keys
        self._hides_usage = hides_usage
        self._status = 0
        self._stream: web.StreamResponse | None = None
        self._unfinished_line = bytearray()
        self._has_ended = False

    async def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self._status = status
        if status in ABOUT_THE_KEY:
            return
        passed_on = {
            name: without_secrets(value.encode(), self._keys).decode()
            for name, value in end_to_end(joined_headers(headers)).items()
            if name != "location"  # A redirect would lead past the relay.
        }
        self._stream = web.StreamResponse(status=status, headers=passed_on)
        with suppress(ConnectionError):
            await self._stream.prepare(self._request)

    async def take(self, chunk: bytes) -> None:
        """Writes only whole lines, since a key that must be hidden may lie across two chunks."""
        ended, newline, rest = chunk.rpartition(b"\n")
        if newline:
            await self._write(bytes(self._unfinished_line) + ended + newline)
            self._unfinished_line.clear()
        self._unfinished_line += rest

    async def end(self) -> None:
        await self._write(bytes(self._unfinished_line))
        self._has_ended = True

    def response(self) -> web.StreamResponse:
        """What the handler returns once the arm has finished, or failed to."""
        if self._status in ABOUT_THE_KEY:
            return error_response(api_error(self._api, self._status, "refused", "The arm refused its own key."))
        if self._stream is None:
            return error_response(api_error(self._api, 502, "no_answer", "The arm gave no answer."))
        if not self._has_ended and self._request.transport:
            self._request.transport.close()  # An answer that broke off must not look whole.
        return self._stream

    async def _write(self, lines: bytes) -> None:
        if self._hides_usage:
            lines = b"".join(line for line in lines.splitlines(keepends=True) if not _holds_only_usage(line))
        if self._stream is not None and lines and self._request.transport:
            hide = without_secrets_among_words if self._status == HTTPStatus.OK else without_secrets
            with suppress(ConnectionError):
                await self._stream.write(hide(lines, self._keys))


def error_response(error: UnservedError) -> web.Response:
    return web.Response(status=error.status, headers=error.headers, body=error.body)


def _holds_only_usage(line: bytes) -> bool:
    """A client that did not ask for the usage chunk may take it for granted that every chunk has a choice."""
    return any(event.get("usage") and not event.get("choices") for event in events_in(line + b"\n\n"))
