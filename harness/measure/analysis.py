"""From a plan and its outcomes to the report. The order in which they arrived makes no difference."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from harness.measure.intervals import Estimate, Fraction, difference, ratio
from harness.measure.outcomes import MeteredRequest, Outcome, Outcomes, Play
from harness.measure.plan import Accept, Plan
from harness.measure.report import ArmFigures, Comparison, MeasureReport
from harness.measure.verdicts import Limit, judge, overall
from harness.measure.words import COMPARED, DIFFERENCES

_CACHE_PULL = 0.5


class _Arm:
    """A figure is a list of one fraction for each session, with its repeats summed. An unmeasured figure is empty."""

    def __init__(self, plan: Plan, sessions: Sequence[list[Outcome]]) -> None:
        self.sessions = sessions
        self._plan = plan
        self._turns = [turn for session in sessions for turn in session]
        self._billed = [one for turn in self._turns for one in turn.exchanges if not one.is_free]
        self.requests = sum(len(turn.exchanges) for turn in self._turns)
        self.errors = sum(bool(turn.error) for turn in self._turns)
        self.lost = sum(turn.is_lost for turn in self._turns)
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
            requests=self.requests,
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
        if all(len(turns_of(arm, session.id)) == session.turn_count * plan.repeats for arm in plan.arms)
    ]
    arms = {name: _Arm(plan, [turns_of(name, session) for session in finished]) for name in plan.arms}
    baseline, *others = arms
    comparisons = {name: _compared(plan, arms[name], arms[baseline]) for name in others}
    verdict, reason = overall(comparisons, len(plan.sessions) - len(finished))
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
    played = {figure: _estimate(figure, getattr(arm, figure), getattr(baseline, figure)) for figure in COMPARED}
    adjusted = _adjusted(plan, arm, baseline)
    checks = [judge(limit, played[limit.figure], adjusted[limit.figure]) for limit in _limits(plan.accept)]
    if objection := _objection(plan.accept, arm, baseline):
        checks = [
            replace(one, verdict="inconclusive", note=objection) if one.verdict == "pass" else one for one in checks
        ]
    intervals = {figure: estimate.interval() if estimate else None for figure, estimate in played.items()}
    return Comparison(**intervals, checks=tuple(checks))


def _estimate(figure: str, ours: Sequence[Fraction], theirs: Sequence[Fraction]) -> Estimate | None:
    if not (ours and theirs):
        return None
    if figure in DIFFERENCES:
        return difference(ours, theirs, 1 if figure == "quality" else _CACHE_PULL)
    return ratio(ours, theirs)


def _adjusted(plan: Plan, arm: _Arm, baseline: _Arm) -> dict[str, Estimate | None]:
    """Quality takes the worst case, in which the baseline solves every turn that a failed request affected.

    Cost and time have no worst case, so they compare the turns that were affected in neither arm.
    """
    best_quality: list[Fraction] = []
    for theirs in baseline.sessions:
        excused = _affected(theirs)
        best_quality.append((sum(turn.solved or place in excused for place, turn in enumerate(theirs)), len(theirs)))
    whole_arm, whole_baseline = _without(_cut_short, plan, arm, baseline)
    prompt_arm, prompt_baseline = _without(_delayed, plan, arm, baseline)
    return {
        "quality": _estimate("quality", arm.quality, best_quality),
        "cost": _estimate("cost", whole_arm.cost, whole_baseline.cost),
        "latency": _estimate("latency", prompt_arm.latency, prompt_baseline.latency),
    }


def _without(
    places_in: Callable[[list[Outcome]], set[int]], plan: Plan, arm: _Arm, baseline: _Arm
) -> tuple[_Arm, _Arm]:
    """Both arms, without the turns that the function finds in either."""
    our_sessions: list[list[Outcome]] = []
    their_sessions: list[list[Outcome]] = []
    for ours, theirs in zip(arm.sessions, baseline.sessions, strict=True):
        left_out = places_in(ours) | places_in(theirs)
        if intact := [place for place in range(len(ours)) if place not in left_out]:
            our_sessions.append([ours[place] for place in intact])
            their_sessions.append([theirs[place] for place in intact])
    return _Arm(plan, our_sessions), _Arm(plan, their_sessions)


def _affected(session: list[Outcome]) -> set[int]:
    """The places of the lost turns, and of the later turns in the same repeat, whose history lacks an answer."""
    broken_repeats: set[int] = set()
    places: set[int] = set()
    for place, turn in enumerate(session):
        if turn.is_lost:
            broken_repeats.add(turn.repeat)
        if turn.repeat in broken_repeats:
            places.add(place)
    return places


def _cut_short(session: list[Outcome]) -> set[int]:
    """The turns whose cost is too low. An agent that gave up on a request spent less, even if it solved its task."""
    gave_up = {place for place, turn in enumerate(session) if turn.task and turn.task.unanswered_requests}
    return _affected(session) | gave_up


def _delayed(session: list[Outcome]) -> set[int]:
    """The turns whose time is off. An agent waits before it retries, so even a retry that succeeds adds time."""
    waited = {place for place, turn in enumerate(session) if turn.task and turn.task.failed_requests}
    return _affected(session) | waited


def _limits(accept: Accept) -> Iterator[Limit]:
    if accept.quality_loss is not None:
        yield Limit("quality_loss", "quality", 0 - accept.quality_loss)  # A plain minus would turn 0.0 into -0.0.
    if accept.cost_ratio is not None:
        yield Limit("cost_ratio", "cost", accept.cost_ratio)
    if accept.latency_ratio is not None:
        yield Limit("latency_ratio", "latency", accept.latency_ratio)


def _objection(accept: Accept, arm: _Arm, baseline: _Arm) -> str:
    """Why an arm may pass no threshold. Giving no useful answer is cheap and quick."""
    # The baseline's failed requests excuse none of the arm's errors.
    if accept.quality_loss is None and arm.errors > baseline.errors - baseline.lost:
        return "the arm had errors, which only a quality_loss can weigh"
    if not any(solved for solved, _ in arm.quality):
        return "the arm solved no turn"
    if not (arm.requests and baseline.requests):
        return "an arm got no request from the programs"
    return ""


def _seconds(turn: Outcome) -> float:
    return turn.task.seconds if turn.task else sum(exchange.seconds for exchange in turn.exchanges)


def _first_tokens(session: list[Outcome]) -> Fraction:
    waits = [one.first_token_seconds for turn in session for one in _openings(turn)]
    known = [wait for wait in waits if wait is not None]
    return math.fsum(known), len(known)


def _openings(turn: Outcome) -> tuple[MeteredRequest, ...]:
    """A task holds many turns, and its first request is often a side call. So all of its requests count."""
    return turn.exchanges if turn.task else turn.exchanges[:1]


def _cached_tokens(session: list[Outcome]) -> Fraction:
    usages = [usage for turn in session for exchange in turn.exchanges for _, usage in exchange.usages()]
    return sum(usage.cached or 0 for usage in usages), sum(usage.prompt for usage in usages)


def _moves(turn: Outcome) -> int:
    if turn.task:
        return turn.task.moves_in_loops
    servers = [(one.model, one.backend) for one in turn.exchanges if one.model or one.backend]
    return sum(one != following for one, following in pairwise(servers))


def _quotient(fractions: Sequence[Fraction]) -> float | None:
    whole = math.fsum(denominator for _, denominator in fractions)
    return _rounded(math.fsum(numerator for numerator, _ in fractions) / whole) if whole else None


def _rounded(value: float) -> float:
    return float(f"{value:.9g}")
