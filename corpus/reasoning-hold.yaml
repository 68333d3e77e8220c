# yaml-language-server: $schema=../schemas/corpus.schema.json
# With `reasoning_state: hold`, a block from the owner's boundary binds the request as server-held state does.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models:
  small: {}
  large: {}
  large-eu: {boundary: large}
scenarios:
  - id: hold-in-each-api
    description: Each kind of block holds until the client leaves it out. Another boundary's block holds nothing.
    tuning: {unknown_reasoning: keep, reasoning_state: hold}
    steps:
      - id: start
        append_messages: [{role: user, text: Fix the build.}]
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
      - id: anthropic-thinking
        request:
          api: anthropic-messages
          body:
            messages:
              - &ask {role: user, content: Fix the build.}
              - &by-small
                role: assistant
                content:
                  - {type: thinking, thinking: Let me see., signature: small-1}
                  - &text {type: text, text: Here is what I found.}
              - &next {role: user, content: Now speed it up.}
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
            category: blocked
          model: small
          stripped: 0
      - id: responses-reasoning
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - {type: reasoning, id: rs_small-2, summary: [], encrypted_content: small-2}
              - &answer {role: assistant, content: It is fixed.}
              - *next
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, stripped: 0}
      - id: chat-thought-signature
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - role: assistant
                tool_calls:
                  - <<: &make {id: c1, type: function, function: {name: make, arguments: "{}"}}
                    extra_content: {google: {thought_signature: signature-1}}
              - &chat-result {role: tool, tool_call_id: c1, content: ok}
              - *answer
              - *next
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, stripped: 0}
      - id: left-out
        request:
          api: openai-chat
          body: {messages: [*ask, {role: assistant, content: null, tool_calls: [*make]}, *chat-result, *answer, *next]}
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
          stripped: 0
      - id: foreign-block
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next, *answer, *next]}}
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          category: hold
          model: large
          stripped: 1

  - id: hold-and-boundaries
    description: A block of unknown issuer binds nobody, and a model of the issuer's boundary may stand in for it.
    tuning: {unknown_reasoning: keep, reasoning_state: hold}
    steps:
      - id: start
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - &by-unknown
                role: assistant
                content: [{type: thinking, thinking: Let me see., signature: unknown-1}, *text]
              - *next
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, stripped: 0}
      - id: peer-stands-in
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *by-unknown
              - *next
              - &by-large {role: assistant, content: [{type: redacted_thinking, data: large-2}, *text]}
              - *next
        scores: {small: 0.9, large-eu: 0.1}
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: same_state_boundary
          category: boundary
          model: large-eu
          stripped: 0
      - id: peer-is-bound-too
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-unknown, *next, *by-large, *next, *answer, *next]}
        scores: {small: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: reject
          reason: selection_rejected
          category: boundary
          rejected: true
      - id: only-the-unknown-block
        request: {api: anthropic-messages, body: {messages: [*ask, *by-unknown, *next, *answer, *next]}}
        scores: {small: 0.9, large-eu: 0.1}
        expected: {<<: *moves, model: small, stripped: 1}
