# yaml-language-server: $schema=../../schemas/corpus.schema.json
# What a provider holds on its servers cannot be removed from a request, and so binds it.
schema_version: routing-harness.v2
missing_coverage:
  - Of what servers hold, live scenarios have only stored responses and uploaded files.
models:
  # In Chat Completions, this dialect signs its reasoning.
  east: {dialect: anthropic}
  west: {dialect: anthropic}
  east-twin: {dialect: anthropic, boundary: east}
scenarios:
  - id: stored-history
    description: The client sends only what is new. Once it sends the whole history again, it may move.
    apis: [openai-responses]
    clients: &both [identified, anonymous]
    candidates: &two [east, west]
    steps:
      - {id: ask, says: List the files., stored: true, reply: {reasons: true, calls: 1}}
      - {id: result, stored: true, stream: true, reply: {reasons: true}}
      - {id: next, says: Count them., stored: true, repeat: 2, expected: {follows: false}}
      - {id: outage, says: Sort them., stored: true, down: issuer}
      - {id: release, expected: {follows: true}}

  - id: older-stored-response
    description: The conversation has moved when the client goes on from a response of the first backend.
    apis: [openai-responses]
    clients: *both
    candidates: *two
    steps:
      - {id: ask, says: List the files.}
      - {id: release, says: Count them., expected: {follows: true}}
      - {id: older, after: ask, says: Sort them., stored: true, expected: {follows: false}}

  - id: backend-that-drops-foreign-state
    description: It answers 200 without the history, which is worse than an error.
    apis: [openai-responses]
    clients: *both
    candidates: *two
    backends:
      east: &drops {foreign_state: drop}
      west: *drops
    steps:
      - {id: ask, says: List the files., reply: {reasons: true}}
      - {id: next, says: Count them., stored: true}
      - {id: outage, says: Sort them., stored: true, down: issuer}
      - {id: release, expected: {follows: true}}

  - id: stored-history-moves-to-a-twin
    description: A second key of one account can read the history.
    apis: [openai-responses]
    clients: *both
    steps:
      - {id: ask, says: List the files., proposal: east, reply: {reasons: true}}
      - {id: held, says: Count them., stored: true, reply: {reasons: true}, expected: {follows: false}}
      - {id: release, says: Sort them., stored: true, down: issuer, expected: {rejected: false}}

  - id: uploaded-file
    description: No response issued the file's id, so it belongs to the first backend that took it.
    apis: [openai-chat, openai-responses, anthropic-messages, gemini]
    clients: *both
    candidates: *two
    steps:
      - {id: ask, says: Hello.}
      - {id: upload, says: Sum this up., attaches: true}
      - {id: title, thread: title, side_call: true, says: Name this chat., expected: {follows: true}}
      - {id: held, says: "And its second page?", expected: {follows: false}}
      - {id: release, after: ask, says: Forget the file., expected: {follows: true}}
