"""The front door. It makes an exchange for each request, and has a driver carry it out."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from harness.policy.config import Config, Model, ProgressGate, Role, Scope, Tuning
from harness.policy.errors import BodyError, PolicyError
from harness.policy.identity import Identity, trimmed
from harness.policy.memory.store import Store
from harness.policy.rules.request import Proposal, Request
from harness.policy.serving.async_policy import in_thread
from harness.policy.serving.commands import Dispatch
from harness.policy.serving.drivers import drive, drive_async
from harness.policy.serving.exchange import Exchange
from harness.policy.serving.failures import own_error, too_deep
from harness.policy.serving.policy import Policy
from harness.policy.serving.reply import BareReply, Reply, is_whole
from harness.policy.wire import Api
from harness.policy.wire.clients import CLIENTS, Client, read_identity
from harness.policy.wire.compaction import check_budget

if TYPE_CHECKING:
    from concurrent.futures import Executor

STORE_THREADS = 256
"""So that requests wait for a store that hangs side by side, and not in a queue. They start only when needed."""


class Door:
    """What the guards and the proxy share."""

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
        limits_delegates: bool = True,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`retries` is how often one request may wait and ask a model again, when no other may take it.

        With `budget_tokens`, every body is compacted to fit that before it is routed. If `clock` has a method
        `sleep(seconds)`, the guard waits with that.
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

    def _exchange(
        self, api: Api, headers: Mapping[str, str], body: Mapping[str, Any], tenant: str | None, fields: dict[str, Any]
    ) -> Exchange:
        fields = {"candidates": list(self.policy.config.models), **fields}
        if fields["candidates"] in ([], ()):
            raise own_error(api, 503, "no model is on offer")
        try:
            identity = fields.get("identity") or read_identity(api, headers, body, clients=self._clients)
            fields["identity"] = _of_tenant(identity, tenant)
            exchange = Exchange(
                self.policy, api, headers, body, budget_tokens=self._budget, retries=self._retries, **fields
            )
        except BodyError as error:
            raise own_error(api, 400, str(error)) from None
        except RecursionError:
            raise too_deep(api) from None
        _check_names(exchange.request, self.policy.config)
        return exchange


class Guard(Door):
    """Takes a router from a client's headers and body to a served response. One serves any number of threads."""

    def serve(
        self,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        send: Callable[[Dispatch], Any],
        *,
        proposal: str | Sequence[str] | Proposal | None = None,
        tenant: str | None = None,
        requested_model: str | None = None,
        **fields: Any,
    ) -> Any:
        """Returns the answer that served, in the form that `send` gave it. Raises `UnservedError`.

        `send` returns a `Reply`, or only a body: parsed or as bytes, or an iterable of parsed events or raw chunks.
        A stream comes back as an iterator, which raises `OSError` if the backend's breaks.
        A list as the `proposal` names models that are equally good.
        `requested_model` is what the client asked for, where that is not the body's `model`.
        Other keywords are fields of the `Request`, such as `constraints`, `role` and `candidates`.
        """
        steps = self._exchange(api, headers, body, tenant, fields).run(proposal, requested_model)
        run = drive(steps, partial(_send_a_copy, api, send), self.policy.clock)
        if not is_whole(reply := next(run)):
            return _as_given(reply, run, run.close)
        run.close()
        return _as_given(reply, reply.body, None)


class AsyncGuard(Door):
    """`Guard` for asyncio. The store is used from threads of its own, so it never blocks the loop."""

    async def serve(
        self,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        send: Callable[[Dispatch], Awaitable[Any]],
        *,
        proposal: str | Sequence[str] | Proposal | None = None,
        tenant: str | None = None,
        requested_model: str | None = None,
        **fields: Any,
    ) -> Any:
        """As `Guard.serve`, where `send` is a coroutine function and a stream is an async iterable."""
        steps = self._exchange(api, headers, body, tenant, fields).run(proposal, requested_model)
        run = drive_async(steps, partial(_send_a_copy, api, send), self.policy.clock, partial(in_thread, self._threads))
        if not is_whole(reply := await anext(run)):
            return _as_given(reply, run, run.aclose)
        await run.aclose()
        return _as_given(reply, reply.body, None)

    @cached_property
    def _threads(self) -> "Executor":
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(STORE_THREADS, thread_name_prefix="guard-store")


def _send_a_copy(api: Api, send: Callable[[Dispatch], Any], dispatch: Dispatch) -> Any:
    """A router's `send` may edit the body, and the next attempt must not see that."""
    try:
        body = msgspec.to_builtins(dispatch.body, builtin_types=(bytes, bytearray))
    except RecursionError:
        raise too_deep(api) from None
    return send(replace(dispatch, body=body))


def _as_given(reply: Reply, body: object, close: Callable[[], object] | None) -> Any:
    return body if isinstance(reply, BareReply) else replace(reply, body=body, close=close)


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
