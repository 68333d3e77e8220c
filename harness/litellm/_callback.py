"""The hooks. The filter narrows LiteLLM's choice; the pre-call hook, which no attempt skips, has the last word."""

import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

from litellm.exceptions import BadRequestError
from litellm.integrations.custom_logger import CustomLogger
from msgspec.structs import replace

from harness.litellm._requests import (
    APIS,
    CALLER,
    UNPROTECTED,
    as_first_sent,
    body_of,
    deployment_of,
    failed_deployments,
    plain,
    read_metadata,
)
from harness.litellm._streams import OpenStreams, UnrecordedStreams, log
from harness.policy import (
    Api,
    AsyncPolicy,
    BodyError,
    Config,
    Decision,
    Identity,
    Model,
    Policy,
    PolicyError,
    Proposal,
    Request,
    prepare,
    read_body,
)
from harness.policy.serving.async_policy import in_thread
from harness.policy.serving.policy import log as policy_log
from harness.policy.wire import likely_api
from harness.policy.wire.streams import StreamDecoder

_ATTEMPT = "routing_harness_attempt"


@dataclass(frozen=True, repr=False)
class _Attempt:
    """One try on one deployment. It is kept in the call's logging details, which every later hook is given."""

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
        self._policy = policy or Policy(Config(records_responses=True))
        self._identify = identify
        self._executor = executor
        self._declared = self._policy.config.models
        self._streams = OpenStreams(self._policy)
        self._unrecorded = UnrecordedStreams()
        self._warned_of: set[str] = set()

    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: Any, call_type: Any) -> None:
        """Only the proxy server calls this, once it knows who is calling."""
        CALLER.set(user_api_key_dict)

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
        self._learn(deployment["model_info"] for deployment in healthy_deployments)
        try:
            body = body_of(arguments)
            request = self._request(likely_api(body), body, arguments, list(dict.fromkeys(ids)))
        except BodyError:
            return healthy_deployments  # The call may be no conversation at all, as with an embedding.
        await self._unrecorded.wait_for(request)
        decisions = await in_thread(self._executor, lambda: self._decide_each(request))
        if not (allowed := {decision.model for decision in decisions if not decision.rejected}):
            raise _refusal(decisions[0].explanation, model)
        # Left to itself, every retry may draw the deployment that is down.
        if untried := allowed - failed_deployments(arguments):
            allowed = untried
        return [deployment for deployment, name in zip(healthy_deployments, ids, strict=True) if name in allowed]

    async def async_pre_call_deployment_hook(self, kwargs: dict[str, Any], call_type: Any) -> dict[str, Any] | None:
        api = _api(call_type)
        deployment = str(deployment_of(kwargs).get("id") or "")
        details = _details(kwargs)
        self._warn_if_unprotected(getattr(call_type, "value", ""))
        if api is None or not deployment:
            return None
        self._learn([deployment_of(kwargs)])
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
            policy_log.warning("%s", warning)
        if decision.rejected:
            raise _refusal(decision.explanation, deployment)
        streams = bool(kwargs.get("stream")) or call_type.value.endswith("_stream")
        attempt = details[_ATTEMPT] = _Attempt(api, request.identity, decision, streams)
        if streams and decision.situation.identified:
            await in_thread(self._executor, lambda: self._streams.add(attempt.id, request, decision))
        elif streams:
            self._unrecorded.add(attempt.id, request)
        changed = {name: new for name, new in prepare(api, body, decision).items() if new != plain(kwargs.get(name))}
        return {**kwargs, **changed} if changed else None

    def log_pre_api_call(self, model: str, messages: Any, kwargs: Mapping[str, Any]) -> None:
        """The one hook that a synchronous call passes."""
        if _ATTEMPT not in kwargs:
            self._warn_if_unprotected(str(kwargs.get("call_type")))

    async def async_post_call_success_deployment_hook(
        self, request_data: dict[str, Any], response: Any, call_type: Any
    ) -> None:
        attempt = _details(request_data).get(_ATTEMPT)
        if attempt and not attempt.streams:
            await in_thread(self._executor, lambda: self._commit(attempt))
            await self._record(attempt, response)

    async def async_post_call_streaming_deployment_hook(
        self, request_data: dict[str, Any], response_chunk: Any, call_type: Any
    ) -> None:
        """LiteLLM calls this for each event of a Responses stream, but only for the last in chat."""
        if attempt := request_data.get(_ATTEMPT) or _details(request_data).get(_ATTEMPT):
            await self._record(attempt, response_chunk)

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: dict[str, Any]
    ) -> AsyncIterator[Any]:
        """Only the proxy server calls this, with each event before its client gets it."""
        decoder = StreamDecoder()
        async for piece in response:
            if attempt := _details(request_data).get(_ATTEMPT):
                for payload in decoder.payloads(piece):
                    await self._record(attempt, payload)
                self._unrecorded.remove(attempt.id)
            yield piece

    async def async_log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        attempt = kwargs.get(_ATTEMPT)
        if attempt and kwargs.get("cache_hit"):
            await self._abandon(attempt)
        elif attempt:
            # For a call that does not stream, these repeat a write only if the store had failed.
            await self._record(attempt, response_obj)
            self._unrecorded.remove(attempt.id)
            await in_thread(self._executor, lambda: self._commit(attempt))

    async def async_post_call_failure_deployment_hook(
        self, request_data: Mapping[str, Any], exception: Exception, call_type: Any, fallback_depth: int | None = None
    ) -> None:
        details = _details(request_data)
        if (attempt := details.get(_ATTEMPT)) and attempt.api == _api(call_type):
            await self._abandon(details.pop(_ATTEMPT))

    async def _record(self, attempt: _Attempt, response: Any) -> None:
        payload = plain(response)
        # For its logs, LiteLLM rewrites any answer as chat.
        api = "openai-chat" if isinstance(payload, dict) and "choices" in payload else attempt.api
        await AsyncPolicy(self._policy, executor=self._executor).record_response(attempt.decision, api, payload)

    def _learn(self, deployments: Iterable[Mapping[str, Any]]) -> None:
        """A deployment's `model_info` may state its boundary and dialect, unless the policy declares that model."""
        config = self._policy.config
        for info in deployments:
            stated: dict[str, Any] = {"boundary": info.get("boundary") or "", "dialect": info.get("dialect")}
            name = str(info["id"])
            if name not in self._declared and any(getattr(config.model(name), key) != stated[key] for key in stated):
                try:
                    config = self._policy.config = replace(config, models={**config.models, name: Model(**stated)})
                except PolicyError as error:
                    raise _refusal(f"The model_info of {name} is not valid: {error}", name) from None

    def _warn_if_unprotected(self, call_type: str) -> None:
        if call_type in UNPROTECTED and call_type not in self._warned_of:
            self._warned_of.add(call_type)
            log.warning("%s calls are not protected: LiteLLM gives a callback no say in them", call_type.lstrip("_"))

    def _request(self, api: Api, body: dict[str, Any], arguments: Mapping[str, Any], ids: Sequence[str]) -> Request:
        return Request(
            identity=self._identify(arguments),
            facts=read_body(api, as_first_sent(body, arguments)),
            candidates=ids,
            previous_response_id=body.get("previous_response_id"),
        )

    def _decide_each(self, request: Request) -> list[Decision]:
        """LiteLLM's strategy chooses after its filters, so each candidate is tried as the proposal."""
        self._streams.commit_answered(request)
        snapshot = self._policy._snapshot(request)
        return [self._policy._decide(request, Proposal(model=model), snapshot) for model in request.candidates]

    def _commit(self, attempt: _Attempt) -> None:
        if self._policy.commit(attempt.decision) != "unavailable" and attempt.streams:
            self._streams.remove(attempt.id, attempt.identity)

    async def _abandon(self, attempt: _Attempt) -> None:
        self._unrecorded.remove(attempt.id)
        if attempt.streams:
            await in_thread(self._executor, lambda: self._streams.remove(attempt.id, attempt.identity))


def _api(call_type: Any) -> Api | None:
    return APIS.get(getattr(call_type, "value", ""))


def _details(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return getattr(arguments.get("litellm_logging_obj"), "model_call_details", {})


def _refusal(explanation: str, model: str) -> Exception:
    """A 400, because LiteLLM neither retries one nor counts it against the deployment."""
    refusal: Exception = BadRequestError(message=explanation, model=model, llm_provider="routing-harness")
    return refusal
