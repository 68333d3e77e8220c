"""The front door. It makes an exchange for each request, and carries out its commands."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from harness.policy.config import Config, Model, ProgressGate, Role, Scope, Tuning
from harness.policy.errors import BodyError, PolicyError, UnservedError
from harness.policy.identity import Identity, trimmed
from harness.policy.memory.store import Store
from harness.policy.rules.request import Proposal, Request
from harness.policy.serving.async_policy import in_thread
from harness.policy.serving.commands import END, Answer, Close, Dispatch, Read, Relay, Steps, UseStore
from harness.policy.serving.exchange import Exchange
from harness.policy.serving.policy import Policy
from harness.policy.wire import Api
from harness.policy.wire.clients import CLIENTS, Client, read_identity
from harness.policy.wire.compaction import check_budget
from harness.policy.wire.streams import WHOLE


class _Door:
    def __init__(
        self,
        models: Mapping[str, Model] | Sequence[str],
        *,
        store: Store | None = None,
        tuning: Tuning | None = None,
        retries: int = 1,
        clients: Sequence[Client] = CLIENTS,
        roles: Mapping[str, Role] | None = None,
        budget_tokens: int | None = None,
        scope: Scope = "conversation",
        progress_gate: ProgressGate | None = None,
        limits_delegates: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`retries` is how often a model is tried again when no other may take the request.

        With `budget_tokens`, every body is compacted to fit that before it is routed.
        """
        if budget_tokens is not None:
            check_budget(budget_tokens)
        if isinstance(models, str) or not models:
            raise PolicyError("models", "must name one or more models")
        declared = models if isinstance(models, Mapping) else dict.fromkeys(models, Model())
        config = Config(
            models=declared,
            tuning=tuning or Tuning(),
            roles=roles or {},
            scope=scope,
            progress_gate=progress_gate,
            records_responses=True,
            limits_delegates=limits_delegates,
        )
        self.policy = Policy(config, store=store, clock=clock)
        self._retries, self._clients, self._budget = retries, clients, budget_tokens

    def _steps(
        self,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        proposal: str | Proposal | None,
        tenant: str | None,
        fields: dict[str, Any],
    ) -> Steps[None]:
        fields = {"candidates": list(self.policy.config.models), **fields}
        identity = fields.get("identity") or read_identity(api, headers, body, clients=self._clients)
        fields["identity"] = _of_tenant(identity, tenant)
        try:
            exchange = Exchange(self.policy, api, headers, body, budget_tokens=self._budget, **fields)
        except BodyError as error:
            raise UnservedError(400, str(error)) from None
        _check_names(exchange.request, self.policy.config)
        if not isinstance(proposal, Proposal):
            proposal = Proposal(model=proposal or exchange.request.candidates[0])
        return exchange.run(proposal, self._retries)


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
        run = self._drive(self._steps(api, headers, body, proposal, tenant, fields), send)
        whole = next(run)
        return run if whole is None else whole

    def _drive(self, steps: Steps[None], send: Callable[[Dispatch], Any]) -> Generator[Any, None, None]:
        """Yields the answer, and then the pieces of its stream."""
        stream: Any = None
        result: Any = None
        try:
            while (command := _resumed(steps, result)) is not None:
                try:
                    match command:
                        case Read():
                            result = next(stream, END)
                        case Relay(value) | Answer(value):
                            result = yield value
                        case UseStore(work):
                            result = work()
                        case Dispatch():
                            result = send(command)
                            stream = None if isinstance(result, WHOLE) else iter(result)
                        case Close():
                            result = getattr(stream, "close", object)()
                except Exception as error:
                    result = error
        finally:
            getattr(stream, "close", object)()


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
        run = self._drive(self._steps(api, headers, body, proposal, tenant, fields), send)
        if (whole := await anext(run)) is None:
            return run
        await run.aclose()
        return whole

    async def _drive(self, steps: Steps[None], send: Callable[[Dispatch], Awaitable[Any]]) -> AsyncGenerator[Any, None]:
        stream: Any = None
        result: Any = None
        try:
            while (command := _resumed(steps, result)) is not None:
                try:
                    match command:
                        case Read():
                            result = await anext(stream, END)
                        case Relay(value) | Answer(value):
                            result = yield value
                        case UseStore(work):
                            result = await in_thread(None, work)
                        case Dispatch():
                            result = await send(command)
                            stream = None if isinstance(result, WHOLE) else aiter(result)
                        case Close():
                            result = await _close(stream)
                except Exception as error:
                    result = error
        finally:
            await _close(stream)


def _of_tenant(identity: Identity, tenant: str | None) -> Identity:
    if tenant is None or not isinstance(identity, Identity):
        return identity
    if trimmed(identity.tenant) not in ("", trimmed(tenant)):
        raise PolicyError("tenant", f"is {tenant!r}, but the identity's is {identity.tenant!r}")
    return replace(identity, tenant=tenant)


def _check_names(request: Request, config: Config) -> None:
    """A name that is misspelt would exclude nothing."""
    for name in request.constraints.unsafe:
        if name.strip().casefold() not in {model.strip().casefold() for model in (*config.models, *request.candidates)}:
            raise PolicyError("constraints.unsafe", f"{name!r} is not one of the guard's models")


def _resumed(steps: Steps[None], result: object) -> object:
    """The next command, or None at the end."""
    try:
        return steps.throw(result) if isinstance(result, Exception) else steps.send(result)
    except StopIteration:
        return None


async def _close(stream: object) -> Any:
    if close := getattr(stream, "aclose", None):
        await close()
