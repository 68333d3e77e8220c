"""The one object that a router holds. It adds a store and a clock to the pure decision."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, get_args

from msgspec import Struct

from harness.policy.config import Config
from harness.policy.errors import PolicyError, StoreError
from harness.policy.identity import Identity, ids_digest, record_key
from harness.policy.memory.attribution import telling_keys
from harness.policy.memory.commit import has_commit, with_commit
from harness.policy.memory.inheritance import NO_INHERITANCE, Inheritance, inheritance_of, is_delegate
from harness.policy.memory.record import NO_LIMITS, Limits, Outcome, Record, living, rounded, with_outcome
from harness.policy.memory.recorded import RECORDS_RESPONSES, Recorded
from harness.policy.memory.store import MemoryStore, Store
from harness.policy.rules.binding import held_keys
from harness.policy.rules.decision import Decision, decide
from harness.policy.rules.eligibility import pool_for
from harness.policy.rules.preflight import Preflight, preflight
from harness.policy.rules.request import Proposal, Request, checked_scores, state_headers
from harness.policy.rules.situation import Case, Memory, assess
from harness.policy.serving.listening import Heard, listen
from harness.policy.wire import Api

CommitResult = Literal["committed", "skipped", "unavailable"]
"""`skipped`: the decision was a rejection, had no identity, or was committed before.
`unavailable`: the store failed, and the logger `harness.policy` has the cause. Committing again is safe."""

_OUTCOMES = get_args(Outcome)

_log = logging.getLogger("harness.policy")
_log.addHandler(logging.NullHandler())


class Recollection(Struct, frozen=True, kw_only=True):
    """What is remembered for an identity."""

    owner: str
    last_seen: float
    turn_count: int
    switch_count: int
    decision_name: str
    outcomes: tuple[Outcome, ...]


class Policy:
    """Decides, and remembers what was committed. One instance serves any number of threads."""

    def __init__(
        self, config: Config | None = None, *, store: Store | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        if config is not None and not isinstance(config, Config):
            raise PolicyError("config", f"must be a Config, not {type(config).__name__}")
        self.config = Config() if config is None else config
        self.store = MemoryStore() if store is None else store
        self.clock = clock

    def preflight(self, request: Request) -> Preflight:
        """Ask whether the proposer may explore at random. Writes nothing."""
        key, now = record_key(request.identity, self.config.scope), self.clock()
        situation, _ = assess(self.config, self._look_up(request, key, now), request, now, identified=key is not None)
        return preflight(request, situation)

    def decide(self, request: Request, proposal: Proposal) -> Decision:
        """Accept the proposal, hold the conversation where it is, or reject the request. Writes nothing."""
        return self._decide_each(request, [proposal])[0]

    def _decide_each(self, request: Request, proposals: Sequence[Proposal]) -> list[Decision]:
        """From one look at the store."""
        key, now = record_key(request.identity, self.config.scope), self.clock()
        memory = self._look_up(request, key, now)
        situation, attribution = assess(self.config, memory, request, now, identified=key is not None)
        tie = situation.tie if request.mode == "apply" else ""
        pool = pool_for(self.config, request, memory.record, memory.inheritance.limits, tie, now)
        refused_keys = frozenset([key for key, issue in memory.recorded.items() if issue.is_refused])
        left = pool.free or pool.reachable
        decisions = []
        for proposal in proposals:
            scores = checked_scores(request, proposal)
            case = Case(
                config=self.config,
                record=memory.record,
                request=request,
                situation=situation,
                attribution=attribution,
                pool=pool,
                proposal=proposal.model if proposal.model in left else _best(left, scores),
                scores=scores,
                now=now,
                records_responses=memory.records_responses,
                inheritance=memory.inheritance,
                refused_keys=refused_keys,
            )
            decisions.append(decide(case, proposal.model, key))
        return decisions

    def route(self, request: Request, propose: Callable[[Preflight], Proposal]) -> Decision:
        """Preflight, then the router's own proposer, then the decision."""
        return self.decide(request, propose(self.preflight(request)))

    def commit(self, decision: Decision) -> CommitResult:
        """Remember the decision. Call it once the backend accepts, and before the client sees any of the response."""
        ticket, plan, now = decision._ticket, decision._plan, self.clock()
        written = None
        try:
            if plan and (plan.stale or plan.adopted or plan.refused):
                Recorded(self.store, plan.identity.tenant, now).use(plan.stale, plan.adopted, plan.refused)
                plan.stale, plan.adopted, plan.refused = [], {}, []
            if ticket and ticket.committed_to is None:
                written = self.store.update(
                    Record, ticket.key, lambda record: with_commit(living(record, now), ticket, now, self.config)
                )
        except StoreError as error:
            _not_stored(f"the turn that {decision.model} served", error)
            return "unavailable"
        if ticket is None or written is None:
            return "skipped"
        ticket.committed_to = written.epoch
        return "committed"

    def record_response(self, decision: Decision, api: Api, payload: object) -> tuple[str, ...]:
        """Remember what the response issued. Give it the parsed body, or each event before the client gets that.

        Returns warnings, and logs them too. It raises nothing for a strange payload or a failed store.
        """
        return self._write(decision, self._listen(decision, api, payload))

    def _listen(self, decision: Decision, api: Api, *payloads: object) -> Heard:
        heard = listen(decision, api, payloads, self.clock())
        for warning in heard.warnings:
            _log.warning("%s", warning)
        return heard

    def _write(self, decision: Decision, heard: Heard) -> tuple[str, ...]:
        if not (heard.is_news and (plan := decision._plan)):
            return heard.warnings
        answered, plan.answered, plan.is_first_record = plan.answered, [], False
        try:
            Recorded(self.store, plan.identity.tenant, self.clock()).issue(heard.issues, answered, self.config.boundary)
        except StoreError as error:
            # An event that repeats them is another chance.
            plan.heard = {key: issue for key, issue in plan.heard.items() if key not in heard.issues}
            return (*heard.warnings, _not_stored(f"a response of {decision.model}", error))
        return heard.warnings

    def record_outcome(self, decision: Decision, outcome: Outcome) -> bool:
        """Give the progress gate one more outcome of a committed decision. Returns whether it was stored."""
        if outcome not in _OUTCOMES:
            raise PolicyError("outcome", f"{outcome!r} is not one of {', '.join(_OUTCOMES)}")
        ticket, now = decision._ticket, self.clock()
        if ticket is None:
            return False

        def change(stored: Record | None) -> Record | None:
            record = living(stored, now)
            if record is None or not has_commit(record, ticket):
                return None
            return with_outcome(record, outcome, now)

        try:
            return self.store.update(Record, ticket.key, change) is not None
        except StoreError:
            return False

    def recall(self, identity: Identity) -> Recollection | None:
        """What is remembered for the identity, if anything. Writes nothing, and may raise `StoreError`."""
        record = self._load(record_key(identity, self.config.scope), self.clock())
        if record is None:
            return None
        return Recollection(
            owner=record.owner,
            last_seen=record.last_seen,
            turn_count=record.turn_count,
            switch_count=record.switch_count,
            decision_name=record.decision_name,
            outcomes=tuple([outcome for _, outcome in record.outcomes]),
        )

    def _look_up(self, request: Request, key: str | None, now: float) -> Memory:
        identity, facts, records = request.identity, request.facts, self.config.records_responses
        keys = [key for reply in facts.replies for key in reply.keys] + held_keys(request)
        keys += telling_keys(facts, ids_digest(identity)) if facts.short_call else ()
        keys += state_headers(request).values()
        keys += [RECORDS_RESPONSES] if facts.history and not records else ()
        try:
            record = self._load(key, now)
            recorded = Recorded(self.store, identity.tenant, now).look_up(keys) if keys else {}
            inheritance = self._inheritance(identity, record, now)
        except StoreError as error:
            # Without ids, an outage costs nothing to a router that does not rely on recorded responses.
            relies = key or records or self.config.tuning.unknown_reasoning == "strip"
            may_inherit = is_delegate(identity) and self.config.may_limit_delegates
            cause = _cause(error) if relies or may_inherit else ""
            return Memory(inheritance=Inheritance(lacks_parent=may_inherit), error=cause, records_responses=records)
        return Memory(record, recorded, inheritance, records_responses=records or RECORDS_RESPONSES in recorded)

    def _inherited(self, identity: Identity) -> Limits:
        """For a side call. May raise `StoreError`."""
        if not is_delegate(identity):
            return NO_LIMITS
        now = self.clock()
        return self._inheritance(identity, self._load(record_key(identity, self.config.scope), now), now).limits

    def _inheritance(self, identity: Identity, record: Record | None, now: float) -> Inheritance:
        if not is_delegate(identity):
            return NO_INHERITANCE
        return inheritance_of(self.config, identity, record, lambda key: self._load(key, now))

    def _load(self, key: str | None, now: float) -> Record | None:
        return None if key is None else living(self.store.load(Record, key), now)


def _not_stored(what: str, error: StoreError) -> str:
    _log.warning("%s", warning := f"{what} could not be stored: {_cause(error)}")
    return warning


def _cause(error: StoreError) -> str:
    return str(error) or "no reason was given"


def _best(models: Sequence[str], scores: Mapping[str, float]) -> str:
    return max(models, key=lambda model: rounded(scores[model]), default="")
