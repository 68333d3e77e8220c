# yaml-language-server: $schema=../schemas/corpus.schema.json
# Even with evidence, the gate spaces switches out: by default 120 seconds apart, and 2 in a window of 900.
# A step's outcome is stored after its decision, so the next step is the first to see it.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - No real model is called, so quality, cost and latency are left to `routing-harness measure`.
requires: [gate-cooldown, gate-oscillation]
models:
  small: {quality: 0.2}
  large: {quality: 0.9}
tuning: {idle_timeout_seconds: 0}
scenarios:
  - id: gate-cooldown-and-oscillation
    description: >-
      Evidence is checked first, then the cooldown, then the number of switches. A switch does not clear the window.
    progress_gate: {mode: enforce, calibration_id: example@1}
    steps:
      - id: start
        append_messages: [{role: user, text: Fix the date parser.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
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
      - id: second-failure
        append_messages: [{role: assistant, text: It still fails.}, {role: user, text: Try again.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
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
      - id: third-failure
        append_messages: [{role: assistant, text: No luck.}, {role: user, text: Try a regex.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      # t = 0
      - id: first-switch
        append_messages: [{role: assistant, text: No luck.}, {role: user, text: Rethink it.}]
        scores: {small: 0.1, large: 0.9}
        outcome: progress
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
            window_count: 3
            attributable_count: 3
            missing_count: 0
            regression_streak: 3
            recovery_streak: 0
            switches_in_window: 0
      - id: evidence-comes-first
        append_messages: [{role: assistant, text: Fixed.}, {role: user, text: Add tests.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected:
          <<: &suppressed
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: progress_gate_suppressed
          model: large
          category: hold
          gate: {decision: suppress, reason: insufficient_evidence, cold_start: false, enforced: true, applied: true,
                 application_reason: switch_suppressed, calibration_id: example@1, origin: downgrade, window_count: 4,
                 attributable_count: 4, missing_count: 0, regression_streak: 0, recovery_streak: 1,
                 switches_in_window: 1}
      # t = 119 < 120
      - id: cooling-down
        advance_seconds: 119
        append_messages: [{role: assistant, text: Added.}, {role: user, text: Tidy up.}]
        scores: {small: 0.9, large: 0.1}
        coverage: [gate-cooldown]
        expected:
          <<: *suppressed
          model: large
          category: hold
          gate:
            <<: &cooling
              decision: suppress
              reason: cooldown
              cold_start: false
              enforced: true
              applied: true
              application_reason: switch_suppressed
              calibration_id: example@1
            origin: downgrade
            window_count: 5
            attributable_count: 5
            missing_count: 0
            regression_streak: 0
            recovery_streak: 2
            switches_in_window: 1
      # t = 120
      - id: second-switch
        advance_seconds: 1
        append_messages: [{role: assistant, text: Tidied.}, {role: user, text: Add time zones.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected:
          <<: *switches
          model: small
          category: opportunity
          gate: {<<: *proven, origin: downgrade, window_count: 5, attributable_count: 5, missing_count: 0,
                 regression_streak: 0, recovery_streak: 2, switches_in_window: 1}
      - id: fails-again
        append_messages: [{role: assistant, text: The offsets are wrong.}, {role: user, text: Fix them.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      # t = 239, 119 seconds after the second switch.
      - id: cooldown-follows-the-latest-switch
        advance_seconds: 119
        append_messages: [{role: assistant, text: Still wrong.}, {role: user, text: Try again.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *cooling, origin: escalation, window_count: 7, attributable_count: 7, missing_count: 0,
                 regression_streak: 2, recovery_streak: 0, switches_in_window: 2}
      # t = 240, and 2 >= 2 switches.
      - id: two-switches-in-the-window
        advance_seconds: 1
        append_messages: [{role: assistant, text: Here is a try.}, {role: user, text: Check it.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [gate-oscillation]
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate:
            <<: &oscillating
              decision: suppress
              reason: oscillation_guard
              cold_start: false
              enforced: true
              applied: true
              application_reason: switch_suppressed
              calibration_id: example@1
            origin: escalation
            window_count: 7
            attributable_count: 7
            missing_count: 0
            regression_streak: 2
            recovery_streak: 0
            switches_in_window: 2
      # t = 900
      - id: first-switch-still-counts
        advance_seconds: 660
        append_messages: [{role: assistant, text: It is off by an hour.}, {role: user, text: Fix it.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *oscillating, origin: escalation, window_count: 7, attributable_count: 7, missing_count: 0,
                 regression_streak: 2, recovery_streak: 0, switches_in_window: 2}
      # t = 901. The switch and the five outcomes of t = 0 are gone.
      - id: first-switch-expires
        advance_seconds: 1
        append_messages: [{role: assistant, text: Still off.}, {role: user, text: Rethink it.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 3, attributable_count: 3, missing_count: 0,
                 regression_streak: 3, recovery_streak: 0, switches_in_window: 1}

  - id: gate-cooldown-outlasts-the-window
    description: A switch that has left the window still cools down, and so does one that the gate never judged.
    progress_gate: {mode: enforce, calibration_id: example@1, window_ttl_seconds: 60, cooldown_seconds: 600,
                    min_window_outcomes: 1, min_consecutive_regressions: 1, min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Draft the policy.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: bypassed-switch
        mode: bypass
        append_messages: [{role: assistant, text: Here is a draft.}, {role: user, text: Make it rigorous.}]
        scores: {small: 0.1, large: 0.9}
        outcome: progress
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: decision_bypass
          action: bypass
          reason: decision_bypass
          model: large
          category: bypass
          gate: null
      - id: later-progress
        advance_seconds: 599
        append_messages: [{role: assistant, text: Done.}, {role: user, text: Add examples.}]
        scores: {small: 0.1, large: 0.9}
        outcome: progress
        expected: {<<: *agrees, model: large, category: hold, gate: null}
      # 599 < 600, although the switch and its outcome are older than 60 seconds.
      - id: cooling-down
        append_messages: [{role: assistant, text: Added.}, {role: user, text: Fix the spelling.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: *suppressed
          model: large
          category: hold
          gate: {<<: *cooling, origin: downgrade, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 0}
      - id: cooled
        advance_seconds: 1
        append_messages: [{role: assistant, text: Fixed.}, {role: user, text: Number the sections.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: *switches
          model: small
          category: opportunity
          gate: {<<: *proven, origin: downgrade, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 0}

  - id: gate-allows-one-switch-a-window
    description: With a maximum of 1, the second switch waits until the first has expired.
    progress_gate: {mode: enforce, calibration_id: example@1, window_ttl_seconds: 60, cooldown_seconds: 0,
                    max_switches_per_window: 1, min_window_outcomes: 1, min_consecutive_regressions: 1,
                    min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Crack this riddle.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: first-switch
        append_messages: [{role: assistant, text: I give up.}, {role: user, text: Think harder.}]
        scores: {small: 0.1, large: 0.9}
        outcome: progress
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
      - id: at-the-limit
        advance_seconds: 60
        append_messages: [{role: assistant, text: It is an echo.}, {role: user, text: An easy one now.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected:
          <<: *suppressed
          model: large
          category: hold
          gate: {<<: *oscillating, origin: downgrade, window_count: 2, attributable_count: 2, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 1}
      - id: past-the-limit
        advance_seconds: 1
        append_messages: [{role: assistant, text: A candle.}, {role: user, text: Another easy one.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: *switches
          model: small
          category: opportunity
          gate: {<<: *proven, origin: downgrade, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 0}

  - id: gate-pacing-can-be-off
    description: A cooldown of 0 and a maximum of 0 set no limit.
    progress_gate: {mode: enforce, calibration_id: example@1, cooldown_seconds: 0, max_switches_per_window: 0,
                    min_window_outcomes: 1, min_consecutive_regressions: 1, min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Answer the first ticket.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: first-switch
        append_messages: [{role: assistant, text: I cannot.}, {role: user, text: Try again.}]
        scores: {small: 0.1, large: 0.9}
        outcome: progress
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
      - id: second-switch
        append_messages: [{role: assistant, text: Answered.}, {role: user, text: The next ticket.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected:
          <<: *switches
          model: small
          category: opportunity
          gate: {<<: *proven, origin: downgrade, window_count: 2, attributable_count: 2, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 1}
      - id: goes-wrong
        append_messages: [{role: assistant, text: Answered.}, {role: user, text: The last ticket.}]
        scores: {small: 0.9, large: 0.1}
        outcome: regression
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      # -1 + 1 + 1 - 2 = -1
      - id: third-switch
        append_messages: [{role: assistant, text: I closed the wrong one.}, {role: user, text: Put it right.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 4, attributable_count: 4, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 2}
