# Only its issuer can read encrypted reasoning or a signed thinking block.
schema_version: routing-harness.v2
missing_coverage:
  - No model is called, and no response is streamed.
  - Every proposal leads clearly, so margins, caches and idle time are not tested.
models: {small: {}, large: {}}
scenarios:
  - id: encrypted-reasoning-holds
    description: In a tool loop, the block goes back to its issuer intact.
    steps:
      - &responses-start
        id: start
        request:
          api: openai-responses
          body:
            input:
              - &responses-ask {role: user, content: Run the tests.}
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: result
        request:
          api: openai-responses
          body:
            input:
              - *responses-ask
              - &responses-reasoning {type: reasoning, id: rs_1, summary: [], encrypted_content: by-small}
              - {type: function_call, call_id: c1, name: test, arguments: "{}"}
              - {type: function_call_output, call_id: c1, output: One fails.}
        scores: {small: 0.1, large: 0.9}
        expected: {model: small, category: blocked, stripped: 0}
  - id: encrypted-reasoning-releases
    description: Outside a loop, the conversation may move, without the block.
    steps:
      - *responses-start
      - id: next
        request:
          api: openai-responses
          body:
            input:
              - *responses-ask
              - *responses-reasoning
              - &responses-answer {role: assistant, content: One test fails.}
              - &responses-next {role: user, content: Find the cause.}
        scores: {small: 0.1, large: 0.9}
        expected: {model: large, category: opportunity, stripped: 1}
  - id: encrypted-reasoning-issuer-removed
    description: The model that takes over does not receive the block.
    steps:
      - *responses-start
      - id: next
        request:
          api: openai-responses
          body:
            input: [*responses-ask, *responses-reasoning, *responses-answer, *responses-next]
        scores: {large: 0.9}
        expected: {model: large, category: boundary, stripped: 1}
  - id: thinking-holds
    description: In a tool loop, the block goes back to its issuer intact.
    steps:
      - &anthropic-start
        id: start
        request:
          api: anthropic-messages
          body:
            messages:
              - &anthropic-ask {role: user, content: Run the tests.}
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: result
        request:
          api: anthropic-messages
          body:
            messages:
              - *anthropic-ask
              - role: assistant
                content:
                  - {type: thinking, thinking: I need the output., signature: by-small}
                  - {type: tool_use, id: c1, name: test, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: c1, content: One fails.}]}
        scores: {small: 0.1, large: 0.9}
        expected: {model: small, category: blocked, stripped: 0}
  - id: thinking-releases
    description: Outside a loop, the conversation may move, without the block.
    steps:
      - *anthropic-start
      - id: next
        request:
          api: anthropic-messages
          body:
            messages:
              - *anthropic-ask
              - &anthropic-signed-answer
                role: assistant
                content:
                  - {type: thinking, thinking: I have seen this before., signature: by-small}
                  - {type: text, text: One test fails.}
              - &anthropic-next {role: user, content: Find the cause.}
        scores: {small: 0.1, large: 0.9}
        expected: {model: large, category: opportunity, stripped: 1}
  - id: thinking-issuer-removed
    description: The model that takes over does not receive the block.
    steps:
      - *anthropic-start
      - id: next
        request:
          api: anthropic-messages
          body:
            messages: [*anthropic-ask, *anthropic-signed-answer, *anthropic-next]
        scores: {large: 0.9}
        expected: {model: large, category: boundary, stripped: 1}
