"""Faults in what is remembered, and for whom."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from harness.audit.faults.seeding import Factory, Fault, alters, misconfigures, misreading, retunes
from harness.policy import Decision, Identity, Policy, Proposal, Recollection, Request
from harness.targets import Event, PolicyTarget, Turn


def _confuses(change: Callable[[Identity], Identity]) -> Factory:
    """Reads and writes alike use the wrong key, so that only a second identity can notice."""

    def recall(policy: Policy, identity: Identity) -> Recollection | None:
        return Policy.recall(policy, change(identity))

    misreads = misreading(lambda request: replace(request, identity=change(request.identity)))
    confusing = type("Confusing", (misreads,), {"recall": recall})
    return lambda: PolicyTarget(confusing)


def _shares(field: str) -> Factory:
    return _confuses(lambda who: replace(who, **{field: "shared"}) if getattr(who, field) else who)


def _commits_when(dispatch: str) -> Factory:
    return alters(Turn, lambda turn: replace(turn, dispatch="ok") if turn.dispatch == dispatch else turn)


class _NeverCommits(Policy):
    def _commit_writes(self, decision: Decision) -> list[Any]:
        return []


class _CommitsAtOnce(Policy):
    def _decide(self, request: Request, proposal: Proposal, snapshot: Any) -> Decision:
        decision = super()._decide(request, proposal, snapshot)
        self.commit(decision)
        return decision


class _LastWriteWins(Policy):
    """Stamps a decision when it is committed, so that a delayed one looks new."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._requests: list[tuple[Decision, Request]] = []

    def _decide(self, request: Request, proposal: Proposal, snapshot: Any) -> Decision:
        decision = super()._decide(request, proposal, snapshot)
        self._requests.append((decision, request))
        return decision

    def _commit_writes(self, decision: Decision) -> list[Any]:
        if decision.rejected or decision is self._requests[-1][0]:
            return super()._commit_writes(decision)
        request = next(replace(request, mode="bypass") for made, request in self._requests if made is decision)
        anew = super()._decide(request, Proposal(model=decision.model), self._snapshot(request))
        return super()._commit_writes(anew)


FAULTS = (
    Fault("never-commits", "turns", "any second turn of a conversation", lambda: PolicyTarget(_NeverCommits)),
    Fault("shares-conversations", "turns", "two conversations of one session", _shares("conversation")),
    Fault("shares-sessions", "session and agent ids", "two sessions with one conversation id", _shares("session")),
    Fault(
        "shares-agents",
        "session and agent ids",
        "two agents in one conversation",
        _confuses(lambda who: replace(who, agent=None)),
    ),
    Fault(
        "invents-identity",
        "turns",
        "a turn with missing_identity",
        _confuses(lambda who: who if who.session else Identity(session="anonymous", conversation="anonymous")),
    ),
    Fault(
        "ignores-session-scope",
        "turns",
        "a hold in session scope against a clear advantage",
        misconfigures(lambda config: replace(config, scope="conversation")),
    ),
    Fault("commits-on-failure", "dispatch results", "a failed dispatch to a new model", _commits_when("failed")),
    Fault("commits-on-cancel", "dispatch results", "a cancelled dispatch to a new model", _commits_when("cancelled")),
    Fault(
        "commits-before-dispatch",
        "dispatch results",
        "a pending or failed dispatch to a new model",
        lambda: PolicyTarget(_CommitsAtOnce),
    ),
    Fault(
        "late-commit-wins",
        "dispatch results",
        "a pending turn that is settled after a newer turn took another model",
        lambda: PolicyTarget(_LastWriteWins),
    ),
    Fault("never-idles", "time", "a turn after the idle timeout", retunes(idle_timeout_seconds=0)),
    Fault(
        "never-expires",
        "time",
        "a turn after more than 24 hours",
        alters(Event, lambda event: replace(event, time=min(event.time, 24 * 60 * 60))),
    ),
)
