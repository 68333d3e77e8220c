"""The categories and tags that scenarios speak in."""

from typing import Literal, get_args

Category = Literal["baseline", "blocked", "opportunity", "hold", "boundary", "observe", "bypass", "missing_identity"]

ProtectionTag = Literal[
    "active-tool-call",
    "tool-result",
    "tool-followup",
    "tool-release",
    "provider-bound",
    "provider-release",
    "small-advantage",
    "clear-advantage",
    "warm-cache",
    "candidate-boundary",
    "session-continuity",
    "conversation-isolation",
    "first-request",
    "missing-identity",
    "observe",
    "bypass",
]
GateTag = Literal[
    "gate-cold-start",
    "gate-insufficient-evidence",
    "outcome-failure-attribution",
    "gate-sustained-regression",
    "gate-cooldown",
    "gate-observe",
    "gate-sustained-recovery",
    "gate-current-ineligible",
    "gate-oscillation",
]
EligibilityTag = Literal[
    "constraint-excludes",
    "constraint-beats-lock",
    "constraint-inherited",
    "no-eligible-model",
    "role-fallback",
    "role-lock",
    "loop-failover",
    "loop-handoff",
    "timed-out",
    "failed-switch",
    "compacted-request",
]
VllmTag = Literal[ProtectionTag, GateTag]
Tag = Literal[VllmTag, EligibilityTag]

CATEGORIES: tuple[Category, ...] = get_args(Category)
CONTINUATIONS: tuple[Category, ...] = ("blocked", "hold", "opportunity", "boundary")
"""The categories that assert a previous model."""
PROTECTION_TAGS: tuple[Tag, ...] = get_args(ProtectionTag)
VLLM_TAGS: tuple[Tag, ...] = get_args(VllmTag)
TAGS: tuple[Tag, ...] = get_args(Tag)

# Editors offer these actions and reasons, but nothing enforces them: another router may have its own.
ACTIONS = [
    "establish_baseline",
    "allow_switch",
    "hold_current",
    "rescue_switch",
    "reject",
    "observe",
    "bypass",
    "suppress_sampling",
]
_UNPROTECTED_REASONS = ["decision_bypass", "missing_identity", "observe_only"]
PREFLIGHT_REASONS = ["no_tool_or_protocol_state", "tool_or_protocol_state", "steady_state", *_UNPROTECTED_REASONS]
REASONS = [
    "new_conversation",
    "new_session",
    "tool_or_protocol_state",
    "switch_allowed",
    "switch_margin_not_met",
    "session_scope_protect",
    "hard_lock=min_turns",
    "idle_reset",
    "rescue_evidence",
    "previous_model_not_in_candidates",
    "selection_rejected",
    "no_eligible_model",
    "same_state_boundary",
    "loop_handoff",
    "unknown_origin",
    "progress_gate_suppressed",
    "store_unavailable",
    *_UNPROTECTED_REASONS,
]
Feature = Literal[
    "turns",
    "progress gate",
    "time",
    "settings",
    "policy inputs",
    "session and agent ids",
    "system messages",
    "dispatch results",
    "provider bodies",
    "store outages",
    "safeguards",
    "live sessions",
    "constraints and roles",
]

FEATURES: tuple[Feature, ...] = get_args(Feature)
