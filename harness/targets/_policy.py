"""The built-in target: scripted turns go through `Policy`'s calls, and live ones through the front door."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any

from msgspec.structs import asdict, replace

from harness.policy import AsyncGuard, Config, Decision, Guard, Identity, Policy, Proposal, Request, prepare
from harness.safeguards import Trace, compact_request
from harness.targets._front_door import LiveTurn, answer_of
from harness.targets._histories import Histories
from harness.targets._outage import Unreliable
from harness.targets._safeguards import Safeguards
from harness.targets.events import (
    Answer,
    Compact,
    Event,
    Report,
    Response,
    Settle,
    SettleAnswer,
    SideCall,
    Turn,
    TurnAnswer,
    fields_in_common,
)
from harness.targets.protocol import FIELDS, INPUTS, Backends, Capabilities, Setup

_PASSED_ON = fields_in_common(Turn, Request)


class _Clock:
    """Waiting takes no real time."""

    now = 0.0

    def __call__(self) -> float:
        return self.now

    def sleep(self, seconds: float) -> None:
        self.now += seconds


class PolicyTarget:
    capabilities = Capabilities(
        evidence="the real protection policy, with scripted proposals and outcomes; no model is called",
        honours=INPUTS,
        reports=FIELDS,
        hears_responses=True,
        makes_attempts=True,
    )

    def __init__(self, make_policy: Callable[..., Policy] = Policy) -> None:
        """`make_policy(config, clock=clock)` is called for each scenario, and must give fresh memory."""
        self._make_policy = make_policy
        self._clock = _Clock()
        self._backends: Backends | None = None
        self._in_flight: dict[int, LiveTurn] = {}

    def connect(self, backends: Backends) -> None:
        self._backends = backends

    def reset(self, setup: Setup) -> None:
        self.close()
        self._policy = self._make_policy(setup.config, clock=self._clock)
        self._policy.store = self._store = Unreliable(self._policy.store)
        self._safeguards = Safeguards(self._policy, setup)
        self._histories = Histories()
        self._last_accepted: tuple[Turn, Decision] | None = None
        self._pending: dict[int, tuple[Turn, Decision, Trace]] = {}
        self._handlers: dict[type[Event], Callable[[Any], Answer]] = {
            Turn: self._turn,
            Settle: self._settle,
            SideCall: self._safeguards.side_call,
            Compact: self._safeguards.compact,
            Report: self._safeguards.report,
        }

    def handle(self, event: Event) -> Answer:
        self._clock.now = event.time
        self._store.down = event.store_down
        answer = self._handlers[type(event)](event)
        self._store.down = False
        return answer

    def hear(self, response: Response) -> None:
        """Records a scripted response. In a live step, the guard has recorded it already."""
        if not (self._last_accepted and self._last_accepted[0].number == response.turn):
            return
        turn, decision = self._last_accepted
        assert turn.request
        self._declare(records_responses=True)
        self._store.down = turn.store_down and turn.dispatch == "ok"
        for payload in response.payloads:
            self._policy.record_response(decision, turn.request.api, payload)
        self._store.down = False

    def replica(self, config: Config, retries: int, clock: Callable[[], float]) -> AsyncGuard:
        """One more guard of a fleet, on the store that they all share."""
        guard = AsyncGuard(**_settings(config), store=self._store, retries=retries, clock=clock)
        # Making another policy would give fresh memory, and might empty this store.
        policy = copy(self._policy)
        policy.config = guard.policy.config
        policy.clock = clock
        guard.policy = policy
        return guard

    def cut_off_store(self, *, reads: bool, writes: bool) -> None:
        self._store.down = reads
        self._store.is_read_only = writes

    def close(self) -> None:
        while self._in_flight:
            self._in_flight.popitem()[1].settle(arrives=False)

    def _declare(self, **setting: bool) -> None:
        """Changes a setting that a real router would have from its start, once the scenario shows a need for it."""
        if any(getattr(self._policy.config, name) != value for name, value in setting.items()):
            self._policy.config = replace(self._policy.config, **setting)

    def _guard(self, budget_tokens: int | None) -> Guard:
        """Each request gets a new guard, as it might meet another replica."""
        settings = _settings(self._policy.config)
        guard = Guard(**settings, store=self._store, budget_tokens=budget_tokens, clock=self._policy.clock)
        self._policy.config = guard.policy.config
        guard.policy = self._policy
        return guard

    def _turn(self, turn: Turn) -> TurnAnswer:
        if turn.constraints.unsafe or (turn.constraints.allowed, turn.constraints.regions) != (None, None):
            self._declare(limits_delegates=True)  # A corpus of version 1 begins without it.
        if turn.live and self._backends:
            live = LiveTurn(self._guard(turn.budget_tokens), turn, self._backends)
            if turn.dispatch == "pending":
                self._in_flight[turn.number] = live
            return live.play()
        trace, cold_cache = self._safeguards.before_turn(turn)
        inputs = {name: getattr(turn, name) for name in _PASSED_ON}
        facts = self._histories.facts(turn)
        request = Request(facts=facts, decision_name=turn.decision, cold_cache=cold_cache, **inputs)
        outgoing: Mapping[str, Any] = turn.request.body if turn.request else {}
        if turn.request and turn.budget_tokens:
            request, outgoing = compact_request(request, turn.request.api, outgoing, budget_tokens=turn.budget_tokens)
        preflight = self._policy.preflight(request)
        decision = self._policy.decide(request, Proposal(model=turn.proposal, scores=turn.scores))
        body = None
        if turn.request and not decision.rejected:
            body = prepare(turn.request.api, outgoing, decision)
            body = None if body == turn.request.body else body
        if turn.dispatch == "ok":
            self._accepted(turn, decision, trace)
        elif turn.dispatch == "pending":
            self._pending[turn.number] = turn, decision, trace
        return replace(
            answer_of(decision),
            owner=self._owner(turn.identity),
            sampling_allowed=preflight.sampling_allowed,
            preflight_reason=preflight.reason,
            body=body,
            channel=trace.channel,
            segments=trace.segments,
            changed_segments=trace.changed,
            warnings=(*decision.warnings, trace.warning) if trace.warning else decision.warnings,
        )

    def _settle(self, settle: Settle) -> SettleAnswer:
        if live := self._in_flight.pop(settle.turn, None):
            live.settle(arrives=settle.dispatch == "ok")
        else:
            waiting = self._pending.pop(settle.turn)
            if settle.dispatch == "ok":
                self._accepted(*waiting)
        return SettleAnswer(owner=self._owner(settle.identity))

    def _accepted(self, turn: Turn, decision: Decision, trace: Trace) -> None:
        self._policy.commit(decision)
        self._last_accepted = turn, decision
        self._safeguards.after_commit(turn, decision, trace)
        if turn.outcome:
            self._policy.record_outcome(decision, turn.outcome)

    def _owner(self, identity: Identity) -> str:
        self._store.down = False  # The grader may look where the router could not.
        memory = self._policy.recall(identity)
        return memory.owner if memory else ""


def _settings(config: Config) -> dict[str, Any]:
    """The arguments from which a guard makes that config."""
    return {name: value for name, value in asdict(config).items() if name != "records_responses"}
