# yaml-language-server: $schema=../schemas/corpus.schema.json
# A record is gone when unseen for over 24 hours, and its lock goes with it. unknown_owner says what a bound request
# gets then.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - No scenario fills the store, so eviction at the store's capacity is not tested.
  - Outside a fleet, steps run one at a time through one router, so races between replicas are not tested.
models:
  small: {}
  large: {}
scenarios:
  - id: record-expires-after-a-day
    description: By default a bound request whose owner is forgotten goes to the proposal.
    steps:
      - id: start
        append_messages: [{role: user, text: Train the model overnight.}]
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
      # 86400 seconds is not over 24 hours.
      - id: exactly-a-day
        advance_seconds: 86400
        append_messages:
          - {role: assistant, text: train, tool_call_id: c1}
          - {role: tool, text: epoch 1 done, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
          model: small
          previous_model: small
          category: blocked
      - id: each-commit-renews-it
        advance_seconds: 86400
        append_messages:
          - {role: assistant, text: train, tool_call_id: c2}
          - {role: tool, text: epoch 2 done, tool_call_id: c2}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, category: blocked}
      - id: a-day-and-a-second
        advance_seconds: 86401
        append_messages:
          - {role: assistant, text: train, tool_call_id: c3}
          - {role: tool, text: epoch 3 done, tool_call_id: c3}
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: tool_or_protocol_state
          action: establish_baseline
          reason: new_conversation
          model: large
          previous_model: ""
          category: baseline

  - id: unknown-owner-is-rejected
    description: Under reject, a bound request without an owner is refused until the conversation is free again.
    tuning: {unknown_owner: reject}
    steps:
      - id: history-cut-to-a-result
        append_messages: [{role: tool, text: 42 rows, tool_call_id: c1}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &rejected
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: reject
            reason: selection_rejected
          rejected: true
          previous_model: ""
          category: baseline
      - id: follow-up-to-that-result
        append_messages: [{role: user, text: Show the first row.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *rejected, rejected: true, previous_model: "", category: baseline}
      - id: free-request
        append_messages: [{role: user, text: Start over and count the rows.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, previous_model: "", category: baseline}
      - id: known-owner
        append_messages: [{role: user, text: "And the columns?"}]
        previous_response_id: resp_1
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, category: blocked}
      - id: forgotten-owner
        advance_seconds: 86401
        append_messages: [{role: user, text: "And the indexes?"}]
        previous_response_id: resp_2
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *rejected, rejected: true, previous_model: "", category: baseline}
      - id: observe-never-rejects
        conversation: trial
        mode: observe
        append_messages: [{role: user, text: Just a trial.}]
        previous_response_id: resp_2
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: observe_only
          action: observe
          reason: observe_only
          model: large
          category: observe
      - id: release
        append_messages: [{role: user, text: Describe the table from scratch.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, previous_model: "", category: baseline}

  - id: rejection-does-not-renew-a-record
    description: Only a commit counts as being seen.
    steps:
      - id: start
        append_messages: [{role: user, text: Watch the queue.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: rejected-after-a-day
        advance_seconds: 86400
        append_messages:
          - {role: assistant, text: poll queue, tool_call_id: c1}
          - {role: tool, text: empty, tool_call_id: c1}
        scores: {large: 0.9}
        expected: {<<: *rejected, rejected: true, previous_model: small, category: boundary}
      - id: gone-a-second-later
        advance_seconds: 1
        append_messages: [{role: assistant, text: The queue is empty.}, {role: user, text: Stop watching.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, previous_model: "", category: baseline}
