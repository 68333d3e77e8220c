# yaml-language-server: $schema=../../schemas/corpus.schema.json
# The router does not know who began a loop. It must lose nothing by a guess, and a refusal must lead it to the issuer.
schema_version: routing-harness.v2
missing_coverage:
  - The providers are emulated, so what a real one does beyond their rules is not tested.
models:
  east: {dialect: anthropic}
  west: {dialect: anthropic}
  north: {dialect: anthropic}
scenarios:
  - id: a-restart-in-mid-loop
    description: The other two backends refuse the open turn's reasoning, and its issuer gets it whole.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    clients: &both [identified, anonymous]
    steps:
      - {id: ask, says: Fix the build., reply: &calls {reasons: true, calls: 1}}
      - {id: result, restart: true, reply: *calls, expected: {stays: true}}
      - {id: answer, stream: true, reply: {reasons: true}, expected: {stays: true}}
      - &release {id: release, says: Explain the fix., expected: {follows: true}}

  - id: the-issuer-is-down-after-a-restart
    description: The others refuse the loop. The one that could not be asked may be its issuer, so nothing is removed.
    apis: *all
    steps:
      - {id: ask, says: Fix the build., proposal: east, reply: *calls}
      - {id: outage, restart: true, proposal: east, fails: 500, fails_on: issuer, gives_up: true, expected: {rejected: true}}
      - {id: recovered, advance_seconds: 120, proposal: west, reply: {reasons: true}, expected: {stays: true}}
      - *release

  - id: a-restart-with-one-model
    apis: *all
    candidates: [east]
    steps:
      - {id: ask, says: Fix the build., reply: *calls}
      - {id: result, restart: true, reply: {reasons: true}, expected: {rejected: false}}
      - *release

  - id: a-restart-between-stored-turns
    apis: [openai-responses]
    clients: *both
    steps:
      - {id: ask, says: Plan it., stored: true}
      - {id: next, says: Go on., stored: true, restart: true, expected: {stays: true}}
      - *release

  - id: a-tenant-is-not-searched-for
    description: A stored id that nobody remembers may be another tenant's, so one backend alone is asked.
    apis: [openai-responses]
    steps:
      - {id: ask, tenant: acme, says: Plan it., stored: true}
      - {id: wrong-guess, says: Go on., stored: true, restart: true, expected: {rejected: true}}
      - {id: right-guess, stored: true, proposal: east, expected: {follows: true}}

  - id: a-lost-commit-locks-nothing
    description: The turn that switched and opened the loop was never stored, so the old owner is no evidence.
    apis: *all
    steps:
      - {id: ask, says: Hello., proposal: east}
      - {id: lost, says: Fix the build., proposal: west, store_down: true, reply: {calls: 1}}
      - {id: result, proposal: west, reply: {calls: 1}, expected: {follows: true}}
      - {id: held, expected: {follows: false, rejected: false}}
      - *release

  - id: an-issuer-refuses-its-own-reasoning
    description: The request goes once more without it, and no later turn repeats the refusal.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Fix the build., reply: *calls}
      - {id: result, rekeyed: true, reply: {calls: 1}, expected: {stays: true}}
      - {id: answer, reply: {reasons: true}, expected: {stays: true}}
      - {id: between-turns, says: More., rekeyed: true, proposal: east, repeat: 2, expected: {follows: true}}
      - *release

  - id: compaction-keeps-the-open-turn
    apis: *all
    steps:
      - {id: ask, says: Fix the build., reply: *calls}
      - {id: rounds, repeat: 12, result_tokens: 300, budget_tokens: 3000, reply: *calls, expected: {rejected: false}}
      - {id: answer, budget_tokens: 3000, reply: {reasons: true}}
      - *release

  - id: only-the-first-round-thinks
    description: Without interleaved thinking, the turn's one block is in its oldest round.
    apis: [anthropic-messages]
    steps:
      - {id: ask, says: Fix the build., reply: *calls}
      - {id: rounds, repeat: 12, result_tokens: 300, budget_tokens: 1000, reply: {calls: 1}}
      - {id: answer, budget_tokens: 1000, expected: {rejected: false}}
      - *release

  - id: a-refused-guess-gives-way-to-the-proposal
    description: The stored response was made in an outage, so the holder is asked first, and is wrong.
    apis: [openai-responses]
    steps:
      - {id: ask, says: Hello., proposal: east}
      - {id: lost, says: Plan it., proposal: west, store_down: true}
      - {id: found, says: Go on., stored: true, proposal: west, expected: {asked: [east, west], rule: unknown_origin}}
      - *release

  - id: a-refused-compaction-is-not-repeated
    description: This backend ties thinking to all before it. After one refusal, compacted requests go without any.
    apis: [anthropic-messages]
    candidates: [east]
    backends: {east: {prefix_check: true}}
    steps:
      - {id: ask, says: Fix the build., reply: *calls}
      - {id: rounds, repeat: 3, result_tokens: 300, reply: *calls}
      - {id: refused, result_tokens: 300, budget_tokens: 1000, reply: *calls, expected: {asked: [east, east]}}
      - {id: answer, budget_tokens: 1000}
      - {id: next-turn, says: Fix the tests., budget_tokens: 1000, reply: *calls, expected: {asked: [east]}}
      - {id: later, repeat: 4, result_tokens: 300, budget_tokens: 1000, reply: *calls, expected: {asked: [east]}}
