# yaml-language-server: $schema=../schemas/corpus.schema.json
# In session scope one model serves every conversation, until it is excluded, idle or rescued. A bound conversation
# keeps its own holder when the session moves.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Outside a fleet, steps run one at a time through one router, so races between replicas are not tested.
requires: [first-request, session-continuity]
models:
  small: {}
  large: {}
scenarios:
  - id: session-keeps-its-owner
    description: Scores, a new conversation and a new decision name do not move a session. The idle timeout does.
    scope: session
    steps:
      - id: start
        decision: chat
        append_messages: [{role: user, text: Say hello to the team.}]
        scores: {small: 0.9, large: 0.1}
        coverage: [first-request]
        expected:
          <<: &opens-session
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_session
          model: small
          category: baseline
      - id: new-conversation-and-decision
        conversation: proof
        decision: maths
        append_messages: [{role: user, text: Prove this lemma.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [session-continuity]
        expected:
          <<: &protected
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: session_scope_protect
          model: small
          previous_model: small
          category: hold
      - id: proposal-agrees
        append_messages: [{role: assistant, text: Hello all.}, {role: user, text: Add a smile.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &protected-agrees
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: session_scope_protect
          model: small
          category: hold
      # The session's hold comes before the tool lock, so this is no hard lock. Sampling is still off.
      - id: tool-loop
        append_messages:
          - {role: assistant, text: post message, tool_call_id: c1}
          - {role: tool, text: sent, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &protected-bound
            sampling_allowed: false
            hard_locked: false
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: session_scope_protect
          model: small
          category: blocked
      - id: bound-without-a-holder
        conversation: draft
        append_messages: [{role: user, text: Continue the draft.}]
        previous_response_id: resp_1
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *protected-bound, model: small, category: blocked}
      # Idle, the session's hold is gone and the tool lock shows.
      - id: idle-tool-loop
        advance_seconds: 300
        append_messages:
          - {role: assistant, text: read replies, tool_call_id: c2}
          - {role: tool, text: none, tool_call_id: c2}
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
      - id: one-second-short-of-idle
        advance_seconds: 299
        append_messages: [{role: assistant, text: Nobody replied.}, {role: user, text: Plan the quarter.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *protected, model: small, category: hold}
      - id: release
        advance_seconds: 300
        append_messages: [{role: assistant, text: Here is an outline.}, {role: user, text: Fill it in.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: idle_reset
          model: large
          category: opportunity

  - id: session-moves-under-an-open-tool-loop
    description: >-
      One conversation's switch does not move another's tool loop, and that loop does not move the session back.
    scope: session
    steps:
      - id: start
        append_messages: [{role: user, text: Run the backup.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens-session, model: small, category: baseline}
      - id: owner-excluded-elsewhere
        conversation: image
        append_messages: [{role: user, text: Describe this image.}]
        scores: {large: 0.9}
        expected:
          <<: &replaced
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: previous_model_not_in_candidates
          model: large
          previous_model: small
          category: boundary
      - id: loop-keeps-its-holder
        append_messages:
          - {role: assistant, text: backup db, tool_call_id: c1}
          - {role: tool, text: done, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, rule: holder_lock, model: small, previous_model: small, category: blocked}
      - id: session-stays-moved
        conversation: image
        append_messages: [{role: assistant, text: A bar chart.}, {role: user, text: Read the labels.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *protected, model: large, previous_model: large, category: hold}
      - id: holder-excluded
        append_messages:
          - {role: assistant, text: verify backup, tool_call_id: c2}
          - {role: tool, text: ok, tool_call_id: c2}
        scores: {large: 0.9}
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
      - id: provider-state-keeps-the-holder-too
        append_messages: [{role: assistant, text: The backup is sound.}, {role: user, text: "Where is it?"}]
        previous_response_id: resp_2
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, previous_model: small, category: blocked}
      - id: release-to-the-owner
        append_messages: [{role: assistant, text: In cold storage.}, {role: user, text: Plan a restore drill.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *protected-agrees, model: large, previous_model: large, category: hold}
      - id: next-loop-is-on-the-owner
        append_messages:
          - {role: assistant, text: list snapshots, tool_call_id: c3}
          - {role: tool, text: 7 found, tool_call_id: c3}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *protected-bound, model: large, previous_model: large, category: blocked}
      - id: owner-excluded-in-a-loop
        append_messages:
          - {role: assistant, text: restore latest, tool_call_id: c4}
          - {role: tool, text: done, tool_call_id: c4}
        scores: {small: 0.9}
        expected: {<<: *rejected, rejected: true, previous_model: large, category: boundary}
      - id: release
        append_messages: [{role: assistant, text: The drill passed.}, {role: user, text: Log it.}]
        scores: {small: 0.9}
        expected: {<<: *replaced, model: small, category: boundary}
