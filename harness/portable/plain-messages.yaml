# The core contracts again, for a router that reads no provider's format.
schema_version: routing-harness.v2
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
  - id: plain-conversations-are-isolated
    description: One conversation's tool loop neither holds another, nor follows it.
    steps:
      - *start
      - {id: result, append_messages: *exchange, scores: *small, expected: *held}
      - <<: *start
        id: other
        conversation: other
        scores: *large
        coverage: [conversation-isolation]
        expected: {model: large, category: baseline}
      - &next-result
        id: next-result
        append_messages:
          - {role: assistant, text: pytest -x, tool_call_id: c2}
          - {role: tool, text: It still fails., tool_call_id: c2}
        scores: *small
        expected: *held
  - id: plain-failed-first-dispatch
    description: A model that never answered does not own the conversation, so a tool loop is not tied to it.
    steps:
      - {<<: *start, dispatch: failed}
      - {<<: *next-result, scores: *large, expected: {model: large, category: baseline}}
  - id: plain-failing-owner-holds
    description: Neither a retry nor a failed try at another model takes a tool loop away from its owner.
    steps:
      - *start
      - {<<: *next, id: failed-switch, append_messages: [{role: system, text: Be brief.}], dispatch: failed, coverage: []}
      - {id: fails, append_messages: *exchange, scores: *small, dispatch: failed, expected: *held}
      - *next-result
  - id: plain-failing-owner-releases
    description: Outside a tool loop, a conversation may leave a failing owner.
    steps:
      - *start
      - {<<: *start, id: fails, dispatch: failed, expected: {model: small, category: hold}}
      - {<<: *next, coverage: []}
  - id: plain-removed-owner-holds
    description: A tool result whose owner is gone is rejected.
    steps:
      - *start
      - {id: result, append_messages: *exchange, scores: {large: 0.9}, expected: {rejected: true, category: blocked}}
  - id: plain-removed-owner-releases
    description: Outside a tool loop, another model takes over.
    steps:
      - *start
      - <<: *next
        scores: {large: 0.9}
        coverage: [candidate-boundary]
        expected: {model: large, category: boundary}
