"""Background calls, such as titles and summaries, stay with the session's vendor and mark their events."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.policy import Constraints, Exclusion, Facts, Identity, Policy, PolicyError, StoreError
from harness.policy.identity import bounded, key_of, trimmed
from harness.policy.memory.record import LIFETIME_SECONDS, elapsed
from harness.policy.rules.eligibility import Demands
from harness.policy.rules.request import UNCONSTRAINED

Emitter = Callable[[dict[str, Any]], Any]
Reason = Literal["session_model", "proposal", "proposal_refused", "not_eligible", "cannot_stamp", "store_unavailable"]


class _Warned(Struct, frozen=True, tag_field="format", tag="warned.v1"):
    at: float


class SideCallPlan(Struct, frozen=True, kw_only=True):
    model: str
    """Empty when the call must be skipped."""
    reason: Reason
    warning: str = ""
    emit: Callable[[Mapping[str, Any]], Any]
    """Stamps a copy of an event and hands it to the caller's emitter. For a skipped call it does nothing."""
    excluded: dict[str, Exclusion] = {}

    @property
    def skipped(self) -> bool:
        return not self.model


class SideCalls:
    """Picks the model for a side call. It never writes to the policy's record."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def plan(
        self,
        identity: Identity,
        *,
        purpose: str,
        origin: str,
        emit: Emitter,
        candidates: Sequence[str],
        proposal: str | None = None,
        pin: str | None = None,
        constraints: Constraints = UNCONSTRAINED,
        facts: Facts | None = None,
        context_tokens: int = 0,
    ) -> SideCallPlan:
        """`origin` names the module that makes the call. `proposal` need not be eligible.

        The last three describe the side call's own request, as the fields of a `Request` do.
        """
        if isinstance(candidates, str):
            raise PolicyError("candidates", "must be a list of models, not one string")
        if not (trimmed(purpose) and trimmed(origin) and callable(emit)):
            return _skipped("cannot_stamp", "its events cannot be stamped without a purpose, an origin and an emitter")
        try:
            demands = Demands(constraints, self._policy._inherited(identity), facts or Facts(), context_tokens)
            objections = demands.objections(self._policy.config, candidates)
            candidates = [model for model in candidates if model not in objections]
            home = pin or self._session_model(identity, candidates)
        except StoreError as error:
            return _skipped("store_unavailable", f"the session's model cannot be looked up: {error}")

        def stamped(event: Mapping[str, Any]) -> Any:
            return emit({**event, "purpose": purpose, "origin_module": origin})

        call = self._choose(identity, home, proposal, candidates, stamped)
        return replace(call, excluded={model: objection.reason for model, objection in objections.items()})

    def _choose(
        self,
        identity: Identity,
        home: str,
        proposal: str | None,
        candidates: Sequence[str],
        stamped: Callable[[Mapping[str, Any]], Any],
    ) -> SideCallPlan:
        if home not in candidates:
            return _skipped("not_eligible", f"the session's model, {home or 'none'}, is not a candidate")
        if not proposal:
            return SideCallPlan(model=home, reason="session_model", emit=stamped)
        if proposal in candidates and (proposal == home or self._share_a_vendor(proposal, home)):
            return SideCallPlan(model=proposal, reason="proposal", emit=stamped)
        why = "is not known to share its vendor" if proposal in candidates else "is not a candidate"
        warning = f"the side call uses the session's model, {home}, because {proposal} {why}"
        return SideCallPlan(
            model=home,
            reason="proposal_refused",
            warning=warning if self._first_warning(identity) else "",
            emit=stamped,
        )

    def _session_model(self, identity: Identity, candidates: Sequence[str]) -> str:
        if memory := self._policy.recall(identity):
            return memory.owner
        return min(candidates, key=lambda model: self._policy.config.model(model).priority, default="")

    def _share_a_vendor(self, first: str, second: str) -> bool:
        one, other = (self._policy.config.model(model).vendor.strip().casefold() for model in (first, second))
        return bool(one) and one == other

    def _first_warning(self, identity: Identity) -> bool:
        session = trimmed(identity.session)
        now = self._policy.clock()
        if not session:
            return True

        def note(earlier: _Warned | None) -> _Warned | None:
            return None if earlier and elapsed(earlier.at, now) <= LIFETIME_SECONDS else _Warned(now)

        try:
            key = key_of(identity, session) if trimmed(identity.tenant) else bounded(session)
            return self._policy.store.update(_Warned, key, note) is not None
        except StoreError:
            return True


def _skipped(reason: Reason, why: str) -> SideCallPlan:
    return SideCallPlan(model="", reason=reason, warning=f"the side call is skipped: {why}", emit=lambda _: None)
