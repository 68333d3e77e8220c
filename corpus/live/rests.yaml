# yaml-language-server: $schema=../../schemas/corpus.schema.json
# A backend that has named a Retry-After rests. That spares it, and never leaves a request unserved.
schema_version: routing-harness.v2
missing_coverage:
  - No two requests arrive at the very moment when a cooldown ends.
models:
  east: {dialect: anthropic}
  west: {dialect: anthropic}
scenarios:
  - id: a-long-rest-is-tried-once
    description: A limit may end early, so after five minutes one request asks. The next does not.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    steps:
      - &ask {id: ask, says: Plan the migration., proposal: east}
      - {id: limited, says: Start., proposal: east, fails: 429, retry_after: 3000, fails_on: issuer, gives_up: true}
      - {<<: *ask, id: rests, advance_seconds: 299, expected: &spared {asks_proposal: false, rejected: false}}
      - {<<: *ask, id: tried, advance_seconds: 1, expected: {asks_proposal: true, rejected: false}}
      - {<<: *ask, id: rests-again, advance_seconds: 299, expected: *spared}
      - {<<: *ask, id: release, advance_seconds: 2401, expected: {follows: true}}

  - id: a-loop-waits-for-the-end-of-a-rest
    description: Only the resting backend may take the loop. The request waits, and the backend hears of it only then.
    apis: *all
    steps:
      - {id: ask, says: Run the tests., reply: {reasons: true, calls: 1}}
      - {id: limited, fails: 429, retry_after: 30, fails_on: issuer, gives_up: true, expected: {rejected: true}}
      - {id: too-soon, advance_seconds: 5, expected: {rejected: true}}
      - {id: nearly-over, advance_seconds: 17, expected: {stays: true}}
      - {id: release, says: Fix them., expected: {follows: true}}

  - id: every-backend-rests
    description: The one that wakes first is waited for, whatever the proposal.
    apis: *all
    steps:
      - {<<: *ask, id: ask}
      - {id: east-is-limited, says: Start., proposal: east, fails: 429, retry_after: 200, fails_on: issuer, gives_up: true}
      - {id: west-is-limited, says: Go on., proposal: west, fails: 429, retry_after: 30, fails_on: issuer, gives_up: true,
         expected: {rejected: true}}
      - {id: west-wakes-first, advance_seconds: 25, proposal: east, expected: *spared}
      - {<<: *ask, id: release, advance_seconds: 200, expected: {follows: true}}
