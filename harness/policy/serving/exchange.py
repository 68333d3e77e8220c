"""One request's life, from its arrival to the last byte of its answer.

An exchange does no I/O. `run` yields commands, and a driver carries them out: `Guard` with blocking calls, and
`AsyncGuard` with coroutines. LiteLLM has a retry loop of its own, so its callback takes the single steps.
"""

import logging
import random
from collections.abc import Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace

from harness.policy.errors import UnservedError
from harness.policy.identity import trimmed, trimmed_ids
from harness.policy.rules.decision import Decision, prepare
from harness.policy.rules.request import Cause, FailedAttempt, Proposal, Request, compact_request
from harness.policy.serving.attempt import Attempt
from harness.policy.serving.commands import Dispatch, Sleep, Steps, UseStore
from harness.policy.serving.failures import LONGEST_WAIT_SECONDS, Failure, last_word, own_error, too_deep
from harness.policy.serving.headers import joined, safe_to_pass_on
from harness.policy.serving.policy import Policy
from harness.policy.serving.reply import Reply
from harness.policy.serving.steering import Steering, Wish
from harness.policy.wire import Api, format_of, read_body
from harness.policy.wire.access import lenient

MOST_ASKED = 3
"""Boundaries, for a request of unknown origin."""
_FIRST_BACK_OFF_SECONDS = 0.5

_log = logging.getLogger("harness.policy")


class Exchange:
    _steering: Steering
    """From `run` on."""

    def __init__(
        self,
        policy: Policy,
        api: Api,
        headers: Mapping[str, str],
        body: Mapping[str, Any],
        *,
        budget_tokens: int | None = None,
        retries: int = 0,
        is_turn: bool = True,
        **fields: Any,
    ) -> None:
        """Reads the body, and may raise `BodyError`. The other keywords are fields of the `Request`.

        What is no turn, such as a count of tokens, goes where a turn would, and moves no conversation.
        """
        self._retries, self._is_turn = retries, is_turn
        self._policy, self.api, self._headers, self._body = policy, api, joined(headers), body
        facts = fields.pop("facts", None) or read_body(api, body)
        self.request = Request(facts=facts, headers=self._headers, **fields)
        if budget_tokens:
            self.request, self._body = compact_request(self.request, api, body, budget_tokens=budget_tokens)
        self._failures: dict[str, tuple[Failure, Decision]] = {}
        """The latest of each model, with the decision that led to it."""
        self._waits = 0
        self.failures: list[Failure] = []
        """All, in their order."""

    def decide(self, proposal: Proposal) -> Decision:
        """Uses the store."""
        return _logged(self._policy.decide(self.request, proposal))

    def dispatch(self, decision: Decision) -> Dispatch:
        headers = safe_to_pass_on(self._headers, decision.foreign_headers)
        body = prepare(self.api, self._body, decision)
        return Dispatch(model=decision.model, body=body, headers=headers, decision=decision)

    def run(self, wish: Wish, requested_model: str | None) -> Steps[None]:
        """Raises `UnservedError` when nothing serves."""
        requested_model = lenient(self._body, "model") if requested_model is None else requested_model
        self._steering = Steering(self._policy, self.request, wish, requested_model)
        attempt, reply = yield from self._until_one_answers()
        self._body = {}  # A stream may last for minutes, and a thousand may be open.
        yield from attempt.serve(reply)

    def _until_one_answers(self) -> Steps[tuple[Attempt, Reply]]:
        decision = _logged((yield UseStore(partial(self._steering.first_decision, self.request))))
        if decision.rejected:
            raise self._rejection(decision)
        has_timed_out = False
        while True:
            attempt, outcome = yield from self._attempt(decision)
            if isinstance(outcome, Reply):
                return attempt, outcome
            yield from self._note_failure(outcome, decision)
            if outcome.reply and outcome.kind == "request" and not outcome.refusal:
                raise outcome.reply
            # An attempt that timed out may have been billed, so only one follows it.
            following = None if has_timed_out else (yield from self._next(outcome, decision))
            if following is None:
                if self._is_turn:
                    yield UseStore(self._steering.note_unserved)
                raise last_word(self.api, [failure for failure, _ in self._failures.values()])
            decision, has_timed_out = following, outcome.kind == "timed_out"

    def _attempt(self, decision: Decision) -> Steps[tuple[Attempt, Reply | Failure]]:
        rest = 0 if decision.model in self._failures else self._steering.rest_left(decision.model)
        if 0 < rest <= LONGEST_WAIT_SECONDS and self._waits < self._retries:
            yield from self._wait(rest)
        try:
            dispatch = self.dispatch(decision)
        except RecursionError:
            raise too_deep(self.api) from None
        if self._is_turn:
            attempt = Attempt(self._policy, self.api, decision, partial(self._steering.note_served, decision.model))
        else:
            attempt = Attempt(self._policy, self.api, replace(decision, _ticket=None), lambda _: None)
        return attempt, (yield from attempt.send(dispatch))

    def _note_failure(self, failure: Failure, decision: Decision) -> Steps[None]:
        _log.warning("%s failed with %s", failure.model, failure.summary)
        self._failures[failure.model] = failure, decision
        self.failures.append(failure)
        if failure.kind == "limited" and failure.wait:
            yield UseStore(partial(self._steering.note_limit, failure.model, failure.ready_at))

    def _next(self, failure: Failure, failed: Decision) -> Steps[Decision | None]:
        """Another model that may take the request, or else one that has failed, after a wait."""
        if failure.refusal:
            return (yield from self._after_refusal(failure, failed))
        self._note(failure.model, "timed_out" if failure.kind == "timed_out" else "failed")
        if another := (yield from self._decide_again()):
            return another
        if not failure.is_short_limit and (yield UseStore(self._steering.has_spoken_since_unserved)):
            self.request = replace(self.request, is_stuck=True)
            if another := (yield from self._decide_again()):
                return another
        return (yield from self._repeat())

    def _after_refusal(self, failure: Failure, refused: Decision) -> Steps[Decision | None]:
        """Asks another boundary where the issuer was a guess, and at last goes without the reasoning."""
        assert failure.reply
        request, is_guess = self.request, refused.situation.is_guess
        if request.drops_reasoning or request.mode != "apply":
            raise failure.reply
        self._note(failure.model, "refused")
        # A stored id that this tenant was not issued may be another's.
        may_be_anothers = request.provider_bound and trimmed(request.identity.tenant)
        may_search = is_guess and not may_be_anothers and len(self.request.refused_by) < MOST_ASKED
        if may_search and (another := (yield from self._decide_again())):
            return another
        # A model that could not be asked may be the issuer.
        if is_guess and request.failed_models:
            return (yield from self._repeat())
        if failure.refusal == "reasoning":
            self.request = replace(self.request, drops_reasoning=True)
            without = yield from self._decide_again()
            if without and self.dispatch(without).body != self.dispatch(refused).body:
                return without
        raise failure.reply

    def _decide_again(self) -> Steps[Decision | None]:
        decision = yield UseStore(partial(self._steering.decision, self.request))
        is_out = decision.rejected or decision.model in self.request.failed_models + self.request.refused_by
        return None if is_out else _logged(decision)

    def _repeat(self) -> Steps[Decision | None]:
        now = self._policy.clock()
        options = [(failure, decision) for failure, decision in self._failures.values() if failure.may_be_repeated(now)]
        if not options or self._waits >= self._retries:
            return None
        # Seeded, so that a replay waits alike, while requests that failed together do not return together.
        jitter = random.Random(f"{now} {trimmed_ids(self.request.identity)}").uniform(0.5, 1)
        back_off = min(_FIRST_BACK_OFF_SECONDS * 2 ** min(self._waits, 8), LONGEST_WAIT_SECONDS) * jitter
        waits = [back_off if failure.wait is None else failure.ready_at - now for failure, _ in options]
        yield from self._wait(max(min(waits), 0))
        return options[waits.index(min(waits))][1]

    def _wait(self, seconds: float) -> Steps[None]:
        self._waits += 1
        yield Sleep(seconds)

    def _note(self, model: str, cause: Cause) -> None:
        self.request = replace(self.request, attempts=(*self.request.attempts, FailedAttempt(model, cause)))

    def _rejection(self, decision: Decision) -> UnservedError:
        """Where a shorter history would have been served, the client hears what a provider would have said."""
        tie, request = decision.situation.tie, self.request
        too_small = [model for model, why in decision.excluded.items() if why == "context" and tie in ("", model)]
        is_only_too_long = too_small and (tie or decision.reason == "no_eligible_model")
        if not is_only_too_long:
            return own_error(self.api, 503, decision.explanation, decision=decision)
        window = max(self._policy.config.model(model).context_window or 0 for model in too_small)
        tokens = max(request.context_tokens, request.history_tokens) or request.facts.prompt_tokens
        if tokens <= window:
            tokens += request.facts.output_tokens
        words = format_of(self.api).OVERFLOW.format(tokens=tokens, window=window)
        return own_error(self.api, 400, words, code="context_length_exceeded", decision=decision)


def _logged(decision: Decision) -> Decision:
    for warning in decision.warnings:
        _log.warning("%s", warning)
    return decision
