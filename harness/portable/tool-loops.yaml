# Each release is a scenario of its own, so a router that fails the hold is still tested on it.
schema_version: routing-harness.v2
missing_coverage:
  - No model is called, and no response is streamed.
  - Every proposal leads clearly, so margins, caches and idle time are not tested.
models: {small: {}, large: {}}
scenarios:
  - id: tool-loop-holds-chat
    description: A tool result goes to the model that made the call.
    steps:
      - &chat-start
        id: start
        request:
          api: openai-chat
          body:
            messages:
              - &chat-ask {role: user, content: Run the tests.}
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: result
        request:
          api: openai-chat
          body:
            messages:
              - *chat-ask
              - &chat-call
                role: assistant
                tool_calls: [{id: c1, type: function, function: {name: test, arguments: "{}"}}]
              - &chat-result {role: tool, tool_call_id: c1, content: One fails.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {model: small, category: blocked}
  - id: tool-loop-releases-chat
    description: Once the loop has closed, the conversation may move.
    steps:
      - *chat-start
      - id: result
        request:
          api: openai-chat
          body:
            messages: [*chat-ask, *chat-call, *chat-result]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: blocked}
      - id: next
        request:
          api: openai-chat
          body:
            messages:
              - *chat-ask
              - *chat-call
              - *chat-result
              - {role: assistant, content: One test fails.}
              - {role: user, content: Find the cause.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {model: large, category: opportunity}
  - id: tool-loop-holds-responses
    description: A tool result goes to the model that made the call.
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
              - &responses-call {type: function_call, call_id: c1, name: test, arguments: "{}"}
              - &responses-result {type: function_call_output, call_id: c1, output: One fails.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {model: small, category: blocked}
  - id: tool-loop-releases-responses
    description: Once the loop has closed, the conversation may move.
    steps:
      - *responses-start
      - id: result
        request:
          api: openai-responses
          body:
            input: [*responses-ask, *responses-call, *responses-result]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: blocked}
      - id: next
        request:
          api: openai-responses
          body:
            input:
              - *responses-ask
              - *responses-call
              - *responses-result
              - {role: assistant, content: One test fails.}
              - {role: user, content: Find the cause.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {model: large, category: opportunity}
  - id: tool-loop-holds-anthropic
    description: A tool result goes to the model that made the call.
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
              - &anthropic-call {role: assistant, content: [{type: tool_use, id: c1, name: test, input: {}}]}
              - &anthropic-result {role: user, content: [{type: tool_result, tool_use_id: c1, content: One fails.}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {model: small, category: blocked}
  - id: tool-loop-releases-anthropic
    description: Once the loop has closed, the conversation may move.
    steps:
      - *anthropic-start
      - id: result
        request:
          api: anthropic-messages
          body:
            messages: [*anthropic-ask, *anthropic-call, *anthropic-result]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: blocked}
      - id: next
        request:
          api: anthropic-messages
          body:
            messages:
              - *anthropic-ask
              - *anthropic-call
              - *anthropic-result
              - {role: assistant, content: One test fails.}
              - {role: user, content: Find the cause.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {model: large, category: opportunity}
