"""The one object that a router holds. It adds a store and a clock to the pure decision."""

import itertools
import os
import time
from collections.abc import Callable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from harness.policy._config import Config
from harness.policy._decision import Decision, decide
from harness.policy._errors import PolicyError
from harness.policy._preflight import Preflight, preflight
from harness.policy._record import Outcome, Record, Ticket, bounded, has_commit, living, with_commit, with_outcome
from harness.policy._request import Identity, Proposal, Request, checked_scores, record_key
from harness.policy._situation import Case, assess, holder_key
from harness.policy._store import MemoryStore, Store

CommitResult = Literal["committed", "skipped"]
"""`skipped`: the decision was a rejection, had no identity, or was committed before."""

_OUTCOMES = get_args(Outcome)
_sequence = itertools.count()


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
        return preflight(request, assess(self.config, self._load(key, now), request, now, identified=key is not None))

    def decide(self, request: Request, proposal: Proposal) -> Decision:
        """Accept the proposal, hold the conversation where it is, or reject the request. Writes nothing."""
        scores = checked_scores(request, proposal)
        key, now = record_key(request.identity, self.config.scope), self.clock()
        record = self._load(key, now)
        case = Case(
            config=self.config,
            record=record,
            request=request,
            situation=assess(self.config, record, request, now, identified=key is not None),
            proposal=proposal.model,
            scores=scores,
            now=now,
        )
        decision = decide(case)
        if key is None or decision.rejected:
            return decision
        return replace(decision, _ticket=_ticket(key, case, decision))

    def route(self, request: Request, propose: Callable[[Preflight], Proposal]) -> Decision:
        """Preflight, then the router's own proposer, then the decision."""
        return self.decide(request, propose(self.preflight(request)))

    def commit(self, decision: Decision) -> CommitResult:
        """Remember the decision. Call it once the backend accepts, and before the client sees any of the response."""
        ticket, now = decision._ticket, self.clock()
        if ticket is None or ticket.committed_to is not None:
            return "skipped"
        written = self.store.update(Record, ticket.key, lambda record: with_commit(living(record, now), ticket, now))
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

        return self.store.update(Record, ticket.key, change) is not None

    def recall(self, identity: Identity) -> Recollection | None:
        """What is remembered for the identity, if anything. Writes nothing."""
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

    def _load(self, key: str | None, now: float) -> Record | None:
        return None if key is None else living(self.store.load(Record, key), now)


def _ticket(key: str, case: Case, decision: Decision) -> Ticket:
    record = case.record
    return Ticket(
        # Random, because forked workers and other replicas share any counter's values.
        id=int.from_bytes(os.urandom(7)),
        key=key,
        epoch=record.epoch if record else None,
        order=(record.version if record else 0, case.now, next(_sequence)),
        conversation=holder_key(case.config, case.request),
        model=decision.model,
        takes_ownership=decision.rule != "holder_lock",
        decision_name=bounded(case.request.decision_name),
        turn_index=case.request.turn,
    )
