# yaml-language-server: $schema=../schemas/corpus.schema.json
# What opens a tool exchange in an OpenAI Chat Completions body, and what ties it to a provider.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models:
  small: {}
  large: {}
scenarios:
  - id: chat-tool-exchange
    description: Calls and results hold, in the current and the legacy form, until the assistant answers in words.
    steps:
      - &start
        id: start
        request: {api: openai-chat, body: {messages: [&ask {role: user, content: Fix the build.}]}}
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: new_conversation
          category: baseline
          model: small
      - id: call-with-text
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - role: assistant
                content: [&text {type: text, text: Here is what I found.}]
                tool_calls: [&make {id: c1, type: function, function: {name: make, arguments: "{}"}}]
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
            category: blocked
          model: small
      - id: result-before-skipped-messages
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - &chat-call {role: assistant, content: null, tool_calls: [*make]}
              - &chat-result {role: tool, tool_call_id: c1, content: ok}
              - &system {role: system, content: Be brief.}
              - &developer {role: developer, content: Use the tools.}
              - role: assistant
                content: null
                thinking_blocks: [{type: thinking, thinking: Let me see., signature: s1}]
              - {role: narrator, content: Time passes.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small, warned: true}
      - id: user-after-result
        request:
          api: openai-chat
          body: {messages: [*ask, *chat-call, *chat-result, *system, &next {role: user, content: Now speed it up.}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small}
      - id: legacy-call
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - &legacy-call {role: assistant, content: null, function_call: {name: make, arguments: "{}"}}
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: legacy-result
        request:
          api: openai-chat
          body: {messages: [*ask, *legacy-call, &legacy-result {role: function, name: make, content: ok}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}
      - id: user-after-legacy-result
        request: {api: openai-chat, body: {messages: [*ask, *legacy-call, *legacy-result, *next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small}
      - id: null-tool-calls
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - *legacy-call
              - *legacy-result
              - {role: assistant, content: Built., tool_calls: null, function_call: null}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected:
          <<: &moves
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
            category: opportunity
          model: large
      - id: empty-tool-calls
        request:
          api: openai-chat
          body: {messages: [*ask, *chat-call, *chat-result, {role: assistant, content: [*text], tool_calls: []}]}
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-release]
        expected: {<<: *moves, model: small}
      - id: second-user-message
        request: {api: openai-chat, body: {messages: [*ask, *chat-call, *chat-result, *next, *next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small}
      - id: answer-with-reasoning
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - *chat-call
              - *chat-result
              - <<: &thinks {role: assistant, thinking_blocks: [{type: thinking, thinking: Let me see., signature: s2}]}
                content: Built.
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large, stripped: 1}
      - id: refusal-with-reasoning
        request:
          api: openai-chat
          body: {messages: [*ask, *chat-call, *chat-result, {<<: *thinks, refusal: I will not.}]}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *moves, model: small, stripped: 0, warned: false}
      - id: skipped-messages-open-nothing
        request: {api: openai-chat, body: {messages: [*system, *thinks]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large, stripped: 1}

  - id: chat-server-state
    description: An audio id binds. Cache keys, empty values and Gemini's placeholder signatures do not.
    tuning: {reasoning_state: hold}
    steps:
      - *start
      - id: audio-id
        request: {api: openai-chat, body: {messages: [*ask, {role: assistant, audio: {id: audio_1}}, *next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: not-a-tie
        request:
          api: openai-chat
          body:
            prompt_cache_key: build
            store: true
            messages:
              - *ask
              - role: assistant
                tool_calls:
                  - {<<: *make, id: c1, extra_content: {google: {thought_signature: skip_thought_signature_validator}}}
                  - <<: *make
                    id: c2
                    extra_content: {google: {thought_signature: context_engineering_is_the_way_to_go}}
                  - {<<: *make, id: c3, extra_content: {google: {thought_signature: ""}}}
                  - {<<: *make, id: c4, extra_content: null}
              - *chat-result
              - {<<: *chat-result, tool_call_id: c2}
              - {<<: *chat-result, tool_call_id: c3}
              - {<<: *chat-result, tool_call_id: c4}
              - {<<: &answer {role: assistant, content: It is fixed.}, audio: null, thinking_blocks: null}
              - <<: *answer
                audio: {id: ""}
                thinking_blocks: [{type: thinking, thinking: Let me see., signature: ""}]
              - {role: user, content: [*text, {type: hologram}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-release]
        expected: {<<: *moves, model: large, stripped: 0, warned: true}

  - id: chat-turn-index
    description: Only assistant messages count towards the minimum, and a call is one.
    tuning: {min_turns_before_switch: 3}
    steps:
      - *start
      # A commit would count this turn too.
      - id: two-turns
        request:
          api: openai-chat
          body: {messages: [*system, *ask, *chat-call, *chat-result, *answer, *developer, *next]}
        scores: {small: 0.1, large: 0.9}
        dispatch: failed
        expected:
          sampling_allowed: true
          hard_locked: true
          preflight_reason: no_tool_or_protocol_state
          action: hold_current
          reason: hard_lock=min_turns
          category: hold
          model: small
      - id: three-turns
        request: {api: openai-chat, body: {messages: [*ask, *chat-call, *chat-result, *answer, *next, *answer, *next]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large}
