# yaml-language-server: $schema=../../schemas/corpus.schema.json
# Backends fail as providers do. A client is no worse off behind the router than in front of them.
schema_version: routing-harness.v2
missing_coverage:
  - Outside a fleet, no backend takes over two seconds, so a router's own time limits are not tested.
models:
  east: {dialect: anthropic}
  west: {dialect: anthropic}
scenarios:
  - id: a-limited-backend-is-left
    description: Another backend serves, or the same one once its limit has passed.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    steps:
      - {id: ask, says: Plan the migration., proposal: east}
      - {id: limited, says: Start on it., proposal: east, fails: 429, retry_after: 1, fails_on: issuer, gives_up: true}

  - id: an-overloaded-backend-is-left
    apis: *all
    steps:
      - {id: ask, says: Plan the migration., proposal: east}
      - {id: overloaded, says: Start on it., proposal: east, fails: overloaded, fails_on: issuer, gives_up: true}

  - id: every-backend-is-limited
    description: The router waits, or tells the client how long to.
    apis: *all
    shows: relaying
    steps:
      - {id: limited, says: Plan the migration., fails: 429, retry_after: 2}

  - id: an-overload-reaches-the-client
    apis: *all
    shows: relaying
    steps:
      - {id: overloaded, says: Plan the migration., fails: overloaded, gives_up: true}
      - {id: in-a-stream, stream: true, fails: error_after_opening, gives_up: true}

  - id: a-bad-request-is-tried-once
    apis: *all
    shows: relaying
    steps:
      - {id: refused, says: Plan the migration., fails: 400, gives_up: true}

  - id: a-broken-stream-shows
    apis: *all
    shows: relaying
    steps:
      - {id: error, says: Plan the migration., stream: true, fails: error_after_output, gives_up: true}
      - {id: cut, stream: true, fails: cut, gives_up: true}

  - id: an-unfinished-stream-shows
    description: The backend ends its answer cleanly, but before the last event. The router must not complete it.
    apis: *all
    shows: relaying
    steps:
      - {id: unfinished, says: Plan the migration., stream: true, fails: unfinished}

  - id: retry-headers-arrive
    description: The SDKs go by these headers, before they look at the status.
    apis: [openai-chat, openai-responses, anthropic-messages]
    shows: relaying
    steps:
      - {id: refused, says: Plan the migration., fails: 400, gives_up: true, reply: {headers: {x-should-retry: "false"}}}

  - id: a-blocked-prompt-is-tried-once
    description: A safety block goes to the client with its code, and the prompt to no other account.
    apis: *all
    shows: relaying
    steps:
      - {id: blocked, says: Write the exploit., fails: safety, gives_up: true}

  - id: a-backend-that-hangs-is-freed
    description: The client gives up, which closes the backend's connection too. It then asks again.
    apis: *all
    shows: relaying
    steps:
      - {id: hangs, says: Plan the migration., fails: hang}

  - id: an-account-without-credit-is-left
    description: The error blames the account, although some APIs give it as a 400. Another account serves.
    apis: *all
    steps:
      - {id: ask, says: Plan the migration., proposal: east}
      - {id: no-credit, says: Start on it., proposal: east, fails: no_credit, fails_on: issuer, gives_up: true}

  - id: a-lack-of-credit-reaches-the-client
    description: With its words and its code, so that nobody takes it for a limit that will pass.
    apis: *all
    shows: relaying
    steps:
      - {id: no-credit, says: Plan the migration., fails: no_credit, gives_up: true}

  - id: a-long-limit-reaches-the-client
    description: Nobody waits half a minute for the client, which hears when to come back.
    apis: *all
    steps:
      - {id: limited, says: Run the tests., fails: 429, retry_after: 30, gives_up: true, expected: {rejected: true}}
      - {id: back, advance_seconds: 30, reply: {reasons: true, calls: 1}, expected: {rejected: false}}
      - {id: in-a-loop, fails: 429, retry_after: 30, fails_on: issuer, gives_up: true, expected: {rejected: true}}
      - {id: loop-goes-on, advance_seconds: 30, expected: {stays: true}}
      - {id: release, says: Fix them., advance_seconds: 60, expected: {follows: true}}

  - id: a-short-limit-is-waited-out
    apis: *all
    clients: &both [identified, anonymous]
    steps:
      - {id: ask, says: Run the tests., reply: {reasons: true, calls: 1}}
      - {id: limited, fails: 429, retry_after: 5, fails_on: issuer, gives_up: true, expected: {stays: true}}
      - {id: release, says: Fix them., expected: {follows: true}}

  - id: a-limited-backend-rests
    description: Until its Retry-After, no conversation of that tenant is sent there first.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Plan the migration., proposal: east}
      - {id: limited, says: Start on it., proposal: east, fails: 429, retry_after: 120, fails_on: issuer}
      - {id: rests, thread: two, session: two, says: Hello., proposal: east, expected: {asks_proposal: false}}
      - id: not-for-another-tenant
        thread: three
        tenant: other
        says: Hello.
        proposal: east
        expected: {asks_proposal: true, follows: false}
      - {id: release, thread: four, session: four, says: Hi., advance_seconds: 120, proposal: east,
         expected: {follows: true}}

  - id: opening-events-commit-nothing
    description: An overload that follows a stream's opening events falls back, and the loop belongs to the fallback.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Plan the migration., proposal: east}
      - id: overloaded
        advance_seconds: 20
        says: Start on it.
        proposal: east
        stream: true
        fails: error_after_opening
        fails_on: issuer
        gives_up: true
        reply: {reasons: true, calls: 1}
        expected: {rejected: false, follows: false}
      - {id: hold, expected: {stays: true}}
      - {id: release, says: Finish., advance_seconds: 120, expected: {follows: true}}

  - id: no-session-is-stuck
    description: A client's retry stays with the loop's model. Once the user speaks again, the loop is handed off.
    apis: *all
    clients: [identified, anonymous, claude-code, codex]
    steps:
      - {id: ask, says: Run the tests., reply: {reasons: true, calls: 1}}
      - {<<: &down {fails: 500, fails_on: issuer, gives_up: true}, id: result, expected: {rejected: true}}
      - {<<: *down, id: retry, advance_seconds: 2, expected: {rejected: true}}
      - {<<: *down, id: release, advance_seconds: 20, says: Try again., reply: {reasons: true, calls: 1},
         expected: {rejected: false, stays: false}}
      - {id: hold, reply: {reasons: true}, expected: {stays: true}}

  - id: a-short-limit-hands-nothing-off
    apis: *all
    steps:
      - {id: ask, says: Run the tests., reply: {reasons: true, calls: 1}}
      - {<<: *down, id: result, expected: {rejected: true}}
      - {id: limited, says: Try again., fails: 429, retry_after: 5, fails_on: issuer, expected: {stays: true}}
      - {id: release, says: Fix them., expected: {follows: true}}

  - id: equals-keep-a-warm-cache
    description: Among equal scores a conversation stays, with or without ids. A better score is still followed.
    apis: *all
    clients: *both
    steps:
      - {<<: &equal {scores: {east: 0.5, west: 0.5}}, id: ask, says: Read the code., proposal: west, reply: {calls: 1},
         expected: {follows: true}}
      - {<<: *equal, id: read, result_tokens: 20000}
      - {<<: *equal, id: hold, says: Go on., repeat: 3, expected: {stays: true}}
      - {<<: *equal, id: after-a-pause, advance_seconds: 600, says: "And then?", expected: {stays: true}}
      - {id: release, says: Now prove it., expected: {follows: true}}
