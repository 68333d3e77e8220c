"""What the client is told when nothing serves its request."""

import json
import math
from collections.abc import Iterable, Mapping

from harness.policy.config import Config
from harness.policy.rules.decision import Decision
from harness.policy.rules.request import Request
from harness.policy.rules.table import has_changed_route
from harness.policy.serving.failures import Failure
from harness.policy.wire import Api, format_of


class UnservedError(Exception):
    """The client must get an error. `status`, `headers` and `body` are ready for it.

    `failure` is the attempt whose answer they stand for, if a backend gave one. `decision` is set for a rejection.
    `reason` is a fixed string for logs.
    """

    def __init__(
        self,
        status: int,
        message: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        decision: Decision | None = None,
        failure: Failure | None = None,
        reason: str = "",
    ) -> None:
        super().__init__(status, message)
        self.status = status
        self.headers = {name.lower(): value for name, value in (headers or {}).items()}
        self.body = message.encode(errors="replace") if body is None else body
        self.decision = decision
        self.failure = failure
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1])


def api_error(
    api: Api, status: int, reason: str, message: str, *, headers: Mapping[str, str] | None = None
) -> UnservedError:
    """An error of the router's own, in the shape of the client's API. `reason` is its code, where that API has one."""
    error = own_error(api, status, reason, message, code=reason)
    error.headers.update(headers or {})
    return error


def own_error(
    api: Api, status: int, reason: str, message: str, *, code: str | None = None, decision: Decision | None = None
) -> UnservedError:
    body = json.dumps(format_of(api).error(status, message, code)).encode()
    headers = {"content-type": "application/json"}
    return UnservedError(status, message, headers=headers, body=body, decision=decision, reason=reason)


def too_deep(api: Api) -> UnservedError:
    return own_error(api, 400, "bad_request", "the body is nested too deeply")


def backend_error(failure: Failure) -> UnservedError:
    """It is made anew for each raise. An exception that its own request kept would keep that request alive."""
    answer = failure.reported or failure.answer
    assert answer, "only a backend that answered has an error to show"
    headers = dict(answer.headers)
    if failure.wait is not None:
        headers.setdefault("retry-after", str(math.ceil(failure.wait)))
    words = answer.body.decode(errors="replace") or f"{failure.model} answered {answer.status}"
    return UnservedError(
        answer.status, words, headers=headers, body=answer.body, failure=failure, reason="backend_error"
    )


def final_error(api: Api, failures: Iterable[Failure]) -> UnservedError:
    """It gets the latest failure of each model, in the order in which they were first asked."""
    failures = list(failures)
    if all(failure.kind == "limited" for failure in failures):
        failures.sort(key=lambda failure: (failure.wait is None, failure.ready_at))
    # A client gives up on an error that will not pass, so one that may says more.
    for failure in sorted(failures, key=lambda failure: not failure.is_transient):
        if failure.answer and not failure.refusal:
            return backend_error(failure)
    said = "; ".join(f"{failure.model} failed with {failure.summary}" for failure in failures)
    error = own_error(api, 502, "no_backend_answered", f"no model that may take the request answered: {said}")
    error.failure = next((failure for failure in failures if failure.opening), None)
    return error


def rejection(api: Api, config: Config, request: Request, decision: Decision) -> UnservedError:
    """A 503 says that the client may try again. Where it must change its request instead, it gets a 400."""
    tie = decision.situation.tie
    too_small = [model for model, why in decision.excluded.items() if why == "context" and tie in ("", model)]
    if too_small and (tie or decision.reason == "no_eligible_model"):
        window = max(config.model(model).context_window or 0 for model in too_small)
        words = _overflow(api, request, window)
        return own_error(api, 400, decision.reason, words, code="context_length_exceeded", decision=decision)
    if decision.reason == "selection_rejected" and has_changed_route(config, request, decision.situation):
        words = f"{decision.explanation}. Name a model of that route, or make that state again in this one."
        return own_error(api, 400, "state_outside_route", words, code="state_outside_route", decision=decision)
    return own_error(api, 503, decision.reason, decision.explanation, decision=decision)


def _overflow(api: Api, request: Request, window: int) -> str:
    """What a provider would have said. Clients compact when they see these words."""
    tokens = max(request.context_tokens, request.history_tokens) or request.facts.prompt_tokens
    if tokens <= window:
        tokens += request.facts.output_tokens
    return format_of(api).OVERFLOW.format(tokens=tokens, window=window)
