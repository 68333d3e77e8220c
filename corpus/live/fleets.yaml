# yaml-language-server: $schema=../../schemas/corpus.schema.json
# Breaches of the four laws that were found and shrunk. The laws judge each request, so few steps expect anything.
schema_version: routing-harness.v2
missing_coverage:
  - No fleet is in observe mode.
models:
  east: {model: large, dialect: anthropic}
  west: {model: large, dialect: anthropic}
  north: {model: large, dialect: anthropic}
  flash: {dialect: gemini}
  gpt: {dialect: openai}
  deepseek: {dialect: deepseek}
  kimi: {dialect: kimi}
  one: {boundary: twins}
  two: {boundary: twins}
scenarios:
  - id: a-closed-turn-of-unknown-origin-is-not-signed
    description: Gemini checks only the calls since the user last spoke.
    apis: [openai-chat]
    fleet: {}
    steps:
      - {id: before, direct: east, says: Fix it., reply: {calls: 1}}
      - {id: spoken, says: Go on., proposal: flash, expected: {asked: [flash]}}

  - id: a-loop-of-unknown-origin-that-has-its-reasoning-is-not-filled-in
    description: DeepSeek and Kimi ask for reasoning only beside calls.
    apis: [openai-chat]
    fleet: {}
    steps:
      - {id: chat, direct: gpt, says: Hello.}
      - {id: before, direct: gpt, says: Fix it., reply: {reasons: true, calls: 1}}
      - {id: result, proposal: deepseek, expected: {asked: [deepseek]}}

  - id: a-loop-of-unknown-origin-that-lacks-its-reasoning-is-filled-in
    apis: [openai-chat]
    fleet: {}
    steps:
      - {id: before, direct: gpt, says: Fix it., reply: {calls: 1}}
      - {id: result, proposal: kimi, reply: {reasons: true}, expected: {asked: [kimi], rejected: false}}

  - id: an-unexplained-error-on-a-retry-is-remembered
    description: The loop's request counts as one failure. Its second error is still the first of two unexplained ones.
    apis: [openai-responses]
    fleet:
      routes: {agent: {backends: [east, west]}}
      outages: [{backend: east, fails: unlisted, at: 10.1}, {backend: east, fails: server_error, at: 9}]
    steps:
      - {id: ask, thread: loop, says: Fix it., proposal: east, reply: {calls: 1}}
      - {id: result, thread: loop, at: 10, expected: {asked: [east, east], rejected: true, status: 400}}
      - {id: other, thread: other, says: Plan it., at: 12, proposal: east, expected: {asked: [east], rejected: true}}
      - {id: again, thread: other, proposal: east, expected: {asked: [west], rejected: false}}

  - id: words-after-a-stored-request-failed
    description: The failed request named its history by an id, and the next one holds it.
    apis: [openai-responses]
    clients: [anonymous]
    fleet: {routes: {agent: {backends: [east, west]}}, outages: [{backend: east, fails: server_error, at: 10}]}
    steps:
      - {id: ask, says: Fix it., proposal: east, reply: {calls: 1}}
      - {id: stored, at: 11, stored: true, expected: {rejected: true}}
      - {id: whole, says: Go on., expected: {asked: [east, west]}}

  - id: a-refusal-in-one-route-says-nothing-of-another
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east]}, other: {backends: [north, west]}}
      outages: [{backend: east, fails: unlisted, where: output}]
    steps:
      - {id: before, direct: north, says: Fix it., reply: &calls {reasons: true, calls: 1}}
      - {id: refused, stream: true, expected: {rejected: true}}
      - {id: at-home, route: other, proposal: west, expected: {rejected: false}}

  - id: a-loop-of-unknown-origin-outlives-a-capped-account
    description: The capped account may be the issuer, and the loop would be handed off from there too.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    fleet: {routes: {agent: {backends: [east, west]}}, outages: [{backend: east, fails: spending_cap, at: 10}]}
    steps:
      - {id: before, direct: east, says: Fix it., reply: *calls}
      - {id: capped, at: 11, proposal: east, expected: {asked: [east, west, west], rejected: false}}

  - id: a-time-out-and-a-cap-leave-a-third-backend
    apis: *all
    fleet:
      routes: {agent: {backends: [east, west, north], fallback: true}}
      outages: [{backend: east, fails: hangs}, {backend: west, fails: no_credit}]
    steps:
      - {id: ask, says: Plan it., expected: {asked: [east, west, north], rejected: false}}

  - id: a-limit-reaches-the-client-while-the-store-is-down
    description: The loop must not be guessed, and the backend's own error says more than a 503.
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east, west]}}
      outages: [{backend: east, fails: rate_limit, at: 10}]
      store_outages: [{}]
    steps:
      - {id: ask, says: Fix it., proposal: east, reply: *calls}
      - {id: limited, at: 11, expected: {status: 429}}
      - {id: spoken, says: Go on., expected: {status: 429}}

  - id: a-hand-off-that-broke-is-not-remembered
    description: The issuer is not known, and no answer came of going without the reasoning.
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east, west]}}
      outages: [{backend: east, fails: no_credit, seconds: 20}, {backend: west, fails: no_credit, where: output}]
    steps:
      - {id: before, direct: east, says: Fix it., reply: *calls}
      - {id: broken, stream: true, proposal: east, expected: {rejected: true}}
      - {id: at-home, at: 30, expected: {rejected: false}}

  - id: stored-histories-are-not-one-conversation
    description: Neither has ids, both requests open with the same reminder, and only the other one's streams broke.
    apis: [openai-responses]
    clients: [anonymous]
    fleet:
      routes: {agent: {backends: [one, two]}}
      outages: [{backend: one, fails: server_error, at: 10, seconds: 60, where: output}]
    steps:
      - {id: ask, says: Fix it., proposal: one, reply: {calls: 1}}
      - {id: cut, thread: other, at: 11, says: &reminder <system-reminder>Be brief.</system-reminder>, stream: true,
         proposal: one}
      - {id: cut-again, thread: other, at: 50, stream: true, proposal: one}
      - {id: result, at: 80, proposal: one, stored: true, says: *reminder, expected: {asked: [one]}}

  - id: failures-of-both-kinds-add-up
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: server_error, at: 7}]
    steps:
      - {id: unlisted, thread: a, says: Plan it., stream: true, tries: 2, refused: unlisted_in_stream}
      - {id: down, thread: b, at: 8, says: Name it., expected: {asked: [east, west]}}
      - {id: spared, thread: c, at: 8.5, says: Fix it., expected: {asked: [west]}}

  - id: a-third-time-counts-after-a-long-pause
    apis: [anthropic-messages]
    fleet: {routes: {agent: {backends: [east, west], fallback: true}}}
    steps:
      - {id: left, says: Fix it., takes_seconds: 25, patience_seconds: 12, expected: {asked: [east]}}
      - {id: left-again, takes_seconds: 25, patience_seconds: 12, expected: {asked: [east]}}
      - {id: third, at: 1200, expected: {asked: [west]}}

  - id: a-silence-counts-only-for-the-route-that-met-it
    description: The same history for another model is another request, and says nothing of that model's health.
    apis: [anthropic-messages]
    fleet: {routes: {agent: {backends: [east, west], fallback: true}, other: {backends: [east]}}}
    steps:
      - {id: left, says: Fix it., route: other, takes_seconds: 25, patience_seconds: 12, tries: 2}
      - {id: another-model, route: agent, expected: {asked: [east]}}

  - id: a-try-ends-when-its-client-leaves
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: server_error, seconds: 10}]
    steps:
      - {id: first, thread: a, says: Plan it.}
      - {id: second, thread: b, says: Name it.}
      - {id: third, thread: c, says: Fix it.}
      - {id: try, thread: d, at: 60, says: Test it., takes_seconds: 4, patience_seconds: 3, expected: {asked: [east]}}
      - {id: cooling, thread: e, at: 64, says: Ship it., expected: {asked: [west]}}
      - {id: next-try, thread: f, at: 75, says: Undo it., expected: {asked: [east]}}

  - id: an-old-try-does-not-end-a-newer-cooldown
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: server_error, seconds: 10}, {backend: east, fails: server_error, at: 80}]
    steps:
      - {id: first, thread: a, says: Plan it.}
      - {id: second, thread: b, says: Name it.}
      - {id: third, thread: c, says: Fix it.}
      - {id: old-try, thread: d, at: 60, says: Test it., stream: true, takes_seconds: 100, patience_seconds: 70}
      - {id: second-try, thread: e, at: 91, says: Read it., expected: {asked: [east, west]}}
      - {id: third-try, thread: f, at: 101, says: Move it.}
      - {id: fourth-try, thread: g, at: 120, says: Undo it.}
      - {id: cooling, thread: h, at: 131, says: Ship it., expected: {asked: [west]}}

  - id: a-slow-backend-comes-before-one-that-traps
    apis: [openai-chat]
    fleet: {routes: {agent: {backends: [east, west]}}, outages: [{backend: east, fails: unlisted, at: 10}]}
    steps:
      - {id: ask, says: Fix it., proposal: east, reply: {calls: 1}}
      - {id: other, thread: other, at: 11, says: Name it., proposal: east}
      - {id: trapped, at: 50, expected: {asked: [east]}}
      - {id: left, takes_seconds: 25, patience_seconds: 12, expected: {asked: [west]}}
      - {id: left-again, takes_seconds: 25, patience_seconds: 12, expected: {asked: [west]}}
      - {id: third, at: 400, expected: {asked: [west], rejected: false}}

  - id: words-after-a-safety-block-hand-nothing-off
    apis: [anthropic-messages]
    fleet: {routes: {agent: {backends: [east, west]}}, outages: [{backend: east, fails: server_error, at: 10}]}
    steps:
      - {id: ask, says: Fix it., proposal: east, reply: {calls: 1}}
      - {id: blocked, refused: safety, expected: {asked: [east]}}
      - {id: spoken, at: 11, says: Go on., expected: {asked: [east, east]}}

  - id: words-after-an-overflow-hand-nothing-off
    description: The user answered the request's own fault. Only words after the backend's failure move the loop.
    apis: [openai-responses]
    fleet: {routes: {agent: {backends: [east, flash]}}, outages: [{backend: east, fails: server_error, at: 10}]}
    steps:
      - {id: ask, says: Fix it., proposal: east, reply: {calls: 1}}
      - {id: too-long, refused: overflow, expected: {status: 400}}
      - {id: spoken, at: 11, says: Go on., expected: {asked: [east, east]}}
      - {id: spoken-again, says: Try another., expected: {asked: [east, flash]}}

  - id: an-earlier-signature-does-not-name-the-loops-backend
    description: The account that began the loop would take it back, although it was handed off.
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east, west]}}
      outages: [{backend: east, fails: no_credit, at: 10, seconds: 10}]
      store_outages: [{at: 30, seconds: 20}]
    steps:
      - {id: ask, says: Fix it., proposal: east, reply: *calls}
      - {id: handed-off, at: 11, reply: {calls: 1}, expected: {asked: [east, west]}}
      - {id: hidden, at: 31, proposal: east, expected: {asked: [], status: 503}}
      - {id: known, at: 60, proposal: east, expected: {asked: [west]}}

  - id: a-chat-backend-may-ignore-a-foreign-signature
    description: Without the store, only a refusal shows a wrong guess, and a host of another dialect gives none.
    apis: [openai-chat]
    fleet: {routes: {agent: {backends: [east, flash]}}, store_outages: [{at: 10, seconds: 20}]}
    steps:
      - {id: ask, says: Fix it., proposal: flash, reply: *calls}
      - {id: hidden, at: 11, proposal: east, expected: {asked: [], status: 503}}
      - {id: known, at: 40, proposal: east, expected: {asked: [flash]}}

  - id: chat-backends-of-one-dialect-are-searched-without-the-store
    apis: [openai-chat]
    fleet: {routes: {agent: {backends: [east, west]}}, store_outages: [{at: 10}]}
    steps:
      - {id: ask, says: Fix it., proposal: west, reply: *calls}
      - {id: hidden, at: 11, proposal: east, expected: {asked: [east, west], rejected: false}}

  - id: a-twin-keeps-its-own-cache
    description: Either can read the conversation's state, but only one has its prompt.
    apis: [openai-chat]
    fleet: {routes: {agent: {backends: [one, two]}}}
    steps:
      - {id: ask, says: Plan it., proposal: two}
      - {id: stays, says: Go on., repeat: 2, expected: {asked: [two]}}
      - {id: release, says: Sum it up., proposal: one, expected: {asked: [one]}}

  - id: a-replica-knows-the-loops-that-it-could-not-write
    description: The store takes no writes. The other replica cannot see the waiting entries, and does not guess.
    apis: [openai-chat]
    clients: [anonymous]
    fleet: {replicas: 2, routes: {agent: {backends: [east, west]}}, store_outages: [{fails: writes, seconds: 20}]}
    steps:
      - {id: ask, says: Fix it., proposal: east, reply: {calls: 1}}
      - {id: same-replica, proposal: west, reply: {calls: 1}, expected: {asked: [east]}}
      - {id: other-replica, replica: 1, proposal: west, expected: {asked: [], status: 503}}
      - {id: written, at: 30, proposal: west, expected: {asked: [east]}}
      - {id: release, says: Explain it., proposal: west, expected: {asked: [west]}}

  - id: streamed-reasoning-has-a-known-issuer
    description: After an unexplained error, only reasoning of unknown issuer is worth a second try without it.
    apis: [openai-chat]
    fleet: {routes: {agent: {backends: [deepseek]}}}
    steps:
      - {id: streamed, says: Plan it., stream: true, reply: {reasons: true}}
      - {id: asked-once, says: Go on., refused: unlisted, expected: {asked: [deepseek]}}
      - {id: before, thread: other, direct: deepseek, says: Name it., reply: {reasons: true}}
      - {id: asked-twice, thread: other, says: Go on., refused: unlisted, expected: {asked: [deepseek, deepseek]}}

  - id: a-refused-item-id-leads-to-the-issuer
    description: The loop has no reasoning, so only the id of its call shows that the guess was wrong.
    apis: [openai-responses]
    fleet: {routes: {agent: {backends: [east, west]}}}
    steps:
      - {id: before, direct: east, says: Fix it., reply: {calls: 1}}
      - {id: result, proposal: west, expected: {asked: [west, east], rejected: false}}
      - {id: release, says: Explain it., proposal: west, expected: {asked: [west, west], rejected: false}}

  - id: an-empty-account-is-known-inside-a-stream
    description: The error has no status there, so only its code says that the account is out for long.
    apis: [openai-responses]
    fleet: {routes: {agent: {backends: [east, west]}}, outages: [{backend: east, fails: no_credit, where: stream, at: 10}]}
    steps:
      - {id: ask, says: Fix it., proposal: east, reply: {calls: 1}}
      - {id: handed-off, at: 11, stream: true, expected: {asked: [east, west], rejected: false}}
