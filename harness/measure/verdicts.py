"""Holds the estimates against the plan's thresholds, and says why a run does not pass.

A failed request leaves its turn unsolved and cheap, and makes it quick or very slow. That may favour either arm. So
each figure is estimated twice: as it was played, and adjusted for failed requests. A verdict needs both to agree.
"""

from typing import NamedTuple

from harness.measure import sample_size
from harness.measure.intervals import MIN_SESSIONS, Estimate
from harness.measure.report import Check, Comparison, SessionRange, Verdict
from harness.measure.words import interval_text
from harness.support.text import counted

_FAILED_REQUESTS = "failed requests may have decided it"
_REMEDY = (
    "Remove the cause of the failed requests (for a rate limit, lower concurrency), and run again without --resume."
)


class Limit(NamedTuple):
    """One of the plan's thresholds, on the scale of its figure."""

    name: str
    figure: str
    threshold: float

    def check(
        self, verdict: Verdict, note: str = "", needed: int | None = None, sessions: SessionRange | None = None
    ) -> Check:
        return Check(**self._asdict(), verdict=verdict, note=note, sessions_needed=needed, sessions_range=sessions)


def judge(limit: Limit, played: Estimate | None, adjusted: Estimate | None) -> Check:
    if played is None:
        return limit.check("inconclusive", "it was not measured")
    if len(played.pulls) < MIN_SESSIONS:
        return limit.check("inconclusive", f"a verdict needs at least {MIN_SESSIONS} sessions")
    if adjusted is None or len(adjusted.pulls) < MIN_SESSIONS:
        return limit.check("inconclusive", f"{_FAILED_REQUESTS}, since too few sessions had none")
    verdict = _verdict_on(played, limit.threshold)
    verdicts_agree = verdict == _verdict_on(adjusted, limit.threshold)
    if verdicts_agree and verdict != "inconclusive":
        return limit.check(verdict)
    if played.margin(limit.threshold) * adjusted.margin(limit.threshold) < 0:
        # The estimates lie on opposite sides of the threshold, and more sessions would not change that.
        return limit.check("inconclusive", _adjustment_text(limit, adjusted))
    weaker = min(played, adjusted, key=lambda one: abs(one.margin(limit.threshold)) / one.half_width())
    sessions = sample_size.plausible(weaker, limit.threshold)
    note = _sessions_text(sessions, sample_size.if_equal(weaker, limit.threshold))
    if not verdicts_agree:
        note = f"{_adjustment_text(limit, adjusted)}, and {note}"
    return limit.check("inconclusive", note, sample_size.likeliest(weaker, limit.threshold), sessions)


def overall(comparisons: dict[str, Comparison], unfinished: int) -> tuple[Verdict, str]:
    checks = [(arm, check) for arm, comparison in comparisons.items() for check in comparison.checks]
    if unfinished:
        return "inconclusive", f"the run stopped with {counted(unfinished, 'session')} to go"
    if not checks:
        return "inconclusive", "the plan has no thresholds under accept"
    if failed := [f"{arm} breaks {check.name}" for arm, check in checks if check.verdict == "fail"]:
        return "fail", "; ".join(failed)
    if unsettled := [f"{check.name} of {arm}: {check.note}" for arm, check in checks if check.verdict != "pass"]:
        reason = "; ".join(unsettled)
        needs_remedy = any(check.note.startswith(_FAILED_REQUESTS) for _, check in checks)
        return "inconclusive", f"{reason}. {_REMEDY}" if needs_remedy else reason
    return "pass", "every arm meets every threshold"


def _verdict_on(estimate: Estimate, threshold: float) -> Verdict:
    """A ratio must be at most its threshold, and a difference at least."""
    interval = estimate.interval()
    ends = [end <= threshold if estimate.is_ratio else end >= threshold for end in (interval.low, interval.high)]
    if all(ends):
        return "pass"
    return "inconclusive" if any(ends) else "fail"


def _adjustment_text(limit: Limit, adjusted: Estimate) -> str:
    figure = interval_text(limit.figure, adjusted.interval())
    if limit.figure == "quality":
        return (
            f"{_FAILED_REQUESTS}, since it is {figure} if the baseline would have solved the turns that they affected"
        )
    return f"{_FAILED_REQUESTS}, since it is {figure} over the turns that they did not affect"


def _sessions_text(sessions: SessionRange | None, if_equal: SessionRange | None) -> str:
    if sessions is None:
        return "the estimate is too near the threshold for any number of sessions"
    if sessions.high is None:
        text = f"settling it takes {sessions.low:,} sessions or more"
    else:
        text = f"settling it takes {sessions.low:,} to {sessions.high:,} sessions"
    if if_equal and if_equal.high:
        text += f" ({if_equal.low:,} to {if_equal.high:,} if the arms are equal)"
    return text
