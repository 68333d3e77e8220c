"""The one object that a router holds. It adds a store and a clock to the pure decision."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.errors import PolicyError, StoreError
from harness.policy.identity import Identity, record_key, trimmed
from harness.policy.memory.commit import has_commit, with_commit
from harness.policy.memory.record import NO_LIMITS, Holder, Limits, Outcome, Record, living, rounded, with_outcome
from harness.policy.memory.recorded import Recorded
from harness.policy.memory.store import MemoryStore, Store
from harness.policy.rules.binding import held_keys
from harness.policy.rules.decision import Decision, decide
from harness.policy.rules.eligibility import limits_of, pool_for
from harness.policy.rules.preflight import Preflight, preflight
from harness.policy.rules.request import Proposal, Request, checked_scores
from harness.policy.rules.situation import Case, Memory, assess, holder_key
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
        self._records_responses = False
        self._write_error = ""
        self._uses_limits = any(model.region for model in self.config.models.values())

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
        self._uses_limits |= limits_of(request.constraints) != NO_LIMITS
        memory = self._look_up(request, key, now)
        situation, attribution = assess(self.config, memory, request, now, identified=key is not None)
        inherited = memory.inherited(self.config, request.identity)
        self._uses_limits |= inherited != NO_LIMITS
        tie = situation.tie if request.mode == "apply" else ""
        pool = pool_for(self.config, request, memory.record, inherited, tie, now)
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
                write_error=self._write_error,
                records_responses=memory.records_responses,
                lacks_parent=self._may_inherit(request.identity) and memory.parent is None,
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
            if plan and (plan.stale or plan.uploads):
                Recorded(self.store, plan.tenant, now).use(plan.stale, plan.uploads, decision.model)
                plan.stale, plan.uploads = [], []
            if ticket and ticket.committed_to is None:
                written = self.store.update(
                    Record, ticket.key, lambda record: with_commit(living(record, now), ticket, now, self.config)
                )
        except StoreError as error:
            self._failed(f"the turn that {decision.model} served", error)
            return "unavailable"
        if ticket is None or written is None:
            return "skipped"
        ticket.committed_to, self._write_error = written.epoch, ""
        return "committed"

    def record_response(self, decision: Decision, api: Api, payload: object) -> tuple[str, ...]:
        """Remember what the response issued. Give it the parsed body, or each event before the client gets that.

        Returns warnings, and logs them too. It raises nothing for a strange payload or a failed store.
        """
        return self._write(decision, self._listen(decision, api, payload))

    def _listen(self, decision: Decision, api: Api, payload: object) -> Heard:
        self._records_responses = True
        heard = listen(decision, api, payload, self.clock())
        for warning in heard.warnings:
            _log.warning("%s", warning)
        return heard

    def _write(self, decision: Decision, heard: Heard) -> tuple[str, ...]:
        if not (heard.issues and decision._plan):
            return heard.warnings
        try:
            Recorded(self.store, decision._plan.tenant, self.clock()).issue(heard.issues, self.config.boundary)
        except StoreError as error:
            decision._plan.heard -= heard.issues.keys()  # An event that repeats them is another chance.
            return (*heard.warnings, self._failed(f"a response of {decision.model}", error))
        self._write_error = ""
        return heard.warnings

    def _failed(self, what: str, error: StoreError) -> str:
        self._write_error = _cause(error)
        _log.warning("%s", warning := f"{what} could not be stored: {self._write_error}")
        return warning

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
        identity, replies = request.identity, request.facts._marks.replies
        try:
            record = self._load(key, now)
            keys = [key for reply in replies for key in reply.keys] + held_keys(request)
            recorded = Recorded(self.store, trimmed(identity.tenant), now).look_up(keys)
            return Memory(record, recorded, self._parent(identity, now), records_responses=self._records_responses)
        except StoreError as error:
            # Without ids, an outage costs nothing to a router that has never relied on recorded responses.
            relies = key or self._records_responses or self.config.tuning.unknown_reasoning == "strip"
            return Memory(error=_cause(error) if relies or self._may_inherit(identity) else "")

    def _inherited(self, identity: Identity) -> Limits:
        """For a side call. May raise `StoreError`."""
        if not trimmed(identity.parent):
            return NO_LIMITS
        now = self.clock()
        memory = Memory(self._load(record_key(identity, self.config.scope), now), parent=self._parent(identity, now))
        return memory.inherited(self.config, identity)

    def _may_inherit(self, identity: Identity) -> bool:
        """A router that has never set a limit must not lose its sub-agents in an outage."""
        return self._uses_limits and bool(trimmed(identity.parent))

    def _parent(self, child: Identity, now: float) -> Holder | None:
        """Clients name the parent's agent, its conversation or its session."""
        if not (name := trimmed(child.parent)):
            return None
        for parent in (
            replace(child, agent=name),
            replace(child, conversation=name, agent=None),
            replace(child, session=name, conversation=name, agent=None),
        ):
            record = self._load(record_key(parent, self.config.scope), now)
            if record and (holder := record.holders.get(holder_key(self.config, parent))):
                return holder
        return None

    def _load(self, key: str | None, now: float) -> Record | None:
        return None if key is None else living(self.store.load(Record, key), now)


def _cause(error: StoreError) -> str:
    return str(error) or "no reason was given"


def _best(models: Sequence[str], scores: Mapping[str, float]) -> str:
    return max(models, key=lambda model: rounded(scores[model]), default="")
