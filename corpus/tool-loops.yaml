# yaml-language-server: $schema=../schemas/corpus.schema.json
# A tool exchange stays on the model that began it, whatever the scores, and the lock ends with the exchange.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
requires: [first-request, active-tool-call, tool-result, tool-followup, tool-release]
models:
  small: {}
  large: {}
scenarios:
  - id: tool-loop-and-release
    description: Each of the three shapes of a tool loop holds the owner, until the assistant answers in words.
    steps:
      - id: start
        append_messages: [{role: user, text: Run the tests.}]
        scores: {small: 0.9, large: 0.1}
        coverage: [first-request]
        expected:
          <<: &opens
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
          rule: no_owner
          model: small
          previous_model: ""
          category: baseline
      - id: call-is-open
        append_messages: [{role: assistant, text: pytest, tool_call_id: c1}]
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
          rule: bound_lock
          model: small
          previous_model: small
          category: blocked
      - id: result-arrives
        append_messages: [{role: tool, text: 3 failed, tool_call_id: c1}]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small, category: blocked}
      - id: user-follows-the-result
        append_messages: [{role: user, text: Skip the slow ones.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small, category: blocked}
      # A lock reads hold_current even when the owner is the proposal.
      - id: proposal-agrees
        append_messages:
          - {role: assistant, text: pytest -m fast, tool_call_id: c2}
          - {role: tool, text: 1 failed, tool_call_id: c2}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *locked, model: small, category: blocked}
      - id: release
        append_messages: [{role: assistant, text: One test fails.}, {role: user, text: Find out why.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected:
          <<: &switches
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
          rule: best_score
          model: large
          previous_model: small
          category: opportunity
      - id: next-loop-holds-the-new-owner
        append_messages:
          - {role: assistant, text: cat test_cart.py, tool_call_id: c3}
          - {role: tool, text: assert total == 12, tool_call_id: c3}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *locked, model: large, previous_model: large, category: blocked}
      - id: an-answer-alone-releases
        append_messages: [{role: assistant, text: The total leaves out the tax.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *switches, model: small, category: opportunity}

  - id: instructions-inside-a-tool-loop
    description: System and developer messages neither end a tool loop nor hide one.
    steps:
      - id: instructions-alone-are-no-loop
        append_messages: [{role: system, text: You maintain the build.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: system-after-call
        append_messages:
          - {role: user, text: Build it.}
          - {role: assistant, text: make, tool_call_id: c1}
          - {role: system, text: Be brief.}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, category: blocked}
      - id: developer-after-result
        append_messages:
          - {role: tool, text: Link error, tool_call_id: c1}
          - {role: developer, text: Do not edit vendor code.}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, category: blocked}
      # Without the instructions, this user message comes directly after the result.
      - id: user-after-instructions
        append_messages: [{role: system, text: Ten minutes remain.}, {role: user, text: Try a clean build.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, category: blocked}
      - id: second-user-message-releases
        append_messages:
          - {role: user, text: Forget that. Explain the linker flags.}
          - {role: developer, text: Answer in prose.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {<<: *switches, model: large, category: opportunity}
