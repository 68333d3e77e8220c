"""All that the store has to say about one request. It is loaded once, and every decision for that request uses it."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.identity import Identity, record_key
from harness.policy.memory.attribution import short_call_keys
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
from harness.policy.memory.prompts import Prompt, Unserved, continued_prompt_key, unserved_key
from harness.policy.memory.record import Holder, Record, holder_key, living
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
    prompt: Prompt | None = None
    """The cached prompt that this request goes on from."""
    has_spoken_since_unserved: bool = False
    """Whether this request adds words of the user's to one of its loop that went unserved."""


class Lookup:
    """The keys that a request needs, and the snapshot that their values make."""

    def __init__(
        self, config: Config, request: Request, now: float, *, health_key: str = "", more_issues: Iterable[str] = ()
    ) -> None:
        """A guard gives a `health_key`, and then gets all that only guards store."""
        self._config = config
        self._request = request
        self._now = now
        self._issues = TenantIssues(request.identity.tenant, now)
        identity = request.identity
        family = [identity, *relatives_of(identity)] if is_delegate(identity) else [identity]
        # The order is that of their weight, since a store that fails is not asked for the rest.
        keys: dict[Kind, list[str]] = {
            Record: _present(record_key(one, config.scope) for one in family),
            Issue: self._issues.stored_keys([*self._issue_keys(), *more_issues]),
        }
        if health_key and config.may_limit_delegates:
            keys[KeptLimits] = _present(kept_limits_key(config, one) for one in family)
        if health_key and request.mode == "apply":
            keys[Health] = [health_key]
            keys[Prompt] = _present([continued_prompt_key(identity, request.facts)])
        if health_key and request.facts.tail == "followup":
            keys[Unserved] = _present([unserved_key(identity, request.facts)])
        self.load = Load({kind: of_kind for kind, of_kind in keys.items() if of_kind}, in_bulk=(Issue,))

    def snapshot(self, loaded: Result) -> Snapshot:
        identity = self._request.identity
        needed = (Record, Issue, KeptLimits) if is_delegate(identity) else (Record, Issue)
        errors = [loaded.errors[kind] for kind in needed if kind in loaded.errors]
        snapshot = unavailable(self._config, identity, errors[0]) if errors else self._remembered(loaded)
        prompt = _only(loaded, Prompt)
        unserved = _only(loaded, Unserved)
        return replace(
            snapshot,
            health=_only(loaded, Health) or ALL_WELL,
            prompt=prompt if prompt and prompt.is_cached(self._now) else None,
            has_spoken_since_unserved=unserved is not None and unserved.history != self._request.facts.history,
        )

    def _issue_keys(self) -> list[str]:
        request = self._request
        keys = [key for reply in request.facts.replies for key in reply.keys]
        keys += held_keys(request)
        keys += short_call_keys(request.facts, request.identity)
        keys += state_headers(request).values()
        if request.facts.history and not self._config.records_responses:
            keys.append(RECORDS_RESPONSES)
        return keys

    def _remembered(self, loaded: Result) -> Snapshot:
        config = self._config

        def record_of(identity: Identity) -> Record | None:
            return living(loaded.get(Record, record_key(identity, config.scope) or ""), self._now)

        def holder_of(identity: Identity) -> Holder | None:
            record = record_of(identity)
            if record and (holder := record.holders.get(holder_key(config, identity))):
                return holder
            kept = loaded.get(KeptLimits, kept_limits_key(config, identity))
            return kept.as_holder(self._now) if kept else None

        identity = self._request.identity
        issues = self._issues.found_in(loaded)
        return Snapshot(
            record_key=record_key(identity, config.scope),
            record=record_of(identity),
            issues=issues,
            inheritance=inheritance_of(identity, holder_of) if is_delegate(identity) else NO_INHERITANCE,
            records_responses=config.records_responses or RECORDS_RESPONSES in issues,
        )


def unavailable(config: Config, identity: Identity, cause: str) -> Snapshot:
    """The snapshot of a store that cannot be read, or cannot be trusted."""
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
