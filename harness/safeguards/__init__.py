"""Four more session contracts: side calls, compaction, outcome reports and prompt segments.

They read what the policy commits and keep their own state in its store. None of them can release a lock.
"""

from harness.safeguards._compaction import CARRIER_KEYS, View, compact
from harness.safeguards._history import system_prompt
from harness.safeguards._prompts import Prompt, PromptTracer, Segment, Trace, TracedSegment, compile_prompt
from harness.safeguards._reports import OutcomeReports, Receipt
from harness.safeguards._side_calls import SideCall, SideCalls

__all__ = [
    "CARRIER_KEYS",
    "OutcomeReports",
    "Prompt",
    "PromptTracer",
    "Receipt",
    "Segment",
    "SideCall",
    "SideCalls",
    "Trace",
    "TracedSegment",
    "View",
    "compact",
    "compile_prompt",
    "system_prompt",
]
