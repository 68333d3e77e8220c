"""An agent's test run arrives without a session id. It is attributed to one conversation, or refused."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Literal

from msgspec import Struct

from harness.policy import Decision, Identity, Policy, PolicyError, StoreError
from harness.policy.identity import bounded, digest, key_of, trimmed
from harness.policy.memory.record import Record, living, with_outcome
from harness.policy.wire import History, all_text, items_of
from harness.safeguards._activity import Activity, Conversation
from harness.safeguards._commands import is_check, verdict
from harness.safeguards._directories import Directory, as_directory, infer_directory

_MAX_DEPTH = 32
_HTTP_STATUS = {
    "ambiguous": HTTPStatus.CONFLICT,
    "nobody_active": HTTPStatus.NOT_FOUND,
    "directory_conflicts": HTTPStatus.NOT_FOUND,
    "store_unavailable": HTTPStatus.SERVICE_UNAVAILABLE,
}


class Receipt(Struct, frozen=True, kw_only=True):
    """What became of a report. Unless it is `recorded`, nothing was written."""

    result: Literal["recorded", "refused", "ignored"]
    reason: str = ""
    """`not_a_check`, `ambiguous`, `nobody_active`, `directory_conflicts` or `store_unavailable`; else empty."""
    outcome: Literal["progress", "no_progress", ""] = ""
    identity: Identity = Identity()
    """The conversation that took the outcome."""

    @property
    def http_status(self) -> int:
        return _HTTP_STATUS.get(self.reason, HTTPStatus.OK)


class OutcomeReports:
    """A report can only reach conversations that were tracked under the same `tenant`."""

    def __init__(self, policy: Policy, *, tenant: str = "", checks: Sequence[str] = ()) -> None:
        """`checks` are more commands that count, as shell patterns such as `./verify *`."""
        if isinstance(checks, str):
            raise PolicyError("checks", "must be a list of patterns, not one string")
        self._policy = policy
        self._checks = tuple(checks)
        self._tenant = bounded(tenant)

    def track(self, identity: Identity, decision: Decision, history: History) -> bool:
        """Call after the commit, with the request's messages or body. Returns whether it was noted."""
        ticket = decision._ticket
        if ticket is None or ticket.committed_to is None:
            return False
        conversation = trimmed(identity.conversation)
        opening = "" if conversation else _opening_text(history).strip()
        entry = Conversation(
            session=bounded(trimmed(identity.session)),
            conversation=bounded(conversation),
            agent=bounded(trimmed(identity.agent)),
            fingerprint=digest(opening) if opening else "",
            directory=_storable(infer_directory(all_text(history))),
            model=decision.model,
            committed_at=self._policy.clock(),
            record_key=ticket.key,
            epoch=ticket.committed_to,
            order=ticket.order,
        )
        try:
            noted = self._policy.store.update(
                Activity, self._key(identity), lambda old: (old or Activity()).with_commit(entry)
            )
        except StoreError:
            return False
        return noted is not None

    def submit(
        self, *, command: str, exit_code: int, output: str = "", directory: str = "", identity: Identity | None = None
    ) -> Receipt:
        """Feed the result of a test, build or lint run to its conversation's progress gate.

        Only conversations with the `identity`'s tenant, and with whatever other ids it has, can take it.
        """
        for field, text in (("command", command), ("output", output), ("directory", directory)):
            if not isinstance(text, str):
                raise PolicyError(field, "must be a string")
        if type(exit_code) is not int:
            raise PolicyError("exit_code", "must be an integer")
        if not is_check(command, self._checks):
            return Receipt(result="ignored", reason="not_a_check")
        try:
            return self._attribute(verdict(exit_code, output), directory, identity or Identity())
        except StoreError:
            return Receipt(result="refused", reason="store_unavailable")

    def _key(self, identity: Identity) -> str:
        return key_of(identity, self._tenant) if trimmed(identity.tenant) else self._tenant

    def _attribute(self, outcome: Literal["progress", "no_progress"], directory: str, sender: Identity) -> Receipt:
        ids = {name: bounded(trimmed(getattr(sender, name))) for name in ("session", "conversation", "agent")}
        ids = {name: value for name, value in ids.items() if value}
        store = self._policy.store
        now = self._policy.clock()
        activity = store.load(Activity, self._key(sender)) or Activity()
        match = activity.match(_storable(as_directory(directory)), ids, now)
        if isinstance(match, str):
            return Receipt(result="refused", reason=match)

        def change(stored: Record | None) -> Record | None:
            record = living(stored, now)
            return with_outcome(record, outcome, now) if record and record.epoch == match.epoch else None

        if store.update(Record, match.record_key, change) is None:
            return Receipt(result="refused", reason="nobody_active")
        identity = Identity(
            session=match.session,
            conversation=match.conversation or None,
            agent=match.agent or None,
            tenant=sender.tenant,
        )
        return Receipt(result="recorded", outcome=outcome, identity=identity)


def _storable(directory: Directory) -> Directory:
    """Bounded in size. What lies too deep becomes one part, so that different directories stay different."""
    head = directory[:_MAX_DEPTH]
    tail = "/".join(directory[_MAX_DEPTH:])
    return tuple(bounded(part) for part in (*head, tail) if part)


def _opening_text(history: History) -> str:
    return next((item.text for item in items_of(history) if item.kind == "user"), "")
