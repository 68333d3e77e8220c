"""From the sessions' tallies to the report. This module needs the `measure` extra."""

import math
from collections.abc import Iterable, Mapping

from harness.cost.bill import Tally
from harness.cost.play import ClientSettings
from harness.cost.report import Breakdown, CostReport
from harness.cost.routers import Router
from harness.cost.sources import Gaps
from harness.measure.intervals import Fraction, ratio


def analyse(
    tallies: Iterable[Tally], router: Router, client: ClientSettings, sha256: str, *, generated: bool, gaps: Gaps
) -> CostReport:
    whole = Tally()
    routed: list[Fraction] = []
    baseline: list[Fraction] = []
    sessions = 0
    for tally in tallies:
        sessions += 1
        whole.add(tally)
        if tally.served_by:
            routed.append((math.fsum(tally.routed.values()), 1))
            baseline.append((math.fsum(tally.baseline.values()), 1))
    counts = whole.counts
    estimate = ratio(routed, baseline) if routed else None

    def share_of_input(name: str) -> float | None:
        return round(counts[name] / counts["input_tokens"], 6) if counts["input_tokens"] else None

    return CostReport(
        schema_version="routing-harness-cost-report.v1",
        evidence=router.evidence,
        api=router.api,
        **client._asdict(),
        generated=generated,
        sessions_sha256=sha256,
        sessions=sessions,
        requests=counts["requests"],
        unserved=counts["unserved"],
        moves_in_loops=counts["moves_in_loops"],
        loops=counts["loops"],
        loops_cut=counts["loops_cut"],
        cached_share=share_of_input("cached_tokens"),
        baseline_cached_share=share_of_input("cached_at_best"),
        cost=estimate.interval() if estimate else None,
        routed=_breakdown(whole.routed),
        baseline=_breakdown(whole.baseline),
        served_by={name: whole.served_by[name] for name in router.backends},
        warnings=(*gaps.warnings, *router.warnings),
        skipped=gaps.skipped(),
    )


def _breakdown(costs: Mapping[str, float]) -> Breakdown:
    rounded = {name: round(units, 2) for name, units in costs.items()}
    return Breakdown(total=round(math.fsum(costs.values()), 2), **rounded)
