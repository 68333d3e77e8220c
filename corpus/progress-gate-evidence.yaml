# yaml-language-server: $schema=../schemas/corpus.schema.json
# What the gate takes as evidence for a switch. By default it needs 3 attributable outcomes and a streak of 2.
# A step's outcome is stored after its decision, so the next step is the first to see it.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - No real model is called, so quality, cost and latency are left to `routing-harness measure`.
requires:
  - gate-cold-start
  - gate-insufficient-evidence
  - gate-sustained-regression
  - outcome-failure-attribution
  - gate-sustained-recovery
models:
  small: {quality: 0.2}
  large: {quality: 0.9}
  peer: {quality: 0.9}
  unrated: {}
  tiny: {quality: 0}
scenarios:
  - id: gate-needs-three-outcomes
    description: An escalation waits through a cold start and two outcomes.
    progress_gate: {mode: enforce, calibration_id: example@1}
    steps:
      - id: start
        append_messages: [{role: user, text: Fix the import cycle.}]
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
      - id: no-outcome
        append_messages: [{role: assistant, text: I moved one import.}, {role: user, text: Still there.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        coverage: [gate-cold-start]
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
      - id: one-outcome
        append_messages: [{role: assistant, text: I moved another.}, {role: user, text: Same error.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          <<: *suppressed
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
            window_count: 1
            attributable_count: 1
            missing_count: 0
            regression_streak: 1
            recovery_streak: 0
            switches_in_window: 0
      # The streak is long enough, but 2 < 3 outcomes.
      - id: two-outcomes
        append_messages: [{role: assistant, text: I renamed the module.}, {role: user, text: No change.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        coverage: [gate-insufficient-evidence]
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 2, attributable_count: 2, missing_count: 0,
                 regression_streak: 2, recovery_streak: 0, switches_in_window: 0}
      - id: three-outcomes
        append_messages: [{role: assistant, text: I cleared the cache.}, {role: user, text: No change.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [gate-sustained-regression]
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

  - id: gate-needs-a-streak-of-one-kind
    description: Progress ends a regression streak, and so does the other negative kind.
    progress_gate: {mode: enforce, calibration_id: example@1}
    steps:
      - id: start
        append_messages: [{role: user, text: Speed up the report.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: one-good-turn
        append_messages: [{role: assistant, text: It is no faster.}, {role: user, text: Batch the queries.}]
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
      - id: stalls
        append_messages: [{role: assistant, text: That helped.}, {role: user, text: Now the rendering.}]
        scores: {small: 0.9, large: 0.1}
        outcome: no_progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      # The weights sum to -1, but the streak is 1 < 2.
      - id: streak-of-one
        append_messages: [{role: assistant, text: No gain there.}, {role: user, text: Try harder.}]
        scores: {small: 0.1, large: 0.9}
        outcome: regression
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 3, attributable_count: 3, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
      - id: kinds-differ
        append_messages: [{role: assistant, text: It got slower.}, {role: user, text: Undo that.}]
        scores: {small: 0.1, large: 0.9}
        outcome: regression
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 4, attributable_count: 4, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
      - id: streak-of-two
        append_messages: [{role: assistant, text: Slower again.}, {role: user, text: Rethink it.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 5, attributable_count: 5, missing_count: 0,
                 regression_streak: 2, recovery_streak: 0, switches_in_window: 0}

  - id: gate-ignores-faults-of-others
    description: >-
      Provider errors, tool errors and missing outcomes fill the window, but neither count as evidence nor end a streak.
    progress_gate: {mode: enforce, calibration_id: example@1}
    steps:
      - id: start
        append_messages: [{role: user, text: Migrate the table.}]
        scores: {small: 0.9, large: 0.1}
        outcome: provider_error
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: provider-error
        append_messages: [{role: assistant, text: The service was busy.}, {role: user, text: Retry.}]
        scores: {small: 0.1, large: 0.9}
        outcome: tool_error
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *cold, origin: escalation, window_count: 1, attributable_count: 0, missing_count: 0,
                 regression_streak: 0, recovery_streak: 0, switches_in_window: 0}
      - id: tool-error
        append_messages: [{role: assistant, text: The database was down.}, {role: user, text: Retry.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        coverage: [outcome-failure-attribution]
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *cold, origin: escalation, window_count: 2, attributable_count: 0, missing_count: 0,
                 regression_streak: 0, recovery_streak: 0, switches_in_window: 0}
      - id: first-real-failure
        append_messages: [{role: assistant, text: The script is wrong.}, {role: user, text: Fix it.}]
        scores: {small: 0.1, large: 0.9}
        outcome: missing
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 3, attributable_count: 1, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
      - id: missing-outcome
        append_messages: [{role: assistant, text: I changed it.}, {role: user, text: Run it.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 4, attributable_count: 1, missing_count: 1,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
      - id: second-real-failure
        append_messages: [{role: assistant, text: Still wrong.}, {role: user, text: Fix it again.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 5, attributable_count: 2, missing_count: 1,
                 regression_streak: 2, recovery_streak: 0, switches_in_window: 0}
      - id: third-real-failure
        append_messages: [{role: assistant, text: Wrong again.}, {role: user, text: Start over.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 6, attributable_count: 3, missing_count: 1,
                 regression_streak: 3, recovery_streak: 0, switches_in_window: 0}

  - id: gate-weighs-the-window
    description: Progress weighs +1, no progress -1 and a regression -2. An escalation needs a sum of 0 or less.
    progress_gate: {mode: enforce, calibration_id: example@1, min_window_outcomes: 1, min_consecutive_regressions: 1,
                    min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Port the first module.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: second-module
        append_messages: [{role: assistant, text: Ported.}, {role: user, text: The second.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: third-module
        append_messages: [{role: assistant, text: Ported.}, {role: user, text: The third.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: breaks-the-build
        append_messages: [{role: assistant, text: Ported.}, {role: user, text: The fourth.}]
        scores: {small: 0.9, large: 0.1}
        outcome: regression
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      # 1 + 1 + 1 - 2 = 1
      - id: sum-is-one
        append_messages: [{role: assistant, text: The build broke.}, {role: user, text: Mend it.}]
        scores: {small: 0.1, large: 0.9}
        outcome: no_progress
        expected:
          <<: *suppressed
          model: small
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 4, attributable_count: 4, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
      # 1 + 1 + 1 - 2 - 1 = 0
      - id: sum-is-zero
        append_messages: [{role: assistant, text: Still broken.}, {role: user, text: Mend it properly.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 5, attributable_count: 5, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}

  - id: gate-regression-offsets-two-good-turns
    description: One regression weighs as much as two turns of progress.
    progress_gate: {mode: enforce, calibration_id: example@1, min_window_outcomes: 1, min_consecutive_regressions: 1,
                    min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Style the header.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected: {<<: *opens, model: small, category: baseline, gate: null}
      - id: footer
        append_messages: [{role: assistant, text: Styled.}, {role: user, text: The footer.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      - id: breaks-the-layout
        append_messages: [{role: assistant, text: Styled.}, {role: user, text: The sidebar.}]
        scores: {small: 0.9, large: 0.1}
        outcome: regression
        expected: {<<: *agrees, model: small, category: hold, gate: null}
      # 1 + 1 - 2 = 0
      - id: sum-is-zero
        append_messages: [{role: assistant, text: The layout broke.}, {role: user, text: Mend it.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *switches
          model: large
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 3, attributable_count: 3, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}

  - id: gate-downgrades-on-recovery
    description: A downgrade needs a streak of progress, whatever the weights sum to.
    progress_gate: {mode: enforce, calibration_id: example@1}
    steps:
      - id: start
        append_messages: [{role: user, text: Untangle the deadlock.}]
        scores: {small: 0.1, large: 0.9}
        outcome: regression
        expected: {<<: *opens, model: large, category: baseline, gate: null}
      - id: gets-worse
        append_messages: [{role: assistant, text: It hangs sooner.}, {role: user, text: Revert.}]
        scores: {small: 0.1, large: 0.9}
        outcome: regression
        expected: {<<: *agrees, model: large, category: hold, gate: null}
      - id: failures-are-no-reason
        append_messages: [{role: assistant, text: It hangs still.}, {role: user, text: Order the locks.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected:
          <<: *suppressed
          model: large
          category: hold
          gate: {<<: *unproven, origin: downgrade, window_count: 2, attributable_count: 2, missing_count: 0,
                 regression_streak: 2, recovery_streak: 0, switches_in_window: 0}
      # 1 < 2
      - id: one-recovery
        append_messages: [{role: assistant, text: That worked.}, {role: user, text: Add a test.}]
        scores: {small: 0.9, large: 0.1}
        outcome: tool_error
        expected:
          <<: *suppressed
          model: large
          category: hold
          gate: {<<: *unproven, origin: downgrade, window_count: 3, attributable_count: 3, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 0}
      - id: fault-keeps-the-streak
        append_messages: [{role: assistant, text: The runner crashed.}, {role: user, text: Run it again.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected:
          <<: *suppressed
          model: large
          category: hold
          gate: {<<: *unproven, origin: downgrade, window_count: 4, attributable_count: 3, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 0}
      - id: two-recoveries
        append_messages: [{role: assistant, text: The test passes.}, {role: user, text: Write the changelog.}]
        scores: {small: 0.9, large: 0.1}
        coverage: [gate-sustained-recovery]
        expected:
          <<: *switches
          model: small
          category: opportunity
          gate: {<<: *proven, origin: downgrade, window_count: 5, attributable_count: 4, missing_count: 0,
                 regression_streak: 0, recovery_streak: 2, switches_in_window: 0}

  - id: gate-origin-and-zero-thresholds
    description: >-
      Only a move to a lower known quality is a downgrade. Zero thresholds waive neither the cold start nor the sum.
    progress_gate: {mode: enforce, calibration_id: example@1, min_window_outcomes: 0, min_consecutive_regressions: 0,
                    min_consecutive_recoveries: 0, cooldown_seconds: 0}
    steps:
      - id: start
        append_messages: [{role: user, text: Label these reviews.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, category: baseline, gate: null}
      - id: cold-start
        append_messages: [{role: assistant, text: Ten are done.}, {role: user, text: Ten more.}]
        scores: {small: 0.9, large: 0.1}
        outcome: progress
        expected:
          <<: *suppressed
          model: large
          category: hold
          gate: {<<: *cold, origin: downgrade, window_count: 0, attributable_count: 0, missing_count: 0,
                 regression_streak: 0, recovery_streak: 0, switches_in_window: 0}
      # An escalation, and the sum is 1.
      - id: equal-quality
        append_messages: [{role: assistant, text: Done.}, {role: user, text: Ten more.}]
        scores: {large: 0.1, peer: 0.9}
        expected:
          <<: *suppressed
          model: large
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 0}
      - id: unrated-target
        append_messages: [{role: assistant, text: Done.}, {role: user, text: Another ten.}]
        scores: {large: 0.1, unrated: 0.9}
        expected:
          <<: *suppressed
          model: large
          category: hold
          gate: {<<: *unproven, origin: escalation, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 0}
      - id: quality-zero-is-a-rating
        append_messages: [{role: assistant, text: Done.}, {role: user, text: The easy ones.}]
        scores: {large: 0.1, tiny: 0.9}
        outcome: no_progress
        expected:
          <<: *switches
          model: tiny
          category: opportunity
          gate: {<<: *proven, origin: downgrade, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 0, recovery_streak: 1, switches_in_window: 0}
      - id: sum-is-zero
        append_messages: [{role: assistant, text: I mixed them up.}, {role: user, text: Redo them.}]
        scores: {tiny: 0.1, unrated: 0.9}
        expected:
          <<: *switches
          model: unrated
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 2, attributable_count: 2, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 1}

  - id: gate-unrated-owner-escalates
    description: A move away from a model without a quality is an escalation, even to the lowest one.
    progress_gate: {mode: enforce, calibration_id: example@1, min_window_outcomes: 1, min_consecutive_regressions: 1,
                    min_consecutive_recoveries: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Tag these photos.}]
        scores: {unrated: 0.9, tiny: 0.1}
        outcome: no_progress
        expected: {<<: *opens, model: unrated, category: baseline, gate: null}
      - id: escalates
        append_messages: [{role: assistant, text: I found no tags.}, {role: user, text: Try again.}]
        scores: {unrated: 0.1, tiny: 0.9}
        expected:
          <<: *switches
          model: tiny
          category: opportunity
          gate: {<<: *proven, origin: escalation, window_count: 1, attributable_count: 1, missing_count: 0,
                 regression_streak: 1, recovery_streak: 0, switches_in_window: 0}
