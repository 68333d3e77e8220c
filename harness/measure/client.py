"""Sends one arm a request, and times and meters the answer. A request that fails is not tried again."""

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

import aiohttp

from harness.documents.backends import secret
from harness.measure.outcomes import MeteredRequest
from harness.measure.plan import Plan
from harness.policy import usage_in
from harness.providers.apis import APIS, as_sent, asking_for_usage
from harness.providers.events import events_in
from harness.providers.parts import Api, Json, json_bytes, listed, mapping
from harness.support.addresses import WRONG_ADDRESS, cause_of, joined_url, proxy_for
from harness.support.connections import Chunks, Connections
from harness.targets import TargetError
from harness.targets.gateway.file import PLACEHOLDER

_MAX_ANSWER = 64 * 1024 * 1024
_MAX_ERROR = 300
_BETAS = "anthropic-beta"
ABOUT_THE_KEY = (401, 403)
"""An error with such a status may quote a part of the key."""


class ArmRequest(NamedTuple):
    """A request that has the arm's model and key, and still lacks the arm's own headers."""

    api: Api
    path: str
    headers: dict[str, str]
    data: bytes
    method: str = "POST"
    is_billed: bool = True


class AnswerSink(Protocol):
    """Gets an answer as it arrives. One that breaks off has no `end`."""

    async def begin(self, status: int, headers: Mapping[str, str]) -> None: ...

    async def take(self, chunk: bytes) -> None: ...

    async def end(self) -> None: ...


class ArmReply(NamedTuple):
    exchange: MeteredRequest
    whole: Json | None = None
    error: str = ""


class ArmClient:
    def __init__(self, plan: Plan, name: str, connections: Connections, keys: list[str]) -> None:
        """`keys` are taken out of every `ArmReply`."""
        self.arm = plan.arms[name]
        self._plan = plan
        self._name = name
        self._connections = connections
        self._keys = keys
        self._key = secret(self.arm.key_env)
        self._proxy = proxy_for(self.arm.url)
        self._has_answered = False

    @property
    def key(self) -> str:
        """The arm's key or a stand-in, since an SDK sends a key even to a server that needs none."""
        return self._key or "no-key"

    @property
    def more_fields(self) -> Json:
        return self._plan.body | self.arm.body

    async def ask(self, body: Json, session_id: str, proposal: str) -> ArmReply:
        """Sends the body as the API's SDK would. Raises `TargetError` if the arm cannot be reached."""
        api = self._plan.api_of(self._name)
        body = asking_for_usage(api, body) | self.more_fields
        path, headers, body = as_sent(api, body, self.arm.model, self.key, stream=self._plan.stream)
        headers["content-type"] = "application/json"
        return await self.send(ArmRequest(api, quote(path, "/:?="), headers, json_bytes(body)), session_id, proposal)

    async def send(
        self, request: ArmRequest, session_id: str, proposal: str, sink: AnswerSink | None = None
    ) -> ArmReply:
        """Raises `TargetError` if the arm cannot be reached."""
        began = time.perf_counter()
        try:
            async with await self._open(request, session_id, proposal) as response:
                self._has_answered |= request.is_billed and response.status == 200
                data, first_token = await self._read(response, request.api, sink)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause = cause_of(getattr(error, "os_error", error))
            raise TargetError(f"the arm {self._name} cannot be reached at {self.arm.url}: {cause}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            return ArmReply(
                MeteredRequest(seconds=_since(began)), error=f"the answer broke off with {type(error).__name__}"
            )
        seconds = _since(began)
        if not request.is_billed:
            return ArmReply(MeteredRequest(seconds=seconds, is_free=True))
        data = self._without_keys(data)
        if response.status != 200:
            return self._refused(response.status, data, seconds)
        adapter = APIS[request.api]
        document = _parsed(data)
        # Gemini streams one JSON array unless it is asked for server-sent events.
        events = events_in(data) or [mapping(event) for event in listed(document)]
        whole = _assembled(events, adapter.assemble(events)) if events else mapping(document)
        payloads = events or [whole or {}]
        exchange = MeteredRequest(
            seconds=seconds,
            first_token_seconds=_since(began, first_token) if first_token else None,
            model=next(filter(None, map(adapter.model_in, reversed(payloads))), ""),
            backend=self._without_keys(response.headers.get("x-routing-backend", "").encode(errors="replace")).decode(),
            usage=usage_in(request.api, payloads),
        )
        if not whole or whole.get("error"):
            return ArmReply(exchange, error=f"the answer is not whole: {data[-_MAX_ERROR:].decode(errors='replace')}")
        return ArmReply(exchange, whole)

    async def _open(self, request: ArmRequest, session_id: str, proposal: str) -> aiohttp.ClientResponse:
        values = {"session": session_id, "key": self._key}
        own = {"x-routing-proposal": proposal} if proposal else {}
        for name, text in self.arm.headers.items():
            own[name.lower()] = PLACEHOLDER.sub(lambda one: values[one[1]], text)
        if _BETAS in own and _BETAS in request.headers:
            # An agent's body has fields that are refused without its own betas.
            own[_BETAS] = f"{request.headers[_BETAS]},{own[_BETAS]}"
        url = joined_url(self.arm.url, request.path)
        return await self._connections.request(
            request.method, url, data=request.data or None, headers=request.headers | own, proxy=self._proxy
        )

    async def _read(
        self, response: aiohttp.ClientResponse, api: Api, sink: AnswerSink | None
    ) -> tuple[bytes, float | None]:
        """The whole body, and the time at which its first token came."""
        data = bytearray()
        first_token = None
        looked_at = 0
        if sink:
            await sink.begin(response.status, response.headers)
        async for chunk in Chunks(response):
            data += chunk
            if len(data) > _MAX_ANSWER:
                raise aiohttp.ClientPayloadError
            if first_token is None:
                if any(map(APIS[api].is_output, events_in(bytes(data[looked_at:])))):
                    first_token = time.perf_counter()
                looked_at = max(looked_at, data.rfind(b"\n\n", looked_at))
            if sink:
                await sink.take(chunk)
        if sink:
            await sink.end()
        return bytes(data), first_token

    def _refused(self, status: int, data: bytes, seconds: float) -> ArmReply:
        if status in WRONG_ADDRESS and not self._has_answered:
            hint = "check its url, its model and its key"
            raise TargetError(f"the arm {self._name} refused its first request with status {status}: {hint}")
        words = "" if status in ABOUT_THE_KEY else data[:_MAX_ERROR].decode(errors="replace")
        return ArmReply(MeteredRequest(seconds=seconds, is_free=True), error=f"status {status} {words}".strip())

    def _without_keys(self, data: bytes) -> bytes:
        for key in self._keys:
            data = data.replace(key.encode(), b"[key]")
        return data


def _since(began: float, until: float | None = None) -> float:
    return round((until or time.perf_counter()) - began, 6)


def _assembled(events: list[Json], whole: Json | None) -> Json | None:
    """A response that has used up its tokens is an answer too, as it is outside a stream."""
    if whole:
        return whole
    last = events[-1]
    return mapping(last, "response") if last.get("type") == "response.incomplete" else None


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None
