"""Gives a request to the guard, with the backends of its route as the candidates."""

from functools import partial
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from harness.policy import (
    AsyncGuard,
    Dispatch,
    PassThrough,
    Reply,
    api_error,
    read_identity,
)
from harness.proxy.backends import Backends
from harness.proxy.batches import with_results_here
from harness.proxy.call import Call, Outcome
from harness.proxy.capture import CaptureFile, Record
from harness.proxy.catalog import Catalog
from harness.proxy.endpoints import Endpoint
from harness.proxy.file import ProxyFile
from harness.proxy.gemini_files import upload_ids, with_upload_here
from harness.proxy.renaming import other_model, renamed_for
from harness.proxy.routes import PROPOSAL, Candidates, Routes, may_use


class Router:
    def __init__(self, file: ProxyFile, guard: AsyncGuard, backends: Backends, capture: CaptureFile) -> None:
        self._file = file
        self._routes = Routes(file)
        self._backends = backends
        self._capture = capture
        self._may_use = partial(may_use, guard.policy)
        self._catalog = Catalog(file, self._routes, backends, self._may_use)
        self.guard = guard

    async def serve(self, call: Call, outcome: Outcome) -> Reply:
        """Raises `UnservedError`."""
        if call.endpoint.kind == "models" and self._catalog.is_needed:
            return await self._catalog.serve(call, outcome)
        route = self._routes.candidates_for(call)
        outcome.route = route.pattern
        # Constraints are the client's, and the same for all its agents. So no sub-agent needs to find its parent.
        identity = replace(read_identity(call.api, call.headers, call.body, tenant=call.client or None), parent=None)
        outcome.session = _digest_of(identity.session or "")
        kind = call.endpoint.kind
        reply: Reply = await self.guard.serve(
            call.api,
            call.headers,
            call.body,
            partial(self._send, call, route, outcome),
            identity=identity,
            constraints=call.constraints,
            # A provider limits its other endpoints apart from its turns.
            requested_model=call.model if kind in ("turn", "compact") else f"{kind} of {call.model}",
            client_keys=self._backends.passed_keys(call, route.members),
            on_failure=outcome.failures.append,
            receipt=outcome.receipt,
            **(self._as_turn(call, route) if call.endpoint.has_history else self._as_pass_through(call, route)),
        )
        if call.endpoint.is_geminis_upload and call.client:
            return with_upload_here(reply, call.headers, call.key)
        return with_results_here(reply) if call.endpoint.shows_a_batch else reply

    def _as_turn(self, call: Call, route: Candidates) -> dict[str, Any]:
        return {
            "proposal": route.preferred,
            "candidates": route.members,
            "unsuited": route.unsuited,
            "is_route": True,
            "is_turn": call.endpoint.kind == "turn",
            "mode": self._file.mode,
        }

    def _as_pass_through(self, call: Call, route: Candidates) -> dict[str, Any]:
        """No model could read the files of two accounts, so these requests are not spread."""
        endpoint = call.endpoint
        stored_id = call.stored_id or _upload_id(call)
        embeds_at = endpoint if endpoint.kind == "embed" else call.batch and call.batch.embeds_at
        candidates = self._of_one_model(call, route, embeds_at) if embeds_at else route.members
        if stored_id:
            # What a backend holds can still be fetched after it has been taken out of the routes.
            candidates = list(dict.fromkeys(candidates + self._routes.speakers(call)))
        is_proposed = PROPOSAL in call.headers
        is_a_search = call.path.string.endswith("/search")
        # While the proxy only observes, turns stay on a drained backend. And a file may have to join what that holds.
        drains = self._file.mode == "apply" and not (endpoint.kind == "make" and is_proposed)
        return {
            "proposal": candidates[0],
            "candidates": candidates,
            "unsuited": route.unsuited,
            # What a request names must not draw it out of its model's route.
            "is_route": bool(call.models) and not stored_id,
            "pass_through": PassThrough(
                id=stored_id.strip(),
                ids_in_body=call.batch.ids if call.batch else None,
                answer=endpoint.answer,
                follows_session=endpoint.kind == "make" and not is_proposed,
                changes_it=endpoint.kind == "fetch" and call.method != "GET" and not is_a_search,
            ),
            **({} if drains else {"draining": ()}),
        }

    def _of_one_model(self, call: Call, route: Candidates, endpoint: Endpoint) -> list[str]:
        """The vectors of two models cannot be compared. The first backend that the client may use sets the model."""
        models = {
            name: other_model(self._file.backends[name], endpoint, is_routed_by_name=route.is_by_name)
            for name in route.members
        }
        first = next((name for name in route.members if self._may_use(call.constraints, name)), route.members[0])
        return [name for name in route.members if models[name] == models[first]]

    async def _send(self, call: Call, route: Candidates, outcome: Outcome, dispatch: Dispatch) -> Reply:
        outcome.backend = dispatch.model
        outcome.is_billed = call.endpoint.is_billed
        outcome.reason = dispatch.decision.reason
        outcome.explanation = dispatch.decision.explanation
        outcome.edits_by_backend[dispatch.model] = dispatch.edits
        outcome.instead = _summary_of(dispatch.instead) if dispatch.instead else None
        inner = await renamed_for(
            self._file.backends[dispatch.model], call, dispatch, is_routed_by_name=route.is_by_name
        )
        on_edit = None if self._file.mode == "observe" else partial(outcome.add_edit, dispatch.model)
        if not (self._capture.is_on and call.endpoint.is_billed):
            return await self._backends.send(dispatch.model, inner, on_edit)
        record = Record(self._capture, inner, outcome, self._backends.hiding_of(dispatch.model))
        return await record.of(self._backends.send(dispatch.model, inner, on_edit))


def _digest_of(session: str) -> str:
    """An id may name a person, so it is not logged. Whoever has it can work this out with `sha256sum`."""
    return session and sha256(session.encode(errors="replace")).hexdigest()[:24]


def _summary_of(dispatch: Dispatch) -> dict[str, object]:
    return {"backend": dispatch.model or "none", "reason": dispatch.decision.reason, "edits": dispatch.edits}


def _upload_id(call: Call) -> str:
    """Gemini takes a file in two requests, which an id in the query joins."""
    ids = upload_ids(call.query) if call.endpoint.is_geminis_upload else []
    if len(ids) > 1:
        raise api_error(call.api, 400, "bad_request", "The query has more than one upload_id.")
    return ids[0] if ids else ""
