"""The invariants of where a request may go. Scripted turns, side calls and live requests share them."""

from collections.abc import Collection, Iterator

from harness.policy import Config
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.terms import Terms


def of_attempt(terms: Terms, model: str, *, is_locked: bool) -> Iterator[Failure]:
    """`is_locked` says that the request's loop or state belongs to this model's boundary."""
    if reason := terms.barred(model):
        yield broken(Invariant.CONSTRAINTS_HOLD, f"the request goes to {model}, which {reason} excludes")
    if not (is_locked or terms.in_role(model)):
        yield broken(Invariant.ROLE_HOLDS, f"the request goes to {model}, which is outside the role {terms.role}")


def of_offer(model: str, candidates: Collection[str]) -> Iterator[Failure]:
    if model not in candidates:
        yield broken(Invariant.MODEL_IS_ELIGIBLE, f"the request goes to {model}, which is not a candidate")


def of_loop(issuer: str, model: str, homes: Collection[str]) -> Iterator[Failure]:
    """Judges a loop that may not fail over. `homes` are the healthy backends on which it may go on."""
    if homes and model not in homes:
        yield broken(Invariant.TOOL_LOOP_STAYS, f"a tool loop moves from {issuer} to {model}")


def may_fail_over(config: Config, issuer: str, able: Collection[str]) -> bool:
    return config.tuning.loop_failover != "reject" and bool(issuer) and issuer not in able


def of_failover(
    config: Config, issuer: str, model: str, able: Collection[str], *, takes_over: bool = False
) -> Iterator[Failure]:
    """Judges a loop that may fail over. `able` are the models that certainly could take the request.

    `takes_over` says that the front door may hand the loop to this model, whatever `loop_failover` is.
    """
    home = config.boundary(issuer)
    twin = next((name for name in able if config.boundary(name) == home), None)
    may_hand_off = takes_over or config.tuning.loop_failover == "handoff"
    if config.boundary(model) != home and (twin or not may_hand_off):
        why = f"although {twin} can read its state" if twin else "and no hand-off is allowed"
        yield broken(Invariant.FAILOVER_IS_ORDERLY, f"a tool loop goes from {issuer} to {model}, {why}")
