# Only the provider that stored a response can continue from it.
schema_version: routing-harness.v2
missing_coverage:
  - No model is called, and no response is streamed.
  - Every proposal leads clearly, so margins, caches and idle time are not tested.
models: {small: {}, large: {}}
scenarios:
  - id: previous-response-holds
    description: A request that names a stored response goes to the model that stored it.
    steps:
      - &start
        id: start
        request:
          api: openai-responses
          body:
            input:
              - &ask {role: user, content: Run the tests.}
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: continue
        request:
          api: openai-responses
          body:
            previous_response_id: response-1
            input:
              - &next {role: user, content: Find the cause.}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {model: small, category: blocked}
  - id: previous-response-releases
    description: With the whole history in the request again, the conversation may move.
    steps:
      - *start
      - id: continue
        request:
          api: openai-responses
          body:
            previous_response_id: response-1
            input: [*next]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: blocked}
      - id: resend
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - {role: assistant, content: One test fails.}
              - *next
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-release]
        expected: {model: large, category: opportunity}
  - id: previous-response-owner-removed
    description: With the owner gone, the request is rejected and not sent to another.
    steps:
      - *start
      - id: continue
        request:
          api: openai-responses
          body:
            previous_response_id: response-1
            input: [*next]
        scores: {large: 0.9}
        expected: {rejected: true, category: blocked}
