# yaml-language-server: $schema=../../schemas/corpus.schema.json
# These backends refuse what does not fit them. A loop must go on where it can, and fail cleanly where it cannot.
schema_version: routing-harness.v2
missing_coverage:
  - The providers are emulated, so what a real one does beyond their rules is not tested.
models:
  short: {boundary: family, dialect: anthropic, context_window: 6000, capabilities: [tools], region: eu}
  long: {boundary: family, dialect: anthropic, context_window: 12000, region: us}
  other: {dialect: gemini, context_window: 12000, region: eu}
roles:
  worker: {models: [short, other]}
  reviewer: {models: [long], fallback: worker}
scenarios:
  - id: a-loop-outgrows-and-outlives-its-models
    description: It moves to a larger window, is compacted to fit that too, and is handed off when both twins die.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    clients: [identified, anonymous]
    tuning: {loop_failover: handoff}
    steps:
      - {id: ask, says: Fix the build., proposal: short, reply: &calls {reasons: true, calls: 1}}
      - <<: &round {result_tokens: 1500, budget_tokens: 7500, reply: *calls, expected: {rejected: false}}
        id: grows
        repeat: 9
      - {<<: *round, id: handed-off, down: [short, long], repeat: 2}
      - {<<: *round, id: stays-there, repeat: 2, expected: {follows: false, rejected: false}}
      - {<<: *round, id: answer, reply: {reasons: true}}
      - {id: release, says: Explain the fix., budget_tokens: 7500, proposal: long, expected: {follows: true}}

  - id: a-loop-moves-to-a-twin
    description: The twin gets all the reasoning. With both down, the loop waits for them.
    apis: *all
    steps:
      - {id: ask, says: Fix the build., proposal: short, reply: *calls}
      - {id: twin, down: issuer, reply: *calls, expected: {follows: false, rejected: false}}
      - {id: both-down, down: [short, long], expected: {rejected: true}}
      - {id: recovered, reply: {reasons: true}, expected: {rejected: false}}
      - {id: release, says: Explain the fix., expected: {follows: true}}

  - id: a-stored-loop-is-not-handed-off
    apis: [openai-responses]
    tuning: {loop_failover: handoff}
    steps:
      - {id: ask, says: Fix the build., proposal: long, stored: true, reply: *calls}
      - {id: stored, stored: true, down: [short, long], expected: {rejected: true}}
      - {id: sent-whole, down: [short, long], expected: {follows: true}}

  - id: an-old-image-needs-a-model-that-sees
    apis: *all
    steps:
      - {id: text, says: Hello., proposal: short, expected: {follows: true}}
      - {id: image, says: "What is this?", image: true, proposal: short, expected: {follows: false, rejected: false}}
      - {id: later, says: Thanks., proposal: short, expected: {follows: false, rejected: false}}

  - id: a-delegate-stays-in-the-region
    apis: *all
    steps:
      - {id: ask, says: Fix the build., proposal: short, constraints: {regions: [eu]}, role: worker, reply: *calls}
      - {id: review, thread: review, agent: r1, parent: main, role: reviewer, proposal: long,
         expected: {follows: false, rejected: false}}
      - {id: stranger, thread: other, session: other, agent: r2, role: reviewer, proposal: long, expected: {follows: true}}
