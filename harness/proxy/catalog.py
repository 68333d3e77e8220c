"""The models that a client may ask for: what its backends list, and what the file names.

The backends are asked side by side, once each and not for long. These requests go past the guard, since one that fails
only leaves its models out, and says nothing of its backend's turns.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from inspect import isawaitable
from typing import Any, NamedTuple

from harness.policy import Constraints, Reply, UnservedError, api_error
from harness.proxy.backends import Backends
from harness.proxy.call import Call, Outcome
from harness.proxy.encoding import parsed_object, to_json
from harness.proxy.endpoints import apis_with
from harness.proxy.file import ProxyFile
from harness.proxy.listings import Entry, entries_in, entry_for, page_of, query_for_a_page
from harness.proxy.patterns import is_literal
from harness.proxy.platforms import Inner
from harness.proxy.routes import Routes

WAIT_SECONDS = 3
_SHORT_WAIT_SECONDS = 0.5
_DISTRUST_SECONDS = 60
"""For this long after it has hung, a backend gets only the short wait."""
_MAX_PAGES = 10
_MAX_BYTES = 16 * 1024 * 1024
_PASSED_ON = ("anthropic-version", "anthropic-beta", "user-agent", "originator", "version", "via")
_JSON = {"content-type": "application/json"}


class _Answer(NamedTuple):
    status: int
    """It is 0 if the backend gave none."""
    models: dict[str, Entry]
    """By the backend's names for them."""
    error: bytes = b""


class Catalog:
    def __init__(
        self, file: ProxyFile, routes: Routes, backends: Backends, may_use: Callable[[Constraints, str], bool]
    ) -> None:
        self._file = file
        self._routes = routes
        self._backends = backends
        self._may_use = may_use
        self._routed = dict.fromkeys(name for route in file.all_routes.values() for name in route.to + route.fallback)
        self._distrusted_until: dict[str, float] = {}
        only, *others = file.backends.values()
        self.is_needed = bool(others or only.platform or only.model or only.models)
        """A single plain backend's own answer is the right one."""

    async def serve(self, call: Call, outcome: Outcome) -> Reply:
        """Raises `UnservedError`."""
        apis = apis_with(call.endpoint, call.api)
        names = [
            name
            for name in (self._routes.backends_of(call.model) if call.model else self._routed)
            if self._file.backends[name].speaks(apis) and self._may_use(call.constraints, name)
        ]
        get_the_key = [name for name in names if self._file.backends[name].pass_client_key]
        vendors = self._routes.vendors
        trusted = set(vendors.that_may_have(call.api, names)) - set(vendors.that_seem_to_lack(call.api, names))
        if trusted and not call.model:
            names = [name for name in names if name in trusted or name not in get_the_key]
        answers = dict(zip(names, await asyncio.gather(*(self._ask(name, call) for name in names)), strict=True))
        verdicts = {answers[name].status: name for name in names if name in get_the_key}
        if 401 in verdicts and 200 not in verdicts:
            outcome.backend = verdicts[401]
            raise UnservedError(401, "", headers=_JSON, body=answers[outcome.backend].error, reason="backend_error")
        models: dict[str, Entry] = {}
        for name, answer in answers.items():
            for model, entry in self._offers(name, answer, call.model):
                models[model] = models.get(model) or entry
        failed = [name for name, answer in answers.items() if answer.status not in (200, 404)]
        if failed and not models:
            message = f"No list of models came from {', '.join(failed)}."
            raise api_error(call.api, 502, "no_backend_answered", message)
        if call.model and not models:
            raise api_error(call.api, 404, "model_not_found", f"No backend has the model {call.model[:200]!r}.")
        outcome.reason = "model_list"
        outcome.explanation = f"no list came from {', '.join(failed)}" if failed else ""
        if call.model:
            return Reply(status=200, headers=_JSON, body=to_json(entry_for(call.api, call.model, models[call.model])))
        return Reply(status=200, headers=_JSON, body=to_json(page_of(call.api, call.query, models)))

    def _offers(self, name: str, answer: _Answer, wanted: str) -> Iterator[tuple[str, Entry]]:
        """The names by which a client reaches this backend, each with what the backend has said of that model."""
        backend = self._file.backends[name]
        stated = [pattern for pattern in (*self._file.routes, *(backend.models or ())) if is_literal(pattern)]
        if not wanted:
            # A backend with one `model` would answer to its other names too, but not with those models.
            models = [*([backend.model] if backend.model else answer.models), *stated]
        else:
            is_vouched_for = backend.platform or backend.model or backend.name_for(wanted) != wanted or wanted in stated
            models = [wanted] if answer.models or is_vouched_for else []
        for model in models:
            if name in self._routes.backends_of(model):
                yield model, answer.models.get(self._own_name(name, model), {})

    def _own_name(self, name: str, model: str) -> str:
        backend = self._file.backends[name]
        return backend.model or backend.name_for(model) or model

    async def _ask(self, name: str, call: Call) -> _Answer:
        if name not in self._routes.speakers(call):
            return _Answer(404, {})
        is_distrusted = time.monotonic() < self._distrusted_until.get(name, 0)
        try:
            async with asyncio.timeout(_SHORT_WAIT_SECONDS if is_distrusted else WAIT_SECONDS):
                return await (self._one(name, call) if call.model else self._all(name, call))
        except TimeoutError:
            if not is_distrusted:
                self._distrusted_until[name] = time.monotonic() + _DISTRUST_SECONDS
        except Exception:  # Whatever is wrong with one backend, the others' models are listed.
            return _Answer(0, {})
        return _Answer(0, {})

    async def _one(self, name: str, call: Call) -> _Answer:
        own_name = self._own_name(name, call.model)
        status, data = await self._get(name, call, own_name if own_name != call.model else "")
        entry = parsed_object(data) if status == 200 else {}
        return _Answer(status, {own_name: entry} if entry else {}, data)

    async def _all(self, name: str, call: Call) -> _Answer:
        models: dict[str, Entry] = {}
        page: dict[str, Any] | None = None
        for _ in range(_MAX_PAGES):
            if (query := query_for_a_page(call.api, call.query, page)) is None:
                break
            status, data = await self._get(name, replace(call, query=query), "")
            if status != 200:
                return _Answer(status, models, data)
            page = parsed_object(data)
            models |= entries_in(call.api, page)
        return _Answer(200, models)

    async def _get(self, name: str, call: Call, new_model: str) -> tuple[int, bytes]:
        headers = {header: call.headers[header] for header in _PASSED_ON if header in call.headers}
        reply = await self._backends.send(name, Inner(call, headers, call.body, new_model), None)
        return reply.status, self._backends.hiding_of(name).in_an_answer(await _whole(reply))


async def _whole(reply: Reply) -> bytes:
    if isinstance(reply.body, bytes):
        return reply.body
    data = bytearray()
    try:
        async for chunk in reply.body:
            data += chunk
            if len(data) > _MAX_BYTES:
                raise OSError("the list is too long")
    finally:
        if reply.close and isawaitable(closed := reply.close()):
            await closed
    return bytes(data)
