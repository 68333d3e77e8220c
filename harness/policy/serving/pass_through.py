"""The requests that carry no history: embeddings, lists of models, and what makes or uses a stored id.

They go through the same exchange as a turn, with its cooldowns and its failover. Their bodies are not edited, and they
move no conversation.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.identity import Identity, digest
from harness.policy.memory.issues import Issue, TenantIssues, stale_keys
from harness.policy.rules.decision import Decision
from harness.policy.rules.request import Proposal, Request
from harness.policy.serving.attempt import Attempt, News, PassThroughAttempt
from harness.policy.serving.commands import Steps
from harness.policy.serving.exchange import Exchange, Options
from harness.policy.serving.failures import Failure
from harness.policy.serving.recording import Recorder
from harness.policy.stores.protocol import Write
from harness.policy.wire.facts import Facts
from harness.policy.wire.resources import ids_made_by, upload_ids_in


class PassThrough(Struct, frozen=True, kw_only=True):
    """Describes a request that has no history."""

    id: str = ""
    """The stored id that its URL names. The request goes to the model that issued it, or else to each in turn."""
    answer: Literal["opaque", "resource", "response"] = "opaque"
    """A new `resource`, such as a file, or a stored `response` is recorded, so that its ids lead back to its model."""
    follows_session: bool = False
    """Whether it goes to the owner of its session, as an upload should. Otherwise it goes to the proposal."""


class PassThroughExchange(Exchange):
    def __init__(self, request: Request, body: Mapping[str, Any], options: Options, kind: PassThrough) -> None:
        """The request's facts hold only the stored ids of its body."""
        super().__init__(request, body, options)
        self._kind = kind

    def _load(self) -> Steps[None]:
        request = self._request
        ids = [self._kind.id, *request.facts.stored_ids] if self._kind.id else request.facts.stored_ids
        yield from self._load_with_ids(ids)
        record = self._snapshot.record
        if self._kind.follows_session and record and record.owner in request.candidates:
            self._proposal = Proposal(model=record.owner)
        # What is put into a container or a conversation goes where that is.
        keys = map(digest, ids[:1] if self._kind.id else ids)
        known = [key for key in keys if (issue := self._snapshot.issues.get(key)) and issue.model]
        facts = Facts(server_state=("file",), held=known[:1]) if known else Facts()
        self._request = replace(request, identity=Identity(tenant=request.identity.tenant), facts=facts)
        self._snapshot = replace(self._snapshot, record=None, record_key=None)

    def _attempt_for(self, decision: Decision) -> Attempt:
        parses = self._kind.answer != "opaque"
        return PassThroughAttempt(self._options.api, decision.model, self._clock, parses=parses)

    def _body_for(self, decision: Decision) -> dict[str, Any]:
        return dict(self._body)

    def _note_failure(self, failure: Failure) -> Steps[Failure]:
        """A backend that does not know an id has refused no state. It says only that the next may know it."""
        return super()._note_failure(replace(failure, refusal=None))

    def _save_news(self, decision: Decision, recorder: Recorder, news: News) -> Steps[None]:
        writes = (
            [*self._acceptance_writes(decision), *self._recovery_writes(decision.model)] if news.is_accepted else []
        )
        if self._kind.answer == "response":
            writes += recorder.read(self._options.api, news.payloads, self._clock()).writes
        elif self._kind.answer == "resource":
            writes += self._resource_writes(decision.model, news)
        yield from self._save(writes)

    def _acceptance_writes(self, decision: Decision) -> list[Write]:
        """The ids that it names have been used again."""
        now = self._clock()
        issues = TenantIssues(self._request.identity.tenant, now)
        return [issues.renew(key) for key in stale_keys(self._snapshot.issues, now)]

    def _resource_writes(self, model: str, news: News) -> Iterator[Write]:
        now = self._clock()
        issues = TenantIssues(self._request.identity.tenant, now)
        made = [name for payload in news.payloads for name in ids_made_by(payload)]
        for name in (*made, *upload_ids_in(news.headers)):
            yield issues.issue(digest(name), Issue(model, now), self._policy.config.boundary)
