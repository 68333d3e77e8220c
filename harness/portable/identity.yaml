# Two conversations of one session.
schema_version: routing-harness.v2
missing_coverage:
  - No model is called, and no response is streamed.
  - Every proposal leads clearly, so margins, caches and idle time are not tested.
models: {small: {}, large: {}}
scenarios:
  - id: conversations-are-isolated
    description: One conversation's tool loop neither holds another, nor follows it.
    steps:
      - id: start
        request:
          api: openai-chat
          body:
            messages:
              - &ask {role: user, content: Run the tests.}
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: result
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - &call
                role: assistant
                tool_calls: [{id: c1, type: function, function: {name: test, arguments: "{}"}}]
              - &result {role: tool, tool_call_id: c1, content: One fails.}
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: blocked}
      - id: other
        request:
          api: openai-chat
          body:
            messages: [*ask]
        scores: {small: 0.1, large: 0.9}
        conversation: other
        coverage: [conversation-isolation]
        expected: {model: large, category: baseline}
      - id: result-again
        request:
          api: openai-chat
          body:
            messages: [*ask, *call, *result]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: blocked}
