# yaml-language-server: $schema=../../schemas/corpus.schema.json
# Backends fail, and so does the router's own memory. No failure may move a loop, or strand a free conversation.
schema_version: routing-harness.v2
missing_coverage:
  - Outside a fleet, a backend fails at once, so a slow failure is not tested.
models:
  # In Chat Completions, this dialect signs its reasoning.
  east: {dialect: anthropic}
  west: {dialect: anthropic}
scenarios:
  - id: retries
    description: A request that fails is sent again, and the failure changes nothing.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    clients: &both [identified, anonymous]
    steps:
      - {id: ask, says: Run the tests., fails: 429, reply: {reasons: true, calls: 1}}
      - {id: server-error, fails: 500, reply: {reasons: true, calls: 1}}
      - {id: overloaded, fails: 529, reply: {calls: 1}}
      - {id: no-answer, fails: silence, reply: {reasons: true}}
      - {id: release, says: Fix them., fails: 429, expected: {follows: true}}

  - id: broken-streams
    description: A stream that fails or is cut must not look whole to the client.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Run the tests., stream: true, fails: stream_error, reply: {reasons: true, calls: 1}}
      - {id: cut, stream: true, fails: cut, reply: {reasons: true, calls: 1}}
      - {id: answer, stream: true, reply: {reasons: true}}
      - {id: release, says: Fix them., stream: true, fails: cut, expected: {follows: true}}

  - id: outage-in-a-loop
    description: An error and an accepted hand-off are both right. Afterwards the loop goes on.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Fix the build., reply: {reasons: true, calls: 1}}
      - {id: outage, down: issuer, reply: {reasons: true, calls: 1}}
      - {id: recovered, reply: {reasons: true}, expected: {rejected: false}}
      - {id: release, says: Explain the fix., down: issuer}

  - id: failover-between-turns
    description: Old reasoning is no reason to fail. The other backend serves without it.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Plan the migration., reply: {reasons: true}}
      - {id: failover, says: Start on it., down: issuer, stream: true, reply: {reasons: true, calls: 1}}
      - {id: loop-stays-there, reply: {reasons: true}}
      - {id: and-back, says: Finish it., down: issuer}

  - id: everything-is-down
    description: With no backend left, the client gets an error, and the conversation survives it.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Plan the migration., reply: {reasons: true}}
      - {id: outage, says: Start on it., down: all}
      - {id: recovered, expected: {rejected: false}}

  - id: store-is-down-in-a-loop
    description: A router that cannot look may refuse a bound turn, but must serve a free one.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Run the tests., reply: {reasons: true, calls: 1}}
      - {id: outage, store_down: true, reply: {reasons: true}}
      - {id: recovered, reply: {reasons: true}, expected: {rejected: false}}
      - {id: release, says: Fix them., store_down: true, expected: {follows: true}}

  - id: reasoning-after-a-store-outage
    description: A block that was made without the earlier ones must never be sent beside them.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Plan it., reply: {reasons: true}}
      - {id: outage, says: Go deeper., store_down: true, proposal: east, reply: {reasons: true}}
      - {id: afterwards, says: Deeper still., repeat: 3, proposal: east, reply: {reasons: true}}
      - {id: release, says: Sum it up., expected: {follows: true}}

  - id: resume-after-a-restart
    description: The router has forgotten who made the reasoning, so no backend may get it.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Plan it., reply: {reasons: true}}
      - {id: resume, restart: true, says: "Where were we?", reply: {reasons: true, calls: 1}, expected: {follows: true}}
      - {id: result, reply: {reasons: true}}
      - {id: back, says: Go deeper., reply: {reasons: true}, expected: {follows: true}}

  - id: restart-in-a-loop
    description: A router that has forgotten a loop's model refuses the turn, and does not guess.
    apis: *all
    clients: *both
    tuning: {unknown_owner: reject}
    steps:
      - {id: ask, says: Run the tests., reply: {calls: 1}}
      - {id: result, restart: true}
      - {id: release, thread: new, says: Start again., expected: {rejected: false}}

  - id: resume-after-days
    description: The conversation's record has expired, but not the record of who issued what.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Plan it., reply: {reasons: true}}
      - {id: move, says: Start., reply: {reasons: true, calls: 1}, expected: {follows: true}}
      - {id: three-weeks-on, advance_seconds: 1814400, reply: {reasons: true}, expected: {rejected: false}}
      - {id: three-more, advance_seconds: 1814400, says: Go on., proposal: west, reply: {reasons: true}}
      - {id: release, says: Finish., expected: {follows: true}}
