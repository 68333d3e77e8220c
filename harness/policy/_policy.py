"""The one object that a router holds. It adds a store and a clock to the pure decision."""

import time
from collections.abc import Callable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from harness.policy._commit import has_commit, ticket_for, with_commit
from harness.policy._config import Config
from harness.policy._decision import Decision, decide
from harness.policy._errors import PolicyError, StoreError
from harness.policy._issuers import Attribution
from harness.policy._preflight import Preflight, preflight
from harness.policy._record import Outcome, Record, living, with_outcome
from harness.policy._request import Identity, Proposal, Request, checked_scores, record_key
from harness.policy._situation import Case, Situation, assess
from harness.policy._store import MemoryStore, Store

CommitResult = Literal["committed", "skipped", "unavailable"]
"""`skipped`: the decision was a rejection, had no identity, or was committed before.
`unavailable`: the store failed. Committing again is safe."""

_OUTCOMES = get_args(Outcome)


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
        _, _, _, situation, _ = self._look_up(request)
        return preflight(request, situation)

    def decide(self, request: Request, proposal: Proposal) -> Decision:
        """Accept the proposal, hold the conversation where it is, or reject the request. Writes nothing."""
        scores = checked_scores(request, proposal)
        key, now, record, situation, attribution = self._look_up(request)
        case = Case(
            config=self.config,
            record=record,
            request=request,
            situation=situation,
            attribution=attribution,
            proposal=proposal.model,
            scores=scores,
            now=now,
        )
        decision = decide(case)
        if key is None or decision.rejected:
            return decision
        ticket = ticket_for(key, case, decision.model, takes_ownership=decision.rule != "holder_lock")
        return replace(decision, _ticket=ticket)

    def route(self, request: Request, propose: Callable[[Preflight], Proposal]) -> Decision:
        """Preflight, then the router's own proposer, then the decision."""
        return self.decide(request, propose(self.preflight(request)))

    def commit(self, decision: Decision) -> CommitResult:
        """Remember the decision. Call it once the backend accepts, and before the client sees any of the response."""
        ticket, now = decision._ticket, self.clock()
        if ticket is None or ticket.committed_to is not None:
            return "skipped"
        try:
            written = self.store.update(
                Record, ticket.key, lambda record: with_commit(living(record, now), ticket, now, self.config.boundary)
            )
        except StoreError:
            return "unavailable"
        if written is None:
            return "skipped"
        ticket.committed_to = written.epoch
        return "committed"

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

    def _look_up(self, request: Request) -> tuple[str | None, float, Record | None, Situation, Attribution]:
        key, now = record_key(request.identity, self.config.scope), self.clock()
        try:
            record, problem = self._load(key, now), ""
        except StoreError as error:
            record, problem = None, str(error) or "no reason was given"
        situation, attribution = assess(
            self.config, record, request, now, identified=key is not None, store_error=problem
        )
        return key, now, record, situation, attribution

    def _load(self, key: str | None, now: float) -> Record | None:
        return None if key is None else living(self.store.load(Record, key), now)
