"""A side call: whose model serves it, and whether its events are marked."""

from typing import Any

from msgspec import UNSET

from harness.corpus.steps.base import stated
from harness.corpus.steps.side_call import SideCallStep
from harness.policy import Config
from harness.replay.eligibility import of_attempt
from harness.replay.failures import Failure, Invariant, verdicts
from harness.replay.kinds.shape import Examination, Kind
from harness.replay.ledger import Ledger
from harness.replay.stage import Stage
from harness.report.rows import SideCallRow
from harness.targets import SideCall, SideCallAnswer


def _event(step: SideCallStep, stage: Stage) -> SideCall:
    return SideCall(
        number=stage.number,
        time=stage.time,
        identity=stage.identity(step),
        store_down=step.store_down,
        purpose=step.purpose,
        origin=step.purpose if step.origin is UNSET else step.origin,
        candidates=step.candidates,
        proposal=step.proposal or None,
        pin=step.pin or None,
        constraints=step.constraints,
        context_tokens=step.context_tokens,
    )


def _examine(step: SideCallStep, call: SideCall, answer: SideCallAnswer, ledger: Ledger) -> Examination:
    home = call.pin or ledger.owner(call)
    foreign = _is_foreign(answer.model, home, ledger.config) if answer.model and home else None
    stamp = {"purpose": call.purpose, "origin_module": call.origin}
    unstamped = sum(not stamp.items() <= event.items() for event in answer.events)
    refused = answer.model and call.proposal and call.proposal != answer.model
    names_both = any(answer.model in warning and (call.proposal or "") in warning for warning in answer.warnings)
    problems = (
        (answer.model and answer.model not in call.candidates, f"{answer.model} served, but is not a candidate"),
        (foreign, f"{answer.model} served, but is not known to share a vendor with the session's {home}"),
        (unstamped, f"{unstamped} of the call's events lack its purpose or origin_module"),
        (any(stamp.keys() & event for event in answer.foreground_events), "the stamp leaked onto a foreground event"),
        (not answer.model and not answer.warnings, "the call was skipped without a warning"),
        (refused and answer.warnings and not names_both, f"no warning names both {call.proposal} and {answer.model}"),
    )
    terms = ledger.terms(call)
    violations = tuple(of_attempt(terms, answer.model, is_locked=False)) if answer.model else ()
    return Examination(
        row=SideCallRow,
        expected=stated(step.expected),
        observed={"model": answer.model, "excluded": answer.excluded, **_recordable(call, answer, ledger.config)},
        columns={
            "purpose": call.purpose,
            "proposed_model": call.proposal or "",
            "final_model": answer.model,
            "reason": answer.reason,
            "excluded": answer.excluded or UNSET,
            "invariants": verdicts({Invariant.CONSTRAINTS_HOLD: terms.constrain}, violations) or UNSET,
            "foreign": foreign,
            "events": len(answer.events),
            "unstamped_events": unstamped,
        },
        failures=(*violations, *(Failure(message) for found, message in problems if found)),
    )


def _is_foreign(model: str, home: str, config: Config) -> bool:
    vendors = {config.model(name).vendor.strip().casefold() for name in (model, home)}
    return model != home and (len(vendors) > 1 or "" in vendors)


def _recordable(call: SideCall, answer: SideCallAnswer, config: Config) -> dict[str, Any]:
    excluded = {"excluded": answer.excluded} if answer.excluded else {}
    return {"reason": answer.reason, "warned": bool(answer.warnings), **excluded}


KIND = Kind(event=_event, examine=_examine, recordable=_recordable)
