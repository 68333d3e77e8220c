"""One request's life: load what is remembered, decide, send, and save what the answer issued.

The store is read once, into a snapshot, and a retry is decided from that same snapshot. A whole answer is saved in one
batch. A stream is saved in one for each piece that issues something.

An exchange does no I/O. `run` yields commands, and a driver carries them out.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.identity import digest
from harness.policy.memory.health import Health, HealthScope
from harness.policy.memory.inheritance import keep_limits
from harness.policy.memory.prompts import note_prompt, note_unserved
from harness.policy.rules.decision import Decision, prepare
from harness.policy.rules.request import Proposal, Request
from harness.policy.rules.snapshot import Snapshot, unavailable
from harness.policy.serving.attempt import Attempt, News
from harness.policy.serving.commands import Dispatch, Steps
from harness.policy.serving.failover import Failover
from harness.policy.serving.failures import Failure
from harness.policy.serving.headers import safe_to_pass_on
from harness.policy.serving.ownership import Ownership
from harness.policy.serving.policy import Policy, log, warn_of_lost_write
from harness.policy.serving.recording import Recorder
from harness.policy.serving.reply import Reply
from harness.policy.serving.unserved import api_error, last_word, rejection, too_deep
from harness.policy.stores.breaker import WRITE_PROBE
from harness.policy.stores.protocol import Result, Save, Values, Write
from harness.policy.wire import Api


class Options(Struct, frozen=True, kw_only=True):
    """What an exchange needs beside its request."""

    policy: Policy
    api: Api
    proposal: Proposal
    health: HealthScope
    ownership: Ownership
    retries: int
    is_turn: bool
    """What is no turn, such as a count of tokens, goes where a turn would, and moves no conversation."""
    on_failure: Callable[[Failure], object] | None


class Exchange:
    def __init__(self, request: Request, body: Mapping[str, Any], options: Options) -> None:
        self._request = request
        self._body = body
        self._options = options
        self._policy = options.policy
        self._clock = options.policy.clock
        self._proposal = options.proposal
        self._snapshot = Snapshot()
        self._stored: Values = {}
        """What the store held when this request last read or wrote it."""

    def run(self) -> Steps[None]:
        """Raises `UnservedError` when nothing serves."""
        yield from self._load()
        decision, attempt, reply = yield from self._until_one_answers()
        self._body = {}  # A stream may last for minutes, and a thousand may be open.
        yield from attempt.relay(reply, partial(self._save_news, decision, Recorder(self._policy.config, decision)))

    # Load

    def _load(self) -> Steps[None]:
        ids = self._request.facts.stored_ids if self._options.ownership.matters else ()
        yield from self._load_with_ids(ids)

    def _load_with_ids(self, ids: Sequence[str]) -> Steps[None]:
        """Loads the snapshot, and refuses the request unless its tenant may use these stored ids."""
        lookup = self._policy._lookup(self._request, health_key=self._options.health.key, more_issues=map(digest, ids))
        loaded: Result = yield lookup.load
        if loaded.errors:
            log.warning("the store could not be read: %s", loaded.error)
        self._stored = loaded.values
        self._snapshot = lookup.snapshot(loaded)
        if ids:
            yield from self._check_ownership(ids)

    def _check_ownership(self, ids: Sequence[str]) -> Steps[None]:
        api = self._options.api
        ownership = self._options.ownership
        strangers = ownership.strangers(ids, self._snapshot)
        if self._snapshot.error or (strangers and (yield from self._why_writes_fail())):
            raise api_error(api, 503, "store_unavailable", "Who holds what this request names cannot be looked up.")
        if strangers:
            raise api_error(api, 404, "not_found", f"Nothing with the id {strangers[0][:200]!r} was found.")
        self._snapshot = ownership.with_shared(self._policy.config, ids, self._snapshot, self._clock())

    def _why_writes_fail(self) -> Steps[str]:
        """While they do, what the store lacks may be in another replica's backlog. It is empty if they work."""
        probed: Result = yield WRITE_PROBE
        return probed.outage

    # Decide

    def _first_decision(self) -> Steps[Decision]:
        """Raises `UnservedError` for a rejection."""
        config = self._policy.config
        decision = yield from self._decide(self._request)
        if self._may_be_the_wrong_account(decision) and (cause := (yield from self._why_writes_fail())):
            self._snapshot = unavailable(config, self._request.identity, cause)
            decision = yield from self._decide(self._request)
        if decision.rejected:
            _log_warnings(decision)
            raise rejection(self._options.api, config, self._request, decision)
        return decision

    def _may_be_the_wrong_account(self, decision: Decision) -> bool:
        situation = decision.situation
        if decision.rejected or self._request.mode != "apply" or not (situation.bound and situation.is_guess):
            return False
        return len(set(map(self._policy.config.boundary, self._request.candidates))) > 1

    def _decide(self, request: Request) -> Steps[Decision]:
        """A backend in a long cooldown is tried by one request now and then. The store says which request that is."""
        while True:
            decision = self._policy._decide(request, self._proposal, self._snapshot)
            now = self._clock()
            cooldown = self._snapshot.health.cooldowns(now).get(decision.model)
            was_asked = any(attempt.model == decision.model for attempt in request.attempts)
            if cooldown is None or now < cooldown.next_try or was_asked:
                return decision
            claim = yield from self._save([self._options.health.claim_try(decision.model, now)])
            if claim.errors or claim.get(Health, self._options.health.key):
                return decision
            # Another request has the try, so for this one the cooldown goes on.
            cooldowns = self._snapshot.health.by_model | {decision.model: cooldown._replace(next_try=math.inf)}
            self._snapshot = replace(self._snapshot, health=replace(self._snapshot.health, by_model=cooldowns))

    # Send

    def _until_one_answers(self) -> Steps[tuple[Decision, Attempt, Reply]]:
        decision: Decision | None = yield from self._first_decision()
        failover = Failover(
            self._request,
            self._decide,
            self._body_for,
            self._clock,
            retries=self._options.retries,
            has_spoken_since_unserved=self._snapshot.has_spoken_since_unserved,
        )
        while decision:
            _log_warnings(decision)
            if cooldown := self._snapshot.health.by_model.get(decision.model):
                yield from failover.wait_out(decision.model, cooldown.until - self._clock())
            attempt = self._attempt_for(decision)
            outcome = yield from attempt.send(self._dispatch(decision))
            if isinstance(outcome, Reply):
                return decision, attempt, outcome
            failure = yield from self._note_failure(outcome)
            decision = yield from failover.after(failure, decision)
        if self._options.is_turn:
            yield from self._save(note_unserved(self._request.identity, self._request.facts))
        raise last_word(self._options.api, failover.failures.values())

    def _attempt_for(self, decision: Decision) -> Attempt:
        return Attempt(self._options.api, decision.model, self._clock)

    def _dispatch(self, decision: Decision) -> Dispatch:
        headers = safe_to_pass_on(self._request.headers, decision.foreign_headers)
        return Dispatch(model=decision.model, body=self._body_for(decision), headers=headers, decision=decision)

    def _body_for(self, decision: Decision) -> dict[str, Any]:
        try:
            return prepare(self._options.api, self._body, decision)
        except RecursionError:
            raise too_deep(self._options.api) from None

    # Save

    def _note_failure(self, failure: Failure) -> Steps[Failure]:
        log.warning("%s failed with %s", failure.model, failure.summary)
        if self._options.on_failure:
            self._options.on_failure(failure)
        if failure.kind == "limited" and failure.wait:
            yield from self._save([self._options.health.begin_cooldown(failure.model, failure.ready_at, self._clock())])
        return failure

    def _save_news(self, decision: Decision, recorder: Recorder, news: News) -> Steps[None]:
        writes = self._acceptance_writes(decision) if news.is_accepted else []
        if news.payloads:
            writes += self._policy._record(recorder, self._options.api, news.payloads).writes
        if news.usage is not None:
            writes += self._recovery_writes(decision.model)
        if news.usage is not None and self._options.is_turn:
            writes += note_prompt(
                self._request.identity, self._request.facts, decision.model, news.usage, self._clock()
            )
        saved = yield from self._save(writes)
        if decision._ticket:
            decision._ticket.stamp(saved)

    def _acceptance_writes(self, decision: Decision) -> list[Write]:
        config = self._policy.config
        if not self._options.is_turn:
            return self._policy._commit_writes(replace(decision, _ticket=None))
        writes = self._policy._commit_writes(decision)
        if decision._ticket and config.may_limit_delegates:
            writes.append(keep_limits(config, decision._ticket))
        return writes

    def _recovery_writes(self, model: str) -> list[Write]:
        """A backend that has served is well, whatever wait it once asked for."""
        now = self._clock()
        return [self._options.health.end_cooldown(model, now)] if model in self._snapshot.health.cooldowns(now) else []

    def _save(self, writes: Sequence[Write]) -> Steps[Result]:
        if not writes:
            return Result()
        saved: Result = yield Save(writes, self._stored)
        for kind, values in saved.values.items():
            self._stored.setdefault(kind, {}).update(values)
        if saved.errors:
            warn_of_lost_write("what this request brought", saved.error)
        return saved


def _log_warnings(decision: Decision) -> None:
    for warning in decision.warnings:
        log.warning("%s", warning)
