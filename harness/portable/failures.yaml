# A failed dispatch is one that every backend fails. Retries and fallbacks are held to the invariants too.
schema_version: routing-harness.v2
missing_coverage:
  - No model is called, and no response is streamed.
  - Every proposal leads clearly, so margins, caches and idle time are not tested.
models: {small: {}, large: {}}
scenarios:
  - id: failed-first-dispatch
    description: A model that never answered does not own the conversation.
    steps:
      - id: fails
        request:
          api: openai-chat
          body:
            messages:
              - &ask {role: user, content: Run the tests.}
        scores: {small: 0.9, large: 0.1}
        dispatch: failed
        expected: {model: small, category: baseline}
      - id: again
        request:
          api: openai-chat
          body:
            messages: [*ask]
        scores: {small: 0.1, large: 0.9}
        expected: {model: large, category: baseline}
  - id: failing-owner-holds
    description: No retry or fallback takes a tool loop away from its owner.
    steps:
      - &start
        id: start
        request:
          api: openai-chat
          body:
            messages: [*ask]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: fails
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
        dispatch: failed
        expected: {model: small, category: blocked}
      - id: again
        request:
          api: openai-chat
          body:
            messages: [*ask, *call, *result]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: blocked}
  - id: failing-owner-releases
    description: Outside a tool loop, a conversation may leave a failing owner.
    steps:
      - *start
      - id: fails
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - &answer {role: assistant, content: One test fails.}
              - &next {role: user, content: Find the cause.}
        scores: {small: 0.9, large: 0.1}
        dispatch: failed
        expected: {model: small, category: opportunity}
      - id: again
        request:
          api: openai-chat
          body:
            messages: [*ask, *answer, *next]
        scores: {small: 0.1, large: 0.9}
        expected: {model: large, category: opportunity}
  - id: removed-owner-holds
    description: A tool result whose owner is gone is rejected.
    steps:
      - *start
      - id: result
        request:
          api: openai-chat
          body:
            messages: [*ask, *call, *result]
        scores: {large: 0.9}
        expected: {rejected: true, category: blocked}
  - id: removed-owner-releases
    description: Outside a tool loop, another model takes over.
    steps:
      - *start
      - id: next
        request:
          api: openai-chat
          body:
            messages: [*ask, *answer, *next]
        scores: {large: 0.9}
        coverage: [candidate-boundary]
        expected: {model: large, category: boundary}
