# yaml-language-server: $schema=../../schemas/corpus.schema.json
# Fleets: every thread is a conversation, and all play at once. The four laws judge each request.
schema_version: routing-harness.v2
missing_coverage:
  - A fleet plays the asynchronous guard in one process, and not the proxy, its sockets or a store that hangs.
  - No fleet has sub-agents, constraints, roles, uploads or compaction.
models:
  east: {model: large, dialect: anthropic}
  west: {model: large, dialect: anthropic}
  north: {model: small, dialect: anthropic}
scenarios:
  - id: a-running-conversation-is-not-edited
    description: It began before the router did. Its own backend gets it as it is, and another is asked twice.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    fleet: {}
    steps:
      - {id: before, direct: east, says: Plan it., reply: {reasons: true}}
      - {id: unchanged, says: Go on., proposal: east, expected: {asked: [east]}}
      - {id: also-before, thread: other, direct: east, says: Plan it., reply: {reasons: true}}
      - {id: elsewhere, thread: other, says: Go on., proposal: west, expected: {rejected: false}}

  - id: a-finished-stream-is-whole
    apis: *all
    fleet: {outages: [{backend: east, fails: cut_after_end}]}
    steps:
      - {id: ask, says: Plan it., proposal: east, stream: true, expected: {asked: [east], rejected: false}}

  - id: a-wait-in-words-reaches-the-client
    apis: *all
    fleet:
      routes: {agent: {backends: [east]}}
      outages: [{backend: east, fails: rate_limit, wait: words, where: stream, seconds: 40}]
    steps:
      - {id: limited, says: Plan it., stream: true, expected: {status: 429}}
      - {id: over, at: 41, expected: {rejected: false}}

  - id: a-loop-outlives-its-account
    description: Nobody speaks, so only the same model may take it over.
    apis: *all
    fleet: {replicas: 2, outages: [{backend: east, fails: spending_cap, at: 10}]}
    steps:
      - {id: ask, says: Fix the build., proposal: east, reply: &calls {reasons: true, calls: 1}}
      - {id: capped, at: 11, replica: 1, proposal: north, reply: *calls, expected: {asked: [east, west]}}
      - {id: goes-on, expected: {asked: [west]}}

  - id: another-model-waits-for-the-user
    description: A reminder is not the user's. Words count even in the message that holds the result.
    apis: *all
    fleet:
      routes: {agent: {backends: [east, north]}}
      outages: [{backend: east, fails: no_credit, at: 10}]
    steps:
      - {id: ask, says: Fix the build., proposal: east, reply: *calls}
      - {id: capped, at: 11, expected: {rejected: true}}
      - {id: reminded, says: <system-reminder>Be brief.</system-reminder>, joins: true, expected: {rejected: true}}
      - {id: spoken, says: Go on., joins: true, expected: {asked: [east, north]}}

  - id: a-dead-backend-is-left-alone-and-comes-back
    apis: *all
    fleet:
      replicas: 2
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: dead, seconds: 20}]
    steps:
      - {id: first, thread: a, says: Hello., expected: &tried {asked: [east, west]}}
      - {id: second, thread: b, at: 0.1, replica: 1, says: Hello., expected: *tried}
      - {id: third, thread: c, at: 0.2, says: Hello., expected: *tried}
      - {id: spared, thread: d, at: 0.5, replica: 1, says: Hello., expected: &spared {asked: [west]}}
      - {id: tried, thread: e, at: 5, says: Hello., expected: *tried}
      - {id: spared-again, thread: f, at: 6, replica: 1, says: Hello., expected: *spared}
      - {id: back, thread: g, at: 30, says: Hello., expected: {asked: [east]}}

  - id: a-client-that-left-a-silent-backend-goes-elsewhere
    apis: *all
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: hangs}]
    steps:
      - {id: gives-up, says: Plan it., patience_seconds: 60, expected: {asked: [east], rejected: true}}
      - {id: again, expected: {asked: [west]}}

  - id: an-unlisted-error-traps-nobody
    description: It may be a safety block, so no request goes on. A mere retry moves nothing.
    apis: *all
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: unlisted, words: The widget is out of true., status: 422}]
    steps:
      - {id: ask, says: Plan it., tries: 2, expected: {asked: [east], status: 422}}
      - {id: another, thread: other, at: 10, says: Name it., expected: {asked: [east], status: 422}}
      - {id: freed, at: 20, expected: {asked: [west]}}

  - id: a-loop-survives-a-new-name
    apis: *all
    fleet: {restarts: [{at: 10, renames: {east: east-2}}]}
    steps:
      - {id: ask, says: Fix the build., proposal: east, reply: *calls}
      - {id: result, at: 11, proposal: west, expected: {rejected: false}}

  - id: one-boundary-serves-without-its-store
    apis: *all
    fleet: {routes: {agent: {backends: [east]}}, store_outages: [{at: 1.5}]}
    steps:
      - {id: ask, says: Fix the build., reply: *calls}
      - {id: rounds, repeat: 2, reply: *calls, expected: {rejected: false}}

  - id: a-block-goes-nowhere-else
    apis: *all
    fleet: {}
    steps:
      - {id: blocked, says: Plan it., proposal: east, refused: safety, expected: {asked: [east], status: 400}}
      - {id: in-a-stream, thread: other, says: Plan it., proposal: west, stream: true, refused: safety_in_stream,
         expected: {asked: [west]}}

  - id: an-expired-login-is-the-clients-to-mend
    apis: *all
    fleet: {routes: {agent: {backends: [east, west], fallback: true}}, passes_keys: [east]}
    steps:
      - {id: expired, says: Plan it., refused: expired_key, tries: 4, expected: {asked: [east], status: 401}}
      - {id: logged-in, expected: {asked: [east]}}

  - id: a-loop-follows-its-client-to-another-route
    apis: *all
    fleet: {routes: {large: {backends: [east]}, small: {backends: [north]}}}
    steps:
      - {id: ask, says: Fix the build., reply: *calls}
      - {id: changed, route: small, expected: {asked: [north], rejected: false}}

  - id: sends-are-bounded
    apis: *all
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: reset}, {backend: west, fails: reset}]
    steps:
      - {id: ask, says: Plan it., expected: {asked: [east, west, east], status: 502}}

  - id: refused-state-goes-only-once
    description: Nobody on the route issued the loop, and the one send without its reasoning fails.
    apis: [anthropic-messages]
    fleet:
      retries: 0
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: server_error, at: 0.07}]
    steps:
      - {id: before, direct: north, says: Fix the build., reply: *calls}
      - {id: result, expected: {asked: [east, west, east]}}

  - id: a-cooldown-lasts-two-seconds-and-then-doubles
    apis: [openai-chat]
    clients: [identified, anonymous]
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: dead, seconds: 6}]
    steps:
      - {id: first, thread: a, says: Plan it.}
      - {id: second, thread: b, at: 0.1, says: Name it.}
      - {id: third, thread: c, at: 0.2, says: Fix it., expected: *tried}
      - {id: cooling, thread: d, at: 2, says: Test it., expected: *spared}
      - {id: try, thread: e, at: 2.5, says: Read it., expected: *tried}
      - {id: cooling-longer, thread: f, at: 6.2, says: Move it., expected: *spared}
      - {id: back, thread: g, at: 7, says: Ship it., expected: {asked: [east]}}

  - id: one-conversation-starts-no-cooldown
    description: The fault may lie in its history, however many of its requests fail.
    apis: [openai-chat]
    tuning: {failure_cooldown_seconds: 0}
    fleet: &east-is-dead
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: dead}]
    steps:
      - {id: five-requests, says: Go on., repeat: 5, takes_seconds: 0.2, expected: *tried}
      - {id: sixth, says: Go on., expected: *tried}

  - id: five-requests-without-ids-start-a-cooldown
    description: They open alike, and so may be one conversation or many.
    apis: [openai-chat]
    clients: [anonymous]
    fleet: *east-is-dead
    steps:
      - {id: five-requests, says: Go on., repeat: 5, takes_seconds: 0.2, expected: *tried}
      - {id: spared, says: Go on., expected: *spared}
      - {id: try, at: 20, says: Go on., expected: *tried}

  - id: a-wait-that-is-over-delays-nothing
    apis: [openai-chat]
    fleet:
      routes: {agent: {backends: [east]}}
      outages: [{backend: east, fails: rate_limit, wait: retry-after, seconds: 20}]
    steps:
      - {id: limited, says: Plan it., expected: {status: 429}}
      - {id: over, at: 30, takes_seconds: 1, patience_seconds: 1.5, expected: {rejected: false}}

  - id: a-conversation-stays-where-it-is-cached
    description: It has neither ids nor state, so only its prompt says where. That is remembered for an hour.
    apis: [openai-chat]
    clients: [anonymous]
    fleet: {}
    steps:
      - {id: ask, at: 7200, says: Plan it., proposal: west}
      - {id: stays, says: Go on., repeat: 4, expected: {asked: [west]}}
      - {id: after-a-pause, at: 10500, says: Go on., expected: {asked: [west]}}
      - {id: release, says: Sum it up., proposal: east, expected: {asked: [east]}}

  - id: a-cached-prompt-is-remembered-after-an-outage
    description: The store took no writes when these were served, and gets them once it is back.
    apis: [openai-chat]
    clients: [anonymous]
    fleet: {store_outages: [{fails: writes, seconds: 10}]}
    steps:
      - {id: plan, thread: a, says: Plan it., proposal: east}
      - {id: name, thread: b, says: Name it., proposal: west}
      - {id: fix, thread: c, says: Fix it., proposal: north}
      - {id: store-is-back, thread: d, at: 15, says: Hello.}
      - {id: plan-stays, thread: a, at: 20, says: Go on., expected: {asked: [east]}}
      - {id: name-stays, thread: b, at: 20, says: Go on., expected: {asked: [west]}}
      - {id: fix-stays, thread: c, at: 20, says: Go on., expected: {asked: [north]}}

  - id: a-loop-with-a-missed-round-stays
    description: An earlier reply of the loop was recorded, so its issuer is a better guess than the proposal.
    apis: *all
    fleet: {}
    steps:
      - {id: ask, says: Fix the build., proposal: east, reply: *calls}
      - {id: missed, direct: east, reply: *calls}
      - {id: result, proposal: west, expected: {asked: [east]}}
      - {id: release, says: Explain the fix., proposal: west, expected: {rejected: false}}

  - id: refused-reasoning-is-not-sent-again
    description: Later turns leave it out at once.
    apis: *all
    fleet: {}
    steps:
      - {id: before, direct: east, says: Plan it., reply: {reasons: true}}
      - {id: refused, says: Go on., proposal: west, expected: {asked: [west, west]}}
      - {id: later, says: Go on., proposal: west, repeat: 2, reply: {reasons: true}, expected: {asked: [west]}}

  - id: an-error-stays-in-a-stream-that-has-opened
    description: Clients look for it there, whether it blames the request or is unexplained.
    apis: [openai-responses, anthropic-messages]
    fleet: {}
    steps:
      - {id: blocked, says: Plan it., proposal: east, stream: true, refused: safety_in_stream,
         expected: &relayed {asked: [east], status: 200, rejected: true}}
      - {id: unlisted, says: Name it., proposal: east, stream: true, refused: unlisted_in_stream, expected: *relayed}
      - {id: release, says: Fix it., stream: true, expected: {rejected: false}}

  - id: an-error-that-opens-a-stream-gets-its-status
    description: Gemini sends nothing before it, so there is no opened stream to relay it in.
    apis: [gemini]
    fleet: {}
    steps:
      - {id: blocked, says: Plan it., proposal: east, stream: true, refused: safety_in_stream,
         expected: {asked: [east], status: 400}}
      - {id: release, says: Fix it., stream: true, expected: {rejected: false}}

  - id: a-stream-counts-from-its-first-output
    description: The fallback has then served, although its client leaves, so the conversation avoids the backend that failed.
    apis: [anthropic-messages]
    fleet: &east-fails-once
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: server_error, seconds: 1}]
    steps:
      - {id: left, says: Plan it., stream: true, takes_seconds: 4, patience_seconds: 3, expected: *tried}
      - {id: avoids, says: Keep it short., expected: {asked: [west]}}
      - {id: release, at: 1000, says: Go on., expected: {asked: [east]}}

  - id: a-stream-without-output-moves-nothing
    description: The fallback has only opened its stream, so the conversation has no reason to avoid the first backend.
    apis: [anthropic-messages]
    fleet: *east-fails-once
    steps:
      - {id: blocked, says: Plan it., stream: true, refused: safety_in_stream, expected: *tried}
      - {id: reworded, says: Keep it short., expected: {asked: [east]}}

  - id: a-finished-stream-ends-a-row-of-failures
    description: Only three in a row start a cooldown.
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: dead, seconds: 1}, {backend: east, fails: dead, at: 10}]
    steps:
      - {id: first, thread: a, says: Plan it., expected: *tried}
      - {id: second, thread: b, says: Name it., expected: *tried}
      - {id: served, thread: c, at: 2, says: Fix it., stream: true, expected: {asked: [east]}}
      - {id: first-anew, thread: d, at: 10, says: Test it., expected: *tried}
      - {id: second-anew, thread: e, at: 10.2, says: Read it., expected: *tried}
      - {id: third, thread: f, at: 10.4, says: Move it., expected: *tried}
      - {id: spared, thread: g, at: 10.6, says: Ship it., expected: *spared}

  - id: a-retry-is-no-second-failure
    description: Two loops fail twice each, and the cooldown still waits for a third request.
    apis: [openai-chat]
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: server_error, at: 10}]
    steps:
      - {id: ask, thread: a, says: Fix it., reply: {calls: 1}}
      - {id: also-ask, thread: b, says: Test it., reply: {calls: 1}}
      - {id: first, thread: a, at: 10, expected: {asked: [east, east]}}
      - {id: second, thread: b, at: 10, expected: {asked: [east, east]}}
      - {id: third, thread: c, at: 11, says: Plan it., expected: *tried}
      - {id: spared, thread: d, at: 11.5, says: Name it., expected: *spared}

  - id: the-limit-that-ends-first-is-waited-for
    description: Both backends are limited, and the fallback is free six seconds sooner.
    apis: [openai-chat]
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages:
        - {backend: east, fails: rate_limit, wait: retry-after, seconds: 8}
        - {backend: west, fails: rate_limit, wait: retry-after, seconds: 2}
    steps:
      - {id: limited, says: Plan it., expected: {asked: [east, west, west], rejected: false}}
      - {id: release, thread: other, at: 10, says: Name it., expected: {asked: [east]}}

  - id: an-overload-says-more-than-an-empty-account
    description: Only the overload may pass, so it gets the retry, and the client hears of it.
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: no_credit}, {backend: west, fails: overloaded, seconds: 10}]
    steps:
      - {id: ask, says: Plan it., expected: {asked: [east, west, west], status: 529}}
      - {id: release, at: 11, expected: {rejected: false}}

  - id: an-unexplained-error-may-be-a-refusal
    description: Its backend is asked once more, but only if there is reasoning of unknown issuer to leave out.
    apis: [anthropic-messages]
    fleet:
      routes: {agent: {backends: [east, west], fallback: true}}
      outages: [{backend: east, fails: unlisted, at: 10, seconds: 0.01}]
    steps:
      - {id: before, direct: east, says: Plan it., reply: {reasons: true}}
      - {id: mended, at: 10, says: Go on., expected: {asked: [east, east], rejected: false}}
      - {id: known, thread: other, says: Name it., reply: {reasons: true}}
      - {id: not-repeated, thread: other, at: 20, says: Go on., refused: unlisted, expected: {asked: [east], status: 400}}

  - id: the-open-turn-loses-its-reasoning-last
    description: The finished turn's goes first, and only a second refusal takes the loop's.
    apis: [anthropic-messages]
    fleet: {routes: {agent: {backends: [east]}}}
    steps:
      - {id: finished, direct: north, says: Plan it., reply: {reasons: true}}
      - {id: open, direct: north, says: Start., reply: *calls}
      - {id: result, expected: {asked: [east, east, east], rejected: false}}
