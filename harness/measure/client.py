"""Asks one arm as its API's SDK would, and times the answer. A request that fails is not tried again."""

import json
import time
from typing import NamedTuple
from urllib.parse import quote

import aiohttp

from harness.documents.secrets import secret
from harness.measure.outcomes import Exchange
from harness.measure.plan import Plan
from harness.policy import usage_in
from harness.providers.apis import APIS, as_sent, asking_for_usage
from harness.providers.events import events_in
from harness.providers.parts import Json, mapping
from harness.support.addresses import cause_of, joined_url, proxy_for
from harness.support.connections import Connections
from harness.targets import TargetError
from harness.targets.gateway.file import PLACEHOLDER

_LONGEST_ANSWER = 64 * 1024 * 1024
_LONGEST_ERROR = 300
_WRONG_ADDRESS = (401, 403, 404)


class Heard(NamedTuple):
    exchange: Exchange
    whole: Json | None = None
    error: str = ""


class Client:
    def __init__(self, plan: Plan, name: str, connections: Connections, keys: list[str]) -> None:
        """`keys` are taken out of all that it hears."""
        self._plan, self._name, self._connections, self._keys = plan, name, connections, keys
        self._arm, self._api = plan.arms[name], plan.api_of(name)
        self._key, self._proxy = secret(self._arm.key_env), proxy_for(self._arm.url)
        self._has_answered = False

    async def ask(self, body: Json, session_id: str, proposal: str) -> Heard:
        """Raises `TargetError` if the arm cannot be reached."""
        began = time.perf_counter()
        try:
            async with await self._post(body, session_id, proposal) as response:
                data, first_token = await self._read(response)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause = cause_of(getattr(error, "os_error", error))
            raise TargetError(f"the arm {self._name} cannot be reached at {self._arm.url}: {cause}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            return Heard(Exchange(seconds=_since(began)), error=f"the answer broke off with {type(error).__name__}")
        seconds, data = _since(began), self._without_keys(data)
        if response.status != 200:
            return self._refused(response.status, data, seconds)
        self._has_answered, speech = True, APIS[self._api]
        events = events_in(data)
        whole = _assembled(events, speech.assemble(events)) if events else _object_in(data)
        payloads = events or [whole or {}]
        exchange = Exchange(
            seconds=seconds,
            first_token_seconds=first_token and _since(began, first_token),
            model=next(filter(None, map(speech.model_in, reversed(payloads))), ""),
            backend=self._without_keys(response.headers.get("x-routing-backend", "").encode(errors="replace")).decode(),
            usage=usage_in(self._api, payloads),
        )
        if not whole or whole.get("error"):
            return Heard(exchange, error=f"the answer is not whole: {data[-_LONGEST_ERROR:].decode(errors='replace')}")
        return Heard(exchange, whole)

    async def _post(self, body: Json, session_id: str, proposal: str) -> aiohttp.ClientResponse:
        arm, values = self._arm, {"session": session_id, "key": self._key}
        body = asking_for_usage(self._api, body) | self._plan.body | arm.body
        path, headers, body = as_sent(self._api, body, arm.model, self._key or "no-key", stream=self._plan.stream)
        headers |= {"x-routing-proposal": proposal} if proposal else {}
        headers |= {
            name.lower(): PLACEHOLDER.sub(lambda one: values[one[1]], text) for name, text in arm.headers.items()
        }
        url = joined_url(arm.url, quote(path, "/:?="))
        return await self._connections.request("POST", url, json=body, headers=headers, proxy=self._proxy)

    async def _read(self, response: aiohttp.ClientResponse) -> tuple[bytes, float | None]:
        """And when the first token came."""
        data, first_token, looked_at = bytearray(), None, 0
        async for chunk in response.content.iter_any():
            data += chunk
            if len(data) > _LONGEST_ANSWER:
                raise aiohttp.ClientPayloadError
            if first_token is None:
                if any(map(APIS[self._api].is_output, events_in(bytes(data[looked_at:])))):
                    first_token = time.perf_counter()
                looked_at = max(looked_at, data.rfind(b"\n\n", looked_at))
        return bytes(data), first_token

    def _refused(self, status: int, data: bytes, seconds: float) -> Heard:
        if status in _WRONG_ADDRESS and not self._has_answered:
            hint = "check its url, its model and its key"
            raise TargetError(f"the arm {self._name} refused its first request with status {status}: {hint}")
        # An error about a key may quote a part of it.
        words = "" if status in (401, 403) else data[:_LONGEST_ERROR].decode(errors="replace")
        return Heard(Exchange(seconds=seconds, is_free=True), error=f"status {status} {words}".strip())

    def _without_keys(self, data: bytes) -> bytes:
        for key in self._keys:
            data = data.replace(key.encode(), b"[key]")
        return data


def _since(began: float, until: float | None = None) -> float:
    return round((until or time.perf_counter()) - began, 6)


def _assembled(events: list[Json], whole: Json | None) -> Json | None:
    """A response that has used up its tokens is an answer too, as it is outside a stream."""
    return whole or (mapping(events[-1], "response") if events[-1].get("type") == "response.incomplete" else None)


def _object_in(data: bytes) -> Json | None:
    try:
        return mapping(json.loads(data))
    except (ValueError, RecursionError):
        return None
