# yaml-language-server: $schema=../../schemas/corpus.schema.json
# Who is asked after a failure, how soon, and what the client hears when that does not help.
schema_version: routing-harness.v2
missing_coverage:
  - No request has more than one retry, so the doubling of the back-off is not tested.
models:
  east: {dialect: anthropic}
  west: {dialect: anthropic}
scenarios:
  - id: another-model-is-asked-before-any-wait
    description: Only when both have failed is the first asked once more, after a short back-off.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    steps:
      - {id: ask, says: Plan the migration., proposal: east, expected: {asked: [east], waited_seconds: [0, 0]}}
      - {id: one-fails, says: Start., proposal: east, fails: 500, fails_on: issuer, gives_up: true,
         expected: {asked: [east, west], waited_seconds: [0, 0]}}
      - &both-fail
        id: both-fail
        advance_seconds: 100
        says: Go on.
        proposal: east
        fails: 500
        gives_up: true
        expected: {asked: [east, west, east], waited_seconds: [0.25, 0.5]}
      - {<<: *both-fail, id: both-are-silent, fails: silence, repeat: 3}
      - &release {id: release, advance_seconds: 100, says: Try again., expected: {follows: true}}

  - id: a-loop-retries-its-own-model
    description: A limit is waited out to the second, however late in the day it comes.
    apis: *all
    steps:
      - {id: ask, says: Run the tests., proposal: east, reply: {calls: 1}}
      - {id: down, fails: 500, gives_up: true, expected: {asked: [east, east], waited_seconds: [0.25, 0.5]}}
      - {id: limited, advance_seconds: 100, fails: 429, retry_after: 5, fails_on: issuer, gives_up: true,
         expected: {asked: [east, east], waited_seconds: [5, 5], stays: true}}
      - *release

  - id: a-server-error-that-names-a-wait-is-no-limit
    description: Once the user has spoken, a short limit keeps the loop where it is, but such an error hands it off.
    apis: [openai-chat]
    steps:
      - {id: ask, says: Run the tests., proposal: east, reply: {calls: 1}}
      - &names-a-wait {id: down, fails: 500, fails_on: issuer, gives_up: true, reply: {headers: {retry-after: "2"}},
         expected: {asked: [east, east], waited_seconds: [2, 2], rejected: true}}
      - {id: limited, advance_seconds: 3, says: Go on., fails: 429, retry_after: 2, fails_on: issuer, gives_up: true,
         reply: {calls: 1}, expected: {asked: [east, east], stays: true}}
      - {<<: *names-a-wait, id: down-again}
      - {<<: *names-a-wait, id: handed-off, advance_seconds: 3, says: Try another., expected: {asked: [east, west]}}

  - id: a-refusal-is-mended-at-once
    description: The backend is well, so nothing is gained by a wait.
    apis: [anthropic-messages]
    steps:
      - {id: ask, says: Plan the migration., proposal: east, reply: {reasons: true}}
      - {id: refused, says: Start., rekeyed: true, proposal: east, expected: {asked: [east, east], waited_seconds: [0, 0]}}
      - *release

  - id: a-refusal-that-nothing-mends
    description: After a restart nobody knows whose the upload is, and a tenant's request is not shown around.
    apis: [anthropic-messages]
    steps:
      - {id: ask, tenant: one, says: Run the tests., proposal: east, reply: {reasons: true, calls: 1}}
      - {id: upload, says: Read this too., attaches: true, reply: {reasons: true, calls: 1}}
      - {id: refused, restart: true, proposal: west, expected: {asked: [west, west], status: 404}}
      - &anew {id: release, thread: new, session: new, says: Start again., expected: {follows: true}}

  - id: a-wrong-guess-is-not-repeated
    description: The client hears the backend's own words, which tell it to send its whole history.
    apis: [openai-responses]
    steps:
      - {id: ask, tenant: one, says: Plan it., proposal: east}
      - {id: refused, says: Go on., stored: true, restart: true, expected: {asked: [west], status: 400, error: not found}}
      - *anew

  - id: an-error-arrives-as-json
    description: However a router's HTTP client brings it. An SDK finds no code and no message in anything else.
    apis: *all
    steps:
      - {id: refused, says: Plan the migration., fails: 400, gives_up: true, repeat: 3,
         expected: {status: 400, error: The temperature is out of range.}}
      - *anew

  - id: output-is-not-held-back
    description: The client has seen it before the stream fails, so no other backend is asked until it comes again.
    apis: *all
    steps:
      - {id: error, says: Plan the migration., proposal: east, stream: true, fails: error_after_output, gives_up: true,
         repeat: 3, expected: {status: 200, asked: [east]}}
      - {id: left, proposal: east, stream: true, expected: {asked: [west]}}
      - {id: cut, thread: other, says: Name it., proposal: west, stream: true, fails: cut, gives_up: true, repeat: 3,
         expected: {status: 200, asked: [west]}}
      - *anew

  - id: output-is-committed-although-its-stream-fails
    description: Its backend then owns the conversation, and a small advantage does not take that away.
    apis: *all
    steps:
      - {id: error, says: Plan the migration., proposal: east, stream: true, fails: error_after_output, gives_up: true,
         expected: {status: 200, asked: [east]}}
      - {id: stays, says: Keep it short., proposal: west, scores: {east: 0.5, west: 0.51}, expected: {asked: [east]}}
      - *release

  - id: an-overload-in-a-stream-of-messages
    description: Nothing has reached the client, so it gets the status that the error has outside a stream.
    apis: [anthropic-messages]
    steps:
      - &overloaded
        id: overloaded
        says: Plan the migration.
        stream: true
        fails: error_after_opening
        gives_up: true
        expected: {status: 529, error: "overloaded_error: Overloaded."}
      - *release

  - id: an-overload-in-a-stream-of-openai
    description: Its errors name no status there, and a server_error is a 500.
    apis: [openai-chat, openai-responses]
    steps:
      - {<<: *overloaded, expected: {status: 500, error: "server_error: Overloaded."}}
      - {<<: *overloaded, id: outside-a-stream, stream: false, fails: overloaded, expected: {status: 503}}
      - *release

  - id: an-overload-in-a-stream-of-gemini
    apis: [gemini]
    steps:
      - {<<: *overloaded, expected: {status: 503, error: "UNAVAILABLE: 503: Overloaded."}}
      - *release
