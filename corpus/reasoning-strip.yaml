# yaml-language-server: $schema=../schemas/corpus.schema.json
# Signed or encrypted reasoning is credited to whoever held the conversation when it first appeared. By default it does
# not prevent a switch, and is removed for any model outside its issuer's boundary.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models:
  small: {}
  medium: {}
  large: {}
  large-eu: {boundary: large}
scenarios:
  - id: strip-anthropic
    description: >-
      Over three switches and back, each model gets its own blocks and no others. The rest of the body stays, except a
      message that is left empty.
    tuning: {unknown_reasoning: keep}
    steps:
      - &start
        id: start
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
      - id: to-large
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
          <<: &moves
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
            category: opportunity
          model: large
          stripped: 1
      - id: old-block-is-resent
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *by-small
              - *next
              - &call-by-large
                role: assistant
                content:
                  - {type: thinking, thinking: Let me see., signature: large-1}
                  - &use {type: tool_use, id: c1, name: make, input: {}}
              - &tool-result {role: user, content: [{type: tool_result, tool_use_id: c1, content: ok}]}
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
            category: blocked
          model: large
          stripped: 1
      - id: to-medium
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *by-small
              - *next
              - *call-by-large
              - *tool-result
              - &by-large {role: assistant, content: [{type: redacted_thinking, data: large-2}, *text]}
              - *next
        scores: {medium: 0.9, large: 0.1}
        expected: {<<: *moves, model: medium, stripped: 3}
      # Of four blocks, small's own stays.
      - id: back-to-small
        request:
          api: anthropic-messages
          body:
            max_tokens: 1024
            messages:
              - *ask
              - *by-small
              - *next
              - *call-by-large
              - *tool-result
              - *by-large
              - *next
              - {role: assistant, content: [{type: thinking, thinking: Let me see., signature: medium-1}]}
              - *next
        scores: {small: 0.9, medium: 0.1}
        expected:
          <<: *moves
          model: small
          stripped: 3
          sent_body:
            max_tokens: 1024
            messages:
              - *ask
              - *by-small
              - *next
              - &tool-use {role: assistant, content: [*use]}
              - *tool-result
              - {role: assistant, content: [*text]}
              - *next
              - *next

  - id: strip-responses
    description: >-
      Another model's reasoning goes, and so do its hosted calls and the ids of its calls and messages. Such a message
      becomes plain text.
    tuning: {unknown_reasoning: keep}
    steps:
      - *start
      - id: to-large
        request:
          api: openai-responses
          body:
            store: false
            input:
              - *ask
              - &item-by-small {type: reasoning, id: rs_small-1, summary: [], encrypted_content: small-1}
              - &message
                type: message
                id: msg_1
                role: assistant
                status: completed
                content:
                  - {type: output_text, text: "Built, ", annotations: [{type: file_path, file_id: file_1, index: 0}]}
                  - {type: output_text, text: and tested., annotations: []}
              - *next
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *moves
          model: large
          stripped: 1
          sent_body:
            store: false
            input: [*ask, {type: message, role: assistant, content: "Built, and tested."}, *next]
      - id: back-to-small
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *item-by-small
              - *message
              - *next
              - {type: reasoning, id: rs_large-1, summary: [], encrypted_content: large-1}
              # What the server runs is still part of the model's response.
              - {type: web_search_call, id: ws_1, status: completed}
              - {<<: &search {type: tool_search_call, execution: server, arguments: {query: make}}, id: ts_1}
              - &found {type: tool_search_output, execution: server, tools: []}
              - {<<: &function {type: function_call, call_id: c1, name: make, arguments: "{}"}, id: fc_1}
              - {<<: &custom {type: custom_tool_call, call_id: c2, name: sql, input: select 1}, id: ct_1}
              - {<<: &shell {type: shell_call, call_id: c3, action: {commands: [ls]}}, id: sh_1}
              - {<<: &patch {type: apply_patch_call, call_id: c4, operation: {type: delete_file, path: a.c}}, id: ap_1}
              - &computer {type: computer_call, id: cu_1, call_id: c5, action: {type: screenshot}}
              - &function-output {type: function_call_output, call_id: c1, output: ok}
              - &custom-output {type: custom_tool_call_output, call_id: c2, output: one}
              - &shell-output {type: shell_call_output, call_id: c3, output: []}
              - &patch-output {type: apply_patch_call_output, call_id: c4, status: completed}
              - &computer-output {type: computer_call_output, call_id: c5, output: {type: computer_screenshot}}
              - &commentary {<<: *message, id: msg_4, phase: commentary}
              - {type: reasoning, id: rs_large-2, summary: [], encrypted_content: large-2}
              - &answer {role: assistant, content: It is fixed.}
              - *next
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: *moves
          model: small
          stripped: 2
          sent_body:
            input:
              - *ask
              - *item-by-small
              - *message
              - *next
              - *search
              - *found
              - *function
              - *custom
              - *shell
              - *patch
              - *computer
              - *function-output
              - *custom-output
              - *shell-output
              - *patch-output
              - *computer-output
              - &plain-commentary {type: message, role: assistant, phase: commentary, content: "Built, and tested."}
              - *answer
              - *next
      - id: own-item-after-a-foreign-one
        request:
          api: openai-responses
          body:
            input:
              - {<<: *message, id: msg_0}
              - *ask
              - {type: reasoning, id: rs_small-2, summary: [], encrypted_content: small-2}
              - {<<: *message, content: [{type: refusal, refusal: I will not.}]}
              - {<<: *answer, id: msg_2}
              - &reminder {role: developer, id: msg_3, content: Be brief.}
              - &without-id {role: assistant, content: [{type: output_text, text: Done.}]}
              - &item-by-large {type: reasoning, id: rs_large-2, summary: [], encrypted_content: large-2}
              - *commentary
              - {type: reasoning, id: rs_small-3, summary: [], encrypted_content: small-3}
              - {<<: *message, id: msg_5, content: []}
              - *next
              - {<<: *message, id: msg_6}
              - *next
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *moves
          model: large
          stripped: 2
          sent_body:
            input:
              - {type: message, role: assistant, content: "Built, and tested."}
              - *ask
              - {type: message, role: assistant, content: I will not.}
              - *answer
              - *reminder
              - *without-id
              - *item-by-large
              - *plain-commentary
              - {type: message, role: assistant, content: ""}
              - *next
              - {type: message, role: assistant, content: "Built, and tested."}
              - *next
          warned: false

  - id: strip-chat
    description: Thinking blocks and the thought signatures of calls both go, with whatever they leave empty.
    tuning: {unknown_reasoning: keep}
    steps:
      - *start
      - id: to-large
        request:
          api: openai-chat
          body:
            stream: true
            messages:
              - *ask
              - &chat-by-small
                <<: *answer
                thinking_blocks: [{type: thinking, thinking: Let me see., signature: small-1}]
              - *next
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large, stripped: 1, sent_body: {stream: true, messages: [*ask, *answer, *next]}}
      - id: back-to-small
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - *chat-by-small
              - *next
              - role: assistant
                tool_calls:
                  - <<: &make {id: c1, type: function, function: {name: make, arguments: "{}"}}
                    extra_content: {google: {thought_signature: signature-1}}
              - &made {role: tool, tool_call_id: c1, content: ok}
              - <<: &legacy-call {role: assistant, function_call: {name: test, arguments: "{}"}}
                thinking_blocks: [{type: redacted_thinking, data: large-1}]
              - &legacy-result {role: function, name: test, content: ok}
              - &only-thinks {role: assistant, thinking_blocks: [{type: redacted_thinking, data: large-2}]}
              - *answer
              - *next
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: *moves
          model: small
          stripped: 3
          sent_body:
            messages:
              - *ask
              - *chat-by-small
              - *next
              - {role: assistant, tool_calls: [*make]}
              - *made
              - *legacy-call
              - *legacy-result
              - *answer
              - *next
      # The client has merged its assistant messages, and large's two blocks stay.
      - id: two-issuers-in-one-message
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - role: assistant
                thinking_blocks: [{type: redacted_thinking, data: large-2}, {type: redacted_thinking, data: small-2}]
              - role: assistant
                tool_calls:
                  - &signed-by-large {<<: *make, extra_content: {google: {thought_signature: signature-1}}}
                  - {<<: *make, id: c2, extra_content: {google: {thought_signature: small-3, cached: true}, trace: t1}}
              - *made
              - &made-again {<<: *made, tool_call_id: c2}
              - *answer
              - *next
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: *moves
          model: large
          stripped: 2
          sent_body:
            messages:
              - *ask
              - *only-thinks
              - role: assistant
                tool_calls: [*signed-by-large, {<<: *make, id: c2, extra_content: {google: {cached: true}, trace: t1}}]
              - *made
              - *made-again
              - *answer
              - *next
      - id: audio-is-not-empty
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - <<: &speaks {role: assistant, audio: {id: audio_1}}
                thinking_blocks: [{type: redacted_thinking, data: small-2}]
              - *next
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *locked, model: large, stripped: 1, sent_body: {messages: [*ask, *speaks, *next]}}
      - id: audio-is-gone
        request: {api: openai-chat, body: {messages: [*ask, *answer, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *moves, model: small}

  - id: strip-unknown-issuer-and-shared-boundary
    description: >-
      A block that is older than the record stays until the conversation crosses a boundary, and goes from then on.
    tuning: {unknown_reasoning: keep}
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
      - id: inside-the-boundary
        request: {api: anthropic-messages, body: {messages: [*ask, *by-unknown, *next, *by-large, *next]}}
        scores: {large: 0.1, large-eu: 0.9}
        expected: {<<: *moves, model: large-eu, stripped: 0}
      - id: still-inside-it
        request: {api: anthropic-messages, body: {messages: [*ask, *by-unknown, *next, *by-large, *next]}}
        scores: {large: 0.9, large-eu: 0.1}
        dispatch: failed
        expected: {<<: *moves, model: large, stripped: 0}
      - id: across-it
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-unknown, *next, *by-large, *next, *answer, *next]}
        scores: {small: 0.9, large-eu: 0.1}
        expected: {<<: *moves, model: small, stripped: 2}
      # The first holder does not inherit the unknown block.
      - id: back-inside
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-unknown, *next, *by-large, *next, *answer, *next, *answer, *next]}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large, stripped: 1}

  - id: strip-only-when-applied
    description: >-
      Observed, bypassed and anonymous requests are sent as they are, and the first two still teach who issued what.
    tuning: {unknown_reasoning: keep}
    steps:
      - *start
      - id: observe
        mode: observe
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next]}}
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: observe_only
          action: observe
          reason: observe_only
          category: observe
          model: large
          stripped: 0
          sent_body: {messages: [*ask, *by-small, *next]}
      - id: bypass
        mode: bypass
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next, *by-large, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: decision_bypass
          action: bypass
          reason: decision_bypass
          category: bypass
          model: small
          stripped: 0
      - id: anonymous
        missing_identity: true
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next, *by-large, *next]}}
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
          category: missing_identity
          model: large
          stripped: 0
      - id: apply
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next, *by-large, *next, *answer, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &agrees
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_margin_not_met
            category: hold
          model: small
          stripped: 1

  - id: strip-after-a-failed-switch
    description: A switch that fails crosses no boundary.
    tuning: {unknown_reasoning: keep}
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [*ask, *by-unknown, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, stripped: 0}
      - id: switch-fails
        request: {api: anthropic-messages, body: {messages: [*ask, *by-unknown, *next, *by-small, *next]}}
        scores: {small: 0.1, large: 0.9}
        dispatch: failed
        expected: {<<: *moves, model: large, stripped: 2}
      - id: retry-on-the-owner
        request: {api: anthropic-messages, body: {messages: [*ask, *by-unknown, *next, *by-small, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *agrees, model: small, stripped: 0}

  - id: strip-in-session-scope
    description: A block is credited to its conversation's holder, not to the session's owner.
    scope: session
    tuning: {unknown_reasoning: keep}
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [*ask]}}
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: new_session
          category: baseline
          model: small
      - id: session-moves
        conversation: other
        advance_seconds: 300
        request: {api: anthropic-messages, body: {messages: [*ask]}}
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: idle_reset
          category: opportunity
          model: large
      - id: holder-keeps-its-block
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-small, *next, *tool-use, *tool-result]}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, stripped: 0}
      - id: owner-does-not-get-it
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-small, *next, *tool-use, *tool-result, *answer, *next]}
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: hold_current
          reason: session_scope_protect
          category: hold
          model: large
          stripped: 1

  - id: strip-after-a-late-commit
    description: A commit that a newer one overtook still tells who issued its blocks.
    tuning: {unknown_reasoning: keep}
    steps:
      - *start
      - id: slow
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next]}}
        scores: {small: 0.9, large: 0.1}
        dispatch: pending
        expected: {<<: *agrees, model: small, stripped: 0}
      - id: fast
        request: {api: anthropic-messages, body: {messages: [*ask, *answer, *next]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large}
      - {id: slow-ends, kind: settle, step: slow, expected: {owner: large}}
      - id: block-is-not-the-new-owner-s
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *agrees, model: large, stripped: 1}
