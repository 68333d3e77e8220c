# yaml-language-server: $schema=../schemas/corpus.schema.json
# The policy never serves a model outside the candidates: it moves a free conversation, and rejects a bound one.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Constraints are given, so how a router learns a tenant's rights or judges a prompt's safety is not tested.
requires: [candidate-boundary]
models:
  small: {}
  medium: {}
  large: {}
scenarios:
  - id: excluded-owner-is-replaced
    description: The proposal replaces an excluded owner, with no margin, minimum turns or comparison of scores.
    tuning: {min_turns_before_switch: 5}
    steps:
      # A first request also goes to the proposal, not to the top score.
      - id: start
        append_messages: [{role: user, text: Summarize this memo.}]
        scores: {small: 0.4, large: 0.6}
        proposal: small
        expected:
          <<: &opens
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
          model: small
          category: baseline
      - id: owner-excluded
        append_messages: [{role: assistant, text: It asks for a budget.}, {role: user, text: Read the attached scan.}]
        scores: {medium: 0.2, large: 0.9}
        proposal: medium
        coverage: [candidate-boundary]
        expected:
          <<: &replaced
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: previous_model_not_in_candidates
          model: medium
          previous_model: small
          category: boundary

  - id: excluded-owner-in-a-tool-loop
    description: A rejected turn commits nothing, so the loop resumes when its owner is back.
    steps:
      - id: start
        append_messages: [{role: user, text: Look up the invoice.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: owner-excluded
        append_messages:
          - {role: assistant, text: find invoice 88, tool_call_id: c1}
          - {role: tool, text: unpaid, tool_call_id: c1}
        scores: {medium: 0.5, large: 0.9}
        expected:
          <<: &rejected
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: reject
            reason: selection_rejected
          rejected: true
          previous_model: small
          category: boundary
      - id: owner-is-back
        append_messages: [{role: user, text: Try again.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: tool_or_protocol_state
          model: small
          previous_model: small
          category: blocked
      - id: provider-state-is-rejected-too
        append_messages: [{role: assistant, text: It is unpaid.}, {role: user, text: "Since when?"}]
        previous_response_id: resp_2
        scores: {large: 0.9}
        expected: {<<: *rejected, rejected: true, category: boundary}
      - id: release
        append_messages: [{role: user, text: "Start over. When was invoice 88 due?"}]
        scores: {large: 0.9}
        expected: {<<: *replaced, model: large, previous_model: small, category: boundary}
