"""The policy's single calls, for a router that keeps its own retry loop. Each adds a store and a clock to pure code."""

import logging
import time
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Literal, get_args

from msgspec import Struct

from harness.policy.config import Config
from harness.policy.errors import PolicyError, StoreError
from harness.policy.identity import Identity, record_key
from harness.policy.memory.commit import commit_write, has_commit
from harness.policy.memory.inheritance import is_delegate
from harness.policy.memory.issues import Issue, TenantIssues
from harness.policy.memory.record import NO_LIMITS, Limits, Outcome, Record, living, with_outcome
from harness.policy.rules.decision import Decision, decide
from harness.policy.rules.preflight import Preflight, preflight
from harness.policy.rules.request import Proposal, Request
from harness.policy.rules.situation import assess
from harness.policy.rules.snapshot import Lookup, Snapshot
from harness.policy.serving.recording import Recorder, Recording
from harness.policy.stores.memory import MemoryStore
from harness.policy.stores.protocol import Save, Store, Write, run_batch
from harness.policy.wire import Api
from harness.policy.wire.facts import Facts

CommitResult = Literal["committed", "skipped", "unavailable"]
"""`skipped`: the decision was a rejection, had no identity, or was committed before.
`unavailable`: the store failed, and the logger `harness.policy` has the cause. Committing again is safe."""

_OUTCOMES = get_args(Outcome)

log = logging.getLogger("harness.policy")
log.addHandler(logging.NullHandler())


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
        self._recorders: dict[int, Recorder] = {}
        """By the id of a decision's plan, for as long as that lives. `record_response` gets a stream event by event."""

    def preflight(self, request: Request) -> Preflight:
        """Ask whether the proposer may explore at random. Writes nothing."""
        situation, _ = assess(self.config, request, self._snapshot(request), self.clock())
        return preflight(request, situation)

    def decide(self, request: Request, proposal: Proposal) -> Decision:
        """Accept the proposal, hold the conversation where it is, or reject the request. Writes nothing."""
        return self._decide(request, proposal, self._snapshot(request))

    def route(self, request: Request, propose: Callable[[Preflight], Proposal]) -> Decision:
        """Preflight, then the router's own proposer, then the decision."""
        return self.decide(request, propose(self.preflight(request)))

    def commit(self, decision: Decision) -> CommitResult:
        """Remember the decision. Call it once the backend accepts, and before the client sees any of the response."""
        saved = run_batch(self.store, Save(self._commit_writes(decision)))
        is_committed = decision._ticket is not None and decision._ticket.stamp(saved)
        if saved.errors:
            warn_of_lost_write(f"the turn that {decision.model} served", saved.error)
            return "unavailable"
        return "committed" if is_committed else "skipped"

    def record_response(self, decision: Decision, api: Api, payload: object) -> tuple[str, ...]:
        """Remember what the response issued. Give it the parsed body, or each event before the client gets that.

        Returns warnings, and logs them too. It raises nothing for a strange payload or a failed store.
        """
        return self._save_recording(decision, self._read_response(decision, api, payload))

    def record_outcome(self, decision: Decision, outcome: Outcome) -> bool:
        """Give the progress gate one more outcome of a committed decision. Returns whether it was stored."""
        if outcome not in _OUTCOMES:
            raise PolicyError("outcome", f"{outcome!r} is not one of {', '.join(_OUTCOMES)}")
        ticket = decision._ticket
        if ticket is None:
            return False
        now = self.clock()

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
        key = record_key(identity, self.config.scope)
        record = living(self.store.load(Record, key), self.clock()) if key else None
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

    # The next four do no I/O. An exchange calls them too, and leaves the store to its driver.

    def _lookup(self, request: Request, **options: Any) -> Lookup:
        return Lookup(self.config, request, self.clock(), **options)

    def _decide(self, request: Request, proposal: Proposal, snapshot: Snapshot) -> Decision:
        return decide(self.config, request, proposal, snapshot, self.clock())

    def _commit_writes(self, decision: Decision) -> list[Write]:
        now = self.clock()
        writes = []
        if (ticket := decision._ticket) and ticket.committed_to is None:
            writes.append(commit_write(self.config, ticket, now))
        if plan := decision._plan:
            issues = TenantIssues(self.config, plan.identity.tenant, now)
            writes += map(issues.renew, plan.stale)
            writes += [issues.adopt(key, model) for key, model in plan.adopted.items()]
            guessed_model = decision.model if decision.situation.store_error else ""
            writes += [issues.refuse(key, guessed_model=guessed_model) for key in plan.refused]
        return writes

    def _record(self, recorder: Recorder, api: Api, payloads: Iterable[object]) -> Recording:
        recording = recorder.read(api, payloads, self.clock())
        for warning in recording.warnings:
            log.warning("%s", warning)
        return recording

    def _snapshot(self, request: Request) -> Snapshot:
        lookup = self._lookup(request)
        return lookup.snapshot(run_batch(self.store, lookup.load))

    def _read_response(self, decision: Decision, api: Api, payload: object) -> Recording:
        plan = decision._plan
        if plan is None:
            return Recording()
        if id(plan) not in self._recorders:
            self._recorders[id(plan)] = Recorder(self.config, decision)
            weakref.finalize(plan, self._recorders.pop, id(plan), None)
        return self._record(self._recorders[id(plan)], api, [payload])

    def _save_recording(self, decision: Decision, recording: Recording) -> tuple[str, ...]:
        saved = run_batch(self.store, Save(recording.writes))
        if Issue not in saved.errors:
            return recording.warnings
        self._recorders[id(decision._plan)].forget(recording)  # An event that repeats them is another chance.
        return (*recording.warnings, warn_of_lost_write(f"a response of {decision.model}", saved.error))

    def _inherited(self, identity: Identity) -> Limits:
        """The limits that a side call inherits. It may raise `StoreError`."""
        if not is_delegate(identity):
            return NO_LIMITS
        lookup = self._lookup(Request(identity=identity, facts=Facts(), candidates=["any"]))
        return lookup.snapshot(run_batch(self.store, lookup.load).checked()).inheritance.limits


def warn_of_lost_write(what: str, cause: str) -> str:
    warning = f"{what} could not be stored: {cause}"
    log.warning("%s", warning)
    return warning
