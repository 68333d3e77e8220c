# yaml-language-server: $schema=../schemas/corpus.schema.json
# When the gate is asked, and when its verdict changes the model.
# A step's outcome is stored after its decision, so the next step is the first to see it.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - At most one model serves each turn, so shadow execution is not tested.
requires: [gate-observe, gate-current-ineligible]
models:
  small: {quality: 0.2}
  large: {quality: 0.9}
  large-eu: {quality: 0.9, boundary: large}
scenarios:
  - id: gate-observes-by-default
    description: A gate that does not enforce records its verdict and lets every switch through.
    progress_gate: {calibration_id: example@1, cooldown_seconds: 0, min_window_outcomes: 1,
                    min_consecutive_regressions: 1, min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Explain the outage.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &opens
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
          model: small
          category: baseline
          gate: null
      - id: advice-is-not-applied
        append_messages: [{role: assistant, text: A disk filled up.}, {role: user, text: Find the root cause.}]
        scores: {small: 0.1, large: 0.9}
        outcome: progress
        coverage: [gate-observe]
        expected:
          <<: &switches
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
          model: large
          category: opportunity
          gate: {decision: suppress, reason: cold_start, cold_start: true, enforced: false, applied: false,
                 application_reason: proposal_accepted, calibration_id: example@1, origin: escalation, window_count: 0,
                 attributable_count: 0, missing_count: 0, regression_streak: 0, recovery_streak: 0,
                 switches_in_window: 0, mode: observe, evidence_version: pew-v1}
      - id: advice-agrees
        append_messages: [{role: assistant, text: A debug flag was on.}, {role: user, text: Write the notice.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: *switches
          model: small
          category: opportunity
          gate: {decision: switch, reason: "", cold_start: false, enforced: false, applied: false,
                 application_reason: proposal_accepted, calibration_id: example@1, origin: downgrade, window_count: 1,
                 attributable_count: 1, missing_count: 0, regression_streak: 0, recovery_streak: 1,
                 switches_in_window: 1}
      - id: owner-excluded
        append_messages: [{role: assistant, text: Here it is.}, {role: user, text: Read this graph.}]
        scores: {large: 0.9}
        expected:
          <<: &replaced
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: previous_model_not_in_candidates
          model: large
          category: boundary
          gate: {decision: suppress, reason: insufficient_evidence, cold_start: false, enforced: false, applied: false,
                 application_reason: proposal_accepted, calibration_id: example@1, origin: escalation, window_count: 1,
                 attributable_count: 1, missing_count: 0, regression_streak: 0, recovery_streak: 1,
                 switches_in_window: 2}

  - id: gate-cannot-keep-an-excluded-owner
    description: The verdict is recorded, but an owner that is no candidate cannot serve.
    progress_gate: {mode: enforce, calibration_id: example@1, cooldown_seconds: 0, min_window_outcomes: 1,
                    min_consecutive_regressions: 1, min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Transcribe this note.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: suppression-is-not-applied
        append_messages: [{role: assistant, text: Done.}, {role: user, text: Now this photo.}]
        scores: {large: 0.9}
        outcome: progress
        coverage: [gate-current-ineligible]
        expected:
          <<: *replaced
          model: large
          category: boundary
          gate: {decision: suppress, reason: cold_start, cold_start: true, enforced: true, applied: false,
                 application_reason: "current_ineligible:candidate_set", calibration_id: example@1, origin: escalation,
                 window_count: 0, attributable_count: 0, missing_count: 0, regression_streak: 0, recovery_streak: 0,
                 switches_in_window: 0}
      - id: verdict-agrees
        append_messages: [{role: assistant, text: Done.}, {role: user, text: Now this memo.}]
        scores: {small: 0.9}
        expected:
          <<: *replaced
          model: small
          category: boundary
          gate:
            <<: &proven
              decision: switch
              reason: ""
              cold_start: false
              enforced: true
              applied: false
              application_reason: proposal_accepted
              calibration_id: example@1
            origin: downgrade
            window_count: 1
            attributable_count: 1
            missing_count: 0
            regression_streak: 0
            recovery_streak: 1
            switches_in_window: 1

  - id: gate-outlasts-idle-and-drift
    description: A hold by the gate keeps its own reason after a pause or a new decision name.
    progress_gate: {mode: enforce, calibration_id: example@1, min_window_outcomes: 1, min_consecutive_regressions: 1,
                    min_consecutive_recoveries: 1}
    steps:
      - id: start
        decision: chat
        append_messages: [{role: user, text: Plan the sprint.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: drift
        decision: code
        append_messages: [{role: assistant, text: Here is a plan.}, {role: user, text: Code the first task.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &suppressed
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: progress_gate_suppressed
          model: small
          category: hold
          gate:
            <<: &cold
              decision: suppress
              reason: cold_start
              cold_start: true
              enforced: true
              applied: true
              application_reason: switch_suppressed
              calibration_id: example@1
            origin: escalation
            window_count: 0
            attributable_count: 0
            missing_count: 0
            regression_streak: 0
            recovery_streak: 0
            switches_in_window: 0
      # The gate judges the winner on scores. Holding the owner serves the proposal, hence allow_switch.
      - id: owner-was-the-proposal
        append_messages: [{role: assistant, text: Here is the code.}, {role: user, text: Test it.}]
        scores: {small: 0.1, large: 0.9}
        proposal: small
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: progress_gate_suppressed
          model: small
          category: hold
          gate: {<<: *cold, origin: escalation, window_count: 0, attributable_count: 0, missing_count: 0,
                 regression_streak: 0, recovery_streak: 0, switches_in_window: 0}
      - id: idle
        advance_seconds: 300
        append_messages: [{role: assistant, text: The test fails.}, {role: user, text: Fix it.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *cold, origin: escalation, window_count: 0, attributable_count: 0, missing_count: 0,
                 regression_streak: 0, recovery_streak: 0, switches_in_window: 0}
      - id: release
        advance_seconds: 300
        append_messages: [{role: assistant, text: It fails still.}, {role: user, text: Try again.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: idle_reset
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}

  - id: gate-is-not-asked
    description: There is no verdict on a lock, a stay, a move inside a state boundary, or a turn that is not protected.
    progress_gate: {mode: enforce, calibration_id: example@1, cooldown_seconds: 0, max_switches_per_window: 0,
                    min_window_outcomes: 1, min_consecutive_regressions: 1, min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Check the backups.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: tool-loop
        append_messages:
          - {role: assistant, text: list backups, tool_call_id: c1}
          - {role: tool, text: 3 found, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: tool_or_protocol_state
          model: small
          category: blocked
          gate: null
      - id: small-lead
        append_messages: [{role: assistant, text: There are three.}, {role: user, text: "Are they recent?"}]
        scores: {small: 0.5, large: 0.52}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: hold_current
          reason: switch_margin_not_met
          model: small
          category: hold
          gate: null
      - id: anonymous
        missing_identity: true
        append_messages: [{role: assistant, text: Yes.}, {role: user, text: "Are they complete?"}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
          model: large
          category: missing_identity
          gate: null
      - id: observed
        mode: observe
        append_messages: [{role: assistant, text: They are.}, {role: user, text: Test a restore.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: observe_only
          action: observe
          reason: observe_only
          model: large
          category: observe
          gate: null
      - id: state-boundary
        append_messages: [{role: user, text: Report the result.}]
        previous_response_id: resp_5
        scores: {small: 0.9, large-eu: 0.5}
        outcome: progress
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: same_state_boundary
          model: large-eu
          category: boundary
          gate: null
      # The observed move and the one inside the boundary both count as switches. The anonymous turn stored nothing.
      - id: release
        append_messages: [{role: assistant, text: The restore works.}, {role: user, text: Note that down.}]
        scores: {small: 0.9, large-eu: 0.1}
        expected:
          <<: *switches
          model: small
          category: opportunity
          gate: {<<: *proven, origin: downgrade, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 2}
