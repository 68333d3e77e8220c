"""One request's life, from its arrival to the last byte of its answer.

An exchange does no I/O. `run` yields commands, and a driver carries them out: `Guard` with blocking calls, and
`AsyncGuard` with coroutines. LiteLLM has a retry loop of its own, so its callback takes the single steps.

The client sees nothing until a backend has answered, so until then an attempt can be repeated anywhere. Then the
decision is committed, and each piece is recorded before it is relayed: a client may run a tool as soon as it sees the
call, and its result must not arrive first.
"""

import logging
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace

from harness.policy.errors import UnservedError
from harness.policy.identity import trimmed
from harness.policy.rules.decision import Decision, prepare
from harness.policy.rules.request import Cause, FailedAttempt, Proposal, Request, compact_request
from harness.policy.serving.commands import END, Answer, Close, Dispatch, Read, Relay, Steps, UseStore
from harness.policy.serving.headers import joined, safe_to_pass_on
from harness.policy.serving.policy import Policy
from harness.policy.wire import Api, read_body
from harness.policy.wire.refusals import Refusal, refusal_in
from harness.policy.wire.streams import WHOLE, Tap, is_error, parsed

MOST_ASKED = 3
"""Boundaries, for a request of unknown origin."""

_log = logging.getLogger("harness.policy")


class Exchange:
    def __init__(
        self,
        policy: Policy,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        *,
        budget_tokens: int | None = None,
        **fields: Any,
    ) -> None:
        """Reads the body, and may raise `BodyError`. The other keywords are fields of the `Request`."""
        self._policy, self.api, self._headers, self._body = policy, api, joined(headers), body
        facts = fields.pop("facts", None) or read_body(api, body)
        self.request = Request(facts=facts, headers=self._headers, **fields)
        if budget_tokens:
            self.request, self._body = compact_request(self.request, api, body, budget_tokens=budget_tokens)

    def decide(self, proposal: Proposal) -> Decision:
        """Uses the store."""
        decision = self._policy.decide(self.request, proposal)
        for warning in decision.warnings:
            _log.warning("%s", warning)
        return decision

    def dispatch(self, decision: Decision) -> Dispatch:
        headers = safe_to_pass_on(self._headers, decision.foreign_headers)
        body = prepare(self.api, self._body, decision)
        return Dispatch(model=decision.model, body=body, headers=headers, decision=decision)

    def run(self, proposal: Proposal, retries: int) -> Steps[None]:
        """Raises `UnservedError` when nothing serves."""
        decision = yield UseStore(partial(self.decide, proposal))
        if decision.rejected:
            raise UnservedError(503, decision.explanation, decision=decision)
        said, dispatch = [], self.dispatch(decision)
        while error := (yield from self._attempt(dispatch)):
            _log.warning("%s failed: %s", dispatch.model, error)
            if refusal := refusal_in(str(error)):
                if not (another := (yield from self._after_refusal(dispatch, refusal, proposal))):
                    raise error if isinstance(error, UnservedError) else UnservedError(400, str(error))
                dispatch = another
                continue
            if isinstance(error, UnservedError):
                raise error
            said.append(f"{dispatch.model} failed with {type(error).__name__}")
            self._note(dispatch.model, "timed_out" if isinstance(error, TimeoutError) else "failed")
            decision = yield UseStore(partial(self.decide, proposal))
            if decision.model not in ("", *self.request.failed_models):
                dispatch = self.dispatch(decision)
            elif (retries := retries - 1) < 0:
                raise UnservedError(502, f"no model that may take the request answered: {'; '.join(said)}") from error

    def _after_refusal(self, refused: Dispatch, refusal: Refusal, proposal: Proposal) -> Steps[Dispatch | None]:
        """Asks another boundary where the issuer was a guess, and at last goes without the reasoning."""
        request = self.request
        if request.drops_reasoning or request.mode != "apply":
            return None
        self._note(refused.model, "refused")
        is_guess = refused.decision.situation.is_guess
        # A stored id that this tenant was not issued may be another's.
        may_be_anothers = request.provider_bound and trimmed(request.identity.tenant)
        if is_guess and not may_be_anothers and len(self.request.refused_by) < MOST_ASKED:
            decision = yield UseStore(partial(self.decide, proposal))
            if decision.model not in ("", *self.request.refused_by):
                return self.dispatch(decision)
        # A model that could not be asked may be the issuer.
        if refusal != "reasoning" or (is_guess and request.failed_models):
            return None
        self.request = replace(self.request, drops_reasoning=True)
        decision = yield UseStore(partial(self.decide, proposal))
        if decision.rejected or (without := self.dispatch(decision)).body == refused.body:
            return None
        return without

    def _note(self, model: str, cause: Cause) -> None:
        self.request = replace(self.request, attempts=(*self.request.attempts, FailedAttempt(model, cause)))

    def _attempt(self, dispatch: Dispatch) -> Steps[Exception | None]:
        """Serves the client, or returns why not."""
        tap, pieces, payloads = Tap(), [], list[object]()
        try:
            answer = yield dispatch
            if is_whole := isinstance(answer, WHOLE):
                payloads.append(parsed(answer) if isinstance(answer, bytes | str) else answer)
            while not payloads and (piece := (yield Read())) is not END:
                pieces.append(piece)
                payloads += tap.payloads(piece)
            payloads = payloads or tap.last_payloads()
            if not payloads or is_error(payloads[0]):
                raise ConnectionError(f"it answered with {payloads[0] if payloads else 'nothing'}")
        except (OSError, UnservedError) as error:
            yield Close()
            return error
        yield UseStore(partial(self._policy.commit, dispatch.decision))
        yield from self._record(dispatch.decision, payloads)
        yield Answer(answer if is_whole else None)
        for piece in pieces:
            yield Relay(piece)
        while (piece := (yield Read())) is not END:
            yield from self._record(dispatch.decision, tap.payloads(piece))
            yield Relay(piece)
        yield from self._record(dispatch.decision, tap.last_payloads())
        return None

    def _record(self, decision: Decision, payloads: Iterable[object]) -> Steps[None]:
        for payload in payloads:
            if (heard := self._policy._listen(decision, self.api, payload)).is_news:
                yield UseStore(partial(self._policy._write, decision, heard))
