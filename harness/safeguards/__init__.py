"""Four more session contracts: side calls, compaction, outcome reports and prompt segments.

They read what the policy commits and keep their own state in its store. None of them can release a lock.
"""

from harness.policy.rules.request import compact_request
from harness.policy.wire.compaction import CompactedBody, compact_body
from harness.policy.wire.rounds import CARRIER_KEYS
from harness.safeguards._compaction import View, compact
from harness.safeguards._prompts import (
    Prompt,
    PromptTracer,
    Segment,
    Trace,
    TracedSegment,
    compile_prompt,
    system_prompt,
)
from harness.safeguards._reports import OutcomeReports, Receipt
from harness.safeguards._side_calls import SideCallPlan, SideCalls

__all__ = [
    "CARRIER_KEYS",
    "CompactedBody",
    "OutcomeReports",
    "Prompt",
    "PromptTracer",
    "Receipt",
    "Segment",
    "SideCallPlan",
    "SideCalls",
    "Trace",
    "TracedSegment",
    "View",
    "compact",
    "compact_body",
    "compact_request",
    "compile_prompt",
    "system_prompt",
]
