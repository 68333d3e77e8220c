# yaml-language-server: $schema=../../schemas/corpus.schema.json
# What one model takes and another refuses must not follow a conversation when it moves.
schema_version: routing-harness.v2
missing_coverage:
  - The providers are emulated, so what a real one does beyond their rules is not tested.
models:
  roomy: {}
  terse: {max_output_tokens: 2048, dialect: anthropic}
  narrow: {context_window: 4000}
scenarios:
  - id: a-fallback-with-less-output
    description: The agent asks for 4,096 tokens.
    apis: [anthropic-messages]
    steps:
      - {id: ask, says: Plan it., proposal: roomy, reply: {reasons: true}}
      - {id: moves, says: Go on., proposal: terse, expected: {follows: true}}

  - id: a-window-limits-the-input
    apis: [anthropic-messages]
    steps:
      - {id: ask, says: Read it., proposal: narrow, reply: {calls: 1}, expected: {follows: true}}
      - {id: fits, result_tokens: 3000, reply: {calls: 1}, expected: {rejected: false}}
      - id: too-long
        result_tokens: 3000
        expected: {rejected: true, status: 400, error: tokens > 4000 maximum}

  - id: a-counted-size-steers-and-rejects-nothing
    description: The last usage is over the window. That model may count otherwise, so it is asked if no other is left.
    apis: [openai-chat]
    steps:
      - {id: ask, says: Search the web., proposal: roomy, reply: &large {usage: {input: 5000, output: 10}}}
      - {id: steered, says: Go on., proposal: narrow, reply: *large, expected: {asked: [roomy]}}
      - {id: served, says: Go on., constraints: {allowed: [narrow]}, expected: {asked: [narrow], rejected: false}}

  - id: a-compacted-request-is-sized-anew
    description: The last answer's usage counted a history that is no longer sent.
    apis: [openai-chat]
    steps:
      - {id: ask, says: Read it., proposal: roomy, reply: {calls: 1}}
      - {id: result, result_tokens: 2000, reply: {usage: {input: 9000, output: 10}}}
      - {id: compacted, says: Go on., budget_tokens: 1000, proposal: narrow, expected: {follows: true}}

  - id: a-counted-size-is-remembered-for-an-hour
    description: The text is short, so only the usage of the last answer, whole or streamed, shows the prompt's size.
    apis: [openai-chat, anthropic-messages]
    candidates: [roomy, narrow]
    steps:
      - {id: whole, says: Plan it., proposal: roomy, reply: &counted {usage: {input: 9000, output: 10}}}
      - {id: streamed, says: Go on., proposal: narrow, stream: true, reply: *counted, expected: {asked: [roomy]}}
      - {id: still-large, says: Go on., proposal: narrow, reply: *counted, expected: {asked: [roomy]}}
      - {id: release, advance_seconds: 4000, says: Sum it up., proposal: narrow, expected: {asked: [narrow]}}
