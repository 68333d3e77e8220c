# yaml-language-server: $schema=../schemas/corpus.schema.json
# observe and bypass always serve the proposal, and commit it. Only observe reports the lock that apply would have used.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - At most one model serves each turn, so shadow execution is not tested.
requires: [observe, bypass]
models:
  small: {}
  large: {}
scenarios:
  - id: observe-reports-locks-without-holding
    description: Observe flags a tool lock, never rejects, and hands the model that served to a later apply.
    mode: observe
    steps:
      - id: no-owner-no-lock
        append_messages: [{role: user, text: Carry on with the deploy.}]
        previous_response_id: resp_0
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &observed
            sampling_allowed: true
            hard_locked: false
            preflight_reason: observe_only
            action: observe
            reason: observe_only
          rule: observe
          model: small
          category: observe
      - id: would-have-locked
        append_messages:
          - {role: assistant, text: deploy staging, tool_call_id: c1}
          - {role: tool, text: done, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        coverage: [observe]
        expected:
          <<: &observed-lock
            sampling_allowed: true
            hard_locked: true
            preflight_reason: observe_only
            action: observe
            reason: observe_only
          model: large
          previous_model: small
          category: observe
      - id: would-have-rejected
        append_messages:
          - {role: assistant, text: smoke test, tool_call_id: c2}
          - {role: tool, text: ok, tool_call_id: c2}
        scores: {small: 0.9}
        expected: {<<: *observed, model: small, previous_model: large, category: observe}
      - id: would-have-stayed-on-margin
        append_messages: [{role: assistant, text: Staging is live.}, {role: user, text: Check the logs.}]
        cache_warmth: 0.9
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *observed, model: large, category: observe}
      - id: apply-holds-what-served
        mode: apply
        append_messages:
          - {role: assistant, text: tail app.log, tool_call_id: c3}
          - {role: tool, text: no errors, tool_call_id: c3}
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
          model: large
          category: blocked
      - id: release
        mode: apply
        append_messages: [{role: assistant, text: The logs are clean.}, {role: user, text: Post an update.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &switches
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
          model: small
          category: opportunity

  - id: observe-reports-minimum-turns
    description: Observe flags the minimum-turns lock too, and does not try a rescue that would lift it.
    mode: observe
    tuning: {min_turns_before_switch: 2}
    steps:
      - id: start
        append_messages: [{role: user, text: Parse this date.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *observed, model: small, category: observe}
      - id: one-turn-of-two
        append_messages: [{role: assistant, text: It is 3 April.}, {role: user, text: No. Try again.}]
        experience: {small: {failed: 2}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *observed-lock, model: large, category: observe}
      - id: two-turns-of-two
        append_messages: [{role: assistant, text: It is 4 March.}, {role: user, text: Thanks.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *observed, model: small, category: observe}

  - id: observe-in-session-scope
    description: Observe flags neither the session's own hold nor a holder that differs from the owner.
    scope: session
    mode: observe
    steps:
      - id: start
        append_messages: [{role: user, text: Index the repository.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *observed, model: small, category: observe}
      - id: session-would-have-held
        append_messages:
          - {role: assistant, text: ls, tool_call_id: c1}
          - {role: tool, text: src tests, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *observed, model: large, category: observe}
      - id: idle-session-would-have-locked
        advance_seconds: 300
        append_messages:
          - {role: assistant, text: ctags -R, tool_call_id: c2}
          - {role: tool, text: done, tool_call_id: c2}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *observed-lock, model: small, category: observe}
      - id: another-conversation-moves-the-session
        conversation: side
        append_messages: [{role: user, text: Explain the layout.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *observed, model: large, category: observe}
      - id: holder-would-have-served
        advance_seconds: 300
        append_messages:
          - {role: assistant, text: wc -l tags, tool_call_id: c3}
          - {role: tool, text: 900 lines, tool_call_id: c3}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *observed, model: large, category: observe}

  - id: bypass-turns-protection-off
    description: Bypass moves even a tool loop, reports no lock, and still commits.
    mode: bypass
    steps:
      - id: start
        append_messages: [{role: user, text: Rotate the logs.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &bypassed
            sampling_allowed: false
            hard_locked: false
            preflight_reason: decision_bypass
            action: bypass
            reason: decision_bypass
          rule: bypass
          model: small
          category: bypass
      - id: moves-a-tool-loop
        append_messages:
          - {role: assistant, text: logrotate, tool_call_id: c1}
          - {role: tool, text: done, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        coverage: [bypass]
        expected: {<<: *bypassed, model: large, previous_model: small, category: bypass}
      - id: never-rejects
        append_messages:
          - {role: assistant, text: df -h, tool_call_id: c2}
          - {role: tool, text: 40% used, tool_call_id: c2}
        scores: {small: 0.9}
        expected: {<<: *bypassed, model: small, previous_model: large, category: bypass}
      - id: apply-holds-what-served
        mode: apply
        append_messages:
          - {role: assistant, text: du -sh logs, tool_call_id: c3}
          - {role: tool, text: 2 GB, tool_call_id: c3}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, category: blocked}
      - id: release
        mode: apply
        append_messages: [{role: assistant, text: The logs take 2 GB.}, {role: user, text: Plan their retention.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *switches, model: large, category: opportunity}

  - id: other-modes-write-under-the-full-key
    description: Observed and bypassed turns belong to their own conversation, not to the whole session.
    steps:
      - id: observed
        conversation: poem
        mode: observe
        append_messages: [{role: user, text: Write a haiku.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *observed, model: large, category: observe}
      - id: bypassed
        conversation: joke
        mode: bypass
        append_messages: [{role: user, text: Tell a joke.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *bypassed, model: large, previous_model: "", category: bypass}
      - id: main-is-new
        append_messages: [{role: user, text: Sort this list.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: new_conversation
          model: small
          previous_model: ""
          category: baseline
