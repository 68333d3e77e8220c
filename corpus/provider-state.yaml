# yaml-language-server: $schema=../schemas/corpus.schema.json
# A previous response id points at state that only the owner, or a model inside the owner's boundary, can read.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Our own policy is called in one process. Only a gateway target is tested over HTTP.
  - Outside a fleet, live turns go through `Guard`, so `AsyncGuard` meets only what fleets have.
  - No step gives the library bad input, so its refusals are left to the unit tests.
  - No step asserts a receipt or a cost, or replaces a guard as a reload does. Those are left to the unit tests and the soak.
  - No backend's quota runs low, so no step shows placement. That is left to the unit tests and `make placement`.
requires: [provider-bound, provider-release]
models:
  small: {vendor: acme}
  large: {vendor: acme}
  large-eu: {vendor: acme, boundary: large}
  large-us: {vendor: acme, boundary: large}
scenarios:
  - id: provider-state-and-release
    description: A response id holds the owner. A blank one, or none, does not.
    steps:
      - id: start
        append_messages: [{role: user, text: Draft a release note.}]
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
      - id: continues-stored-response
        append_messages: [{role: user, text: Make it shorter.}]
        previous_response_id: resp_1
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
          model: small
          category: blocked
      - id: history-sent-in-full
        append_messages:
          - {role: assistant, text: Version 2 adds search.}
          - {role: user, text: Now write the migration guide.}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-release]
        expected:
          <<: &switches
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
          model: large
          category: opportunity
      - id: holds-the-new-owner
        append_messages: [{role: user, text: Add a title.}]
        previous_response_id: resp_3
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *locked, model: large, category: blocked}
      - id: blank-id-binds-nothing
        append_messages: [{role: assistant, text: Moving to version 2}, {role: user, text: Fix the typos.}]
        previous_response_id: "  "
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *switches, model: small, category: opportunity}

  - id: state-boundary-serves-for-an-excluded-owner
    description: >-
      When the owner is excluded, the best-scored candidate in its boundary serves. A model's boundary is its own name
      unless it declares one.
    tuning: {loop_failover: reject}
    steps:
      - id: start
        append_messages: [{role: user, text: Review this contract.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, category: baseline}
      - id: owner-is-still-a-candidate
        append_messages: [{role: user, text: Check clause 4.}]
        previous_response_id: resp_1
        scores: {large: 0.1, large-eu: 0.9}
        expected: {<<: *locked, model: large, category: blocked}
      # small scores highest but cannot read the state.
      - id: best-in-the-boundary
        append_messages: [{role: user, text: Check clause 5.}]
        previous_response_id: resp_2
        scores: {small: 0.9, large-eu: 0.3, large-us: 0.4}
        expected:
          <<: &same-boundary
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: same_state_boundary
          model: large-us
          previous_model: large
          category: boundary
      - id: tie-goes-to-the-earlier
        append_messages: [{role: user, text: Check clause 6.}]
        previous_response_id: resp_3
        scores: {large-eu: 0.4, large: 0.4}
        expected: {<<: *same-boundary, model: large-eu, previous_model: large-us, category: boundary}
      - id: best-score-serves
        append_messages: [{role: user, text: Check clause 6 again.}]
        previous_response_id: resp_4
        scores: {large-us: 0.2, large: 0.6}
        dispatch: failed
        expected: {<<: *same-boundary, model: large, previous_model: large-eu, category: boundary}
      - id: same-vendor-is-not-enough
        append_messages: [{role: user, text: Check clause 7.}]
        previous_response_id: resp_4
        scores: {small: 0.9}
        expected:
          <<: &rejected
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: reject
            reason: selection_rejected
          rejected: true
          previous_model: large-eu
          category: boundary
      - id: no-exception-in-a-tool-loop
        append_messages:
          - {role: assistant, text: search precedents, tool_call_id: c1}
          - {role: tool, text: 2 cases, tool_call_id: c1}
        previous_response_id: resp_4
        scores: {large-us: 0.9}
        expected: {<<: *rejected, rejected: true, category: boundary}
      - id: release
        append_messages: [{role: assistant, text: Both cases favour you.}, {role: user, text: Sum up.}]
        scores: {small: 0.9, large-eu: 0.1}
        expected: {<<: *switches, model: small, previous_model: large-eu, category: opportunity}

  - id: state-boundary-serves-for-an-excluded-holder
    description: The exception follows the conversation's holder, and leaves the session's owner as it is.
    scope: session
    steps:
      - id: start
        append_messages: [{role: user, text: Plan the data migration.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: new_session
          model: large
          category: baseline
      - id: another-conversation-moves-the-session
        conversation: side
        append_messages: [{role: user, text: Name this branch.}]
        scores: {small: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: previous_model_not_in_candidates
          model: small
          category: boundary
      - id: holder-excluded
        append_messages: [{role: user, text: Add a rollback step.}]
        previous_response_id: resp_1
        scores: {small: 0.9, large-eu: 0.2}
        expected: {<<: *same-boundary, model: large-eu, previous_model: large, category: boundary}
      - id: stand-in-is-the-holder-now
        append_messages: [{role: user, text: Add a dry run.}]
        previous_response_id: resp_2
        scores: {small: 0.9, large: 0.5, large-eu: 0.2}
        expected: {<<: *locked, model: large-eu, previous_model: large-eu, category: blocked}
      - id: release-to-the-owner
        append_messages: [{role: assistant, text: The plan has six steps.}, {role: user, text: List them.}]
        scores: {small: 0.9, large-eu: 0.2}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: session_scope_protect
          model: small
          previous_model: small
          category: hold
