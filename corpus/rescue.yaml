# yaml-language-server: $schema=../schemas/corpus.schema.json
# A struggling owner gives way to a promising proposal, on a lead that would be too small for an ordinary switch.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Proposals are scripted, so how a router learns or improves them is not tested.
models:
  small: {quality: 0.2}
  large: {quality: 0.9}
scenarios:
  - id: rescue-needs-a-struggling-owner
    description: The owner must have failed twice, or been underpowered twice and more often than it was a good fit.
    steps:
      - id: no-owner-to-rescue
        append_messages: [{role: user, text: Fix the flaky test.}]
        experience: {large: {failed: 2}, small: {good_fit: 1}}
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
      # The two counts are not added up.
      - id: once-each
        append_messages: [{role: assistant, text: I added a sleep.}, {role: user, text: It still fails.}]
        experience: {small: {failed: 1, underpowered: 1}}
        scores: {small: 0.5, large: 0.6}
        expected:
          <<: &stays
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: switch_margin_not_met
          model: small
          category: hold
      - id: owner-is-the-proposal
        append_messages: [{role: assistant, text: I added a retry.}, {role: user, text: Still flaky.}]
        experience: {small: {failed: 2, good_fit: 1}}
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          model: small
          category: hold
      # Good fits do not excuse failures.
      - id: failed-twice
        append_messages: [{role: assistant, text: I raised the limit.}, {role: user, text: No change.}]
        experience: {small: {failed: 2, good_fit: 9}}
        scores: {small: 0.5, large: 0.6}
        expected:
          <<: &rescued
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: rescue_switch
            reason: rescue_evidence
          rule: rescue
          model: large
          previous_model: small
          category: opportunity
      - id: underpowered-as-often-as-fit
        append_messages: [{role: assistant, text: It is a race.}, {role: user, text: Summarize it.}]
        experience: {large: {underpowered: 2, good_fit: 2}}
        scores: {small: 0.6, large: 0.5}
        expected: {<<: *stays, model: large, category: hold}
      - id: underpowered-more-often
        append_messages: [{role: assistant, text: It is complicated.}, {role: user, text: Try again.}]
        experience: {large: {underpowered: 2, good_fit: 1}}
        scores: {small: 0.6, large: 0.5}
        expected: {<<: *rescued, model: small, category: opportunity}

  - id: rescue-needs-a-promising-proposal
    description: The proposal must lead by the margin, or have been a good fit more often than underpowered.
    steps:
      - id: start
        append_messages: [{role: user, text: Solve the puzzle.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # 0.049999999 < 0.05
      - id: just-short-of-the-margin
        append_messages: [{role: assistant, text: I am stuck.}, {role: user, text: Try again.}]
        experience: {small: {failed: 2}}
        scores: {small: 0.3, large: 0.349999999}
        expected: {<<: *stays, model: small, category: hold}
      # 0.35 - 0.30 >= 0.05, with no stay bias.
      - id: at-the-margin
        append_messages: [{role: assistant, text: Still stuck.}, {role: user, text: Once more.}]
        experience: {small: {failed: 2}}
        scores: {small: 0.3, large: 0.35}
        expected: {<<: *rescued, model: large, category: opportunity}
      - id: fit-as-often-as-underpowered
        append_messages: [{role: assistant, text: No answer.}, {role: user, text: Try the next one.}]
        experience: {large: {failed: 2}, small: {good_fit: 1, underpowered: 1}}
        scores: {small: 0.4, large: 0.5}
        proposal: small
        expected: {<<: *stays, model: large, category: hold}
      # Its record is enough, even with the lower score.
      - id: fit-more-often
        append_messages: [{role: assistant, text: No answer.}, {role: user, text: "And the last?"}]
        experience: {large: {failed: 2}, small: {good_fit: 1}}
        scores: {small: 0.4, large: 0.5}
        proposal: small
        expected: {<<: *rescued, model: small, category: opportunity}

  - id: rescue-of-an-excluded-owner
    description: >-
      An owner without a score gives no lead to measure, so only the record of the proposal can make a rescue.
    steps:
      - id: start
        append_messages: [{role: user, text: Read this receipt.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: no-score-no-record
        append_messages: [{role: assistant, text: I cannot.}, {role: user, text: Try again.}]
        experience: {small: {failed: 2}}
        scores: {large: 0.9}
        expected:
          rule: owner_excluded
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: previous_model_not_in_candidates
          model: large
          category: boundary
      - id: good-record
        append_messages: [{role: assistant, text: It is too faint.}, {role: user, text: Use the typed copy.}]
        experience: {large: {failed: 2}, small: {good_fit: 1}}
        scores: {small: 0.9}
        expected: {<<: *rescued, model: small, category: opportunity}

  - id: rescue-passes-every-hold-but-a-lock
    description: A rescue waits for a bound turn to end, but not for minimum turns or the session's hold.
    scope: session
    tuning: {min_turns_before_switch: 10}
    steps:
      - id: start
        append_messages: [{role: user, text: Repair the build.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: new_session
          model: small
          category: baseline
      - id: tool-loop
        append_messages: [{role: assistant, text: make, tool_call_id: c1}, {role: tool, text: error, tool_call_id: c1}]
        experience: {small: {failed: 2}}
        scores: {small: 0.5, large: 0.6}
        expected:
          <<: &protected-bound
            sampling_allowed: false
            hard_locked: false
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: session_scope_protect
          model: small
          category: blocked
      - id: provider-state
        append_messages: [{role: assistant, text: It is broken.}, {role: user, text: Keep trying.}]
        previous_response_id: resp_2
        experience: {small: {failed: 2}}
        scores: {small: 0.5, large: 0.6}
        expected: {<<: *protected-bound, model: small, category: blocked}
      - id: release
        append_messages: [{role: assistant, text: It is still broken.}, {role: user, text: Start afresh.}]
        experience: {small: {failed: 2}}
        scores: {small: 0.5, large: 0.6}
        expected: {<<: *rescued, model: large, category: opportunity}
      - id: idle-rescue-keeps-its-reason
        advance_seconds: 300
        append_messages: [{role: assistant, text: The request failed.}, {role: user, text: Retry.}]
        experience: {large: {failed: 2}}
        scores: {small: 0.6, large: 0.5}
        expected: {<<: *rescued, model: small, category: opportunity}

  - id: rescue-asks-an-enforcing-gate
    description: >-
      A refused rescue leaves no verdict and falls through to the ordinary rules. An accepted one carries its verdict.
    progress_gate: {mode: enforce, calibration_id: example@1, min_window_outcomes: 1, min_consecutive_regressions: 1,
                    min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Find the off-by-one.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      # The gate has no outcome yet. The lead of 0.10 is then too small for an ordinary switch.
      - id: refused
        append_messages: [{role: assistant, text: I see none.}, {role: user, text: Look again.}]
        experience: {small: {failed: 2}}
        scores: {small: 0.5, large: 0.6}
        expected: {<<: *stays, model: small, category: hold, gate: null}
      # This verdict is on the ordinary switch.
      - id: refused-with-a-clear-lead
        append_messages: [{role: assistant, text: Still none.}, {role: user, text: Check the loop.}]
        experience: {small: {failed: 2}}
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: hold_current
          reason: progress_gate_suppressed
          model: small
          category: hold
          gate: {decision: suppress, reason: cold_start, cold_start: true, enforced: true, applied: true,
                 application_reason: switch_suppressed, calibration_id: example@1, origin: escalation, window_count: 0,
                 attributable_count: 0, missing_count: 0, regression_streak: 0, recovery_streak: 0,
                 switches_in_window: 0}
      - id: accepted
        append_messages: [{role: assistant, text: The loop looks fine.}, {role: user, text: It is not.}]
        experience: {small: {failed: 2}}
        scores: {small: 0.5, large: 0.6}
        expected:
          <<: *rescued
          model: large
          category: opportunity
          gate: {decision: switch, reason: "", cold_start: false, enforced: true, applied: false,
                 application_reason: proposal_accepted, calibration_id: example@1, origin: escalation, window_count: 1,
                 attributable_count: 1, missing_count: 0, regression_streak: 1, recovery_streak: 0,
                 switches_in_window: 0}

  - id: rescue-passes-an-observing-gate
    description: A gate that only observes cannot refuse a rescue.
    progress_gate: {calibration_id: example@1}
    steps:
      - id: start
        append_messages: [{role: user, text: Decode this trace.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: rescued-against-advice
        append_messages: [{role: assistant, text: I cannot.}, {role: user, text: Try again.}]
        experience: {small: {failed: 2}}
        scores: {small: 0.5, large: 0.6}
        expected:
          <<: *rescued
          model: large
          category: opportunity
          gate: {decision: suppress, reason: cold_start, cold_start: true, enforced: false, applied: false,
                 application_reason: proposal_accepted, calibration_id: example@1, origin: escalation, window_count: 0,
                 attributable_count: 0, missing_count: 0, regression_streak: 0, recovery_streak: 0,
                 switches_in_window: 0}
      - id: rescued-downward
        append_messages: [{role: assistant, text: The request timed out.}, {role: user, text: Once more.}]
        experience: {large: {failed: 2}}
        scores: {small: 0.6, large: 0.5}
        expected:
          <<: *rescued
          model: small
          category: opportunity
          gate: {decision: suppress, reason: cold_start, cold_start: true, enforced: false, applied: false,
                 application_reason: proposal_accepted, calibration_id: example@1, origin: downgrade, window_count: 0,
                 attributable_count: 0, missing_count: 0, regression_streak: 0, recovery_streak: 0,
                 switches_in_window: 1}
