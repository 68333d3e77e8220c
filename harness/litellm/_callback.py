"""The hooks. The filter narrows LiteLLM's choice; the pre-call hook, which no attempt skips, has the last word."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

from litellm.exceptions import BadRequestError
from litellm.integrations.custom_logger import CustomLogger

from harness.litellm._requests import APIS, as_first_sent, body_of, deployment_of, likely_api, read_metadata
from harness.litellm._streams import OpenStreams, log
from harness.policy import (
    Api,
    BodyError,
    Decision,
    Identity,
    Policy,
    Proposal,
    Request,
    Store,
    StoreError,
    read_body,
    without_reasoning,
)
from harness.policy._async import in_thread

_ATTEMPT = "routing_harness_attempt"


@dataclass(frozen=True, repr=False)
class _Attempt:
    """Rides in the call's logging details, which every later hook is given."""

    api: Api
    identity: Identity
    decision: Decision
    streams: bool
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


class Protection(CustomLogger):
    """Keeps a Router's async calls to the policy. The policy's models are the deployments' `model_info.id`.

    `identify` is given a call's keyword arguments. Without an `executor`, the store is used from the loop's own.
    """

    def __init__(
        self,
        policy: Policy | None = None,
        *,
        identify: Callable[[Mapping[str, Any]], Identity] = read_metadata,
        executor: Executor | None = None,
    ) -> None:
        super().__init__()
        self._policy = policy or Policy()
        self._identify = identify
        self._executor = executor
        self._streams = OpenStreams(self._policy)

    async def async_filter_deployments(
        self,
        model: str,
        healthy_deployments: list[Any],
        messages: Any,
        request_kwargs: dict[str, Any] | None = None,
        parent_otel_span: Any = None,
    ) -> list[Any]:
        arguments = {**(request_kwargs or {}), **({"messages": messages} if messages else {})}
        ids = [str(deployment["model_info"]["id"]) for deployment in healthy_deployments]
        if not ids:
            return healthy_deployments
        body = body_of(arguments)
        try:
            request = self._request(likely_api(body), body, arguments, list(dict.fromkeys(ids)))
        except BodyError:
            return healthy_deployments  # Perhaps no conversation at all, such as an embedding.
        decisions = await in_thread(self._executor, lambda: self._decide_each(request))
        if not (allowed := {decision.model for decision in decisions if not decision.rejected}):
            raise _refusal(decisions[0].explanation, model)
        return [deployment for deployment, name in zip(healthy_deployments, ids, strict=True) if name in allowed]

    async def async_pre_call_deployment_hook(self, kwargs: dict[str, Any], call_type: Any) -> dict[str, Any] | None:
        api, deployment, details = _api(call_type), deployment_of(kwargs), _details(kwargs)
        if api is None or not deployment:
            return None
        if (outer := details.get(_ATTEMPT)) and outer.api != api:
            return None  # LiteLLM is translating an attempt that has been judged into another API.
        details.pop(_ATTEMPT, None)
        body = body_of(kwargs)
        try:
            request = self._request(api, body, kwargs, [deployment])
        except BodyError as error:
            raise _refusal(f"The request is malformed: {error}", deployment) from None
        (decision,) = await in_thread(self._executor, lambda: self._decide_each(request))
        for warning in decision.warnings:
            log.warning("%s", warning)
        if decision.rejected:
            raise _refusal(decision.explanation, deployment)
        if not decision.situation.identified:
            return None
        attempt = details[_ATTEMPT] = _Attempt(api, request.identity, decision, bool(kwargs.get("stream")))
        if attempt.streams:
            await in_thread(self._executor, lambda: self._streams.add(attempt.id, request, decision))
        if not decision.foreign_reasoning:
            return None
        history = "input" if api == "openai-responses" else "messages"
        return {**kwargs, history: without_reasoning(api, body, decision.foreign_reasoning)[history]}

    async def async_post_call_success_deployment_hook(
        self, request_data: dict[str, Any], response: Any, call_type: Any
    ) -> None:
        attempt = _details(request_data).get(_ATTEMPT)
        if attempt and not attempt.streams:
            await in_thread(self._executor, lambda: self._commit(attempt))

    async def async_log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        attempt = kwargs.get(_ATTEMPT)
        if attempt and kwargs.get("cache_hit"):
            await self._abandon(attempt)
        elif attempt:
            # For a call that does not stream, this repeats a commit only if the store had failed.
            await in_thread(self._executor, lambda: self._commit(attempt))

    async def async_post_call_failure_deployment_hook(
        self, request_data: Mapping[str, Any], exception: Exception, call_type: Any, fallback_depth: int | None = None
    ) -> None:
        details = _details(request_data)
        if (attempt := details.get(_ATTEMPT)) and attempt.api == _api(call_type):
            await self._abandon(details.pop(_ATTEMPT))

    def _request(self, api: Api, body: dict[str, Any], arguments: Mapping[str, Any], ids: Sequence[str]) -> Request:
        return Request(
            identity=self._identify(arguments),
            facts=read_body(api, as_first_sent(body, arguments)),
            candidates=ids,
            previous_response_id=body.get("previous_response_id"),
        )

    def _decide_each(self, request: Request) -> list[Decision]:
        """LiteLLM's strategy chooses after its filters, so each candidate is tried as the proposal."""
        if request.identity.session:
            self._streams.commit_answered(request)
        policy = Policy(self._policy.config, store=_OneRead(self._policy.store), clock=self._policy.clock)
        return [policy.decide(request, Proposal(model=model)) for model in request.candidates]

    def _commit(self, attempt: _Attempt) -> None:
        if self._policy.commit(attempt.decision) == "unavailable":
            log.warning("%s served a turn that may not be remembered", attempt.decision.model)
        elif attempt.streams:
            self._streams.remove(attempt.id, attempt.identity)

    async def _abandon(self, attempt: _Attempt) -> None:
        if attempt.streams:
            await in_thread(self._executor, lambda: self._streams.remove(attempt.id, attempt.identity))


class _OneRead:
    """Lets the decisions about one request share one read of its record, or one failure."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: list[Any] = []

    def load(self, kind: Any, key: str) -> Any:
        if not self._read:
            try:
                self._read.append(self._store.load(kind, key))
            except StoreError as error:
                self._read.append(error)
        if isinstance(self._read[0], StoreError):
            raise self._read[0]
        return self._read[0]

    def update(self, kind: Any, key: str, change: Any) -> Any:
        return self._store.update(kind, key, change)


def _api(call_type: Any) -> Api | None:
    return APIS.get(getattr(call_type, "value", ""))


def _details(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return getattr(arguments.get("litellm_logging_obj"), "model_call_details", {})


def _refusal(explanation: str, model: str) -> Exception:
    """A 400, because LiteLLM neither retries one nor counts it against the deployment."""
    refusal: Exception = BadRequestError(message=explanation, model=model, llm_provider="routing-harness")
    return refusal
