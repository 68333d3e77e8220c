"""From a plan and its outcomes to the report. The order in which they arrived makes no difference."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import pairwise

import msgspec

from harness.measure.intervals import FEWEST_SESSIONS, Estimate, Fraction, difference, ratio
from harness.measure.outcomes import Outcome, Outcomes, Play
from harness.measure.plan import Plan
from harness.measure.report import ArmFigures, Check, Comparison, MeasureReport, Verdict
from harness.support.text import counted

_CACHE_PULL = 0.5


class _Arm:
    """Each figure is a fraction for each session, with its repeats summed. It is empty if it was not measured."""

    def __init__(self, plan: Plan, sessions: Sequence[list[Outcome]]) -> None:
        self._plan, self._turns = plan, [turn for session in sessions for turn in session]
        self._billed = [one for turn in self._turns for one in turn.exchanges if not one.is_free]
        self.errors = sum(bool(turn.error) for turn in self._turns)
        self.quality = [(sum(turn.solved for turn in session), len(session)) for session in sessions]
        self.latency = [(sum(map(_seconds, session)), len(session)) for session in sessions] if self._billed else []
        self.first_token = [_first_tokens(session) for session in sessions]
        is_priced = bool(self._billed) and all(turn.cost(plan) is not None for turn in self._turns)
        costs = [math.fsum(turn.cost(plan) or 0 for turn in session) for session in sessions]
        self.cost = [(cost, 1) for cost in costs] if is_priced else []
        self.cost_per_solved = [(cost, solved) for (cost, _), (solved, _) in zip(self.cost, self.quality, strict=False)]
        tells_of_the_cache = any(one.usage and one.usage.cached is not None for one in self._billed)
        self.cached_share = [_cached_tokens(session) for session in sessions] if tells_of_the_cache else []

    def figures(self) -> ArmFigures:
        models = {model for one in self._billed for model, _ in one.usages()}
        return ArmFigures(
            turns=len(self._turns),
            solved=sum(turn.solved for turn in self._turns),
            errors=self.errors,
            requests=sum(len(turn.exchanges) for turn in self._turns),
            quality=_quotient(self.quality),
            cost=_rounded(math.fsum(cost for cost, _ in self.cost)) if self.cost else None,
            cost_per_solved=_quotient(self.cost_per_solved),
            first_token_seconds=_quotient(self.first_token),
            latency_seconds=_quotient(self.latency),
            cached_share=_quotient(self.cached_share),
            moves_in_loops=sum(map(_moves, self._turns)),
            unpriced=tuple(sorted(model for model in models if not self._plan.prices_of(model))),
            forbidden_calls=Counter(sorted(tool for turn in self._turns for tool in turn.forbidden_calls)),
        )


def analyse(plan: Plan, outcomes: Outcomes) -> MeasureReport:
    def turns_of(arm: str, session: str) -> list[Outcome]:
        return [turn for repeat in range(plan.repeats) for turn in outcomes.of(Play(arm, session, repeat))]

    finished = [
        session.id
        for session in plan.sessions
        if all(len(turns_of(arm, session.id)) == len(session.turns) * plan.repeats for arm in plan.arms)
    ]
    arms = {name: _Arm(plan, [turns_of(name, session) for session in finished]) for name in plan.arms}
    baseline, *others = arms
    comparisons = {name: _compared(plan, arms[name], arms[baseline]) for name in others}
    verdict, reason = _verdict(comparisons, len(plan.sessions) - len(finished))
    return MeasureReport(
        schema_version="routing-harness-measure-report.v1",
        verdict=verdict,
        reason=reason,
        plan_sha256=sha256(msgspec.json.encode(outcomes.header.plan)).hexdigest(),
        sessions=len(finished),
        planned_sessions=len(plan.sessions),
        baseline=baseline,
        arms={name: arm.figures() for name, arm in arms.items()},
        comparisons=comparisons,
    )


def _compared(plan: Plan, arm: _Arm, baseline: _Arm) -> Comparison:
    estimates: dict[str, Estimate | None] = {}
    for name in ("quality", "cost", "cost_per_solved", "first_token", "latency", "cached_share"):
        ours, theirs = getattr(arm, name), getattr(baseline, name)
        if not (ours and theirs):
            estimates[name] = None
        elif name in ("quality", "cached_share"):
            estimates[name] = difference(ours, theirs, 1 if name == "quality" else _CACHE_PULL)
        else:
            estimates[name] = ratio(ours, theirs)
    intervals = {name: estimate and estimate.interval() for name, estimate in estimates.items()}
    return Comparison(**intervals, checks=tuple(_checks(plan, estimates, arm, baseline)))


def _checks(plan: Plan, estimates: dict[str, Estimate | None], arm: _Arm, baseline: _Arm) -> Iterator[Check]:
    accept = plan.accept
    thresholds = [
        ("quality_loss", "quality", None if accept.quality_loss is None else 0 - accept.quality_loss),
        ("cost_ratio", "cost", accept.cost_ratio),
        ("latency_ratio", "latency", accept.latency_ratio),
    ]
    for name, figure, threshold in thresholds:
        if threshold is None:
            continue
        verdict, needed, note = _judged(estimates[figure], threshold)
        # An error is cheap and quick, and solves nothing. So it must not earn a pass, for either arm.
        if verdict == "pass" and accept.quality_loss is None and arm.errors > baseline.errors:
            verdict, note = "inconclusive", "the arm had more errors, which only a quality_loss can weigh"
        elif verdict == "pass" and not any(solved for solved, _ in arm.quality):
            verdict, note = "inconclusive", "the arm solved no turn"
        yield Check(name=name, figure=figure, threshold=threshold, verdict=verdict, sessions_needed=needed, note=note)


def _judged(estimate: Estimate | None, threshold: float) -> tuple[Verdict, int | None, str]:
    """A ratio must be at most its threshold, and a difference at least."""
    if estimate is None:
        return "inconclusive", None, "it was not measured"
    interval = estimate.interval()
    ends = [end <= threshold if estimate.is_ratio else end >= threshold for end in (interval.low, interval.high)]
    if (all(ends) or not any(ends)) and len(estimate.pulls) >= FEWEST_SESSIONS:
        return "pass" if all(ends) else "fail", None, ""
    if needed := estimate.sessions_to_settle(threshold):
        return "inconclusive", needed, f"about {needed:,} sessions would settle it"
    return "inconclusive", None, "the estimate is too near the threshold for any number of sessions"


def _verdict(comparisons: dict[str, Comparison], unfinished: int) -> tuple[Verdict, str]:
    checks = [(arm, check) for arm, comparison in comparisons.items() for check in comparison.checks]
    if unfinished:
        return "inconclusive", f"the run stopped with {counted(unfinished, 'session')} to go"
    if not checks:
        return "inconclusive", "the plan has no thresholds under accept"
    if failed := [f"{arm} breaks {check.name}" for arm, check in checks if check.verdict == "fail"]:
        return "fail", "; ".join(failed)
    if unsettled := [f"{check.name} of {arm}: {check.note}" for arm, check in checks if check.verdict != "pass"]:
        return "inconclusive", "; ".join(unsettled)
    return "pass", "every arm meets every threshold"


def _seconds(turn: Outcome) -> float:
    return sum(exchange.seconds for exchange in turn.exchanges)


def _first_tokens(session: list[Outcome]) -> Fraction:
    waits = [wait for turn in session if (wait := turn.exchanges[0].first_token_seconds) is not None]
    return math.fsum(waits), len(waits)


def _cached_tokens(session: list[Outcome]) -> Fraction:
    usages = [usage for turn in session for exchange in turn.exchanges for _, usage in exchange.usages()]
    return sum(usage.cached or 0 for usage in usages), sum(usage.prompt for usage in usages)


def _moves(turn: Outcome) -> int:
    servers = [(one.model, one.backend) for one in turn.exchanges if one.model or one.backend]
    return sum(one != following for one, following in pairwise(servers))


def _quotient(fractions: Sequence[Fraction]) -> float | None:
    whole = math.fsum(denominator for _, denominator in fractions)
    return _rounded(math.fsum(numerator for numerator, _ in fractions) / whole) if whole else None


def _rounded(value: float) -> float:
    return float(f"{value:.9g}")
