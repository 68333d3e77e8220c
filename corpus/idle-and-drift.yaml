# yaml-language-server: $schema=../schemas/corpus.schema.json
# After a pause, or when the decision name changes, raw scores are compared. Neither releases a bound turn.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Outside a fleet, a backend fails at once, so a slow failure is not tested.
models:
  small: {}
  large: {}
scenarios:
  - id: idle-timeout
    description: The default timeout is 300 seconds from the last commit.
    steps:
      - id: start
        append_messages: [{role: user, text: Draft an agenda.}]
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
      # 299 < 300
      - id: one-second-short
        advance_seconds: 299
        append_messages: [{role: assistant, text: Here it is.}, {role: user, text: Add a break.}]
        scores: {small: 0.5, large: 0.52}
        expected:
          <<: &stays
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: switch_margin_not_met
          model: small
          category: hold
      # 598 seconds since the start, but 299 since the last turn.
      - id: each-turn-restarts-the-clock
        advance_seconds: 299
        append_messages: [{role: assistant, text: Added.}, {role: user, text: Move it later.}]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *stays, model: small, category: hold}
      # 300 >= 300, and any raw lead wins.
      - id: at-the-timeout
        advance_seconds: 300
        append_messages: [{role: assistant, text: Moved.}, {role: user, text: Write the invitation.}]
        scores: {small: 0.5, large: 0.500000001}
        expected:
          <<: &resets
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: idle_reset
          model: large
          category: opportunity
      # Raw scores are rounded too. The reason is idle_reset even though the owner stays.
      - id: owner-wins-a-raw-tie-if-earlier
        advance_seconds: 300
        append_messages: [{role: assistant, text: Here it is.}, {role: user, text: Send it.}]
        scores: {large: 0.5, small: 0.5000000004}
        expected: {<<: *resets, model: large, category: hold}
      - id: rival-wins-a-raw-tie-if-earlier
        advance_seconds: 300
        append_messages: [{role: assistant, text: Sent.}, {role: user, text: "Who replied?"}]
        scores: {small: 0.5, large: 0.5}
        expected: {<<: *resets, model: small, category: opportunity}
      - id: excluded-owner-keeps-its-reason
        advance_seconds: 300
        append_messages: [{role: assistant, text: Five people.}, {role: user, text: Read their slides.}]
        scores: {large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: previous_model_not_in_candidates
          model: large
          category: boundary

  - id: idle-timeout-is-tunable
    description: A timeout of one second is a timeout like any other.
    tuning: {idle_timeout_seconds: 1}
    steps:
      - id: start
        append_messages: [{role: user, text: Spell necessary.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: half-a-second
        advance_seconds: 0.5
        append_messages: [{role: assistant, text: One c and two s.}, {role: user, text: "Its origin?"}]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *stays, model: small, category: hold}
      - id: one-second
        advance_seconds: 1
        append_messages: [{role: assistant, text: Latin.}, {role: user, text: Trace it further.}]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *resets, model: large, category: opportunity}

  - id: idle-timeout-zero-is-off
    description: With a timeout of 0 a conversation is never idle.
    tuning: {idle_timeout_seconds: 0}
    steps:
      - id: start
        append_messages: [{role: user, text: Track my reading.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: an-hour-later
        advance_seconds: 3600
        append_messages: [{role: assistant, text: Ready.}, {role: user, text: I finished chapter one.}]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *stays, model: small, category: hold}
      - id: release
        append_messages: [{role: assistant, text: Noted.}, {role: user, text: Critique its argument.}]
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

  - id: decision-drift
    description: Drift needs a stored name and a current one that differ. Each commit replaces the stored name.
    steps:
      - id: start
        append_messages: [{role: user, text: Hello.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: no-stored-name
        decision: chat
        append_messages: [{role: assistant, text: Hello.}, {role: user, text: "How are you?"}]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *stays, model: small, category: hold}
      - id: same-name
        decision: chat
        append_messages: [{role: assistant, text: Well.}, {role: user, text: "Any tips for today?"}]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *stays, model: small, category: hold}
      - id: no-current-name
        append_messages: [{role: assistant, text: Take a walk.}, {role: user, text: Thanks.}]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *stays, model: small, category: hold}
      - id: stored-name-was-cleared
        decision: code
        append_messages: [{role: assistant, text: Any time.}, {role: user, text: Write a script.}]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *stays, model: small, category: hold}
      - id: drift
        decision: maths
        append_messages: [{role: assistant, text: Here it is.}, {role: user, text: Prove that it halts.}]
        scores: {small: 0.5, large: 0.500000001}
        expected: {<<: *switches, model: large, category: opportunity}
      - id: new-name-is-stored
        decision: maths
        append_messages: [{role: assistant, text: It halts.}, {role: user, text: State the bound.}]
        scores: {small: 0.52, large: 0.5}
        expected: {<<: *stays, model: large, category: hold}
      - id: drift-back
        decision: code
        append_messages: [{role: assistant, text: It is linear.}, {role: user, text: Tidy the script.}]
        scores: {small: 0.52, large: 0.5}
        expected: {<<: *switches, model: small, category: opportunity}

  - id: locks-outlast-idle-and-drift
    description: A bound turn keeps its own reason, and is rejected rather than moved.
    steps:
      - id: start
        decision: data
        append_messages: [{role: user, text: Run the long export.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: slow-tool
        advance_seconds: 600
        decision: data
        append_messages:
          - {role: assistant, text: export all, tool_call_id: c1}
          - {role: tool, text: done, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
          model: small
          category: blocked
      - id: drift-in-the-loop
        decision: charts
        append_messages:
          - {role: assistant, text: plot totals, tool_call_id: c2}
          - {role: tool, text: chart.png, tool_call_id: c2}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, category: blocked}
      - id: drift-and-owner-excluded
        decision: vision
        append_messages:
          - {role: assistant, text: open chart.png, tool_call_id: c3}
          - {role: tool, text: 1 image, tool_call_id: c3}
        scores: {large: 0.9}
        expected:
          <<: &rejected
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: reject
            reason: selection_rejected
          rejected: true
          category: boundary
      - id: idle-and-owner-excluded
        advance_seconds: 600
        append_messages: [{role: user, text: Try again.}]
        scores: {large: 0.9}
        expected: {<<: *rejected, rejected: true, category: boundary}
      # The rejected turns did not restart the clock.
      - id: release
        append_messages: [{role: assistant, text: The export is plotted.}, {role: user, text: Interpret it.}]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *resets, model: large, category: opportunity}
