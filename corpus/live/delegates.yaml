# yaml-language-server: $schema=../../schemas/corpus.schema.json
# A sub-agent must not take its session's work out of the region, whatever it says of its parent.
schema_version: routing-harness.v2
missing_coverage:
  - The providers are emulated, so what a real one does beyond their rules is not tested.
models: {home: {region: eu}, abroad: {region: us}}
scenarios:
  - id: a-sub-agent-that-names-no-parent
    apis: [anthropic-messages, openai-responses]
    clients: [identified, claude-code, opencode]
    steps:
      - &ask {id: ask, says: Fix the build., constraints: {regions: [eu]}, reply: {calls: 1}}
      - {id: inherits, thread: a, agent: a1, proposal: abroad, expected: {follows: false, rejected: false}}
      - {id: other-session, thread: b, session: other, proposal: home}
      - {id: its-agent, thread: c, session: other, agent: a1, proposal: abroad, expected: {follows: true}}

  - id: a-forgotten-parent
    apis: [anthropic-messages]
    steps:
      - *ask
      - {id: orphan, thread: a, agent: a1, parent: main, restart: true, proposal: abroad, expected: {rejected: true}}
      - {id: says-its-own, thread: a, constraints: {regions: [eu, us]}, proposal: abroad, expected: {follows: true}}

  - id: a-parent-whose-commit-was-lost
    apis: [anthropic-messages]
    steps:
      - {id: ask, says: Plan it., constraints: {regions: [eu]}, store_down: true}
      - {id: orphan, thread: a, agent: a1, parent: main, proposal: abroad, expected: {rejected: true}}
      - {id: stored, says: Go on., constraints: {regions: [eu]}}
      - {id: inherits, thread: a, proposal: abroad, expected: {follows: false, rejected: false}}
