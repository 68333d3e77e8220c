# yaml-language-server: $schema=../schemas/corpus.schema.json
# Which outcomes the gate sees: by default the newest 8 under the key, up to 900 seconds old.
# A step's outcome is stored after its decision, so the next step is the first to see it.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Outside a fleet, a backend fails at once, so a slow failure is not tested.
models:
  small: {quality: 0.2}
  large: {quality: 0.9}
tuning: {idle_timeout_seconds: 0}
scenarios:
  - id: gate-window-holds-eight
    description: The ninth outcome pushes out the first.
    progress_gate: {mode: enforce, calibration_id: example@1}
    steps:
      - id: start
        append_messages: [{role: user, text: Solve exercise 1.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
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
      - id: exercise-2
        append_messages: [{role: assistant, text: Solved.}, {role: user, text: Exercise 2.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected:
          <<: &agrees
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_margin_not_met
          model: small
          category: hold
          gate: null
      - id: exercise-3
        append_messages: [{role: assistant, text: Solved.}, {role: user, text: Exercise 3.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: exercise-4
        append_messages: [{role: assistant, text: Solved.}, {role: user, text: Exercise 4.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: exercise-5
        append_messages: [{role: assistant, text: Solved.}, {role: user, text: Exercise 5.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: exercise-6
        append_messages: [{role: assistant, text: Solved.}, {role: user, text: Exercise 6.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: second-try
        append_messages: [{role: assistant, text: I am stuck.}, {role: user, text: Try again.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: third-try
        append_messages: [{role: assistant, text: Still stuck.}, {role: user, text: Use the hint.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      # 5 - 3 = 2
      - id: window-is-full
        append_messages: [{role: assistant, text: No luck.}, {role: user, text: Try once more.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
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
            <<: &unproven
              decision: suppress
              reason: insufficient_evidence
              cold_start: false
              enforced: true
              applied: true
              application_reason: switch_suppressed
              calibration_id: example@1
            origin: escalation
            window_count: 8
            attributable_count: 8
            missing_count: 0
            regression_streak: 3
            recovery_streak: 0
            switches_in_window: 0
      # 4 - 4 = 0. All nine would sum to 1.
      - id: oldest-drops-out
        append_messages: [{role: assistant, text: No luck.}, {role: user, text: Try another way.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &switches
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
          model: large
          category: opportunity
          gate:
            <<: &proven
              decision: switch
              reason: ""
              cold_start: false
              enforced: true
              applied: false
              application_reason: proposal_accepted
              calibration_id: example@1
            origin: escalation
            window_count: 8
            attributable_count: 8
            missing_count: 0
            regression_streak: 4
            recovery_streak: 0
            switches_in_window: 0

  - id: gate-window-size-is-tunable
    description: Outcomes that are not attributable take up room too.
    progress_gate: {mode: enforce, calibration_id: example@1, window_size: 1, min_window_outcomes: 1,
                    min_consecutive_regressions: 1, min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Fetch the prices.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: provider-fails
        append_messages: [{role: assistant, text: I found none.}, {role: user, text: Try again.}]
        scores: {small: 0.9, large: 0.1}
        outcome: provider_error
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: evidence-pushed-out
        append_messages: [{role: assistant, text: The service was busy.}, {role: user, text: Retry.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          <<: *suppressed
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
            window_count: 1
            attributable_count: 0
            missing_count: 0
            regression_streak: 0
            recovery_streak: 0
            switches_in_window: 0
      - id: fresh-evidence
        append_messages: [{role: assistant, text: I found none.}, {role: user, text: Look elsewhere.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}

  - id: gate-outcomes-expire
    description: An outcome counts at an age of 900 seconds, and no longer at 901.
    progress_gate: {mode: enforce, calibration_id: example@1}
    steps:
      - id: start
        append_messages: [{role: user, text: Balance the ledger.}]
        scores: {small: 0.9, large: 0.1}
        outcome: regression
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: at-the-limit
        advance_seconds: 900
        append_messages: [{role: assistant, text: It is further off.}, {role: user, text: Try again.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
      - id: past-the-limit
        advance_seconds: 1
        append_messages: [{role: assistant, text: Here is a new try.}, {role: user, text: Check it.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *cold, origin: escalation, window_count: 0, attributable_count: 0, missing_count: 0,
                 regression_streak: 0, recovery_streak: 0, switches_in_window: 0}
      - id: second-failure
        append_messages: [{role: assistant, text: It is off by ten.}, {role: user, text: Find the ten.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: third-failure
        append_messages: [{role: assistant, text: I cannot.}, {role: user, text: Check the fees.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: fresh-evidence
        append_messages: [{role: assistant, text: The fees match.}, {role: user, text: Look deeper.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 3, attributable_count: 3, missing_count: 0,
                 regression_streak: 3, recovery_streak: 0, switches_in_window: 0}

  - id: gate-window-belongs-to-its-key
    description: Neither another conversation nor a rejected turn adds evidence.
    progress_gate: {mode: enforce, calibration_id: example@1, min_window_outcomes: 1, min_consecutive_regressions: 1,
                    min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Debug the webhook.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: failure-elsewhere
        conversation: mailer
        append_messages: [{role: user, text: Debug the mailer.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: rejected-turn
        append_messages: [{role: user, text: Resend the event.}]
        previous_response_id: resp_1
        scores: {large: 0.9}
        outcome: no_progress
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: reject
          reason: selection_rejected
          rejected: true
          category: boundary
          gate: null
      - id: still-cold
        append_messages: [{role: user, text: Start from the logs.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *cold, origin: escalation, window_count: 0, attributable_count: 0, missing_count: 0,
                 regression_streak: 0, recovery_streak: 0, switches_in_window: 0}
      - id: own-evidence
        append_messages: [{role: assistant, text: They show nothing.}, {role: user, text: Look again.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
