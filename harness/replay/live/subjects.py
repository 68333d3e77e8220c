"""A scenario passes only if its subject happened. One about reasoning in which no backend reasoned shows nothing."""

from collections.abc import Collection, Iterator

from harness.corpus.model import Scenario
from harness.corpus.steps.live import LiveStep
from harness.providers.apis import MARK_FAILED_TOOLS
from harness.providers.parts import of_kind
from harness.providers.waits import quota_headers
from harness.replay.live.judge import RoundTrip
from harness.replay.live.judge.request import is_comparable
from harness.report.model import Inconclusive

NO_TRANSLATION = "the router translates, and the other API has no name for what the scenario sends"
_WITHOUT = {
    "reasoning": "no backend reasoned: the request for that did not reach one",
    "calls": "no backend made a call: the request that reached one allowed none",
    "parallel calls": "no backend made two calls at once: the request that reached one forbade that",
    "fields": NO_TRANSLATION,
    "a failed tool": "the client's API or the backend's has no mark for a tool that failed",
    "quotas": "the client's API or the backend's has no headers on rate limits",
}


def happened_in(trip: RoundTrip, backends: Collection[str]) -> Iterator[str]:
    """A router that takes proposals meets an outage as a missing candidate."""
    if any(entry.failure for entry in trip.attempts) or len(trip.candidates) < len(backends):
        yield _fault_of(trip.step)
    for entry in trip.attempts:
        calls = of_kind(entry.reply, "call")
        shown = {
            "reasoning": of_kind(entry.reply, "reasoning"),
            "calls": calls,
            "parallel calls": len(calls) > 1,
            "fields": trip.step.is_written_in_its_api and is_comparable(trip, entry.api),
            "a failed tool": trip.api in MARK_FAILED_TOOLS and entry.api in MARK_FAILED_TOOLS,
            "quotas": trip.step.reply.quota and quota_headers(entry.api) and quota_headers(trip.api),
        }
        yield from (subject for subject, has_happened in shown.items() if has_happened)


def unexercised(scenario: Scenario, happened: Collection[str]) -> Inconclusive | None:
    """Why a scenario in which nothing failed has not passed either. A fleet has a timeline of its own."""
    if not scenario.world or scenario.world.fleet:
        return None
    steps = [step for step in scenario.steps if isinstance(step, LiveStep)]
    subjects = {subject for step in steps for subject in _subjects_of(step)}
    reason = next((reason for subject, reason in _WITHOUT.items() if subject in subjects - {*happened}), None)
    unmet = [
        step for step in steps if (step.fails or step.down in ("issuer", "all")) and _fault_of(step) not in happened
    ]
    if unmet and not reason:
        reason = "no request of one of its steps met the backend that was to fail"
    return Inconclusive(scenario=scenario.id, kind="not exercised", reason=reason) if reason else None


def _fault_of(step: LiveStep) -> str:
    return f"the fault of {step.id}"


def _subjects_of(step: LiveStep) -> Iterator[str]:
    asked = {
        "reasoning": step.reply.reasons and not step.side_call,
        "calls": step.reply.calls,
        "parallel calls": step.reply.calls > 1,
        "fields": step.is_written_in_its_api,
        "a failed tool": any(result.failed for result in step.results),
        "quotas": step.reply.quota,
    }
    return (subject for subject, is_asked in asked.items() if is_asked)
