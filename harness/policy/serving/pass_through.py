"""The requests that carry no history: embeddings, lists of models, and what makes or uses a stored id.

They go through the same exchange as a turn, with its cooldowns and its failover. Their bodies are not edited, and they
move no conversation.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.identity import Identity, digest
from harness.policy.memory.issues import Issue, TenantIssues, stale_keys
from harness.policy.rules.decision import Decision
from harness.policy.rules.request import Proposal, Request
from harness.policy.serving.attempt import Attempt, PassThroughAttempt, Progress
from harness.policy.serving.commands import Steps
from harness.policy.serving.exchange import Exchange, Options
from harness.policy.serving.failures import Failure
from harness.policy.serving.recording import Recorder
from harness.policy.serving.unserved import api_error
from harness.policy.stores.protocol import Write
from harness.policy.wire.facts import Facts
from harness.policy.wire.resources import ids_made_by, stored_ids_in, upload_ids_in


class PassThrough(Struct, frozen=True, kw_only=True):
    """Describes a request that has no history."""

    id: str = ""
    """The stored id that its URL names. The request goes to the model that issued it, or else to each in turn."""
    ids_in_body: tuple[str, ...] | None = None
    """The stored ids that its body names, as `stored_ids_in` finds them in a batch. Default: the guard searches it."""
    answer: Literal["opaque", "resource", "response"] = "opaque"
    """A new `resource`, such as a file, or a stored `response` is recorded, so that its ids lead back to its model."""
    follows_session: bool = False
    """Whether it goes to the owner of its session, as an upload should. Otherwise it goes to the proposal."""
    changes_it: bool = False
    """Whether it changes or deletes what `id` names. With `checks_ids`, an id that is only shared then gets 403."""


def facts_of(body: Mapping[str, Any], kind: PassThrough) -> Facts:
    """Such a request belongs to no conversation, and is known again by its body. An upload's body is not here."""
    once = os.urandom(12).hex()
    history = once if kind.answer == "resource" else digest(kind.id + repr(body))
    ids = stored_ids_in(body) if kind.ids_in_body is None else kind.ids_in_body
    return Facts(stored_ids=tuple(ids), history=history, opening=once)


class PassThroughExchange(Exchange):
    def __init__(self, request: Request, body: Mapping[str, Any], options: Options, kind: PassThrough) -> None:
        super().__init__(request, body, options)
        self._kind = kind
        self._names_an_id = bool(kind.id or request.facts.stored_ids)

    def _load(self) -> Steps[None]:
        request = self._request
        ids = [self._kind.id, *request.facts.stored_ids] if self._kind.id else request.facts.stored_ids
        yield from self._load_with_ids(ids)
        record = self._snapshot.record
        if self._kind.follows_session and record and record.owner in request.candidates:
            self._proposal = Proposal(model=record.owner)
            request = replace(request, unsuited=[model for model in request.unsuited if model != record.owner])
            # Its conversation may be bound there, and could not then use a file that lies elsewhere.
            request = replace(request, draining=[model for model in request.draining if model != record.owner])
        # What is put into a container or a conversation goes where that is.
        keys = map(digest, ids[:1] if self._kind.id else ids)
        known = [key for key in keys if (issue := self._snapshot.issues.get(key)) and issue.model]
        facts = Facts(server_state=("file",), held=known[:1]) if known else Facts()
        self._request = replace(request, identity=Identity(tenant=request.identity.tenant), facts=facts)
        self._snapshot = replace(self._snapshot, record=None, record_key=None)

    def _check_ownership(self, ids: Sequence[str]) -> Steps[None]:
        is_forbidden = self._kind.changes_it and self._options.ownership.is_only_shared(self._kind.id, self._snapshot)
        if is_forbidden and not self._snapshot.error:
            raise api_error(
                self._options.api, 403, "shared", "What all clients share cannot be changed by one of them."
            )
        if is_forbidden:
            raise api_error(self._options.api, 503, "store_unavailable", "Whose this is cannot be looked up.")
        yield from super()._check_ownership(ids)

    def _attempt_for(self, decision: Decision) -> Attempt:
        parses = self._kind.answer != "opaque"
        options = self._options
        examiner = self._examiner(decision.model)
        return PassThroughAttempt(options.api, examiner, self._clock, trusts_send=options.trusts_send, parses=parses)

    def _edited(self, decision: Decision) -> tuple[dict[str, Any], list[str]]:
        return dict(self._body), []

    def _as_failure(self, failure: Failure) -> Failure:
        return replace(failure, kind="account" if self._is_a_miss(failure) else failure.kind, refusal=None)

    def _is_a_miss(self, failure: Failure) -> bool:
        """A backend that lacks an id, or a path, has not failed. The next may have it."""
        if failure.answer is None:
            return False
        status, _, body = failure.answer
        if self._names_an_id:
            return status in (403, 404)
        # Anthropic has OpenAI's path for files, and asks such an upload for a header of its own.
        is_another_api = status == 400 and b"anthropic-version" in body and self._options.api != "anthropic-messages"
        if self._kind.answer == "resource":
            return status in (404, 405) or is_another_api
        return status in (404, 405) and failure.kind != "down"

    def _failure_writes(self, failure: Failure, *, is_cut_off: bool = False) -> list[Write]:
        if failure.kind == "account" and (self._names_an_id or self._is_a_miss(failure)):
            self._tell_of(failure)
            return []
        return super()._failure_writes(failure, is_cut_off=is_cut_off)

    def _save_progress(self, decision: Decision, recorder: Recorder, progress: Progress) -> Steps[None]:
        assert self._attempt
        writes = []
        if progress.is_accepted:
            writes += [
                *self._acceptance_writes(decision),
                *self._report.of_success(decision.model, self._attempt.sent_at),
            ]
        if self._kind.answer == "response":
            writes += recorder.read(self._options.api, progress.payloads, self._clock()).writes
        elif self._kind.answer == "resource":
            writes += self._resource_writes(decision.model, progress)
        yield from self._save(writes)

    def _acceptance_writes(self, decision: Decision) -> list[Write]:
        """The ids that it names have been used again."""
        now = self._clock()
        issues = TenantIssues(self._policy.config, self._request.identity.tenant, now)
        return [issues.renew(key) for key in stale_keys(self._snapshot.issues, now)]

    def _resource_writes(self, model: str, progress: Progress) -> Iterator[Write]:
        now = self._clock()
        issues = TenantIssues(self._policy.config, self._request.identity.tenant, now)
        made = [name for payload in progress.payloads for name in ids_made_by(self._options.api, payload)]
        for name in (*made, *upload_ids_in(progress.headers)):
            yield issues.issue(digest(name), Issue(model, now))
