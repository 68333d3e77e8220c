"""The report, `routing-harness-measure-report.v1`. A figure that was not measured is null."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Verdict = Literal["pass", "fail", "inconclusive"]


class Interval(Struct, frozen=True):
    """A paired 95% interval."""

    estimate: Annotated[float, Meta(description="What this run measured.")]
    low: Annotated[float, Meta(description="The lower end.")]
    high: Annotated[float, Meta(description="The upper end.")]


class ArmFigures(Struct, frozen=True, kw_only=True):
    """Over the sessions that every arm finished."""

    turns: Annotated[int, Meta(description="Those that it played.")]
    solved: Annotated[int, Meta(description="Those whose answer met its checks.")]
    errors: Annotated[int, Meta(description="Those that ended in an error. They are unsolved.")]
    requests: Annotated[int, Meta(description="Those that it was sent.")]
    quality: Annotated[float | None, Meta(description="The share of turns solved.")]
    cost: Annotated[float | None, Meta(description="In all, in the currency of the prices.")]
    cost_per_solved: Annotated[float | None, Meta(description="That, for each turn solved.")]
    first_token_seconds: Annotated[float | None, Meta(description="The mean wait for a turn's first token.")]
    latency_seconds: Annotated[float | None, Meta(description="The mean time of a turn, with its tool loop.")]
    cached_share: Annotated[float | None, Meta(description="Of all prompt tokens, those read from a cache.")]
    moves_in_loops: Annotated[int, Meta(description="Tool results that another model or backend than the caller got.")]
    unpriced: Annotated[
        tuple[str, ...], Meta(description="The models that its responses named, and that have no price.")
    ]
    forbidden_calls: Annotated[
        dict[str, int], Meta(description="By tool, the calls that their turns did not allow. Those turns are unsolved.")
    ] = {}


class SessionRange(Struct, frozen=True):
    """A range for the number of sessions in all that would settle a threshold."""

    low: Annotated[int, Meta(description="The lower end.")]
    high: Annotated[int | None, Meta(description="The upper end. There is none if the truth may be on the threshold.")]


class Check(Struct, frozen=True, kw_only=True):
    """One threshold, held against its interval."""

    name: Annotated[str, Meta(description="As the plan's `accept` has it.")]
    figure: Annotated[str, Meta(description="The comparison that it applies to.")]
    threshold: Annotated[float, Meta(description="On that comparison's scale, so a loss of quality is negative.")]
    verdict: Annotated[
        Verdict, Meta(description="Whether all of the interval meets it or none, whatever requests failed.")
    ]
    sessions_needed: Annotated[
        int | None, Meta(description="How many in all would settle it, were the estimate exact. Plan with the range.")
    ]
    sessions_range: Annotated[SessionRange | None, Meta(description="How many in all may be needed.")] = None
    note: Annotated[str, Meta(description="Why it is inconclusive, in words.")]


class Comparison(Struct, frozen=True, kw_only=True):
    """An arm against the baseline."""

    quality: Annotated[Interval | None, Meta(description="The difference in the share of turns solved.")]
    cost: Annotated[Interval | None, Meta(description="The ratio of the costs.")]
    cost_per_solved: Annotated[Interval | None, Meta(description="The ratio of the costs for each turn solved.")]
    first_token: Annotated[Interval | None, Meta(description="The ratio of the waits for a first token.")]
    latency: Annotated[Interval | None, Meta(description="The ratio of the times in all.")]
    cached_share: Annotated[Interval | None, Meta(description="The difference in the share of cached tokens.")]
    checks: Annotated[tuple[Check, ...], Meta(description="The plan's thresholds.")]


class MeasureReport(Struct, frozen=True, kw_only=True):
    """A paired run."""

    schema_version: Annotated[Literal["routing-harness-measure-report.v1"], Meta(description="The file's format.")]
    verdict: Annotated[
        Verdict, Meta(description="`pass` needs a finished run in which every arm meets every threshold.")
    ]
    reason: Annotated[str, Meta(description="The verdict, in words.")]
    plan_sha256: Annotated[str, Meta(description="Of what the plan has the arms play, as its outcomes state it.")]
    sessions: Annotated[int, Meta(description="Those that every arm finished.")]
    planned_sessions: Annotated[int, Meta(description="Those that the plan has.")]
    baseline: Annotated[str, Meta(description="The first arm.")]
    arms: Annotated[dict[str, ArmFigures], Meta(description="By name.")]
    comparisons: Annotated[dict[str, Comparison], Meta(description="For each arm but the first.")]
