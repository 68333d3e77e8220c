# The core contracts again, for a router that reads no provider's format.
schema_version: routing-harness.v1
missing_coverage:
  - No model is called, and no response is streamed.
models: {small: {}, large: {}}
scenarios:
  - id: plain-tool-loop-holds
    description: A tool result, and a remark right after it, go to the model that made the call.
    steps:
      - &start
        id: start
        append_messages: [{role: user, text: Run the tests.}]
        scores: &small {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: result
        append_messages: &exchange
          - {role: assistant, text: pytest, tool_call_id: c1}
          - {role: tool, text: One fails., tool_call_id: c1}
        scores: &large {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: &held {model: small, category: blocked}
      - id: remark
        append_messages: [{role: user, text: Skip the slow ones.}]
        scores: *large
        coverage: [tool-followup]
        expected: *held
  - id: plain-tool-loop-releases
    description: Once the loop has closed, the conversation may move.
    steps:
      - *start
      - {id: result, append_messages: *exchange, scores: *small, expected: *held}
      - &next
        id: next
        append_messages: [{role: assistant, text: One test fails.}, {role: user, text: Find out why.}]
        scores: *large
        coverage: [tool-release]
        expected: {model: large, category: opportunity}
  - id: plain-provider-state-holds
    description: A request that continues a stored response goes to the model that gave it.
    steps:
      - *start
      - &continued
        id: continued
        append_messages: [{role: user, text: Now the linter.}]
        previous_response_id: response-1
        scores: *large
        coverage: [provider-bound]
        expected: *held
  - id: plain-provider-state-releases
    description: Once the client sends the whole history again, the conversation may move.
    steps:
      - *start
      - {<<: *continued, scores: *small}
      - {<<: *next, coverage: [provider-release]}
