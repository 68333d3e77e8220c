"""The front door: the policy with the recommended settings, and its five calls made in the right order."""

import logging
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.policy._async import AsyncPolicy, in_thread
from harness.policy._clients import CLIENTS, Client, read_identity
from harness.policy._compact_body import check_budget, compact_request
from harness.policy._config import Config, Model, Role, Tuning
from harness.policy._decision import Decision, prepare
from harness.policy._errors import BodyError, PolicyError, UnservedError
from harness.policy._policy import Policy
from harness.policy._request import FailedAttempt, Proposal, Request
from harness.policy._store import Store
from harness.policy._streams import Tap, is_error, parsed
from harness.policy._wire import Api, read_body

RECOMMENDED = Tuning(unknown_reasoning="strip", loop_failover="boundary")

_WHOLE = (Mapping, list, bytes, str)
_log = logging.getLogger("harness.policy")


class Dispatch(Struct, frozen=True, kw_only=True):
    """One attempt, for the router to send."""

    model: str
    body: dict[str, Any]
    """As the model accepts it. Its `model` field is still the client's."""
    headers: dict[str, str]
    """The client's, in lower case, less any that hold another model's state."""
    decision: Decision


class _Door:
    def __init__(
        self,
        models: Mapping[str, Model] | Sequence[str],
        *,
        store: Store | None = None,
        tuning: Tuning = RECOMMENDED,
        retries: int = 1,
        clients: Sequence[Client] = CLIENTS,
        roles: Mapping[str, Role] | None = None,
        budget_tokens: int | None = None,
    ) -> None:
        """`retries` is how often a model is tried again when no other may take the request.

        The default `tuning` is `Tuning(unknown_reasoning="strip", loop_failover="boundary")`, and one that you give
        replaces it as a whole.
        With `budget_tokens`, every body is compacted to fit that before it is routed.
        """
        if budget_tokens is not None:
            check_budget(budget_tokens)
        if isinstance(models, str) or not models:
            raise PolicyError("models", "must name one or more models")
        declared = models if isinstance(models, Mapping) else dict.fromkeys(models, Model())
        self.policy = Policy(Config(models=declared, tuning=tuning, roles=roles or {}), store=store)
        self._retries, self._clients, self._budget = retries, clients, budget_tokens

    def _dispatches(
        self,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        proposal: str | Proposal | None,
        tenant: str | None,
        fields: dict[str, Any],
        failures: list[OSError],
    ) -> Iterator[Dispatch]:
        """Asking for the next says that the last has failed, as `failures` ends. It ends by raising `UnservedError`."""
        try:
            facts = read_body(api, body)
        except BodyError as error:
            raise UnservedError(400, str(error)) from None
        identity = read_identity(api, headers, body, tenant=tenant, clients=self._clients)
        request = Request(
            **{"identity": identity, "facts": facts, "candidates": list(self.policy.config.models), **fields}
        )
        proposal = proposal if isinstance(proposal, Proposal) else Proposal(model=proposal or request.candidates[0])
        if self._budget:
            request, body = compact_request(request, api, body, budget_tokens=self._budget)
        last, said = None, []
        while not (decision := self._decide(request, proposal)).rejected:
            sent_on = {
                name.lower(): value for name, value in headers.items() if name.lower() not in decision.foreign_headers
            }
            last = Dispatch(model=decision.model, body=prepare(api, body, decision), headers=sent_on, decision=decision)
            yield last
            said.append(_failure(last, failures[-1]))
            attempt = FailedAttempt(last.model, "timed_out" if isinstance(failures[-1], TimeoutError) else "failed")
            request = replace(request, attempts=(*request.attempts, attempt))
        if last is None:
            raise UnservedError(503, decision.explanation)
        for _ in range(self._retries):
            yield last
            said.append(_failure(last, failures[-1]))
        raise UnservedError(502, f"no model that may take the request answered: {'; '.join(said)}") from failures[-1]

    def _decide(self, request: Request, proposal: Proposal) -> Decision:
        decision = self.policy.decide(request, proposal)
        for warning in decision.warnings:
            _log.warning("%s", warning)
        return decision


class Guard(_Door):
    """Takes a router from a client's headers and body to a served response. One serves any number of threads."""

    def serve(
        self,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        send: Callable[[Dispatch], Any],
        *,
        proposal: str | Proposal | None = None,
        tenant: str | None = None,
        **fields: Any,
    ) -> Any:
        """Returns what `send` did: a whole response, or an iterator over its stream. Raises `UnservedError`.

        `send` returns the response, parsed or as bytes; or an iterable of parsed events, or of a stream's raw chunks.
        If it raises `OSError`, or a stream starts with an error, the next attempt follows. Any other error passes.
        Other keywords are fields of the `Request`, such as `constraints`, `role` and `candidates`.
        """
        failures: list[OSError] = []
        for dispatch in self._dispatches(api, headers, body, proposal, tenant, fields, failures):
            answer = None
            try:
                answer = send(dispatch)
                if isinstance(answer, _WHOLE):
                    opening = _Opening(answer)
                else:
                    opening, answer = _Opening(), iter(answer)
                    for piece in answer:
                        if opening.ends_with(piece):
                            break
                opening.check()
            except OSError as error:
                getattr(answer, "close", object)()
                failures.append(error)
                continue
            self.policy.commit(dispatch.decision)
            self._record(dispatch, api, opening.payloads)
            return answer if isinstance(answer, _WHOLE) else self._relay(dispatch, api, opening, answer)
        raise AssertionError("the attempts end by raising")

    def _record(self, dispatch: Dispatch, api: Api, payloads: list[object]) -> None:
        for payload in payloads:
            self.policy.record_response(dispatch.decision, api, payload)

    def _relay(self, dispatch: Dispatch, api: Api, opening: "_Opening", rest: Iterator[Any]) -> Iterator[Any]:
        try:
            yield from opening.pieces
            for piece in rest:
                self._record(dispatch, api, opening.tap.payloads(piece))
                yield piece
        finally:
            getattr(rest, "close", object)()


class AsyncGuard(_Door):
    """`Guard` for asyncio. The store is used from threads, so it never blocks the loop."""

    async def serve(
        self,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        send: Callable[[Dispatch], Awaitable[Any]],
        *,
        proposal: str | Proposal | None = None,
        tenant: str | None = None,
        **fields: Any,
    ) -> Any:
        """As `Guard.serve`, where `send` is a coroutine function and a stream is an async iterable."""
        failures: list[OSError] = []
        dispatches = self._dispatches(api, headers, body, proposal, tenant, fields, failures)
        while True:
            dispatch = await in_thread(None, lambda: next(dispatches))
            answer = None
            try:
                answer = await send(dispatch)
                if isinstance(answer, _WHOLE):
                    opening = _Opening(answer)
                else:
                    opening, answer = _Opening(), aiter(answer)
                    async for piece in answer:
                        if opening.ends_with(piece):
                            break
                opening.check()
            except OSError as error:
                await _close(answer)
                failures.append(error)
                continue
            await AsyncPolicy(self.policy).commit(dispatch.decision)
            await self._record(dispatch, api, opening.payloads)
            return answer if isinstance(answer, _WHOLE) else self._relay(dispatch, api, opening, answer)

    async def _record(self, dispatch: Dispatch, api: Api, payloads: list[object]) -> None:
        for payload in payloads:
            await AsyncPolicy(self.policy).record_response(dispatch.decision, api, payload)

    async def _relay(
        self, dispatch: Dispatch, api: Api, opening: "_Opening", rest: AsyncIterable[Any]
    ) -> AsyncIterator[Any]:
        try:
            for piece in opening.pieces:
                yield piece
            async for piece in rest:
                await self._record(dispatch, api, opening.tap.payloads(piece))
                yield piece
        finally:
            await _close(rest)


class _Opening:
    """A response up to its first payload. Until that is known to be no error, the client sees nothing."""

    def __init__(self, *whole: Any) -> None:
        self.tap, self.pieces = Tap(), list[object]()
        self.payloads: list[object] = [parsed(one) if isinstance(one, (bytes, str)) else one for one in whole]

    def ends_with(self, piece: object) -> bool:
        self.pieces.append(piece)
        self.payloads += self.tap.payloads(piece)
        return bool(self.payloads)

    def check(self) -> None:
        if not self.payloads:
            raise ConnectionError("the stream ended before its first event")
        if is_error(self.payloads[0]):
            raise ConnectionError("it answered with an error")


async def _close(stream: object) -> None:
    if close := getattr(stream, "aclose", None):
        await close()


def _failure(dispatch: Dispatch, error: OSError) -> str:
    """The error's own text goes only to the log, since it may name a backend's address."""
    _log.warning("%s failed: %s", dispatch.model, error)
    return f"{dispatch.model} failed with {type(error).__name__}"
