"""One request's life: load what is remembered, decide, send, and save what the answer issued.

The store is read once, into a snapshot, and a retry is decided from that same snapshot. A whole answer is saved in one
batch. A stream is saved in one for each piece that issues something.

An exchange does no I/O. `run` yields commands, and a driver carries them out.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.identity import digest
from harness.policy.memory.earlier import note_client_left, note_prompt, note_unserved
from harness.policy.memory.health import OUT_FOR_LONG_SECONDS, TRY_SECONDS, Health, HealthScope
from harness.policy.memory.inheritance import keep_limits
from harness.policy.memory.quotas import Quotas, note_windows
from harness.policy.rules.decision import Decision
from harness.policy.rules.preparation import edited
from harness.policy.rules.request import Equals, Proposal, Request, boundaries_of, would_be_refused_elsewhere
from harness.policy.rules.snapshot import Snapshot
from harness.policy.serving.attempt import Attempt, Progress
from harness.policy.serving.blame import ErrorRule
from harness.policy.serving.commands import Dispatch, Steps
from harness.policy.serving.failover import Failover
from harness.policy.serving.failures import Examiner, Failure
from harness.policy.serving.headers import safe_to_pass_on
from harness.policy.serving.overview import Overview
from harness.policy.serving.ownership import Ownership
from harness.policy.serving.placement import placed
from harness.policy.serving.policy import Policy, log, warn_of_lost_write
from harness.policy.serving.receipt import Receipt, conversation_name
from harness.policy.serving.recording import Recorder
from harness.policy.serving.reply import Reply
from harness.policy.serving.reporting import HealthReport
from harness.policy.serving.unserved import api_error, final_error, rejection, too_deep
from harness.policy.serving.windows import windows_in
from harness.policy.stores.breaker import WRITE_PROBE
from harness.policy.stores.protocol import Result, Save, Values, Write
from harness.policy.wire import Api
from harness.policy.wire.facts import Facts

UNREADABLE = Facts(tail="result", unknown_items=("a body that cannot be read",))
"""Such a body is passed on for its backend to judge. It may be in a loop, so it stays with its conversation."""


class Options(Struct, frozen=True, kw_only=True):
    """What an exchange needs beside its request."""

    policy: Policy
    api: Api
    proposal: Proposal
    health: HealthScope
    quotas_key: str
    """It is empty where a request has no choice among equals."""
    weights: Mapping[str, float]
    ownership: Ownership
    retries: int
    error_rules: Mapping[str, Sequence[ErrorRule]]
    take_the_clients_key: Container[str]
    """The backends that are sent the client's own key."""
    trusts_send: bool
    is_turn: bool
    """What is no turn, such as a count of tokens, goes where a turn would, and moves no conversation."""
    on_failure: Callable[[Failure], object] | None
    receipt: Receipt
    overview: Overview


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
        self._report: HealthReport
        """It is made once the snapshot is loaded."""
        self._attempt: Attempt | None = None
        """The one that is under way."""

    def run(self) -> Steps[None]:
        """Raises `UnservedError` when nothing serves."""
        yield from self._load()
        self._report = HealthReport(
            self._options.health, self._snapshot, self._options.take_the_clients_key, self._request.unsuited
        )
        yield from self._note_silences()
        decision, attempt, reply = yield from self._until_one_answers()
        self._body = {}  # A stream may last for minutes, and a thousand may be open.
        receipt = self._options.receipt
        recorder = Recorder(self._policy.config, decision, "" if self._snapshot.record_key else receipt.conversation)
        yield from attempt.relay(reply, partial(self._save_progress, decision, recorder))

    def client_left(self) -> Save | None:
        """What to save if the client leaves now. A backend that has sent no output may be one that hangs."""
        attempt = self._attempt
        if attempt is None:
            return None
        now = self._clock()
        writes = []
        if now - attempt.sent_at < TRY_SECONDS:  # Later, another request may have the try.
            writes += self._report.of_ended_try(attempt.model, now, has_failed=attempt.is_silent)
        if attempt.is_silent:
            key = self._snapshot.request_key
            writes.append(note_client_left(self._request.identity, key, attempt.model, now - attempt.sent_at, now))
        return Save(writes) if writes else None

    # Load

    def _load(self) -> Steps[None]:
        ids = self._request.facts.stored_ids if self._options.ownership.matters else ()
        yield from self._load_with_ids(ids)
        self._options.receipt.conversation = conversation_name(
            self._request.identity, self._request.facts, self._snapshot
        )
        if self._snapshot.quotas.by_model and isinstance(self._proposal, Equals):
            self._request, self._proposal = placed(
                self._request, self._proposal, self._snapshot, self._options.weights, self._clock()
            )

    def _load_with_ids(self, ids: Sequence[str]) -> Steps[None]:
        """Loads the snapshot, and refuses the request unless its tenant may use these stored ids."""
        lookup = self._policy._lookup(
            self._request,
            health_key=self._options.health.key,
            quotas_key=self._options.quotas_key,
            more_issues=map(digest, ids),
        )
        loaded: Result = yield lookup.load
        if loaded.errors:
            log.warning("the store could not be read: %s", loaded.error)
        self._stored = loaded.values
        self._snapshot = lookup.snapshot(loaded)
        if Health not in loaded.errors:
            self._options.overview.note(self._options.health.key, self._snapshot.health, self._clock())
        if Quotas in loaded.errors:
            # By the plain weights, a conversation that was placed by these would be drawn elsewhere.
            self._snapshot = replace(self._snapshot, quotas=self._options.overview.quotas(self._options.quotas_key))
        elif self._options.quotas_key:
            self._options.overview.note_quotas(self._options.quotas_key, self._snapshot.quotas)
        if ids:
            yield from self._check_ownership(ids)

    def _check_ownership(self, ids: Sequence[str]) -> Steps[None]:
        api = self._options.api
        ownership = self._options.ownership
        strangers = ownership.strangers(ids, self._snapshot)
        if strangers:
            yield from self._distrust_a_store_that_cannot_write()
        if strangers and self._snapshot.error:
            raise api_error(api, 503, "store_unavailable", "Who holds what this request names cannot be looked up.")
        if strangers:
            raise api_error(api, 404, "not_found", f"Nothing with the id {strangers[0][:200]!r} was found.")
        self._snapshot = ownership.with_shared(self._policy.config, ids, self._snapshot, self._clock())

    def _distrust_a_store_that_cannot_write(self) -> Steps[None]:
        """While writes fail, what the store lacks may be in another replica's backlog. So it counts as unreadable."""
        if self._snapshot.error:
            return
        probed: Result = yield WRITE_PROBE
        if probed.outage:
            self._snapshot = replace(self._snapshot, record=None, issues={}, error=probed.outage)

    # Decide

    def _first_decision(self) -> Steps[Decision]:
        """Raises `UnservedError` for a rejection."""
        decision = yield from self._decide(self._request)
        is_blind = decision.situation.is_guess and not would_be_refused_elsewhere(self._policy.config, self._request)
        if is_blind and (yield from self._must_await_the_store(decision)):
            decision = yield from self._decide(self._request)
        if decision.rejected:
            _log_warnings(decision)
            raise rejection(self._options.api, self._policy.config, self._request, decision)
        return decision

    def _must_await_the_store(self, decision: Decision) -> Steps[bool]:
        """For a loop that any account would take. It must not be guessed while the store may yet name its issuer."""
        if not self._may_be_the_wrong_account(decision):
            return False
        yield from self._distrust_a_store_that_cannot_write()
        return bool(self._snapshot.error)

    def _may_be_the_wrong_account(self, decision: Decision) -> bool:
        situation = decision.situation
        if decision.rejected or self._request.mode != "apply" or not (situation.bound and situation.is_guess):
            return False
        return len(boundaries_of(self._policy.config, self._request)) > 1

    def _decide(self, request: Request) -> Steps[Decision]:
        """A backend in a cooldown is tried by one request now and then. The store says which request that is."""
        while True:
            decision = self._policy._decide(request, self._proposal, self._snapshot)
            model = decision.model
            now = self._clock()
            health = self._snapshot.health
            was_asked = any(attempt.model == model for attempt in request.attempts)
            if was_asked or model in self._report.tries or not health.is_try_due(model, now):
                return decision
            claim = yield from self._save([self._options.health.claim_try(model, now)])
            if claim.errors or claim.get(Health, self._options.health.key):
                self._report.tries.add(model)
                return decision
            # Another request has the try, so for this one the cooldown goes on.
            self._snapshot = replace(self._snapshot, health=health.with_try(model, now))

    # Send

    def _until_one_answers(self) -> Steps[tuple[Decision, Attempt, Reply]]:
        decision: Decision | None = yield from self._first_decision()
        failover = Failover(
            self._policy.config,
            self._request,
            self._snapshot,
            self._decide,
            self._body_for,
            self._must_await_the_store,
            self._clock,
            retries=self._options.retries,
            take_the_clients_key=self._options.take_the_clients_key,
        )
        while decision:
            _log_warnings(decision)
            yield from failover.wait_out(
                decision.model, self._snapshot.health.named_wait(decision.model, self._clock())
            )
            self._attempt = attempt = self._attempt_for(decision)
            self._options.receipt._meter = attempt.meter
            outcome = yield from attempt.send(self._dispatch(decision))
            if isinstance(outcome, Reply):
                return decision, attempt, outcome
            self._attempt = None
            failure = self._as_failure(outcome)
            yield from self._save(self._failure_writes(failure))
            decision = yield from failover.after(
                failure, decision, has_failed_for_long=self._has_failed_for_long(attempt)
            )
        yield from self._save(self._unserved_writes())
        if failover.awaits_the_store and all(failure.refusal for failure in failover.failures.values()):
            raise api_error(self._options.api, 503, "store_unavailable", "This loop's backend cannot be looked up.")
        raise final_error(self._options.api, failover.failures.values())

    def _attempt_for(self, decision: Decision) -> Attempt:
        options = self._options
        return Attempt(options.api, self._examiner(decision.model), self._clock, trusts_send=options.trusts_send)

    def _examiner(self, model: str) -> Examiner:
        return Examiner(model, self._request.facts, self._options.error_rules.get(model, ()))

    def _as_failure(self, failure: Failure) -> Failure:
        return failure

    def _has_failed_for_long(self, attempt: Attempt) -> bool:
        """The save of its failure has brought back the backend's health, which is newer than the snapshot's."""
        now = self._clock()
        health: Health = self._stored.get(Health, {}).get(self._options.health.key, self._snapshot.health)
        has_hung = now - attempt.sent_at >= OUT_FOR_LONG_SECONDS
        return has_hung or health.is_out_for_long(attempt.model, self._snapshot.conversation, now)

    def _dispatch(self, decision: Decision) -> Dispatch:
        if self._request.mode != "observe":
            return self._dispatch_of(decision)
        applied = self._policy._decide(replace(self._request, mode="apply"), self._proposal, self._snapshot)
        nothing = Dispatch(model="", body={}, headers={}, decision=applied)
        return replace(self._dispatch_of(decision), instead=nothing if applied.rejected else self._dispatch_of(applied))

    def _dispatch_of(self, decision: Decision) -> Dispatch:
        body, edits = self._edited(decision)
        withheld = [name for name in decision.foreign_headers if name in self._request.headers]
        if withheld:
            edits.append("state-header")
        # A loop that leaves a mere guess unchanged is only looking for its issuer.
        if decision.reason == "loop_handoff" and (edits or not decision.situation.is_guess):
            edits.append("hand-off")
        headers = safe_to_pass_on(self._request.headers, withheld)
        return Dispatch(model=decision.model, body=body, headers=headers, decision=decision, edits=tuple(edits))

    def _body_for(self, decision: Decision) -> dict[str, Any]:
        return self._edited(decision)[0]

    def _edited(self, decision: Decision) -> tuple[dict[str, Any], list[str]]:
        if self._request.facts.unknown_items == UNREADABLE.unknown_items:
            return dict(self._body), []
        try:
            return edited(self._options.api, self._body, decision)
        except RecursionError:
            raise too_deep(self._options.api) from None

    # Save

    def _note_silences(self) -> Steps[None]:
        new = [model for model, silence in self._snapshot.silences.items() if not silence.is_counted]
        summary = "no output before its client left"
        failures = [self._examiner(model).unanswered(summary, self._clock(), has_timed_out=True) for model in new]
        for failure in failures:
            self._tell_of(failure)
        yield from self._save(self._report.of_silences(failures))

    def _tell_of(self, failure: Failure) -> None:
        log.warning("%s failed with %s", failure.model, failure.summary)
        if self._options.on_failure:
            self._options.on_failure(failure)

    def _failure_writes(self, failure: Failure, *, is_cut_off: bool = False) -> list[Write]:
        self._tell_of(failure)
        writes = self._report.of_failure(failure, is_cut_off=is_cut_off)
        if failure.answer and not is_cut_off:
            writes += self._quota_writes(failure.model, failure.answer.headers)
        ends_the_request = is_cut_off or (failure.kind == "unexplained" and not failure.refusal)
        return [*writes, *self._unserved_writes()] if ends_the_request and failure.kind != "request" else writes

    def _quota_writes(self, model: str, headers: Mapping[str, str]) -> list[Write]:
        key = self._options.quotas_key
        now = self._clock()
        windows = windows_in(headers, now) if key else {}
        is_news = windows and self._snapshot.quotas.is_news(model, windows, now)
        return [note_windows(key, model, windows, now)] if is_news else []

    def _unserved_writes(self) -> list[Write]:
        return note_unserved(self._request.identity, self._request.facts) if self._options.is_turn else []

    def _save_progress(self, decision: Decision, recorder: Recorder, progress: Progress) -> Steps[None]:
        assert self._attempt
        writes = self._acceptance_writes(decision) if progress.is_accepted else []
        if progress.headers:
            writes += self._quota_writes(decision.model, progress.headers)
        if progress.payloads:
            writes += self._policy._record(recorder, self._options.api, progress.payloads).writes
        if progress.has_new_usage and self._options.is_turn:
            request = self._request
            usage = self._attempt.meter.usage
            writes += note_prompt(
                request.identity, request.facts, decision.model, usage, self._snapshot.prompt, self._clock()
            )
        if progress.is_whole:
            writes += self._report.of_success(decision.model, self._attempt.sent_at)
        if progress.failure:
            writes += self._failure_writes(progress.failure, is_cut_off=True)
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

    def _save(self, writes: Sequence[Write]) -> Steps[Result]:
        if not writes:
            return Result()
        saved: Result = yield Save(writes, self._stored)
        for kind, values in saved.values.items():
            self._stored.setdefault(kind, {}).update(values)
        if health := saved.get(Health, self._options.health.key):
            self._options.overview.note(self._options.health.key, health, self._clock())
        if saved.errors:
            warn_of_lost_write("what this request brought", saved.error)
        return saved


def _log_warnings(decision: Decision) -> None:
    for warning in decision.warnings:
        log.warning("%s", warning)
