"""Drives the exchange, for the requests that carry a history."""

from collections.abc import AsyncGenerator
from functools import partial
from typing import Any

from msgspec.structs import replace

from harness.policy import Dispatch, Reply, read_identity
from harness.policy.identity import ids_digest
from harness.policy.serving.commands import Steps
from harness.policy.serving.drivers import drive_async
from harness.policy.serving.guard import Door
from harness.policy.wire import stored_ids
from harness.policy.wire.streams import to_json
from harness.proxy.backends import Backends
from harness.proxy.call import Call, Outcome
from harness.proxy.endpoints import renamed
from harness.proxy.file import ProxyFile
from harness.proxy.holders import Holders
from harness.proxy.routes import Routes, Way
from harness.proxy.store import PatientStore

_ENVELOPE = "generateContentRequest"
"""Gemini's count of tokens may have the whole request in this field."""


class Turns(Door):
    def __init__(self, file: ProxyFile, routes: Routes, store: PatientStore, backends: Backends) -> None:
        models = {name: backend.settings() for name, backend in file.backends.items()}
        super().__init__(models, store=store, tuning=file.tuning, roles=routes.roles(), limits_delegates=False)
        self._file, self._store, self._backends = file, store, backends
        self.holders = Holders(file, self.policy)

    async def answer(self, call: Call, way: Way, outcome: Outcome) -> AsyncGenerator[Any, None]:
        """It yields the reply, and then the pieces of its stream."""
        steps = await self._steps(call, way, outcome)
        return drive_async(steps, partial(self._send, call, outcome), self.policy.clock, self._store.use)

    async def _steps(self, call: Call, way: Way, outcome: Outcome) -> Steps[None]:
        body, kind = _history_of(call), call.endpoint.kind
        # Constraints are the client's, and the same for all its agents. So no sub-agent needs to find its parent.
        identity = replace(read_identity(call.api, call.headers, body, tenant=call.client or None), parent=None)
        fields = {
            "identity": identity,
            "candidates": way.candidates,
            "role": way.role,
            "constraints": call.constraints,
            "mode": self._file.mode,
            "is_turn": kind == "turn",
        }
        exchange = self._exchange(call.api, call.headers, body, None, fields)
        outcome.session, outcome.failures = ids_digest(identity), exchange.failures
        if self.holders.watches_turns and (ids := stored_ids(call.api, body)):
            await self._store.use(partial(self.holders.of, call, ids))
        # A provider limits its counting apart from its turns.
        return exchange.run(way.wanted, f"count of {call.model}" if kind == "count" else call.model)

    async def _send(self, call: Call, outcome: Outcome, dispatch: Dispatch) -> Reply:
        decision, model = dispatch.decision, self._file.backends[dispatch.model].model
        outcome.backend, outcome.reason, outcome.explanation = decision.model, decision.reason, decision.explanation
        body = renamed(call.api, dispatch.body, model) if model else dispatch.body
        if _history_of(call) is not call.body:
            body = {**call.body, _ENVELOPE: body}
        data = call.data if body == call.body else to_json(body)
        return await self._backends.send(call, dispatch.model, dispatch.headers, data, model)


def _history_of(call: Call) -> dict[str, Any]:
    inner = call.body.get(_ENVELOPE) if call.api == "gemini" and call.endpoint.kind == "count" else None
    return inner if isinstance(inner, dict) else call.body
