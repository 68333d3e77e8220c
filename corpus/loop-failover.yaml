# yaml-language-server: $schema=../schemas/corpus.schema.json
# The ways out of a tool loop whose model is excluded or down, and what is recorded of failures.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Outside a fleet, a backend fails at once, so a slow failure is not tested.
requires: [loop-failover, loop-handoff, timed-out, failed-switch]
models:
  first: {boundary: org, context_window: 32000}
  twin: {boundary: org}
  second: {}
scenarios:
  - id: failover-is-off-by-default
    description: That holds in a v1 corpus. In this one it takes a setting.
    tuning: {loop_failover: reject}
    steps:
      - id: start
        append_messages: &ask [{role: user, text: Review this change.}]
        scores: &first {first: 0.9, second: 0.1}
        expected:
          <<: &opens
            <<: &free
              sampling_allowed: true
              hard_locked: false
              preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
            category: baseline
          model: first
      - id: owner-down
        append_messages: &loop
          - {role: assistant, text: read a.py, tool_call_id: c1}
          - {role: tool, text: pass, tool_call_id: c1}
        candidates: [second, twin]
        expected:
          <<: &rejected
            <<: &bound
              sampling_allowed: false
              hard_locked: true
              preflight_reason: tool_or_protocol_state
            action: reject
            reason: selection_rejected
            category: boundary
            rejected: true
          fell_back_from: [{model: first, failure: unavailable}]
      - id: owner-back
        append_messages: *loop
        proposal: second
        expected:
          <<: &holds {<<: *bound, action: hold_current, reason: tool_or_protocol_state, category: blocked}
          model: first

  - id: failover-to-a-second-key
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: owner-is-preferred
        append_messages: *loop
        proposal: twin
        dispatch: timed_out
        coverage: [timed-out]
        expected: {<<: *holds, model: first, fell_back_from: []}
      - id: retry
        attempts: &timed-out [{model: first, failure: timed_out}]
        proposal: second
        coverage: [loop-failover]
        expected:
          <<: &twin {<<: *bound, action: hold_current, reason: same_state_boundary, category: boundary}
          rule: state_boundary
          model: twin
          fell_back_from: *timed-out
      - id: loop-goes-on
        append_messages: *loop
        proposal: first
        advance_seconds: 60
        expected: {<<: *holds, model: twin}
      - id: no-twin-left
        append_messages: *loop
        candidates: [second]
        expected: *rejected
      - id: released
        append_messages: &more [{role: assistant, text: It looks right.}, {role: user, text: Check the tests too.}]
        proposal: second
        expected:
          <<: &switches {<<: *free, action: allow_switch, reason: switch_allowed, category: opportunity}
          model: second

  - id: failover-to-a-larger-window
    description: A hand-off is allowed, but the twin keeps the state, and comes first.
    tuning: {loop_failover: handoff}
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: fits
        append_messages: *loop
        proposal: second
        history_tokens: 32000
        expected: {<<: *holds, model: first}
      - id: outgrown
        append_messages: *loop
        proposal: second
        history_tokens: 32001
        expected: {<<: *twin, model: twin, fell_back_from: [{model: first, failure: context}]}

  - id: handoff-of-a-loop
    tuning: {loop_failover: handoff}
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: held-by-a-server
        append_messages: *loop
        candidates: [second]
        previous_response_id: r1
        expected: *rejected
      - id: handed-off
        append_messages: *loop
        candidates: [second]
        coverage: [loop-handoff]
        expected:
          <<: &handed
            <<: *bound
            hard_locked: false
            action: allow_switch
            reason: loop_handoff
            category: boundary
          rule: loop_handoff
          model: second
      - id: loop-goes-on
        append_messages: *loop
        proposal: first
        expected: {<<: *holds, model: second}

  - id: handoff-of-a-body
    description: The issuer's reasoning stays behind. A running call or an unknown block cannot be moved.
    tuning: {loop_failover: handoff}
    steps:
      - id: start
        scores: *first
        request:
          api: anthropic-messages
          body:
            messages:
              - &question {role: user, content: Run the tests.}
        expected: {<<: *opens, model: first}
      - id: running
        candidates: [second]
        request:
          api: anthropic-messages
          body:
            messages:
              - *question
              - &thinking-call
                role: assistant
                content:
                  - {type: thinking, thinking: First pytest., signature: c2ln}
                  - {type: tool_use, id: c1, name: pytest, input: {}}
              - role: user
                content:
                  - type: tool_result
                    tool_use_id: c1
                    content: pass
                    status: running
        expected: *rejected
      - id: unknown-block
        candidates: [second]
        request:
          api: anthropic-messages
          body:
            messages:
              - *question
              - *thinking-call
              - role: user
                content:
                  - {type: tool_result, tool_use_id: c1, content: pass}
                  - {type: hologram}
        expected: *rejected
      - id: handed-off
        candidates: [second]
        request:
          api: anthropic-messages
          body:
            messages:
              - *question
              - *thinking-call
              - {role: user, content: [{type: tool_result, tool_use_id: c1, content: pass}]}
        expected: {<<: *handed, model: second, stripped: 1}

  - id: a-failed-model-cools-down
    description: For a minute, the conversation does not go back to the model that failed it.
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: switch-fails
        append_messages: *more
        scores: &second {first: 0.1, second: 0.9}
        dispatch: failed
        coverage: [failed-switch]
        expected: {<<: *switches, model: second}
      - id: retry
        attempts: &failed [{model: second, failure: failed}]
        scores: *second
        expected:
          <<: &stays {<<: *free, action: allow_switch, reason: switch_margin_not_met, category: hold}
          model: first
          fell_back_from: *failed
      - id: cooling
        append_messages: *more
        scores: *second
        advance_seconds: 59
        expected: {<<: *stays, model: first, fell_back_from: [{model: second, failure: cooling_down}]}
      - id: another-conversation
        conversation: other
        append_messages: *ask
        scores: *second
        expected: {<<: *opens, model: second}
      - id: cooled
        append_messages: *more
        scores: *second
        advance_seconds: 1
        expected: {<<: *switches, model: second}

  - id: a-cooling-model-is-the-last-resort
    steps:
      - id: all-failed
        append_messages: *ask
        candidates: [second]
        attempts: *failed
        expected:
          <<:
            <<: *free
            hard_locked: true
            action: reject
            reason: no_eligible_model
            rejected: true
          rule: no_eligible_model
          category: baseline
      - id: retry
        attempts: *failed
        scores: *second
        expected: {<<: *opens, model: first}
      - id: only-one-left
        append_messages: *more
        candidates: [second]
        expected:
          <<:
            <<: *free
            action: allow_switch
            reason: previous_model_not_in_candidates
            category: boundary
          model: second

  - id: a-cancelled-attempt-blames-nobody
    steps:
      - id: again
        append_messages: *ask
        scores: *second
        attempts: &cancelled [{model: second, failure: cancelled}]
        expected: {<<: *opens, model: second, fell_back_from: *cancelled}

  - id: a-lock-against-the-gate-warns
    progress_gate:
      calibration_id: example@1
      mode: enforce
      min_window_outcomes: 1
      min_consecutive_regressions: 1
      min_consecutive_recoveries: 1
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        outcome: progress
        expected: {<<: *opens, model: first}
      - id: going-well
        append_messages: *loop
        scores: *second
        outcome: regression
        expected: {<<: *holds, model: first, warned: false}
      - id: going-badly
        append_messages: *loop
        scores: *second
        expected: {<<: *holds, model: first, warned: true}
      - id: nothing-better
        append_messages: *loop
        scores: *first
        expected: {<<: *holds, model: first, warned: false}
      - id: released
        append_messages: *more
        scores: *second
        expected: {<<: *switches, model: second, warned: false}
