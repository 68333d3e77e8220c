# yaml-language-server: $schema=../schemas/corpus.schema.json
# With `headers`, a request's ids come from them alone.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Our own policy is called in one process. Only a gateway target is tested over HTTP.
models:
  small: {}
  large: {}
scenarios:
  - id: identity-from-headers
    description: Header names ignore case, values are trimmed, and each of the three ids is part of the key.
    steps:
      - id: start
        request:
          api: openai-chat
          headers: &ids {x-session-id: s1, x-conversation-id: c1}
          body: {messages: [&ask {role: user, content: Fix the build.}]}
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
      - id: agent
        request: {api: openai-chat, headers: {<<: *ids, x-agent-id: tester}, body: {messages: [*ask]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large}
      - id: other-conversation
        request: {api: openai-chat, headers: {<<: *ids, x-conversation-id: c2}, body: {messages: [*ask]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large}
      - id: other-spelling
        request:
          api: openai-chat
          headers: {X-Session-Id: " s1 ", X-CONVERSATION-ID: c1, X-Agent-Id: ""}
          body:
            messages:
              - *ask
              - &chat-call
                role: assistant
                content: null
                tool_calls: [{id: c1, type: function, function: {name: make, arguments: "{}"}}]
              - &chat-result {role: tool, tool_call_id: c1, content: ok}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: tool_or_protocol_state
          category: blocked
          model: small
      # Other headers count only where a router names them.
      - id: blank-session
        request:
          api: openai-chat
          headers: {<<: *ids, x-session-id: " ", x-session-affinity: s1}
          body: {messages: [*ask, *chat-call, *chat-result]}
        scores: {small: 0.1, large: 0.9}
        coverage: [missing-identity]
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
          category: missing_identity
          model: large
      - id: same-ids-without-headers
        session: s1
        conversation: c1
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - *chat-call
              - *chat-result
              - {role: assistant, content: It is fixed.}
              - {role: user, content: Now speed it up.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          category: opportunity
          model: large
