"""All that the store has to say about one request. It is loaded once, and every decision for that request uses it."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import Identity, record_key
from harness.policy.memory.attribution import short_call_keys
from harness.policy.memory.earlier import (
    Abandoned,
    Prompt,
    Silence,
    Unserved,
    continued_prompt_key,
    conversation_key,
    request_key,
    unserved_keys,
)
from harness.policy.memory.health import ALL_WELL, Health
from harness.policy.memory.inheritance import (
    NO_INHERITANCE,
    Inheritance,
    KeptLimits,
    inheritance_of,
    is_delegate,
    kept_limits_key,
    relatives_of,
)
from harness.policy.memory.issues import RECORDS_RESPONSES, Issue, TenantIssues
from harness.policy.memory.quotas import NO_QUOTAS, Quotas
from harness.policy.memory.record import Holder, Record, holder_key, living
from harness.policy.memory.removed import with_heirs, without_removed
from harness.policy.rules.request import Request, held_keys, state_headers
from harness.policy.stores.protocol import Kind, Load, Result, State


class Snapshot(Struct, frozen=True, kw_only=True):
    record_key: str | None = None
    """Where a commit writes. A request without ids has no record."""
    record: Record | None = None
    issues: Mapping[str, Issue] = {}
    """What recorded responses issued, of all that the request holds."""
    inheritance: Inheritance = NO_INHERITANCE
    records_responses: bool = False
    """Whether this router does, so that a response which is not among the `issues` was missed or forgotten."""
    error: str = ""
    """Why those could not be read, if they could not."""
    # Only a guard loads the rest. It never causes a rejection, and a store that fails only takes it away.
    health: Health = ALL_WELL
    """What is known of each backend."""
    quotas: Quotas = NO_QUOTAS
    prompt: Prompt | None = None
    """The cached prompt that this request goes on from."""
    has_spoken_since_unserved: bool = False
    """Whether this request adds words of the user's to one of its loop that went unserved."""
    silences: Mapping[str, Silence] = {}
    """The backends that failed this very request, by sending nothing until its client left."""
    conversation: str = ""
    """With `request_key`, this is how `health` knows the request."""
    request_key: str = ""


class Lookup:
    """The keys that a request needs, and the snapshot that their values make."""

    def __init__(
        self,
        config: Config,
        request: Request,
        now: float,
        *,
        health_key: str = "",
        quotas_key: str = "",
        more_issues: Iterable[str] = (),
    ) -> None:
        """A guard gives a `health_key`, and then gets all that only guards store."""
        self._config = config
        self._request = request
        self._now = now
        self._issues = TenantIssues(config, request.identity.tenant, now)
        self._is_for_a_guard = bool(health_key)
        identity = request.identity
        self._request_key = request_key(identity, request.facts, health_key) if health_key else ""
        family = [identity, *relatives_of(identity)] if is_delegate(identity) else [identity]
        # The order is that of their weight, since a store that fails is not asked for the rest.
        keys: dict[Kind, list[str]] = {
            Record: _present(record_key(one, config.scope) for one in family),
            Issue: self._issues.stored_keys([*self._issue_keys(), *more_issues]),
        }
        if health_key and config.may_limit_delegates:
            keys[KeptLimits] = _present(kept_limits_key(config, one) for one in family)
        if health_key:
            keys[Health] = [health_key]
            keys[Prompt] = _present([continued_prompt_key(identity, request.facts)])
            keys[Abandoned] = [self._request_key]
        if quotas_key:
            keys[Quotas] = [quotas_key]
        if health_key and request.facts.last_words:
            keys[Unserved] = unserved_keys(identity, request.facts)
        self.load = Load({kind: of_kind for kind, of_kind in keys.items() if of_kind}, in_bulk=(Issue,))

    def snapshot(self, loaded: Result) -> Snapshot:
        identity = self._request.identity
        needed = (Record, Issue, KeptLimits) if is_delegate(identity) else (Record, Issue)
        errors = [loaded.errors[kind] for kind in needed if kind in loaded.errors]
        snapshot = _unavailable(self._config, identity, errors[0]) if errors else self._remembered(loaded)
        return self._for_a_guard(snapshot, loaded) if self._is_for_a_guard else snapshot

    def _for_a_guard(self, snapshot: Snapshot, loaded: Result) -> Snapshot:
        config = self._config
        identity = self._request.identity
        facts = self._request.facts
        known = dict.fromkeys([*self._request.candidates, *config.models])
        prompt = _only(loaded, Prompt)
        unserved = _only(loaded, Unserved)
        abandoned = _only(loaded, Abandoned)
        silences = abandoned.silences(self._now) if abandoned else {}
        return replace(
            snapshot,
            record=snapshot.record and without_removed(snapshot.record, holder_key(config, identity), known),
            issues=with_heirs(config, snapshot.issues, known),
            health=_only(loaded, Health) or ALL_WELL,
            quotas=_only(loaded, Quotas) or NO_QUOTAS,
            prompt=prompt if prompt and prompt.is_cached(self._now) else None,
            has_spoken_since_unserved=unserved is not None and unserved.lacked_words_of(facts),
            silences={model: silence for model, silence in silences.items() if silence.is_failure},
            conversation=conversation_key(identity, facts),
            request_key=self._request_key,
        )

    def _issue_keys(self) -> list[str]:
        request = self._request
        keys = [key for reply in request.facts.replies for key in reply.keys]
        keys += held_keys(request)
        keys += short_call_keys(request.facts, request.identity)
        keys += state_headers(request).values()
        keys += _present([request.facts.fallback_credit])
        if request.facts.history and not self._config.records_responses:
            keys.append(RECORDS_RESPONSES)
        return keys

    def _remembered(self, loaded: Result) -> Snapshot:
        config = self._config

        def record_of(identity: Identity) -> Record | None:
            return living(loaded.get(Record, record_key(identity, config.scope) or ""), self._now)

        def holder_of(identity: Identity) -> Holder | None:
            record = record_of(identity)
            holder = record.holders.get(holder_key(config, identity)) if record else None
            kept = loaded.get(KeptLimits, kept_limits_key(config, identity))
            return kept.laid_over(holder, self._now) if kept else holder

        identity = self._request.identity
        issues = self._issues.found_in(loaded)
        return Snapshot(
            record_key=record_key(identity, config.scope),
            record=record_of(identity),
            issues=issues,
            inheritance=inheritance_of(identity, holder_of) if is_delegate(identity) else NO_INHERITANCE,
            records_responses=config.records_responses or RECORDS_RESPONSES in issues,
        )


def _unavailable(config: Config, identity: Identity, cause: str) -> Snapshot:
    """The snapshot of a store that cannot be read."""
    may_inherit = is_delegate(identity) and config.may_limit_delegates
    # Without ids, an outage costs nothing to a router that does not rely on recorded responses.
    relies_on_responses = config.records_responses or config.tuning.unknown_reasoning == "strip"
    key = record_key(identity, config.scope)
    matters = may_inherit or relies_on_responses or key
    return Snapshot(
        record_key=key,
        inheritance=Inheritance(lacks_parent=may_inherit),
        records_responses=config.records_responses,
        error=cause if matters else "",
    )


def _present(keys: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, keys)))


def _only(loaded: Result, kind: type[State]) -> State | None:
    """The value of a kind of which one key was asked for."""
    return next(iter(loaded.values.get(kind, {}).values()), None)
