# yaml-language-server: $schema=../schemas/corpus.schema.json
# What opens a tool exchange in an Anthropic Messages body, and what ties it to a provider.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models:
  small: {}
  large: {}
scenarios:
  - id: anthropic-tool-exchange
    description: A result is a block of a user message, and text beside it does not make that a new turn.
    steps:
      - &start
        id: start
        request: {api: anthropic-messages, body: {messages: [&ask {role: user, content: Fix the build.}]}}
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: new_conversation
          category: baseline
          model: small
      - id: call-between-texts
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - role: assistant
                content:
                  - &text {type: text, text: Here is what I found.}
                  - &use {type: tool_use, id: c1, name: make, input: {}}
                  - *text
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
      - id: result-with-reminder
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - &tool-use {role: assistant, content: [*use]}
              - role: user
                content:
                  - &ok {type: tool_result, tool_use_id: c1, content: ok}
                  - {type: text, text: Mind the style guide.}
              - &system {role: system, content: Be brief.}
              - {role: assistant, content: [{type: thinking, thinking: Let me see., signature: s1}, {type: hologram}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}
      - id: user-after-result
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *tool-use
              - &tool-result {role: user, content: [*ok]}
              - *system
              - &next {role: user, content: Now speed it up.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small}
      - id: answer
        request:
          api: anthropic-messages
          body: {messages: [*ask, *tool-use, *tool-result, {role: assistant, content: [*text]}]}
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
      - id: second-user-message
        request: {api: anthropic-messages, body: {messages: [*ask, *tool-use, *tool-result, *next, *next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small}
      - id: empty-answer
        request:
          api: anthropic-messages
          body: {messages: [*ask, *tool-use, *tool-result, {role: system}, {role: assistant, content: []}]}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small}
      - id: only-a-system-message
        request: {api: anthropic-messages, body: {messages: [*system]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large}

  - id: anthropic-server-tools
    description: A server-run call is open until the assistant has spoken after its result.
    steps:
      - *start
      - id: unanswered
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - role: assistant
                content: [&search {type: server_tool_use, id: s1, name: web_search, input: {query: make}}, *text]
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: one-of-two-answered
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - role: assistant
                content:
                  - &mcp-use {type: mcp_tool_use, id: m1, server_name: ci, name: status, input: {}}
                  - *search
                  - &found {type: web_search_tool_result, tool_use_id: s1, content: []}
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: reasoning-does-not-end-the-pause
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - &paused {role: assistant, content: [*search]}
              - &thinks
                role: assistant
                content: [{type: thinking, thinking: Let me see., signature: s1}, {type: redacted_thinking, data: s2}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, stripped: 0}
      - id: both-answered
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - role: assistant
                content: [*mcp-use, *search, *found, {type: mcp_tool_result, tool_use_id: m1, content: green}]
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: answered-after-a-pause
        request:
          api: anthropic-messages
          body: {messages: [*ask, *paused, {role: assistant, content: [*found, *text]}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {<<: *moves, model: large}
      - id: given-up-after-a-pause
        request:
          api: anthropic-messages
          body: {messages: [*ask, *paused, {role: assistant, content: The search timed out.}]}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *moves, model: small}

  - id: anthropic-running-result
    description: A result that is still running keeps its call open across turns.
    steps:
      - *start
      - id: running
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *tool-use
              - &running {role: user, content: [{<<: *ok, status: running}]}
              - {role: assistant, content: [{<<: *use, id: c2}]}
              - {role: user, content: [{<<: *ok, tool_use_id: c2}]}
              - &answer {role: assistant, content: It is fixed.}
              - *next
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: finished
        request:
          api: anthropic-messages
          body: {messages: [*ask, *tool-use, *running, *answer, *tool-result, *answer, *next]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {<<: *moves, model: large, warned: false}

  - id: anthropic-server-state
    description: Whatever the server holds binds for as long as the request names it.
    steps:
      - *start
      - id: container
        request: {api: anthropic-messages, body: {container: cntr_1, messages: [*next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: container-object
        request: {api: anthropic-messages, body: {container: {id: cntr_1}, messages: [*next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: thread
        request: {api: anthropic-messages, body: {thread: {previous_message_id: msg_1}, messages: [*next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: compaction
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - {role: assistant, content: [{type: compaction, content: A summary., encrypted_content: e1}]}
              - *next
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: not-a-tie
        request:
          api: anthropic-messages
          body:
            container: {id: null, skills: []}
            thread: {previous_message_id: ""}
            diagnostics: {previous_message_id: msg_1}
            messages:
              - *ask
              - role: assistant
                content:
                  - {type: compaction, content: A summary., encrypted_content: null}
                  - {type: thinking, thinking: Let me see., signature: ""}
                  - {type: redacted_thinking, data: ""}
                  - *text
              - *next
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-release]
        expected: {<<: *moves, model: large, stripped: 0}

  - id: anthropic-turn-index
    description: Only assistant messages count towards the minimum, however many blocks they have.
    tuning: {unknown_reasoning: keep, min_turns_before_switch: 3}
    steps:
      - *start
      # A commit would count this turn too.
      - id: two-turns
        request:
          api: anthropic-messages
          body:
            messages: [*ask, {role: assistant, content: [*text, *use]}, *tool-result, *thinks, *answer, *system, *next]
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
          stripped: 0
      - id: three-turns
        request:
          api: anthropic-messages
          body: {messages: [*ask, *tool-use, *tool-result, *answer, *next, *answer, *next]}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large}
