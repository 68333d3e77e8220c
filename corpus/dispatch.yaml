# yaml-language-server: $schema=../schemas/corpus.schema.json
# A decision is remembered only once the backend accepts its request, and a late commit never undoes a newer one.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Outside a fleet, a backend fails at once, so a slow failure is not tested.
  - Outside a fleet, steps run one at a time through one router, so races between replicas are not tested.
models:
  small: {}
  large: {}
scenarios:
  - id: only-accepted-turns-count
    description: With no assistant messages, only commits count towards the minimum of two turns.
    tuning: {min_turns_before_switch: 2}
    steps:
      - id: start
        append_messages: [&hello {role: user, text: Fix the build.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &opens
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
            category: baseline
          model: small
      - id: cancelled
        append_messages: [&again {role: user, text: Try again.}]
        scores: {small: 0.1, large: 0.9}
        dispatch: cancelled
        expected:
          <<: &too-early
            sampling_allowed: true
            hard_locked: true
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: hard_lock=min_turns
            category: hold
          model: small
      - id: failed
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        dispatch: failed
        expected: {<<: *too-early, model: small}
      - id: accepted
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *too-early, model: small}
      - id: release
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &moves
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
            category: opportunity
          model: large

  - id: pending-turn-owns-nothing
    description: A pending turn takes ownership only when it is settled as ok, and under its own agent's key.
    steps:
      - id: start
        append_messages: [*hello]
        scores: {small: 0.9, large: 0.1}
        dispatch: pending
        expected: {<<: *opens, model: small}
      - id: agent-starts
        agent: tester
        append_messages: [*hello]
        scores: {small: 0.1, large: 0.9}
        dispatch: pending
        expected: {<<: *opens, model: large}
      - id: agent-accepted
        kind: settle
        step: agent-starts
        dispatch: ok
        expected: {owner: large}
      - id: start-cancelled
        kind: settle
        step: start
        dispatch: cancelled
        expected: {owner: ""}

  - id: late-commit-counts-its-turn
    description: The late commit leaves the owner alone, but without it the release would come a turn later.
    tuning: {min_turns_before_switch: 3}
    steps:
      - id: slow
        append_messages: [*hello]
        scores: {small: 0.9, large: 0.1}
        dispatch: pending
        expected: {<<: *opens, model: small}
      # The clock stands still, so only the order of deciding tells the two apart.
      - id: fast
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, previous_model: ""}
      - id: slow-accepted
        kind: settle
        step: slow
        dispatch: ok
        expected: {owner: large}
      - id: two-turns
        append_messages: [*again]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *too-early, model: large}
      - id: three-turns
        append_messages: [*again]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *moves, model: small}

  - id: late-commit-in-session-scope
    description: A late commit sets its conversation's holder, unless that is newer too, and never the owner.
    scope: session
    steps:
      - id: slow
        append_messages: [*hello]
        scores: {small: 0.9, large: 0.1}
        dispatch: pending
        expected:
          <<: &opens-session
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_session
            category: baseline
          model: small
      - id: slow-elsewhere
        conversation: other
        append_messages: [*hello]
        scores: {small: 0.9, large: 0.1}
        dispatch: pending
        expected: {<<: *opens-session, model: small}
      - id: fast-elsewhere
        conversation: other
        advance_seconds: 1
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens-session, model: large}
      - id: slow-accepted
        kind: settle
        step: slow
        dispatch: ok
        expected: {owner: large}
      - id: slow-elsewhere-accepted
        kind: settle
        step: slow-elsewhere
        dispatch: ok
        expected: {owner: large}
      - id: late-holder-keeps-its-loop
        append_messages:
          - &call {role: assistant, text: make, tool_call_id: c1}
          - &result {role: tool, text: ok, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: tool_or_protocol_state
          category: blocked
          model: small
      # The holder is the owner, so the session's hold decides. Had small become the holder, its lock would.
      - id: newer-holder-keeps-its-loop
        conversation: other
        append_messages: [*call, *result]
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-result]
        expected:
          <<: &protected
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: session_scope_protect
            category: hold
          model: large
          sampling_allowed: false
          preflight_reason: tool_or_protocol_state
          category: blocked
      - id: back-to-the-owner
        append_messages: [&done {role: assistant, text: It is fixed.}, &more {role: user, text: Now speed it up.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *protected, model: large}
      - id: release
        conversation: other
        advance_seconds: 300
        append_messages: [*done, *more]
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: idle_reset
          category: opportunity
          model: small

  - id: outcome-needs-a-commit
    description: The gate hears nothing of a failed turn, and of a pending one only once it is accepted.
    progress_gate:
      mode: enforce
      calibration_id: dispatch@1
      min_window_outcomes: 1
      min_consecutive_regressions: 1
      min_consecutive_recoveries: 1
    steps:
      - id: start
        append_messages: [*hello]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: failed
        append_messages: [*again]
        scores: {small: 0.9, large: 0.1}
        dispatch: failed
        outcome: regression
        expected:
          <<: &agrees
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_margin_not_met
            category: hold
          model: small
      - id: pending
        append_messages: [*again]
        scores: {small: 0.9, large: 0.1}
        dispatch: pending
        outcome: regression
        expected: {<<: *agrees, model: small}
      - id: no-evidence
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: hold_current
          reason: progress_gate_suppressed
          category: hold
          model: small
          gate: {decision: suppress, reason: cold_start, window_count: 0}
      - id: accepted
        kind: settle
        step: pending
        dispatch: ok
        expected: {owner: small}
      - id: one-regression
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large, gate: {decision: switch, window_count: 1}}
