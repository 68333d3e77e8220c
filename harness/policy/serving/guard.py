"""The front door. It reads a request, makes an exchange for it, and has a driver carry that out."""

import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from harness.policy.config import Config, Model, ProgressGate, Role, Scope, Tuning
from harness.policy.errors import BodyError, PolicyError, StoreError
from harness.policy.identity import Identity, trimmed
from harness.policy.memory.health import HealthScope
from harness.policy.memory.quotas import quotas_key
from harness.policy.rules.request import Equals, Proposal, Request, compact_request, freed_of_its_credit
from harness.policy.serving.async_policy import in_thread
from harness.policy.serving.blame import ErrorRule
from harness.policy.serving.commands import Dispatch
from harness.policy.serving.draw import checked_weights, drawn
from harness.policy.serving.drivers import Send, drive, drive_async
from harness.policy.serving.exchange import UNREADABLE, Exchange, Options
from harness.policy.serving.failures import Failure
from harness.policy.serving.headers import joined_headers
from harness.policy.serving.overview import Overview, Standing
from harness.policy.serving.ownership import Ownership
from harness.policy.serving.pass_through import PassThrough, PassThroughExchange, facts_of
from harness.policy.serving.policy import Policy
from harness.policy.serving.receipt import Receipt
from harness.policy.serving.reply import BareReply, Reply, is_whole
from harness.policy.serving.unserved import own_error, too_deep
from harness.policy.stores.breaker import Breaker
from harness.policy.stores.protocol import Store
from harness.policy.wire import Api, read_body
from harness.policy.wire.access import lenient
from harness.policy.wire.clients import CLIENTS, Client, read_identity
from harness.policy.wire.compaction import check_budget

if TYPE_CHECKING:
    from concurrent.futures import Executor

_STORE_THREADS = 256
"""There are so many that requests wait for a slow store side by side, and not in a queue. They start when needed."""


class _Lasting:
    """What a guard hands on to the one that replaces it."""

    def __init__(self, store: Breaker) -> None:
        self.store = store
        self.overview = Overview()

    @cached_property
    def threads(self) -> "Executor":
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(_STORE_THREADS, thread_name_prefix="guard-store")


class _BaseGuard:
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
        checks_ids: bool = False,
        shared_ids: Mapping[str, Sequence[str]] | None = None,
        error_rules: Mapping[str, Sequence[ErrorRule]] | None = None,
        weights: Mapping[str, float] | None = None,
        trusts_send: bool = False,
        on_store_error: Callable[[StoreError], object] | None = None,
        clock: Callable[[], float] = time.time,
        replaces: "_BaseGuard | None" = None,
    ) -> None:
        """`retries` is how often one request may wait and ask a model again, when no other may take it.

        With `budget_tokens`, every body is compacted to fit that before it is routed.
        With `checks_ids`, a stored id that the tenant was not issued gets 404, unless it matches one of the patterns
        that `shared_ids` lists for the model which holds it.
        `error_rules` adds rows to the table of blame, for each model's own errors.
        `weights` gives a model its share of new conversations among equals. The default is 1, and 0 drains it.
        With `trusts_send`, `send` gets no copy of the body and must not edit it, and an answer that cannot be read is
        a failure of its backend and no `TypeError`.
        `on_store_error` is told of each use of the store that fails, perhaps from another thread.
        If `clock` has a method `sleep(seconds)`, the guard waits with that.
        A guard that `replaces` another, as after a change of settings, has its store and the writes that await that.
        """
        if budget_tokens is not None:
            check_budget(budget_tokens)
        if isinstance(models, str) or not models:
            raise PolicyError("models", "must name one or more models")
        config = Config(
            models=models if isinstance(models, Mapping) else dict.fromkeys(models, Model()),
            tuning=tuning or Tuning(),
            roles=roles or {},
            scope=scope,
            progress_gate=progress_gate,
            records_responses=True,
            limits_delegates=limits_delegates,
        )
        if replaces and store not in (None, replaces.policy.store):
            raise PolicyError("store", "must be that of the guard which this one replaces")
        self.policy: Policy = Policy(config, store=replaces.policy.store if replaces else store, clock=clock)
        self._lasting: _Lasting = (
            replaces._lasting if replaces else _Lasting(Breaker(self.policy.store, clock, on_store_error))
        )
        self._store = self._lasting.store
        self._ownership = Ownership(checks_ids, _checked_patterns(shared_ids or {}, config))
        self._retries = retries
        self._clients = clients
        self._budget_tokens = budget_tokens
        self._error_rules = error_rules or {}
        self._weights = checked_weights(weights or {}, config.models)
        self._draining = [model for model, weight in self._weights.items() if not weight]
        self._trusts_send = trusts_send

    @property
    def store_is_up(self) -> bool:
        """Whether the store worked when it was last used."""
        return self._store.is_up

    def health(self) -> dict[str, Standing]:
        """Of each model, as this guard's own requests last found it in the store."""
        now = self.policy.clock()
        return {model: self._lasting.overview.standing(model, now) for model in self.policy.config.models}

    def _exchange(
        self,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        *,
        proposal: str | Sequence[str] | Proposal | None,
        tenant: str | None,
        requested_model: str | None,
        client_keys: Mapping[str, str] | None = None,
        is_turn: bool = True,
        pass_through: PassThrough | None = None,
        on_failure: Callable[[Failure], object] | None = None,
        receipt: Receipt | None = None,
        **fields: Any,
    ) -> Exchange:
        request, body = self._read(api, headers, body, tenant, pass_through, fields)
        _check_unsafe_names(request, self.policy.config)
        request, proposal = _with_proposal(request, proposal, self.policy.config, self._weights)
        if requested_model is None:
            requested_model = lenient(body, "model")
        client_keys = client_keys or {}
        client_key = "".join(sorted(set(client_keys.values())))
        has_a_choice = isinstance(proposal, Equals) and len(request.candidates) > 1 and request.mode == "apply"
        options = Options(
            policy=self.policy,
            api=api,
            proposal=proposal,
            health=HealthScope(request.identity.tenant, requested_model, client_key),
            quotas_key=quotas_key(requested_model, client_key) if has_a_choice else "",
            weights=self._weights,
            ownership=self._ownership,
            retries=self._retries,
            error_rules=self._error_rules,
            take_the_clients_key=client_keys,
            trusts_send=self._trusts_send,
            is_turn=is_turn and pass_through is None,
            on_failure=on_failure,
            receipt=receipt or Receipt(),
            overview=self._lasting.overview,
        )
        if pass_through:
            return PassThroughExchange(request, body, options, pass_through)
        return Exchange(request, body, options)

    def _read(
        self,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        tenant: str | None,
        pass_through: PassThrough | None,
        fields: dict[str, Any],
    ) -> tuple[Request, Mapping[str, Any]]:
        """The request to decide on, and the body to send. Raises `UnservedError` if its ids cannot be checked."""
        defaults = {
            "candidates": list(self.policy.config.models),
            "tries_unknown_state": True,
            "draining": self._draining,
        }
        fields = {**defaults, **fields, "headers": joined_headers(headers)}
        if fields["candidates"] in ([], ()):
            raise own_error(api, 503, "no_eligible_model", "no model is on offer")
        identity = fields.get("identity") or read_identity(api, headers, body, clients=self._clients)
        fields["identity"] = _of_tenant(identity, tenant)
        given = fields.pop("facts", None)
        try:
            if pass_through:
                return Request(**fields, facts=facts_of(body, pass_through)), body
            request = Request(**fields, facts=freed_of_its_credit(given or read_body(api, body)))
            if self._budget_tokens and request.mode != "observe":
                return compact_request(request, api, body, budget_tokens=self._budget_tokens)
            return request, body
        except BodyError as error:
            if self._ownership.is_checked or not isinstance(body, Mapping):
                raise own_error(api, 400, "bad_request", str(error)) from None
        except RecursionError:
            if self._ownership.is_checked:
                raise too_deep(api) from None
        return Request(**fields, facts=replace(UNREADABLE, history=os.urandom(12).hex())), body

    def _sender(self, api: Api, send: Send) -> Send:
        return send if self._trusts_send else partial(_send_a_copy, api, send)


class Guard(_BaseGuard):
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

        `client_keys=` has the client's own key for each model that `send` passes it on to. That key's limits then hold
        up nobody else, and a refusal of it goes to the client.
        `is_turn=False` routes a request as a turn that moves no conversation, such as a count of tokens.
        `pass_through=` takes a `PassThrough`, for a request that has no history.
        `on_failure=` is called with each `Failure`.
        `receipt=` takes a `Receipt`, which gets the conversation's name and the answer's usage.
        Other keywords are fields of the `Request`, such as `constraints`, `role` and `candidates`.
        """
        exchange = self._exchange(
            api, headers, body, proposal=proposal, tenant=tenant, requested_model=requested_model, **fields
        )
        run = drive(exchange, self._sender(api, send), self._store, self.policy.clock)
        reply = next(run)  # A driver yields the reply first, and then the pieces of its stream.
        if not is_whole(reply):
            return _as_given(reply, run, run.close)
        run.close()
        return _as_given(reply, reply.body, None)

    def catch_up(self) -> None:
        """Sees whether a store that failed is back, and makes the writes that its outage held up.

        Requests do so too. Call it on a timer, and none of them has to, and an idle replica keeps no writes to itself.
        """
        while self._store.is_behind and self._store.catch_up():
            pass


class AsyncGuard(_BaseGuard):
    """`Guard` for asyncio. Whatever may wait for the store runs in threads of its own, and not on the loop."""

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
        exchange = self._exchange(
            api, headers, body, proposal=proposal, tenant=tenant, requested_model=requested_model, **fields
        )
        run = drive_async(exchange, self._sender(api, send), self._store, self.policy.clock, self._lasting.threads)
        reply = await anext(run)
        if not is_whole(reply):
            return _as_given(reply, run, run.aclose)
        await run.aclose()
        return _as_given(reply, reply.body, None)

    async def catch_up(self) -> None:
        """As `Guard.catch_up`."""
        while self._store.is_behind and await in_thread(self._lasting.threads, self._store.catch_up):
            pass

    async def check_store(self) -> None:
        """Uses the store once, so that `store_is_up` is current although no request comes."""
        await in_thread(self._lasting.threads, self._store.check)


def _with_proposal(
    request: Request, preference: str | Sequence[str] | Proposal | None, config: Config, weights: Mapping[str, float]
) -> tuple[Request, Proposal]:
    """Of several equals, one is drawn. The request then has its candidates in the order that breaks ties."""
    if isinstance(preference, Proposal):
        return request, preference
    if not preference or isinstance(preference, str):
        return request, Proposal(model=str(preference or request.candidates[0]))
    if not isinstance(preference, (list, tuple)):
        raise PolicyError("proposal", f"must be a name, a list of names or a Proposal, not {type(preference).__name__}")
    for name in preference:
        if name not in request.candidates and name not in config.models:
            raise PolicyError("proposal", f"{name!r} is not one of the guard's models")
    equals = drawn(request, [model for model in dict.fromkeys(preference) if model in request.candidates], weights)
    order = equals + [model for model in request.candidates if model not in preference]
    scores = {model: float(model in preference) for model in order}
    return replace(request, candidates=order), Equals(model=order[0], scores=scores)


def _send_a_copy(api: Api, send: Send, dispatch: Dispatch) -> Any:
    """A router's `send` may edit the body, and the next attempt must not see that."""
    try:
        body = msgspec.to_builtins(dispatch.body, builtin_types=(bytes, bytearray))
    except RecursionError:
        raise too_deep(api) from None
    return send(replace(dispatch, body=body))


def _as_given(reply: Reply, body: object, close: Callable[[], object] | None) -> Any:
    """Where `send` returned only a body, so does `serve`."""
    return body if isinstance(reply, BareReply) else replace(reply, body=body, close=close)


def _of_tenant(identity: Identity, tenant: str | None) -> Identity:
    if tenant is None or not isinstance(identity, Identity):
        return identity
    if trimmed(identity.tenant) not in ("", trimmed(tenant)):
        raise PolicyError("tenant", f"is {tenant!r}, but the identity's is {identity.tenant!r}")
    return replace(identity, tenant=tenant)


def _check_unsafe_names(request: Request, config: Config) -> None:
    """A name that is misspelt would exclude nothing."""
    for name in request.constraints.unsafe:
        if name.strip().casefold() not in {model.strip().casefold() for model in (*config.models, *request.candidates)}:
            raise PolicyError("constraints.unsafe", f"{name!r} is not one of the guard's models")


def _checked_patterns(shared_ids: Mapping[str, Sequence[str]], config: Config) -> dict[str, Sequence[str]]:
    """A string in place of a list would be read letter by letter, and its `*` would share everything."""
    for model, patterns in shared_ids.items():
        if model not in config.models:
            raise PolicyError("shared_ids", f"{model!r} is not one of the guard's models")
        if isinstance(patterns, str):
            raise PolicyError("shared_ids", f"must have a list of patterns for {model!r}, not one string")
    return {model: patterns for model, patterns in shared_ids.items() if patterns}
